/* Starting OpenSSL. */
#pragma once

/* Every entry point in this directory calls it, so a process that needs no cryptography pays nothing. */
void crypto_start(void);

/* For calls that fail only when memory runs out or the library is broken. */
void crypto_must(int result, const char *what);
