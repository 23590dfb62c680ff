/* Salt's filters and test for regular expressions. */
#include "render/jinja/builtins/tables.h"

#include "common/pattern/regex.h"

struct compiled {
    struct value value;
    struct regex *regex;
};

struct regex *regexes_compile(struct render *render, struct bytes pattern, unsigned flags)
{
    static const struct object_type type = {"Pattern"};
    const struct value *key =
        object_pair(render, value_string(render->arena, pattern), value_int(render->arena, flags));
    struct compiled *compiled = (struct compiled *)map_find(render->regexes, key);

    if (!compiled) {
        compiled = object_new(render, &type, sizeof *compiled);
        map_put(render->regexes, key, &compiled->value);
    }
    if (!compiled->regex)
        compiled->regex = regex_compile(render->arena, pattern, flags, render->err);
    return compiled->regex;
}

static struct regex *compile(const struct use *use)
{
    unsigned flags = (use_flag(use, "ignorecase") ? REGEX_IGNORECASE : 0) |
                     (use_flag(use, "multiline") ? REGEX_MULTILINE : 0);

    return regexes_compile(use->render, use_text(use, "rgx"), flags);
}

/* The groups, or the whole match if there are none; None for no match. */
static struct value *filter_find(const struct use *use)
{
    struct regex *regex = compile(use);
    enum regex_result result =
        regex ? regex_find(regex, use->subject->text, use->variant, use->render->err) : REGEX_FAILED;

    if (result != REGEX_FOUND)
        return result == REGEX_MISSED ? value_null() : NULL;

    struct value *groups = object_tuple(use->render);

    list_extend(groups, regex_groups(use->arena, regex));
    if (!groups->count)
        list_append(groups, value_string(use->arena, regex_group(regex, 0)));
    return groups;
}

static struct value *test_match(const struct use *use)
{
    const struct value *groups = filter_find(use);

    return groups ? value_bool(value_truthy(groups)) : NULL;
}

static struct value *filter_replace(const struct use *use)
{
    struct regex *regex = compile(use);

    return regex ? regex_replace(use->arena, regex, use->subject->text, use_text(use, "val"), 0,
                                 use->render->err)
                 : NULL;
}

static struct value *filter_escape(const struct use *use)
{
    struct buffer out = {0};

    regex_escape(&out, use->subject->text);
    return value_from_buffer(use->arena, &out);
}

#define PATTERN                                                                                              \
    {                                                                                                        \
        "rgx", TAKES_TEXT                                                                                    \
    }
#define FLAGS FLAG("ignorecase"), FLAG("multiline")

const struct builtin regex_filters[] = {
    {"regex_replace", filter_replace, TAKES_TEXT, WITH(PATTERN, {"val", TAKES_TEXT}, FLAGS)},
    {"regex_search", filter_find, TAKES_TEXT, WITH(PATTERN, FLAGS), REGEX_ANYWHERE},
    {"regex_match", filter_find, TAKES_TEXT, WITH(PATTERN, FLAGS), REGEX_AT_START},
    {"regex_escape", filter_escape, TAKES_TEXT},
    {0},
};

const struct builtin regex_tests[] = {
    {"match", test_match, TAKES_TEXT, WITH(PATTERN, FLAGS), REGEX_AT_START},
    {0},
};
