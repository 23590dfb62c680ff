/*
 * The handshake between two masters: each one's signed hello, and the checks of it. docs/cluster.md has the
 * steps.
 */
#pragma once

#include "workers/cluster/cluster.h"

/* Each pair of members has a connection for each, so that no bulk holds up a heartbeat. */
enum link_kind {
    LINK_KIND_RAFT,
    LINK_KIND_DATA,
    LINK_KIND_COUNT,
};

struct hello {
    struct bytes packed; /* as it was signed */
    const char *name;
    const char *pub;
    int port;
    enum link_kind link_kind;
    struct bytes token;
    raft_id id; /* 0 until it has a log */
    struct bytes founders;
    struct bytes cluster_pub; /* empty, or proved by a signature */
    const char *incarnation;
};

/*
 * {card, signature, cluster_signature?}. The answer's signatures also cover the hello that it is `answering`.
 */
NEVER_NULL struct value *hello_write(struct arena *arena, const struct cluster *cluster,
                                     enum link_kind link_kind, struct bytes token, struct bytes answering);
/* Checks all that needs no secret. Even after a failure, `hello->name` is set if it could be read. */
bool hello_read(struct arena *arena, const struct cluster *cluster, const struct value *message,
                struct bytes answering, struct hello *hello, struct error *err);

/* The proof that this end knows cluster_secret, for this one `transcript`. Empty if it has no secret. */
struct bytes hello_proof(struct arena *arena, const struct config *config, struct bytes transcript,
                         bool dialled);

enum hello_result {
    HELLO_ACCEPTED,
    HELLO_UNKNOWN,
    HELLO_REMOVED,
    HELLO_OTHER_CLUSTER, /* another founder, with a different cluster.pem */
};

/*
 * `proof` is the other end's, and `expected` what it should be. `err` says why, unless it is HELLO_ACCEPTED.
 */
enum hello_result hello_check(const struct cluster *cluster, const struct hello *hello, struct bytes proof,
                              struct bytes expected, struct error *err);
