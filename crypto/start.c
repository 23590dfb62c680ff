#include "crypto/start.h"

#include <stdbool.h>
#include <stdlib.h>

#include <openssl/crypto.h>

#include "common/base/log.h"

void crypto_start(void)
{
    static bool started;

    if (started)
        return;
    started = true;
    /* The tables that are left out cost a millisecond, and only the deprecated calls read them. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS | OPENSSL_INIT_NO_ADD_ALL_CIPHERS |
                            OPENSSL_INIT_NO_ADD_ALL_DIGESTS | OPENSSL_INIT_NO_ATEXIT,
                        NULL);
}

void crypto_must(int result, const char *what)
{
    if (result > 0)
        return;
    log_critical("OpenSSL cannot %s", what);
    abort();
}
