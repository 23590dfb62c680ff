/* The smaller parsers, and the project's layers over libyaml, yajl and PCRE2. */
#include "common/format/arguments.h"
#include "common/format/json.h"
#include "common/format/shell.h"
#include "common/format/url.h"
#include "common/format/yaml.h"
#include "common/pattern/regex.h"
#include "modules/common/schedule/cron.h"
#include "tests/fuzz/fuzz.h"

static bool write_both_ways(const struct value *value)
{
    struct buffer out = {0};
    struct error err;

    if (!value)
        return false;
    yaml_write(&out, value, &(struct yaml_style){0}, &err);
    json_write(&out, value, &(struct json_style){.sort_keys = true}, &err);
    buffer_free(&out);
    return true;
}

static bool run_yaml(struct arena *arena, struct bytes input)
{
    struct error err;

    return write_both_ways(yaml_load(arena, input, "fuzz", &err));
}

static bool run_json(struct arena *arena, struct bytes input)
{
    struct error err;

    return write_both_ways(json_load(arena, input, "fuzz", &err));
}

static bool run_command_line(struct arena *arena, struct bytes input)
{
    struct error err;
    const struct value *words = shell_split(arena, input, &err);

    return words && arguments_split(arena, arguments_parse(arena, words, NULL)).args;
}

static bool run_form(struct arena *arena, struct bytes input)
{
    return url_query(arena, url_read_form(arena, input)).len > 0;
}

static bool run_regex(struct arena *arena, struct bytes input)
{
    struct bytes pattern;
    struct bytes replacement = BYTES("");
    struct error err;

    bytes_cut(input, BYTES("/"), &pattern, &replacement);

    struct regex *regex = regex_compile(arena, pattern, 0, &err);

    return regex && regex_replace(arena, regex, BYTES("web1.example é\n"), replacement, 0, &err);
}

static bool run_cron(struct arena *arena, struct bytes input)
{
    struct cron cron;
    struct error err;

    return cron_parse(arena, arena_copy(arena, input), &cron, &err) && cron_next(&cron, 0) != 0;
}

static const struct {
    bool (*run)(struct arena *arena, struct bytes input);
    const char *example;
} parsers[] = {
    {run_yaml,
     "a: &x [1, 0x1f, 1:30, .inf, 2001-01-01, !!binary gA==]\nb: {<<: {c: *x}}\n? k\n: |\n  text\n"},
    {run_json, "{\"a\": [1e3, -0, 99999999999999999999, \"\\ud83d\\ude00\", null, true]}"},
    {run_command_line, "1 'a b' k=\"{x: [1]}\" 007 \\# v=None"},
    {run_form, "a=1&a=%C3%A9+b&c"},
    {run_regex, "(?P<name>[a-z]+)(\\d{,2})\\Z|$/\\g<name>\\2\\n"},
    {run_cron, "*/5 1-3,7 * jan-mar sun"},
};

static bool run(struct arena *arena, struct bytes input)
{
    size_t choice = fuzz_take_choice(&input, COUNT_OF(parsers));

    return parsers[choice].run(arena, input);
}

static void seed(struct value *seeds)
{
    for (size_t i = 0; i < COUNT_OF(parsers); i++)
        fuzz_add_seed(seeds, i, bytes_of(parsers[i].example));
}

const struct fuzz_target formats_target = {"formats", seed, run};
