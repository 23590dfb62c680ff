/* Keys as PEM files, in Salt's layout. */
#pragma once

#include "crypto/rsa.h"

/* `passphrase` may be NULL. */
struct rsa_key *keypair_read_private(const char *path, const char *passphrase, struct error *err);
/* Reads DIR/NAME.pem. */
struct rsa_key *keypair_load(const char *dir, const char *name, struct error *err);
/* Writes NAME.pem and NAME.pub. With a NAME.pem already there, it fails with EEXIST. */
bool keypair_generate(const char *dir, const char *name, size_t bits, struct error *err);
/* Loads the pair, first making whichever file is missing. */
struct rsa_key *keypair_ensure(const char *dir, const char *name, size_t bits, struct error *err);

/* A public key's text as it is compared and sent: no BOM, no carriage returns, no space around it. */
struct bytes pem_normalise(struct arena *arena, struct bytes pem);
bool pem_read(struct arena *arena, const char *path, struct bytes *pem, struct error *err);
/* What master_finger is checked against: the hash of the lines between the first and the last, as ab:cd:… */
char *pem_fingerprint(struct arena *arena, struct bytes pem, const char *hash_type, struct error *err);
