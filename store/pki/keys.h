/* The minions' public keys: a file for each id, in a directory for each state. */
#pragma once

#include "common/config/config.h"

enum key_state {
    KEY_ACCEPTED,
    KEY_PENDING,
    KEY_REJECTED,
    KEY_DENIED, /* offered under an id that another key holds */
    KEY_STATE_COUNT,
};

/* "minions", "minions_pre" and so on. */
const char *keys_dir_name(enum key_state state);
/* KEY_STATE_COUNT for any other name, or NULL. */
enum key_state keys_state_of_dir(const char *name);
bool keys_make_dirs(const struct config *config, struct error *err);

/* The ids in a state, in no order. */
struct value *keys_list(struct arena *arena, const struct config *config, enum key_state state,
                        struct error *err);

/* The accepted ids, sorted, until the next call. The directory is read again only if it may have changed. */
const struct value *keys_accepted(const struct config *config, struct error *err);

/* Normalised. With no such key, or an id that no key can have, err->code is ENOENT. */
bool keys_read(struct arena *arena, const struct config *config, enum key_state state, const char *id,
               struct bytes *pem, struct error *err);

/* These are durable once they return. keys_add fails with EEXIST rather than replace a key. */
bool keys_add(const struct config *config, enum key_state state, const char *id, struct bytes pem,
              struct error *err);
bool keys_move(const struct config *config, const char *id, enum key_state from, enum key_state to,
               struct error *err);
bool keys_delete(const struct config *config, enum key_state state, const char *id, struct error *err);

/* Makes the file hold `pem`, or with an empty one deletes it. Not synced: a cluster's log is the original. */
bool keys_write_exactly(const struct config *config, enum key_state state, const char *id, struct bytes pem,
                        bool *changed, struct error *err);
