#include "common/config/option.h"

#include <assert.h>
#include <math.h>
#include <strings.h>

#include "common/base/bounds.h"
#include "common/base/log.h"
#include "common/format/yaml.h"
#include "common/value/print.h"

#define FIELD(name) offsetof(struct config, name), sizeof((struct config){0}.name)

const struct option_row option_rows[] = {
#define OPTION(name, type, master, minion, flags, help)                                                      \
    {#name, OPTION_##type, FIELD(name), {master, minion}, flags, help},
#define CHOICE(name, choices, master, minion, flags, help)                                                   \
    {#name, OPTION_TEXT, FIELD(name), {master, minion}, flags, help, choices},
#include "common/config/options/all.def"
    {0},
};

enum {
    MASTER = 1 << ROLE_MASTER,
    MINION = 1 << ROLE_MINION,
    BOTH = MASTER | MINION,
};

static const struct {
    const char *name;
    unsigned roles;
    const char *harmless;
} restricting[] = {
#define RESTRICTING(name, roles, harmless) {#name, roles, harmless},
#include "common/config/options/restricting.def"
};

const struct option_row *option_find(enum role role, const char *name)
{
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (strcmp(row->name, name) == 0)
            return row->defaults[role] ? row : NULL;
    }
    return NULL;
}

/* Every command reads every default, and few of them need a parser. */
static struct value *read_default(struct arena *arena, const char *yaml)
{
    struct error err;

    if (strcmp(yaml, "[]") == 0)
        return value_list(arena);
    if (strcmp(yaml, "{}") == 0)
        return value_map(arena);
    if (*yaml == '\'') /* none has a quote within */
        return value_string(arena, bytes_slice(bytes_of(yaml), 1, strlen(yaml) - 1));
    if (!*yaml || !strchr("[{", *yaml))
        return yaml_plain_scalar(arena, bytes_of(yaml));

    struct value *value = yaml_load(arena, bytes_of(yaml), "a default", &err);

    assert(value);
    return value;
}

struct value *option_default(struct arena *arena, const struct option_row *row, enum role role)
{
    return read_default(arena, row->defaults[role] ? row->defaults[role] : "");
}

bool option_would_restrict(struct arena *arena, enum role role, const char *name, const struct value *setting)
{
    for (size_t i = 0; i < COUNT_OF(restricting); i++) {
        if (strcmp(restricting[i].name, name) != 0 || !(restricting[i].roles & 1U << role))
            continue;

        const struct value *harmless = read_default(arena, restricting[i].harmless);

        return !value_equal(setting, harmless) && (value_truthy(setting) || value_is(harmless, VALUE_BOOL));
    }
    return false;
}

/* Tools that write configuration often quote numbers and booleans. */
static const struct value *unquoted(struct arena *arena, const struct value *setting)
{
    return value_is(setting, VALUE_TEXT) ? yaml_plain_scalar(arena, setting->text) : setting;
}

static bool store_bool(bool *field, const struct value *setting, struct error *err)
{
    *field = value_truthy(setting);
    if (value_is_none(setting) || setting->type == VALUE_BOOL || setting->type == VALUE_INT)
        return true;
    return error_set(err, "True or False");
}

static bool store_number(void *field, const struct option_row *row, const struct value *setting,
                         struct error *err)
{
    bool positive = row->flags & POSITIVE;
    bool whole = value_is(setting, VALUE_INT);
    double number = value_is_none(setting) ? 0 : value_number(setting, NAN);
    bool in_range = isfinite(number) && (positive ? number > 0 : number >= 0);

    switch (row->type) {
    case OPTION_INT:
        *(int64_t *)field = whole ? setting->integer : 0;
        return whole || error_set(err, "a whole number");
    case OPTION_PORT:
        if (!whole || number < 1 || number > UINT16_MAX)
            return error_set(err, "a port, from 1 to 65535");
        *(int *)field = (int)setting->integer;
        return true;
    case OPTION_COUNT:
        *(size_t *)field = whole ? (size_t)setting->integer : 0;
        return (in_range && (whole || number == 0)) || error_set(err, "a whole number from %d up", positive);
    default:
        *(double *)field = number;
        return in_range || error_set(err, "a number %s", positive ? "above 0" : "from 0 up");
    }
}

static const char *find_choice(struct arena *arena, const char *choices, const char *text)
{
    struct bytes rest = bytes_of(choices);
    struct bytes choice;

    while (text && rest.len) {
        bytes_cut(rest, BYTES("|"), &choice, &rest);
        if (strlen(text) == choice.len && strncasecmp(text, choice.data, choice.len) == 0)
            return arena_copy(arena, choice);
    }
    return NULL;
}

static bool store_text(struct arena *arena, const char **field, const struct option_row *row,
                       const struct value *setting, struct error *err)
{
    enum log_level level;

    if (value_is(setting, VALUE_LIST) || value_is(setting, VALUE_MAP) ||
        bytes_has_nul(value_content(setting)))
        return error_set(err, "text");
    *field = value_is_none(setting) || value_is_text(setting, "") ? NULL : value_str(arena, setting);
    if (row->choices) {
        *field = find_choice(arena, row->choices, *field);
        return *field || error_set(err, "one of %s", row->choices);
    }
    if (row->type == OPTION_LEVEL && *field && !log_level_parse(*field, &level, err))
        return error_set(err, "a log level, such as debug, info, warning, error or quiet");
    return true;
}

static const struct value *as_list(struct arena *arena, const struct value *setting)
{
    if (value_is(setting, VALUE_LIST))
        return setting;

    struct value *list = value_list(arena);

    if (value_truthy(setting))
        list_append(list, setting);
    return list;
}

static bool store(struct arena *arena, void *field, const struct option_row *row, const struct value *setting,
                  struct error *err)
{
    switch (row->type) {
    case OPTION_BOOL:
        return store_bool(field, unquoted(arena, setting), err);
    case OPTION_TEXT:
    case OPTION_PATH:
    case OPTION_LEVEL:
        return store_text(arena, field, row, setting, err);
    case OPTION_LIST:
        *(const struct value **)field = as_list(arena, setting);
        return !value_is(setting, VALUE_MAP) || !setting->count || error_set(err, "a list");
    case OPTION_MAP:
        /* A mistyped key would bar nothing. */
        if (strcmp(row->name, "publisher_acl_blacklist") == 0 && value_is(setting, VALUE_MAP) &&
            map_other_key(setting, (const char *const[]){"users", "modules", NULL}))
            return error_set(err, "a map of users and modules");
        *(const struct value **)field = value_is(setting, VALUE_MAP) ? setting : value_map(arena);
        return value_is(setting, VALUE_MAP) || !value_truthy(setting) || error_set(err, "a map");
    case OPTION_ANY:
        *(const struct value **)field = setting;
        return true;
    default:
        return store_number(field, row, unquoted(arena, setting), err);
    }
}

static bool check_logging(struct arena *arena, const struct option_row *row, const struct value *setting,
                          struct error *err)
{
    enum log_level level;

    if (row->flags & LOG_FORMAT)
        return log_format_check(value_content(setting).data, err);
    for (size_t i = 0; row->flags & LOG_LEVELS && value_is(setting, VALUE_MAP) && i < setting->count; i++) {
        if (!log_level_parse(value_str(arena, setting->entries[i].value), &level, err))
            return false;
    }
    return true;
}

bool option_store(struct config *config, const struct option_row *row, const struct value *setting,
                  struct error *err)
{
    if (store(config->arena, (char *)config + row->offset, row, setting, err))
        return check_logging(config->arena, row, setting, err) || error_prefix(err, "%s", row->name);
    return error_set(err, "%s must be %s, not %s", row->name, err->text, value_repr(config->arena, setting));
}

void option_copy(struct config *to, const struct config *from, const struct option_row *row)
{
    memcpy((char *)to + row->offset, (const char *)from + row->offset, row->size);
}
