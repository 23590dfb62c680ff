#include "tests/unit/sample.h"

#include "common/pattern/glob.h"
#include "common/pattern/glob_index.h"

static struct value *drawn_from(struct arena *arena, const char *const *parts, size_t count)
{
    struct buffer text = {0};

    for (uint64_t left = sample_number() % 7; left > 0; left--)
        buffer_add_text(&text, parts[sample_number() % count]);
    return value_from_buffer(arena, &text);
}

static void it_finds_what_trying_each_text_finds(void **state)
{
    static const char *const parts[] = {"a", "ab", "bba", "é",    "[",      "]",
                                        "*", "*",  "?",   "[ab]", "[!]ab]", "[aab]"};
    struct value *texts = value_list(*state);
    size_t matches = 0;

    for (int i = 0; i < 500; i++)
        list_append(texts, drawn_from(*state, parts, 6));

    struct glob_index *index = glob_index_new(*state, texts);

    for (int i = 0; i < 2000; i++) {
        struct bytes pattern = drawn_from(*state, parts, COUNT_OF(parts))->text;
        struct value *expected = value_list(*state);

        for (size_t j = 0; j < texts->count; j++) {
            if (glob_matches(pattern, texts->items[j]->text))
                list_append(expected, texts->items[j]);
        }
        if (!value_equal(glob_index_find(index, *state, pattern), expected))
            fail_msg("it differs for %s", pattern.data);
        matches += expected->count;
    }
    assert_true(matches > 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(it_finds_what_trying_each_text_finds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
