#include "crypto/bignum.h"

#include <inttypes.h>
#include <openssl/bn.h>
#include <openssl/crypto.h>
#include <stdio.h>

static BIGNUM *from_value(BN_CTX *pool, const struct value *value)
{
    BIGNUM *number = BN_CTX_get(pool);
    char digits[sizeof "-9223372036854775808"];

    snprintf(digits, sizeof digits, "%" PRId64, value->type == VALUE_BOOL ? value->boolean : value->integer);
    if (!number || !BN_dec2bn(&number, value->type == VALUE_BIG_INT ? value->text.data : digits))
        out_of_memory();
    return number;
}

static bool divide(BIGNUM *quotient, BIGNUM *remainder, const BIGNUM *left, const BIGNUM *right, BN_CTX *pool)
{
    if (!BN_div(quotient, remainder, left, right, pool))
        return false;
    if (BN_is_zero(remainder) || BN_is_negative(left) == BN_is_negative(right))
        return true;
    return BN_sub_word(quotient, 1) && BN_add(remainder, remainder, right);
}

static bool compute(enum bignum_operation operation, BIGNUM *result, const BIGNUM *left, const BIGNUM *right,
                    BN_CTX *pool)
{
    BIGNUM *spare = BN_CTX_get(pool);

    switch (operation) {
    case BIGNUM_ADD:
        return BN_add(result, left, right);
    case BIGNUM_SUBTRACT:
        return BN_sub(result, left, right);
    case BIGNUM_MULTIPLY:
        return BN_mul(result, left, right, pool);
    case BIGNUM_DIVIDE:
        return spare && divide(result, spare, left, right, pool);
    case BIGNUM_MODULO:
        return spare && divide(spare, result, left, right, pool);
    default:
        return (double)BN_get_word(right) * (BN_num_bits(left) - 1) <= BIGNUM_MAX_BITS &&
               BN_exp(result, left, right, pool);
    }
}

struct value *bignum_apply(struct arena *arena, enum bignum_operation operation, const struct value *left,
                           const struct value *right)
{
    BN_CTX *pool = BN_CTX_new();
    struct value *value = NULL;

    if (!pool)
        out_of_memory();
    BN_CTX_start(pool);

    BIGNUM *result = BN_CTX_get(pool);

    if (result && compute(operation, result, from_value(pool, left), from_value(pool, right), pool) &&
        BN_num_bits(result) <= BIGNUM_MAX_BITS) {
        char *digits = BN_bn2dec(result);

        if (!digits)
            out_of_memory();
        value = value_from_digits(arena, bytes_of(digits));
        OPENSSL_free(digits);
    }
    BN_CTX_end(pool);
    BN_CTX_free(pool);
    return value;
}
