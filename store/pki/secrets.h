/*
 * The master's symmetric keys. They live in a file in sock_dir, so that every handler, new or old, has the
 * same ones; each start of the master makes them afresh. In a cluster they come from its log, and the file
 * exists only while the member is ready.
 */
#pragma once

#include "common/config/config.h"
#include "crypto/envelope.h"

/* The file in cachedir with which a key command, Salt's too, asks for a new AES key. */
#define SECRETS_ROTATION_REQUEST ".dfn"

struct master_secrets {
    struct secret aes;      /* shared with all minions, for publications */
    struct secret sessions; /* each minion's session key is derived from this */
    int64_t made_at;        /* `sessions`, in microseconds since 1970 */
    int64_t slot;           /* this member's in its cluster, for jid_new_at */
};

/* Also makes the local key, which Salt's clients read from cachedir. */
bool secrets_create(const struct config *config, struct error *err);
bool secrets_read(const struct config *config, struct master_secrets *secrets, struct error *err);
bool secrets_exist(const struct config *config);
/* For the cluster worker. */
bool secrets_install(const struct config *config, const struct master_secrets *secrets, struct error *err);
bool secrets_withdraw(const struct config *config, struct error *err);
bool secrets_read_local_key(struct arena *arena, const struct config *config, struct bytes *key,
                            struct error *err);
bool secrets_is_local_key(const struct config *config, struct bytes offered);

bool secrets_request_rotation(const struct config *config, struct error *err);
/*
 * Grants such a request, if there is one. In a cluster this and the next do nothing: its worker commits it.
 */
bool secrets_rotate_if_requested(const struct config *config, struct error *err);
/* Replaces both keys if they are older than publish_session. */
bool secrets_rotate_if_old(const struct config *config, struct error *err);

/* As jid_new, and in a cluster with this member's slot. */
const char *secrets_new_jid(struct arena *arena, const struct config *config, size_t maker);
