#include "crypto/rsa_numbers.h"

#include <stdbool.h>

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

#include "crypto/start.h"

enum {
    MODULUS,
    PUBLIC_EXPONENT,
    PRIVATE_EXPONENT,
    P,
    Q,
    EXPONENT_FOR_P,
    EXPONENT_FOR_Q,
    COEFFICIENT,
    KEY_NUMBERS,

    P_LESS_ONE = KEY_NUMBERS,
    Q_LESS_ONE,
    TOTIENT,
    COMMON_FACTOR,
    REDUCED_TOTIENT,
    ALL_NUMBERS,
};

static const char *const names[KEY_NUMBERS] = {
    [MODULUS] = OSSL_PKEY_PARAM_RSA_N,
    [PUBLIC_EXPONENT] = OSSL_PKEY_PARAM_RSA_E,
    [PRIVATE_EXPONENT] = OSSL_PKEY_PARAM_RSA_D,
    [P] = OSSL_PKEY_PARAM_RSA_FACTOR1,
    [Q] = OSSL_PKEY_PARAM_RSA_FACTOR2,
    [EXPONENT_FOR_P] = OSSL_PKEY_PARAM_RSA_EXPONENT1,
    [EXPONENT_FOR_Q] = OSSL_PKEY_PARAM_RSA_EXPONENT2,
    [COEFFICIENT] = OSSL_PKEY_PARAM_RSA_COEFFICIENT1,
};

/* Its top two bits are set, so the product of two is as long as both together. */
static void find_prime(BIGNUM *prime, int bits, BN_CTX *context)
{
    do
        crypto_must(BN_generate_prime_ex2(prime, bits, 0, NULL, NULL, NULL, context), "find a prime");
    while (BN_mod_word(prime, RSA_F4) == 1);
}

static bool derive(BIGNUM *const *of, BN_CTX *context)
{
    return BN_set_word(of[PUBLIC_EXPONENT], RSA_F4) && BN_mul(of[MODULUS], of[P], of[Q], context) &&
           BN_sub(of[P_LESS_ONE], of[P], BN_value_one()) && BN_sub(of[Q_LESS_ONE], of[Q], BN_value_one()) &&
           BN_mul(of[TOTIENT], of[P_LESS_ONE], of[Q_LESS_ONE], context) &&
           BN_gcd(of[COMMON_FACTOR], of[P_LESS_ONE], of[Q_LESS_ONE], context) &&
           BN_div(of[REDUCED_TOTIENT], NULL, of[TOTIENT], of[COMMON_FACTOR], context) &&
           BN_mod_inverse(of[PRIVATE_EXPONENT], of[PUBLIC_EXPONENT], of[REDUCED_TOTIENT], context) &&
           BN_mod(of[EXPONENT_FOR_P], of[PRIVATE_EXPONENT], of[P_LESS_ONE], context) &&
           BN_mod(of[EXPONENT_FOR_Q], of[PRIVATE_EXPONENT], of[Q_LESS_ONE], context) &&
           BN_mod_inverse(of[COEFFICIENT], of[Q], of[P], context);
}

static EVP_PKEY *assemble(BIGNUM *const *numbers)
{
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    EVP_PKEY *key = NULL;

    for (int i = 0; i < KEY_NUMBERS; i++)
        crypto_must(builder && OSSL_PARAM_BLD_push_BN(builder, names[i], numbers[i]), "make a key");

    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);

    crypto_must(parameters && context && EVP_PKEY_fromdata_init(context) > 0 &&
                    EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parameters) > 0,
                "make a key");
    OSSL_PARAM_free(parameters);
    OSSL_PARAM_BLD_free(builder);
    EVP_PKEY_CTX_free(context);
    return key;
}

EVP_PKEY *rsa_numbers_generate(int bits)
{
    BN_CTX *context = BN_CTX_secure_new();
    BIGNUM *numbers[ALL_NUMBERS];

    for (int i = 0; i < ALL_NUMBERS; i++) {
        numbers[i] = BN_secure_new();
        crypto_must(context && numbers[i], "make a key");
        BN_set_flags(numbers[i], BN_FLG_CONSTTIME);
    }
    find_prime(numbers[P], bits - bits / 2, context);
    find_prime(numbers[Q], bits / 2, context);
    crypto_must(derive(numbers, context), "make a key");

    EVP_PKEY *key = assemble(numbers);

    for (int i = 0; i < ALL_NUMBERS; i++)
        BN_clear_free(numbers[i]);
    BN_CTX_free(context);
    return key;
}
