#include "tests/unit/sample.h"

#include <stdlib.h>

#include "common/format/yaml.h"
#include "common/value/print.h"

int sample_setup(void **state)
{
    *state = arena_new();
    return 0;
}

int sample_teardown(void **state)
{
    arena_free(*state);
    return 0;
}

struct value *sample_yaml(struct arena *arena, const char *yaml)
{
    struct error err;
    struct value *value = yaml_load(arena, bytes_of(yaml), "sample", &err);

    if (!value)
        fail_msg("%s", err.text);
    return value ? value : value_null();
}

struct bytes sample_nested(struct arena *arena, const char *open, const char *middle, const char *close,
                           size_t count)
{
    struct buffer text = {0};

    for (size_t i = 0; i <= 2 * count; i++)
        buffer_add_text(&text, i < count ? open : i == count ? middle : close);
    return buffer_finish(&text, arena);
}

/* xorshift64 */
uint64_t sample_number(void)
{
    static uint64_t state = 0x9e3779b97f4a7c15;

    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static struct value *sample_text(struct arena *arena)
{
    static const char *const pieces[] = {"a",  "no", "010",  "1.5",          " ",  "\n",        "\t",
                                         ": ", "#",  "'",    "\"",           "\\", "-",         "~",
                                         "<<", "é",  "\x1b", "\xe2\x80\xa8", "😀",  "2024-01-02"};
    struct buffer text = {0};

    for (size_t left = sample_number() % 4; left; left--)
        buffer_add_text(&text, pieces[sample_number() % COUNT_OF(pieces)]);
    return value_from_buffer(arena, &text);
}

static struct value *sample_container(struct arena *arena, bool is_map, int depth)
{
    struct value *container = is_map ? value_map(arena) : value_list(arena);

    for (size_t left = sample_number() % 5; left; left--) {
        struct value *member = sample_value(arena, depth - 1);

        if (is_map)
            map_put(container, sample_text(arena), member);
        else
            list_append(container, member);
    }
    return container;
}

struct value *sample_value(struct arena *arena, int depth)
{
    int64_t bits = (int64_t)sample_number();

    switch (sample_number() % (depth ? 9 : 5)) {
    case 0:
        return bits % 3 ? value_bool(bits & 1) : value_null();
    case 1:
        return value_int(arena, bits >> sample_number() % 64);
    case 2:
        return value_float(arena, (double)bits / (double)(1 + (sample_number() >> (bits & 63))));
    case 3:
    case 4:
        return sample_text(arena);
    default:
        return sample_container(arena, bits & 1, depth);
    }
}

struct bytes sample_damage(struct arena *arena, struct bytes original)
{
    char *copy = arena_alloc(arena, original.len);

    memcpy(copy, original.data, original.len);
    for (size_t left = 1 + sample_number() % 3; left && original.len; left--) {
        size_t position = sample_number() % original.len;

        copy[position] = (char)sample_number();
    }
    return (struct bytes){copy, original.len};
}

void sample_skip(const char *reason)
{
    const char *ci = getenv("CI");

    if (ci && *ci)
        fail_msg("No test may be skipped in CI, but %s", reason);
    skip();
}

void sample_assert_repr(const struct value *value, const char *expected)
{
    struct arena *arena = arena_new();

    assert_non_null(value);
    assert_string_equal(value_repr(arena, value), expected);
    arena_free(arena);
}

void sample_assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in '%s'", part, text);
}
