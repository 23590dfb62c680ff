/* Managing the minions' keys, for brine-key, the wheel and the runners. */
#pragma once

#include "store/pki/keys.h"

#define KEY_BIT(state) (1U << (state))
#define ALL_KEY_STATES (KEY_BIT(KEY_STATE_COUNT) - 1)

/* The states that a word such as "accepted", "un" or "all" means, or 0. */
unsigned keyring_states_named(const char *word);

/*
 * A selection is {directory: [ids]}, sorted. `patterns` is a list of globs, or NULL for all keys; with them,
 * empty directories are left out.
 */
struct value *keyring_select(struct arena *arena, const struct config *config, unsigned states,
                             const struct value *patterns, struct error *err);
/*
 * The keys of a selection as {directory: {id: text}}: their PEM or, with a `hash_type`, their fingerprints.
 */
struct value *keyring_show(struct arena *arena, const struct config *config, const struct value *selection,
                           const char *hash_type, struct error *err);
/* The same form, for the keys that match, with the master's own under "local". */
struct value *keyring_fingerprints(struct arena *arena, const struct config *config,
                                   const struct value *patterns, const char *hash_type, struct error *err);

struct key_change {
    const char *verb; /* also the `act` of the salt/key event */
    const char *done;
    enum key_state to; /* KEY_STATE_COUNT to delete */
};

extern const struct key_change key_acceptance;
extern const struct key_change key_rejection;
extern const struct key_change key_deletion;

/*
 * Changes each key of the selection that can be changed, and fails if any cannot. `changed`, unless NULL,
 * gains the ids. Withdrawing an accepted key has the master change its AES key.
 */
bool keyring_change(const struct config *config, const struct key_change *change,
                    const struct value *selection, struct value *changed, struct error *err);
/* Accepts a key for an id that has none. */
bool keyring_add(const struct config *config, const char *id, struct bytes pem, struct error *err);
/* Deletes the accepted keys of those ids. */
bool keyring_withdraw(const struct config *config, const struct value *ids, struct error *err);

/* Each NULL stands for its usual place in pki_dir. */
struct key_signing {
    const char *private_path;
    const char *public_path;
    const char *dir;
    bool creates_signer;
    size_t bits;
};

/* Writes the signature of the master's public key, for master_use_pubkey_signature. */
bool keyring_sign_master(struct arena *arena, const struct config *config, const struct key_signing *signing,
                         struct error *err);
