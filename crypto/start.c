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
    /*
     * Nothing is left out: libcurl and engines share this OpenSSL, and the first initialisation holds for
     * all.
     */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

void crypto_must(int result, const char *what)
{
    if (result > 0)
        return;
    log_critical("OpenSSL cannot %s", what);
    abort();
}
