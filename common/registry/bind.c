#include "common/registry/bind.h"

#include <math.h>
#include <strings.h>

#include "common/base/log.h"
#include "common/base/nearest.h"
#include "common/format/yaml.h"
#include "common/value/print.h"

static const char *const type_names[] = {
    [PARAM_INT] = "a whole number",         [PARAM_NUMBER] = "a number", [PARAM_STRING] = "text",
    [PARAM_CSTRING] = "text without a NUL", [PARAM_LIST] = "a list",     [PARAM_MAP] = "a dictionary",
};

bool param_is_named(const struct param *param)
{
    return param->kind == PARAM_PLAIN || param->kind == PARAM_SECRET || param->kind == PARAM_ANY_CASE ||
           param->kind == PARAM_LACKING;
}

struct value *param_default(struct arena *arena, const struct param *param)
{
    if (!param->fallback)
        return NULL;

    struct bytes text = bytes_of(param->fallback);

    if (bytes_is(text, "None"))
        return value_null();
    if (bytes_is(text, "[]"))
        return value_list(arena);
    if (bytes_is(text, "{}"))
        return value_map(arena);
    if (text.data[0] == '\'')
        return value_string(arena, bytes_slice(text, 1, text.len - 1));
    return yaml_plain_scalar(arena, text);
}

static const struct param *param_of_kind(const struct call *call, enum param_kind kind)
{
    for (const struct param *param = call->function->params; param->name; param++) {
        if (param->kind == kind)
            return param;
    }
    return NULL;
}

static const struct param *param_named(const struct call *call, const struct value *name)
{
    for (const struct param *param = call->function->params; param->name; param++) {
        if (param_is_named(param) && value_is_text(name, param->name))
            return param;
    }

    const struct param *loose = param_of_kind(call, PARAM_ANY_CASE);

    return loose && strcasecmp(value_content(name).data, loose->name) == 0 ? loose : NULL;
}

static struct value **slot_of(const struct call *call, const struct param *param)
{
    return &call->bound[param - call->function->params].value;
}

/* The list or map in which VARARGS or KWARGS gathers. */
static struct value *gathered(const struct call *call, const struct param *param)
{
    struct value **slot = slot_of(call, param);

    if (!*slot)
        *slot = param_default(call->arena, param);
    return *slot;
}

static bool bind_positional(struct call *call, const struct value *args)
{
    const struct param *param = call->function->params;

    for (size_t i = 0; args && i < args->count; i++) {
        if (param->name && param_is_named(param))
            *slot_of(call, param++) = args->items[i];
        else if (param->kind == PARAM_VARARGS)
            list_append(gathered(call, param), args->items[i]);
        else
            return error_set(call->err, "%s() takes %zu positional argument%s but %u %s given",
                             call->function->name, i, i == 1 ? "" : "s", args->count,
                             args->count == 1 ? "was" : "were");
    }
    return true;
}

static void describe_stray(struct buffer *out, const struct call *call, struct entry stray)
{
    struct nearest nearest = {value_str(call->arena, stray.key)};

    for (const struct param *param = call->function->params; param->name; param++) {
        if (param_is_named(param))
            nearest_offer(&nearest, param->name);
    }
    buffer_printf(out, "%s%s", out->len ? ", " : "", nearest.wanted);
    /* It may be a secret under a mistyped name, and what is not direct ends in the log. */
    if (call->direct && !param_of_kind(call, PARAM_SECRET))
        buffer_printf(out, "=%s", value_str(call->arena, stray.value));
    if (nearest.best)
        buffer_printf(out, " (did you mean '%s'?)", nearest.best);
}

static bool bind_strays(struct call *call, const struct value *strays)
{
    struct buffer names = {0};

    for (size_t i = 0; i < strays->count; i++)
        describe_stray(&names, call, strays->entries[i]);

    const char *described = buffer_finish(&names, call->arena).data;

    if (call->direct || !param_of_kind(call, PARAM_STRAYS))
        return error_set(call->err, "Unknown keyword arguments: %s", described);
    log_warning("%s does not act on these keyword arguments: %s", call->name, described);
    return true;
}

static enum bind_result bind_keywords(struct call *call, const struct value *kwargs)
{
    const struct param *further = param_of_kind(call, PARAM_KWARGS);
    struct value *others = further ? gathered(call, further) : value_map(call->arena);

    for (size_t i = 0; kwargs && i < kwargs->count; i++) {
        struct entry keyword = kwargs->entries[i];
        const struct param *param = param_named(call, keyword.key);

        if (param && *slot_of(call, param)) {
            error_format(call->err, "%s() got multiple values for argument '%s'", call->function->name,
                         param->name);
            return BIND_MISMATCH;
        }
        if (param)
            *slot_of(call, param) = keyword.value;
        else if (!bytes_starts_with(value_content(keyword.key), BYTES("__pub_"))) /* Salt's own additions */
            map_put(others, keyword.key, keyword.value);
    }
    return further || !others->count || bind_strays(call, others) ? BIND_DONE : BIND_UNKNOWN_KEYWORD;
}

static struct value *as_number(struct arena *arena, struct value *given, bool whole)
{
    struct value *number = given->type == VALUE_TEXT ? yaml_plain_scalar(arena, given->text) : given;

    if (number->type == VALUE_FLOAT && whole)
        return fabs(number->real) < (double)INT64_MAX ? value_int(arena, (int64_t)number->real) : NULL;
    return number->type == VALUE_INT || number->type == VALUE_FLOAT ? number : NULL;
}

/* Python takes the text 'False' for true, and so would delete under `clean: 'False'`. */
static struct value *as_switch(struct arena *arena, struct value *given)
{
    bool says_no = given->type == VALUE_TEXT && !value_truthy(yaml_plain_scalar(arena, given->text));

    return says_no ? value_bool(false) : given;
}

static struct value *as_string(struct arena *arena, struct value *given)
{
    if (given->type == VALUE_LIST || given->type == VALUE_MAP || given->type == VALUE_NULL)
        return NULL;
    return value_is_string(given) ? given : value_text(arena, value_str(arena, given));
}

static struct value *as_list(struct arena *arena, struct value *given)
{
    if (given->type == VALUE_LIST)
        return given;

    struct value *list = value_list(arena);

    list_append(list, given);
    return list;
}

static struct value *as_type(struct arena *arena, struct value *given, enum param_type type)
{
    switch (type) {
    case PARAM_BOOL:
        return as_switch(arena, given);
    case PARAM_INT:
    case PARAM_NUMBER:
        return as_number(arena, given, type == PARAM_INT);
    case PARAM_STRING:
        return as_string(arena, given);
    case PARAM_CSTRING:
        return bytes_has_nul(value_content(given)) ? NULL : as_string(arena, given);
    case PARAM_LIST:
        return as_list(arena, given);
    case PARAM_MAP:
        return given->type == VALUE_MAP ? given : NULL;
    default:
        return given;
    }
}

static bool stands_for_default(const struct param *param, const struct value *given)
{
    bool keeps_none = param->type == PARAM_ANY || param->type == PARAM_BOOL || !param->fallback;
    /* As a template prints a value that is missing. */
    bool is_printed_none = param->type == PARAM_BOOL && param->fallback && value_is_text(given, "None");

    return !given || (given->type == VALUE_NULL && !keeps_none) || is_printed_none;
}

static enum bind_result bind_param(struct call *call, const struct param *param)
{
    struct value **slot = slot_of(call, param);
    struct value *given = *slot;

    if (stands_for_default(param, given)) {
        *slot = param_default(call->arena, param);
        if (!*slot)
            error_format(call->err, "%s() missing 1 required positional argument: '%s'", call->function->name,
                         param->name);
        return *slot ? BIND_DONE : BIND_MISMATCH;
    }
    if (param->kind == PARAM_LACKING && !value_is_none(given) &&
        !value_equal(given, param_default(call->arena, param))) {
        error_format(call->err, "Brine does not implement the argument '%s'", param->name);
        return BIND_UNKNOWN_KEYWORD;
    }
    *slot = as_type(call->arena, given, param->type);
    if (!*slot)
        error_format(call->err, "'%s' must be %s, not %s", param->name, type_names[param->type],
                     param->kind == PARAM_SECRET ? value_type_name(given) : value_repr(call->arena, given));
    return *slot ? BIND_DONE : BIND_MISMATCH;
}

enum bind_result bind_arguments(struct call *call, const struct value *args, const struct value *kwargs)
{
    const struct param *params = call->function->params;
    size_t count = 0;

    while (params[count].name)
        count++;
    call->bound = arena_array(call->arena, count, sizeof *call->bound);

    enum bind_result result = bind_positional(call, args) ? bind_keywords(call, kwargs) : BIND_MISMATCH;

    for (size_t i = 0; result == BIND_DONE && i < count; i++) {
        call->bound[i].passed = call->bound[i].value != NULL;
        result = bind_param(call, &params[i]);
    }
    return result;
}
