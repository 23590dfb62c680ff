/* Checking a file's signature, with gpg or with a module's own `verify`. */
#pragma once

#include "common/registry/call.h"

/* Whose signature counts. With neither list, any key in the keyring does. */
struct signers {
    const struct value *any; /* a fingerprint or a list of them; or NULL */
    const struct value *all;
    const char *keyring;
    const char *gnupghome;
    const char *backend; /* NULL for gpg */
};

bool signature_backend_exists(struct call *call, const struct signers *signers);
bool signature_uses_gpg(const struct signers *signers);

/*
 * `detached` is the path of a signature, a list of them, or NULL for one within the file. Then, unless it is
 * NULL, `signed_text` is narrowed to the part that the signature covers.
 */
bool signature_verify(struct call *call, const struct signers *signers, const char *path,
                      const struct value *detached, struct bytes *signed_text);
