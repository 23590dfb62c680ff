#include "common/value/value.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/utf8.h"

static struct value *make(struct arena *arena, enum value_type type)
{
    struct value *value = arena_alloc(arena, sizeof *value);

    value->type = type;
    return value;
}

struct value *value_null(void)
{
    static struct value none = {.type = VALUE_NULL};

    return &none;
}

struct value *value_bool(bool boolean)
{
    static struct value both[] = {{.type = VALUE_BOOL, .boolean = false},
                                  {.type = VALUE_BOOL, .boolean = true}};

    return &both[boolean];
}

struct value *value_int(struct arena *arena, int64_t integer)
{
    struct value *value = make(arena, VALUE_INT);

    value->integer = integer;
    return value;
}

struct value *value_float(struct arena *arena, double real)
{
    struct value *value = make(arena, VALUE_FLOAT);

    value->real = real;
    return value;
}

static struct value *make_string(struct arena *arena, enum value_type type, struct bytes content)
{
    struct value *value = make(arena, type);

    value->text = (struct bytes){arena_copy(arena, content), content.len};
    return value;
}

struct value *value_from_digits(struct arena *arena, struct bytes digits)
{
    const char *text = arena_copy(arena, digits);

    errno = 0;
    int64_t integer = strtoll(text, NULL, 10);
    if (errno != ERANGE)
        return value_int(arena, integer);

    struct value *big = make(arena, VALUE_BIG_INT);

    big->text = bytes_of(arena_printf(arena, "%s%s", *text == '-' ? "-" : "", text + strspn(text, "-0")));
    return big;
}

struct value *value_string(struct arena *arena, struct bytes content)
{
    return make_string(arena, utf8_valid(content) ? VALUE_TEXT : VALUE_BYTES, content);
}

struct value *value_string_in_place(struct arena *arena, struct bytes content)
{
    struct value *value = make(arena, utf8_valid(content) ? VALUE_TEXT : VALUE_BYTES);

    value->text = content;
    return value;
}

struct value *value_text(struct arena *arena, const char *text)
{
    return value_string(arena, bytes_of(text));
}

struct value *value_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct bytes text = bytes_of(arena_vprintf(arena, format, arguments));
    va_end(arguments);
    return value_string_in_place(arena, text);
}

struct value *value_from_buffer(struct arena *arena, struct buffer *buffer)
{
    return value_string_in_place(arena, buffer_finish(buffer, arena));
}

struct value *value_bytes(struct arena *arena, struct bytes content)
{
    return make_string(arena, VALUE_BYTES, content);
}

static struct value *make_container(struct arena *arena, enum value_type type)
{
    struct value *value = make(arena, type);

    value->arena = arena;
    return value;
}

struct value *value_list(struct arena *arena)
{
    return make_container(arena, VALUE_LIST);
}

struct value *value_map(struct arena *arena)
{
    return make_container(arena, VALUE_MAP);
}

bool value_is_text(const struct value *value, const char *text)
{
    return value_is(value, VALUE_TEXT) && bytes_is(value->text, text);
}

bool value_truthy(const struct value *value)
{
    if (value_is_string(value))
        return value->text.len != 0;
    if (value_is(value, VALUE_LIST) || value_is(value, VALUE_MAP))
        return value->count != 0;
    return !value_is_none(value) && value_number(value, 1) != 0;
}

struct bytes value_content(const struct value *value)
{
    return value_is_string(value) ? value->text : BYTES("");
}

const char *value_cstring(const struct value *value)
{
    return value_is_string(value) && !bytes_has_nul(value->text) ? value->text.data : NULL;
}

double value_number(const struct value *value, double fallback)
{
    switch (value ? value->type : VALUE_NULL) {
    case VALUE_BOOL:
        return value->boolean;
    case VALUE_INT:
        return (double)value->integer;
    case VALUE_BIG_INT:
        return strtod(value->text.data, NULL);
    case VALUE_FLOAT:
        return value->real;
    default:
        return fallback;
    }
}

int64_t value_whole(const struct value *value, int64_t fallback)
{
    double number = value_number(value, NAN);

    if (value_is(value, VALUE_INT))
        return value->integer;
    if (isnan(number))
        return fallback;
    if (fabs(number) < (double)INT64_MAX)
        return (int64_t)number;
    return number > 0 ? INT64_MAX : INT64_MIN;
}

const char *value_type_name(const struct value *value)
{
    static const char *const names[] = {
        [VALUE_NULL] = "NoneType", [VALUE_BOOL] = "bool",   [VALUE_INT] = "int",
        [VALUE_BIG_INT] = "int",   [VALUE_FLOAT] = "float", [VALUE_TEXT] = "str",
        [VALUE_BYTES] = "bytes",   [VALUE_LIST] = "list",   [VALUE_MAP] = "dict",
        [VALUE_OBJECT] = "object",
    };

    if (!value)
        return names[VALUE_NULL];
    return value->tuple ? "tuple" : names[value->type];
}

bool value_may_enter(const struct value_trail *trail)
{
    int depth = 0;

    for (const struct value_trail *outer = trail->outer; outer; outer = outer->outer) {
        if (outer->container == trail->container || ++depth == VALUE_MAX_DEPTH)
            return false;
    }
    return true;
}

static struct value *copy_at(struct arena *arena, const struct value *value, const struct value_trail *outer)
{
    struct value_trail trail = {value, outer};

    if (value_is_none(value) ||
        ((value->type == VALUE_LIST || value->type == VALUE_MAP) && !value_may_enter(&trail)))
        return value_null();

    struct value *copy;

    switch (value->type) {
    case VALUE_LIST:
        copy = value_list(arena);
        copy->tuple = value->tuple;
        copy->aggregates = value->aggregates;
        for (size_t i = 0; i < value->count; i++)
            list_append(copy, copy_at(arena, value->items[i], &trail));
        return copy;
    case VALUE_MAP:
        copy = value_map(arena);
        copy->ordered = value->ordered;
        copy->aggregates = value->aggregates;
        for (size_t i = 0; i < value->count; i++)
            map_put(copy, copy_at(arena, value->entries[i].key, &trail),
                    copy_at(arena, value->entries[i].value, &trail));
        return copy;
    case VALUE_BIG_INT:
    case VALUE_TEXT:
    case VALUE_BYTES:
        return make_string(arena, value->type, value->text);
    case VALUE_OBJECT: /* it ends with its render */
        return value->arena == arena ? (struct value *)value : value_null();
    default:
        copy = make(arena, value->type);
        *copy = *value;
        return copy;
    }
}

struct value *value_copy(struct arena *arena, const struct value *value)
{
    return copy_at(arena, value, NULL);
}
