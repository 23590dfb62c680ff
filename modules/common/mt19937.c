#include "modules/common/mt19937.h"

#include <bsd/stdlib.h>

#include "crypto/digest.h"

/* The other numbers here are those of Matsumoto and Nishimura's definition too. */
enum {
    MIDDLE = 397,
};

static uint32_t scrambled(uint32_t word, uint32_t factor)
{
    return (word ^ word >> 30) * factor;
}

static size_t step(uint32_t *state, size_t at)
{
    if (at + 1 < MT19937_WORDS)
        return at + 1;
    state[0] = state[at];
    return 1;
}

/* The key is the number's words of 32 bits, the lowest first. */
static void seed_with_number(struct mt19937 *generator, struct bytes big_endian)
{
    uint32_t *state = generator->state;
    size_t at = 1;

    while (big_endian.len > 1 && !big_endian.data[0])
        big_endian = bytes_from(big_endian, 1);

    size_t words = (big_endian.len + 3) / 4;

    state[0] = 19650218;
    for (uint32_t i = 1; i < MT19937_WORDS; i++)
        state[i] = scrambled(state[i - 1], 1812433253) + i;
    for (size_t turn = 0; words && (turn < MT19937_WORDS || turn < words); turn++, at = step(state, at)) {
        size_t end = big_endian.len - 4 * (turn % words);
        struct bytes word = bytes_slice(big_endian, end < 4 ? 0 : end - 4, end);

        state[at] = (state[at] ^ scrambled(state[at - 1], 1664525)) +
                    (uint32_t)(bytes_big_endian(word.data, word.len) + turn % words);
    }
    for (size_t turn = 1; turn < MT19937_WORDS; turn++, at = step(state, at))
        state[at] = (state[at] ^ scrambled(state[at - 1], 1566083941)) - (uint32_t)at;
    state[0] = 0x80000000;
}

bool mt19937_seed(struct mt19937 *generator, struct arena *arena, const struct value *seed, struct error *err)
{
    struct buffer number = {0};

    generator->used = MT19937_WORDS;
    if (value_is_none(seed)) {
        arc4random_buf(generator->state, sizeof generator->state);
        return true;
    }
    if (seed->type == VALUE_INT) {
        buffer_add_big_endian(&number, seed->integer < 0 ? -(uint64_t)seed->integer : (uint64_t)seed->integer,
                              sizeof(uint64_t));
    } else {
        struct digest *digest = value_is_string(seed) ? digest_new(arena, "sha512", err) : NULL;

        if (!digest)
            return error_set(err, "a seed must be text or a whole number, not a %s", value_type_name(seed));
        digest_add(digest, seed->text);
        buffer_add(&number, seed->text);
        buffer_add(&number, digest_finish(digest));
    }
    seed_with_number(generator, buffer_finish(&number, arena));
    return true;
}

static uint32_t next_word(struct mt19937 *generator)
{
    uint32_t *state = generator->state;

    for (size_t i = 0; generator->used == MT19937_WORDS && i < MT19937_WORDS; i++) {
        uint32_t joined = (state[i] & 0x80000000) | (state[(i + 1) % MT19937_WORDS] & 0x7fffffff);

        state[i] = state[(i + MIDDLE) % MT19937_WORDS] ^ joined >> 1 ^ (joined & 1 ? 0x9908b0df : 0);
    }
    generator->used %= MT19937_WORDS;

    uint32_t word = state[generator->used++];

    word ^= word >> 11;
    word ^= word << 7 & 0x9d2c5680;
    word ^= word << 15 & 0xefc60000;
    return word ^ word >> 18;
}

uint64_t mt19937_below(struct mt19937 *generator, uint64_t limit)
{
    int bits = 64 - __builtin_clzll(limit);
    uint64_t number;

    do {
        number = next_word(generator);
        number = bits <= 32 ? number >> (32 - bits)
                            : number | (uint64_t)(next_word(generator) >> (64 - bits)) << 32;
    } while (number >= limit);
    return number;
}
