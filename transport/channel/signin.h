/* A minion's side of sign-in (Salt's `_auth`): the request, and the checks of the master's answer. */
#pragma once

#include "common/config/config.h"
#include "crypto/rsa.h"

enum {
    PROTOCOL_VERSION = 3,
};

/* The text that a minion signs to prove, with each request, that it holds its key. */
#define TOKEN_CONTENT BYTES("salt")

struct minion_key {
    struct arena *arena;
    struct rsa_key *private_key;
    const char *public_pem;
    struct bytes token;
    /* The grains that sign-in offers for the master's autosign_grains_dir, or NULL. */
    const struct value *autosign_grains;
};

/* From pki_dir, where it is generated on first use. */
struct minion_key *minion_key_load(const struct config *config, struct error *err);
void minion_key_free(struct minion_key *key);

/* The keys and facts that a master gives an accepted minion. */
struct credentials {
    struct secret aes;     /* for publications */
    struct secret session; /* for this minion's requests */
    struct secret *former; /* the keys that `aes` has lately replaced, from a Brine master */
    size_t former_count;
    struct rsa_key *master_key;
    int publish_port;
    bool master_is_brine;
    bool signs_jobs;   /* so a job without a signature is not the master's */
    bool private_jobs; /* they come as transport/channel/private_publication.h has it, and in no other way */
};

void credentials_clear(struct credentials *credentials);

enum signin_status {
    SIGNIN_ACCEPTED,
    SIGNIN_PENDING, /* or the master is full */
    SIGNIN_REJECTED,
    SIGNIN_UNTRUSTED, /* the answer does not come from the master that this minion knows */
    SIGNIN_UNREACHABLE,
};

enum rsa_hash signin_encryption_hash(const struct config *config);
enum rsa_hash signin_signing_hash(const struct config *config);

struct value *signin_message(struct arena *arena, const struct config *config, const struct minion_key *key,
                             const char *nonce);

/* `credentials` change only if the minion is accepted; otherwise `err` says why not. */
enum signin_status signin_check(const struct config *config, const struct minion_key *key, const char *nonce,
                                struct bytes packed_reply, struct credentials *credentials,
                                struct error *err);
