/* Making an RSA key. Only for rsa.c. */
#pragma once

#include <openssl/types.h>

/*
 * From two of OpenSSL's random primes, as OpenSSL 1.1 did it. Since 3.0 its own generator also meets FIPS
 * 186's conditions on p ± 1, which add no strength at these sizes and take three times as long.
 */
EVP_PKEY *rsa_numbers_generate(int bits);
