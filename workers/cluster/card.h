/* How two masters introduce themselves, and what each then makes of the other. docs/cluster.md has the steps.
 */
#pragma once

#include "workers/cluster/cluster.h"

/* Each pair of members has a connection for each, so that no bulk holds up a heartbeat. */
enum track {
    TRACK_RAFT,
    TRACK_DATA,
    TRACK_COUNT,
};

struct card {
    struct bytes packed; /* as it was signed */
    const char *name;
    const char *pub;
    int port;
    enum track track;
    struct bytes token;
    raft_id id; /* 0 until it has a log */
    struct bytes founders;
    struct bytes cluster_pub; /* empty, or proved by a signature */
    const char *birth;
};

/* {card, signature, cluster_signature?}. The answer's signatures also cover the card that it is `answering`.
 */
NEVER_NULL struct value *card_write(struct arena *arena, const struct cluster *cluster, enum track track,
                                    struct bytes token, struct bytes answering);
/* Checks all that needs no secret. Even after a failure, `card->name` is set if it could be read. */
bool card_read(struct arena *arena, const struct cluster *cluster, const struct value *message,
               struct bytes answering, struct card *card, struct error *err);

/* That this end knows cluster_secret, for this one `transcript`. Empty if it has none. */
struct bytes card_proof(struct arena *arena, const struct config *config, struct bytes transcript,
                        bool dialled);

enum judgement {
    JUDGED_WELCOME,
    JUDGED_STRANGER,
    JUDGED_REMOVED,
    JUDGED_RIVAL, /* a fellow founder, with another cluster.pem */
};

/* `proof` is the other end's, and `expected` what it should be. `err` says why, for all but a welcome. */
enum judgement card_judge(const struct cluster *cluster, const struct card *card, struct bytes proof,
                          struct bytes expected, struct error *err);
