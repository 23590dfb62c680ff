#include "store/columns.h"

struct column_type {
    bool (*holds)(const struct value *value);
    bool is_packed;
    const char *noun;
};

static bool is_name(const struct value *value)
{
    return value_cstring(value) != NULL;
}

static bool is_integer(const struct value *value)
{
    return value->type == VALUE_INT;
}

static bool is_anything(const struct value *value UNUSED)
{
    return true;
}

static bool is_map_or_none(const struct value *value)
{
    return value->type == VALUE_MAP || value->type == VALUE_NULL;
}

static bool is_job(const struct value *value)
{
    return map_get(value, "jid") || map_get(value, "fun");
}

static bool is_result(const struct value *value)
{
    return map_get(value, "return") != NULL;
}

static bool is_list_of_names(const struct value *value)
{
    for (size_t i = 0; value->type == VALUE_LIST && i < value->count; i++) {
        if (!is_name(value->items[i]))
            return false;
    }
    return value->type == VALUE_LIST;
}

static const struct column_type name_type = {is_name, false, "text"};
static const struct column_type integer_type = {is_integer, false, "a whole number"};
static const struct column_type packed_type = {is_anything, true, "msgpack"};
static const struct column_type map_type = {is_map_or_none, true, "a map"};
static const struct column_type job_type = {is_job, true, "a job"};
static const struct column_type result_type = {is_result, true, "a result"};
static const struct column_type names_type = {is_list_of_names, true, "a list of ids"};

static const struct {
    const char *name;
    const struct column_type *type;
} columns[] = {
    {"at", &integer_type},       {"created", &integer_type},  {"entry", &packed_type},
    {"environments", &map_type}, {"grains", &map_type},       {"id", &name_type},
    {"jid", &name_type},         {"job", &job_type},          {"minion", &name_type},
    {"minions", &names_type},    {"name", &name_type},        {"part", &name_type},
    {"pillar", &map_type},       {"removals", &integer_type}, {"result", &result_type},
    {"revision", &integer_type}, {"type", &name_type},
};

bool column_check(const char *name, const struct value *value, bool is_packed, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const struct column_type *type = columns[i].type;

        if (*name == *columns[i].name && strcmp(name, columns[i].name) == 0)
            return (is_packed == type->is_packed && type->holds(value)) ||
                   error_set(err, "it is not %s", type->noun);
    }
    return true;
}
