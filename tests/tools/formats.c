/*
 * Lets tests compare the formats, outputters, patterns and targets with Python's and Salt's. Standard input
 * is a msgpack list of cases, each a map with `do`; standard output gets a list of {result} or {error}.
 */
#include "common/format/arguments.h"
#include "common/format/json.h"
#include "common/format/yaml.h"
#include "common/output/output.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/target/target.h"
#include "common/value/path.h"
#include "common/value/print.h"
#include "tests/tools/cases.h"

struct trial {
    struct arena *arena;
    const struct value *fields;
    const struct value *data;
    struct buffer out;
    struct error err;
};

static struct bytes text_of(const struct trial *trial, const char *name)
{
    return value_content(map_get(trial->fields, name));
}

static int number_of(const struct trial *trial, const char *name)
{
    return (int)value_whole(map_get(trial->fields, name), 0);
}

/* As text, so that types, order and integers of any size are all compared. */
static bool show(struct trial *trial, const struct value *value)
{
    print_repr(&trial->out, value);
    return value != NULL;
}

static bool try_repr(struct trial *trial)
{
    return show(trial, trial->data);
}

static bool try_yaml_load(struct trial *trial)
{
    return show(trial, yaml_load(trial->arena, text_of(trial, "data"), "input", &trial->err));
}

static bool try_json_load(struct trial *trial)
{
    return show(trial, json_load(trial->arena, text_of(trial, "data"), "input", &trial->err));
}

static bool try_arguments(struct trial *trial)
{
    return show(trial, arguments_parse(trial->arena, trial->data, NULL));
}

static bool try_path(struct trial *trial)
{
    print_repr(&trial->out, value_at_path(trial->data, text_of(trial, "path"), BYTES(":")));
    return true;
}

static bool try_yaml_write(struct trial *trial)
{
    struct yaml_style style = {number_of(trial, "layout"), .indent = number_of(trial, "indent"),
                               .width = number_of(trial, "width"), .ascii = number_of(trial, "ascii")};

    return yaml_write(&trial->out, trial->data, &style, &trial->err);
}

static bool try_json_write(struct trial *trial)
{
    struct json_style style = {!value_is_none(map_get(trial->fields, "indent")), number_of(trial, "indent"),
                               number_of(trial, "sort_keys"), number_of(trial, "ensure_ascii")};

    return json_write(&trial->out, trial->data, &style, &trial->err);
}

static bool try_output(struct trial *trial)
{
    struct output_style style = {number_of(trial, "color"), .indent = map_cstring(trial->fields, "indent"),
                                 .retcode = number_of(trial, "retcode")};

    return output_render(&trial->out, map_cstring(trial->fields, "outputter"), trial->data, &style,
                         &trial->err);
}

static bool try_glob(struct trial *trial)
{
    return show(trial, value_bool(glob_matches(text_of(trial, "pattern"), text_of(trial, "data"))));
}

static bool try_regex(struct trial *trial)
{
    struct arena *arena = trial->arena;
    struct bytes subject = text_of(trial, "data");
    struct regex *regex =
        regex_compile(arena, text_of(trial, "pattern"), number_of(trial, "flags"), &trial->err);
    size_t limit = number_of(trial, "limit");

    return regex && show(trial, regex_find_all(arena, regex, subject, &trial->err)) &&
           show(trial, regex_split(arena, regex, subject, limit, &trial->err)) &&
           show(trial,
                regex_replace(arena, regex, subject, text_of(trial, "replacement"), limit, &trial->err));
}

static bool try_target(struct trial *trial)
{
    struct target_source source = {map_cstring(trial->fields, "type"), map_get(trial->fields, "target")};
    struct target_subject subject = {map_cstring(trial->fields, "id"), trial->data, trial->data};
    const struct target *target = target_parse(trial->arena, &source, &trial->err);

    return target && show(trial, value_bool(target_matches(target, &subject)));
}

static const struct {
    const char *name;
    bool (*run)(struct trial *trial);
} actions[] = {
    {"repr", try_repr},
    {"yaml_load", try_yaml_load},
    {"json_load", try_json_load},
    {"arguments", try_arguments},
    {"path", try_path},
    {"yaml_write", try_yaml_write},
    {"json_write", try_json_write},
    {"output", try_output},
    {"glob", try_glob},
    {"regex", try_regex},
    {"target", try_target},
};

static struct value *run_case(struct arena *arena, const struct value *fields)
{
    struct trial trial = {arena, fields, map_get(fields, "data"), .err.text = "no such action"};
    struct value *answer = value_map(arena);
    bool ok = false;

    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (value_is_text(map_get(fields, "do"), actions[i].name))
            ok = actions[i].run(&trial);
    }

    struct value *printed = value_from_buffer(arena, &trial.out);

    map_set(answer, ok ? "result" : "error", ok ? printed : value_text(arena, trial.err.text));
    return answer;
}

int main(void)
{
    return answer_cases(run_case);
}
