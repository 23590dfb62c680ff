/* What has no counterpart in Salt to compare with: errors, limits and round trips. */
#include "tests/unit/sample.h"

#include "common/format/gzip.h"
#include "common/format/json.h"
#include "common/format/yaml.h"
#include "common/output/output.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

static void yaml_errors_name_the_line(void **state)
{
    static const char *const cases[][2] = {
        {"a: 1\nb: 2\na: 3", "f, line 3: found conflicting ID 'a'"},
        {"1: a\r\ntrue: b", "line 2: found conflicting ID"},
        {"a:\n\tb: 1", "line 2: found character that cannot start any token"},
        {"a: 1\nb: x: y", "line 2: mapping values are not allowed"},
        {"a: [1,\n\nb: 2", "that starts on line 1"},
        {"a: 1\n\nb: \xff", "line 3: invalid leading UTF-8"},
        {"\na: !!python/object/apply:os.getpid []", "line 2: cannot make a value with the tag"},
        {"a: !!int x", "line 1: cannot make a value"},
        {"a: &x [*x]", "line 1: found undefined alias"},
        {"a: &x 1\nb: &x 2", "line 2: found duplicate anchor"},
        {"a: 1\n---\nb: 2", "line 2: expected a single document"},
        {"a: {{ b }}", "unacceptable key"},
        {"a: 1\n<<: 5", "line 2: expected a mapping"},
    };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(yaml_load(*state, bytes_of(cases[i][0]), "f", &err));
        sample_assert_contains(err.text, cases[i][1]);
    }
}

static void yaml_is_read_as_people_save_it(void **state)
{
    struct value *lines = value_map(*state);
    struct error err;

    sample_assert_repr(yaml_load_with_lines(*state,
                                            BYTES("\xef\xbb\xbf# c\r\na:\r\n  x: 0644\r\nb: |\r\n  y"), "f",
                                            lines, &err),
                       "{'a': {'x': 644}, 'b': 'y'}");
    sample_assert_repr(lines, "{'a': 2, 'b': 4}");
    sample_assert_repr(sample_yaml(*state, "# nothing"), "None");
}

static void the_first_of_several_merged_maps_wins_and_aliases_are_copies(void **state)
{
    struct value *data = sample_yaml(*state, "[&a {k: [1]}, &b {k: 2, j: 2}, {<<: [*a, *b]}]");

    list_append(map_get(data->items[0], "k"), value_null());
    sample_assert_repr(data->items[2], "{'k': [1], 'j': 2}");
}

static void depth_is_limited(void **state)
{
    struct bytes deepest = sample_nested(*state, "[", "1", "]", VALUE_MAX_DEPTH);
    struct bytes half = sample_nested(*state, "[", "1", "]", VALUE_MAX_DEPTH / 2);
    struct bytes endless = sample_nested(*state, "[", "", "", 100000);
    const char *doubled = arena_printf(*state, "- &a %s\n- %s", half.data,
                                       sample_nested(*state, "[", "*a", "]", VALUE_MAX_DEPTH / 2).data);
    struct error err;

    assert_non_null(yaml_load(*state, deepest, "f", &err));
    assert_non_null(json_load(*state, deepest, "f", &err));
    assert_null(yaml_load(*state, endless, "f", &err));
    sample_assert_contains(err.text, "256 levels");
    assert_null(json_load(*state, endless, "f", &err));
    sample_assert_contains(err.text, "256 levels");
    assert_null(yaml_load(*state, bytes_of(doubled), "f", &err));
    sample_assert_contains(err.text, "line 2: the data is nested");
}

static void aliases_cannot_fill_memory(void **state)
{
    struct buffer text = {0};
    struct error err;

    buffer_printf(&text, "- &a0 '%10000s'\n", "");
    for (int i = 0; i < 50; i++)
        buffer_printf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    assert_null(yaml_load(*state, buffer_finish(&text, *state), "f", &err));
    sample_assert_contains(err.text, "aliases expand to more than 64 MiB");
}

static void json_errors_name_the_line(void **state)
{
    struct error err;

    sample_assert_repr(json_load(*state, BYTES("\xef\xbb\xbf{\"a\\u0000\": 1e3}\r\n"), "f", &err),
                       "{'a\\x00': 1000.0}");
    assert_null(json_load(*state, BYTES("[1,\n2,\n]"), "f", &err));
    sample_assert_contains(err.text, "f, line 3: ");
    assert_null(json_load(*state, BYTES("[1,\n2\n"), "f", &err));
    sample_assert_contains(err.text, "f, line 2: ");
}

static void data_survives_and_damage_is_read_or_refused(void **state)
{
    struct error err;

    for (int turn = 0; turn < 2000; turn++, arena_reset(*state)) {
        const struct value *value = sample_value(*state, 3);
        struct buffer yaml = {0};
        struct buffer json = {0};

        assert_true(yaml_write(&yaml, value, &(struct yaml_style){turn % 3, .keep_order = true}, &err));
        assert_true(json_write(&json, value, &(struct json_style){turn % 2, .ensure_ascii = turn % 3}, &err));
        sample_assert_repr(yaml_load(*state, buffer_bytes(&yaml), "f", &err), value_repr(*state, value));
        sample_assert_repr(json_load(*state, buffer_bytes(&json), "f", &err), value_repr(*state, value));
        if (!yaml_load(*state, sample_damage(*state, buffer_finish(&yaml, *state)), "f", &err))
            sample_assert_contains(err.text, "f, line ");
        if (!json_load(*state, sample_damage(*state, buffer_finish(&json, *state)), "f", &err))
            sample_assert_contains(err.text, "f, line ");
    }
}

static void writers_refuse_a_list_within_itself(void **state)
{
    static const char *const outputters[] = {"json", "yaml", "nested"};
    struct value *list = value_list(*state);
    struct buffer out = {0};
    struct error err;

    list_append(list, list);
    for (size_t i = 0; i < COUNT_OF(outputters); i++) {
        assert_false(output_render(&out, outputters[i], list, &(struct output_style){0}, &err));
        sample_assert_contains(err.text, "holds itself");
        assert_int_equal(out.len, 0);
    }
    buffer_free(&out);
}

static const char *rendered(struct arena *arena, const char *outputter, const char *yaml,
                            struct output_style style)
{
    struct buffer out = {0};
    struct error err;

    assert_true(output_render(&out, outputter, sample_yaml(arena, yaml), &style, &err));
    return buffer_finish(&out, arena).data;
}

static void no_outputter_drives_a_terminal(void **state)
{
    static const char *const outputters[] = {"json",  "key", "nested", "newline_values_only", "pprint", "raw",
                                             "table", "txt", "yaml"};
    static const char *const samples[] = {"{minions: [\"a\\e\\b\\x9bz\"]}", "{\"\\e\\r\\x9b\": \"\\e\\az\"}",
                                          "\"\\e\\x9bz\""};

    for (size_t i = 0; i < COUNT_OF(outputters) * COUNT_OF(samples); i++) {
        const char *text = rendered(*state, outputters[i / COUNT_OF(samples)], samples[i % COUNT_OF(samples)],
                                    (struct output_style){.terminal = true});

        assert_true(*text);
        assert_null(strpbrk(text, "\x1b\b\a\r\x9b"));
    }
}

static void outputters_take_their_options(void **state)
{
    const char *data = "{b: [1, x], a: yes}";
    struct error err;

    assert_string_equal(rendered(*state, "json", data, (struct output_style){.indent = "-1"}),
                        "{\"b\": [1, \"x\"], \"a\": true}\n");
    assert_string_equal(rendered(*state, "yaml", data, (struct output_style){0}), "a: true\nb:\n- 1\n- x\n");
    assert_string_equal(rendered(*state, "yaml", data, (struct output_style){.indent = "-1"}),
                        "{a: true, b: [1, x]}\n");
    assert_string_equal(rendered(*state, "newline_values_only", data, (struct output_style){0}),
                        "1\nx\nTrue\n");
    assert_string_equal(rendered(*state, "quiet", data, (struct output_style){0}), "");
    assert_string_equal(rendered(*state, "table", "[{a: \"1\\n2\"}, {b: 3}]", (struct output_style){0}),
                        "    ---------\n    | A | B |\n    ---------\n    | 1 |   |\n    | 2 |   |\n    "
                        "---------\n    |   | 3 |\n    ---------\n");
    assert_false(output_known("jsno", &err));
    sample_assert_contains(err.text, "json, key");
}

static void a_regular_expression_fails_rather_than_misses(void **state)
{
    struct error err;
    struct regex *regex = regex_compile(*state, BYTES("(?ai)(?P<z>a+)+(?P<b>x)?$"), 0, &err);

    assert_int_equal(regex_find(regex, BYTES("Aa"), REGEX_WHOLE, &err), REGEX_FOUND);
    sample_assert_repr(regex_named_groups(*state, regex), "{'z': 'Aa', 'b': None}");
    assert_null(regex_replace(*state, regex, BYTES("a"), BYTES("\\3"), 0, &err));
    assert_null(regex_replace(*state, regex, BYTES("a"), BYTES("\\g<z"), 0, &err));
    assert_int_equal(regex_find(regex, sample_nested(*state, "a", "!", "", 50), REGEX_AT_START, &err),
                     REGEX_FAILED);
    assert_null(regex_compile(*state, BYTES("a[\\"), 0, &err));
    sample_assert_contains(err.text, "invalid regular expression 'a[\\'");
}

static void gzip_is_bounded_and_checked(void **state)
{
    struct bytes raw = sample_nested(*state, "ab", "", "c", 100000);
    struct bytes packed = gzip_compress(*state, raw, 99);
    struct bytes back;
    struct error err;

    assert_true(gzip_expand(*state, packed, raw.len, &back, &err) && bytes_equal(back, raw));
    assert_false(gzip_expand(*state, packed, raw.len - 1, &back, &err));
    assert_false(gzip_expand(*state, bytes_slice(packed, 0, packed.len - 1), raw.len, &back, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(yaml_errors_name_the_line),
        SAMPLE_TEST(yaml_is_read_as_people_save_it),
        SAMPLE_TEST(the_first_of_several_merged_maps_wins_and_aliases_are_copies),
        SAMPLE_TEST(depth_is_limited),
        SAMPLE_TEST(aliases_cannot_fill_memory),
        SAMPLE_TEST(json_errors_name_the_line),
        SAMPLE_TEST(data_survives_and_damage_is_read_or_refused),
        SAMPLE_TEST(writers_refuse_a_list_within_itself),
        SAMPLE_TEST(no_outputter_drives_a_terminal),
        SAMPLE_TEST(outputters_take_their_options),
        SAMPLE_TEST(a_regular_expression_fails_rather_than_misses),
        SAMPLE_TEST(gzip_is_bounded_and_checked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
