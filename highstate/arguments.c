#include "highstate/arguments.h"

#include <ctype.h>

#include "common/base/nearest.h"
#include "common/registry/bind.h"
#include "common/value/print.h"
#include "highstate/requisite.h"

/* Real trees have variables with names such as `model` and `listen_on`, so the value must fit too. */
enum value_shape {
    SHAPE_ANY,
    SHAPE_PATHS,
    SHAPE_LIST,
    SHAPE_ITEMS, /* a lone `pkg: NAME` is a requisite that has lost its indent, as trees have */
    SHAPE_STATES,
    SHAPE_MODE,
    SHAPE_SWITCH,
    SHAPE_TEXT,
};

static const struct guard {
    const char *name;
    enum value_shape shape;
    const char *synonyms; /* as `spelling` gives them; from other tools, or from other states */
    bool has_forms;       /* _in, _any and _all */
    bool is_parameter;    /* of some functions, rather than a keyword of all */
} guards[] = {
    {"onlyif", SHAPE_ANY, "if when only condition runif onlywhen"},
    {"unless", SHAPE_ANY, "notif ifnot skipif removes"},
    {"creates", SHAPE_PATHS, "ifmissing"},
    {"check_cmd", SHAPE_ANY, "checkcommand validatecmd"},
    {"require", SHAPE_STATES, "dependson depends requirements", true},
    {"watch", SHAPE_STATES, "watches subscribe subscribes", true},
    {"listen", SHAPE_STATES, "", true},
    {"prereq", SHAPE_LIST, "prerequire prerequires prerequisite prerequisites", true},
    {"onchanges", SHAPE_LIST, "ifchanged", true},
    {"onfail", SHAPE_LIST, "onfailure onfailed onerror", true},
    {"failhard", SHAPE_SWITCH, ""},
    {"no_log", SHAPE_SWITCH, ""},
    {"runas", SHAPE_TEXT, "runasuser becomeuser"},
    {"umask", SHAPE_MODE, ""},
    {"mode", SHAPE_MODE, "chmod perm perms permission permissions filemode dirmode", .is_parameter = true},
    {"file_mode", SHAPE_MODE, "mode", .is_parameter = true},
    {"dir_mode", SHAPE_MODE, "mode directorymode foldermode", .is_parameter = true},
    {"source_hash", SHAPE_TEXT, "checksum sha256 sha256sum", .is_parameter = true},
    {"batch", SHAPE_ANY, "", .is_parameter = true},
    {"show_changes", SHAPE_SWITCH, "", .is_parameter = true},
    {"replace", SHAPE_SWITCH, "", .is_parameter = true},
    {"follow_symlinks", SHAPE_SWITCH, "followlinks", .is_parameter = true},
    {"create", SHAPE_SWITCH, "", .is_parameter = true},
    {"backup", SHAPE_TEXT, "backupmode", .is_parameter = true},
    {"if_missing", SHAPE_TEXT, "", .is_parameter = true},
    {"max_depth", SHAPE_ANY, "", .is_parameter = true},
    {"maxdepth", SHAPE_ANY, "", .is_parameter = true},
    {"exclude_pat", SHAPE_LIST, "", .is_parameter = true},
    {"include_pat", SHAPE_LIST, "", .is_parameter = true},
    {"signature", SHAPE_TEXT, "", .is_parameter = true},
    {"source_hash_sig", SHAPE_TEXT, "", .is_parameter = true},
    {"signed_by_any", SHAPE_LIST, "signedby", .is_parameter = true},
    {"signed_by_all", SHAPE_LIST, "", .is_parameter = true},
    {"user", SHAPE_TEXT, "", .is_parameter = true},
    {"cwd", SHAPE_TEXT, "chdir workdir workingdir workingdirectory", .is_parameter = true},
    {"hide_output", SHAPE_SWITCH, "", .is_parameter = true},
    {"output_loglevel", SHAPE_TEXT, "", .is_parameter = true},
    {"options", SHAPE_LIST, "opts", .is_parameter = true},
    {"opts", SHAPE_LIST, "options mountoptions mountopts", .is_parameter = true},
    {"pkgs", SHAPE_ITEMS, "packages", .is_parameter = true},
};

/* What a function does with the keywords that it does not declare. */
enum keyword_use {
    READER_NONE,
    READER_TEMPLATE,
    READER_FUNCTION, /* it passes them on, or it is a custom one */
};

struct suspect {
    struct arena *arena;
    const struct state_arguments *state;
    const char *spelling;
    const struct value *value;
    enum keyword_use reader;
};

static const struct param *param_of(const struct function *function, struct bytes name)
{
    for (const struct param *param = function->params; param->name; param++) {
        if (bytes_is(name, param->name))
            return param;
    }
    return NULL;
}

bool arguments_declared(const struct function *function, struct bytes name)
{
    return param_of(function, name) != NULL;
}

static bool has_word(const char *words, struct bytes word)
{
    struct bytes each;

    for (struct bytes rest = bytes_of(words); rest.len;) {
        bytes_cut(rest, BYTES(" "), &each, &rest);
        if (bytes_equal(each, word))
            return true;
    }
    return false;
}

/* Without case, and without the marks between words. */
static const char *spelling_of(struct arena *arena, const char *name)
{
    char *spelling = arena_copy(arena, bytes_of(name));
    char *end = spelling;

    for (; *name; name++) {
        if (!strchr("_- ", *name))
            *end++ = (char)tolower((unsigned char)*name);
    }
    *end = '\0';
    return spelling;
}

static enum keyword_use reader_of(const struct state_arguments *state)
{
    for (const struct param *param = state->function->params; param->name; param++) {
        if (param->kind != PARAM_KWARGS)
            continue;
        if (strcmp(param->name, "variables") != 0)
            return strcmp(param->name, "ignored") == 0 ? READER_NONE : READER_FUNCTION;
        return value_truthy(map_get(state->all, "template")) ? READER_TEMPLATE : READER_NONE;
    }
    return READER_NONE;
}

/* Of a short word, another first letter makes another word: `patch` is no `watch`. */
static bool is_near(const char *spelling, const char *real)
{
    struct nearest nearest = {real};

    nearest_offer(&nearest, spelling);
    return nearest.best && (*spelling == *real || strlen(real) > strlen("watch"));
}

static bool is_spelt_like(const struct suspect *suspect, const struct guard *guard)
{
    static const char *const forms[] = {"in", "any", "all", "anyin"};
    const char *real = spelling_of(suspect->arena, guard->name);
    struct bytes spelling = bytes_of(suspect->spelling);
    /* `when` and `if` are also arguments of a schedule and of a firewall. */
    bool takes_synonyms = suspect->reader == READER_NONE || guard->shape == SHAPE_MODE;

    if (is_near(suspect->spelling, real) || (takes_synonyms && has_word(guard->synonyms, spelling)))
        return true;
    for (size_t i = 0; guard->has_forms && i < COUNT_OF(forms); i++) {
        if (is_near(suspect->spelling, arena_printf(suspect->arena, "%s%s", real, forms[i])))
            return true;
    }
    return guard->shape == SHAPE_ANY && bytes_starts_with(spelling, bytes_of(real));
}

static bool names_a_state(const struct suspect *suspect, const struct value *item)
{
    struct registry built_in = registry_built_in(suspect->state->states);
    const char *module =
        value_is(item, VALUE_MAP) && item->count == 1 ? value_cstring(item->entries[0].key) : NULL;

    return module && (has_word("id sls", bytes_of(module)) || registry_has_module(&built_in, NULL, module));
}

static bool is_octal(const char *text)
{
    size_t digits = strspn(text, "01234567");

    return digits >= 2 && digits <= strlen("00644") && !text[digits];
}

static bool has_shape(const struct suspect *suspect, enum value_shape shape)
{
    const struct value *value = suspect->value;
    const struct value *first = value->type == VALUE_LIST && value->count ? value->items[0] : value;
    bool is_unread = suspect->reader == READER_NONE;
    bool is_words = value_is_string(first) || first->type == VALUE_MAP;

    switch (shape) {
    case SHAPE_PATHS:
        return is_unread ? value_is_string(first) : bytes_starts_with(value_content(first), BYTES("/"));
    case SHAPE_LIST:
        return is_words && (is_unread || value->type == VALUE_LIST);
    case SHAPE_ITEMS:
        return is_unread && is_words && value->type == VALUE_LIST;
    case SHAPE_STATES:
        return is_unread ? has_shape(suspect, SHAPE_ITEMS) : names_a_state(suspect, first);
    case SHAPE_MODE:
        return suspect->reader != READER_FUNCTION &&
               (is_octal(value_str(suspect->arena, value)) || (is_unread && value_is_string(value)));
    case SHAPE_SWITCH:
        return value->type == VALUE_BOOL;
    case SHAPE_TEXT:
        return is_unread && value_is_string(value);
    default:
        return true;
    }
}

/* As `file_mode` does beside an equal `mode`. */
static bool repeats(const struct suspect *suspect, const struct guard *guard)
{
    const struct value *own = map_get(suspect->state->all, guard->name);

    return guard->shape == SHAPE_MODE && own && value_equal(own, suspect->value);
}

static const char *guard_like(const struct suspect *suspect)
{
    for (const struct guard *guard = guards; guard < guards + COUNT_OF(guards); guard++) {
        if (guard->is_parameter && (suspect->reader == READER_FUNCTION ||
                                    !arguments_declared(suspect->state->function, bytes_of(guard->name))))
            continue;
        if (is_spelt_like(suspect, guard) && has_shape(suspect, guard->shape) && !repeats(suspect, guard))
            return guard->name;
    }
    return NULL;
}

static bool deletes(const struct state_arguments *state)
{
    const struct deletion *deletion = state->function->deletes;

    for (size_t i = 0; deletion && deletion->when && i < state->all->count; i++) {
        struct entry argument = state->all->entries[i];

        if (has_word(deletion->when, value_content(argument.key)) && value_truthy(argument.value))
            return true;
    }
    return deletion && !deletion->when;
}

/* `exclude` is as near to `exclude_pat` as a typo is. */
static const char *parameter_like(const struct suspect *suspect)
{
    /* An owner is one name, so `users` and `groups` with several are a template's variables. */
    if (suspect->reader == READER_TEMPLATE && has_word("users groups", bytes_of(suspect->spelling)) &&
        (suspect->value->type == VALUE_LIST || suspect->value->type == VALUE_MAP))
        return NULL;
    for (const struct param *param = suspect->state->function->params; param->name; param++) {
        const char *real = spelling_of(suspect->arena, param->name);

        if (param_is_named(param) &&
            (is_near(suspect->spelling, real) || strncmp(suspect->spelling, real, strlen("exclude")) == 0))
            return param->name;
    }
    return NULL;
}

/* The run reads these of any state: for its conditions' commands, its environment and its beacon. */
static bool is_for_the_run(const struct state_arguments *state, struct bytes key)
{
    bool has_condition = map_get(state->all, "onlyif") || map_get(state->all, "unless");

    return chunk_is_keyword(key) || chunk_is_for_beacon(key) || has_word("env names", key) ||
           (has_condition && has_word("cwd prepend_path shell success_retcodes timeout", key));
}

static bool asks_for_test(const struct suspect *suspect)
{
    return suspect->reader == READER_NONE && value_truthy(suspect->value) &&
           (has_word("test dryrun noop checkmode", bytes_of(suspect->spelling)) ||
            (is_near(suspect->spelling, "test") && has_shape(suspect, SHAPE_SWITCH)));
}

const char *arguments_refusal(struct arena *arena, const struct state_arguments *state, struct entry argument)
{
    const char *key = value_cstring(argument.key);
    const struct param *param = key ? param_of(state->function, bytes_of(key)) : NULL;

    /* What a template has left blank would be taken for an empty list of what is to stay. */
    if (param && param->type == PARAM_LIST && !param->fallback && value_is_none(argument.value) &&
        deletes(state))
        return arena_printf(arena, "the argument '%s' is blank, and this state deletes. For none, write []",
                            key);
    if (!key || param || is_for_the_run(state, bytes_of(key)) || requisite_is_misspelt_require(key))
        return NULL;

    struct suspect suspect = {arena, state, spelling_of(arena, key), argument.value, reader_of(state)};
    const char *like = guard_like(&suspect);

    if (like)
        return arena_printf(arena, "the argument '%s' would be dropped. Did you mean '%s'?", key, like);
    if (asks_for_test(&suspect))
        return arena_printf(arena, "the argument '%s' would be dropped. Give test=True to the run instead",
                            key);
    if (!deletes(state) || has_word(state->function->deletes->harmless, bytes_of(key)))
        return NULL;
    like = parameter_like(&suspect);
    if (like)
        return arena_printf(arena, "the argument '%s' is unknown, and this state deletes. Did you mean '%s'?",
                            key, like);
    return suspect.reader == READER_NONE
               ? arena_printf(arena, "the argument '%s' is unknown, and this state deletes", key)
               : NULL;
}
