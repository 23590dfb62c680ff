/* Values, for an engine in C. */
#include "common/format/json.h"
#include "workers/engine/native.h"

struct brine_value *native_public(const struct value *value)
{
    return (struct brine_value *)value;
}

struct value *native_private(const struct brine_value *value)
{
    return (struct value *)value;
}

enum brine_type brine_type(const struct brine_value *value)
{
    static const enum brine_type types[] = {
        [VALUE_NULL] = BRINE_NONE,    [VALUE_BOOL] = BRINE_BOOL,   [VALUE_INT] = BRINE_INTEGER,
        [VALUE_BIG_INT] = BRINE_TEXT, [VALUE_FLOAT] = BRINE_FLOAT, [VALUE_TEXT] = BRINE_TEXT,
        [VALUE_BYTES] = BRINE_TEXT,   [VALUE_LIST] = BRINE_LIST,   [VALUE_MAP] = BRINE_MAP,
        [VALUE_OBJECT] = BRINE_NONE,
    };

    return value ? types[native_private(value)->type] : BRINE_NONE;
}

bool brine_is_true(const struct brine_value *value)
{
    return value_truthy(native_private(value));
}

int64_t brine_integer(const struct brine_value *value, int64_t fallback)
{
    return brine_type(value) == BRINE_INTEGER ? native_private(value)->integer : fallback;
}

double brine_number(const struct brine_value *value, double fallback)
{
    return value_number(native_private(value), fallback);
}

const char *brine_text(const struct brine_value *value, const char *fallback)
{
    return brine_type(value) == BRINE_TEXT ? native_private(value)->text.data : fallback;
}

size_t brine_count(const struct brine_value *value)
{
    enum brine_type type = brine_type(value);

    if (type == BRINE_TEXT)
        return native_private(value)->text.len;
    return type == BRINE_LIST || type == BRINE_MAP ? native_private(value)->count : 0;
}

static bool has(const struct brine_value *container, enum brine_type type, size_t position)
{
    return brine_type(container) == type && position < native_private(container)->count;
}

const struct brine_value *brine_at(const struct brine_value *container, size_t position)
{
    if (has(container, BRINE_LIST, position))
        return native_public(native_private(container)->items[position]);
    return has(container, BRINE_MAP, position)
               ? native_public(native_private(container)->entries[position].value)
               : NULL;
}

const struct brine_value *brine_key_at(const struct brine_value *map, size_t position)
{
    return has(map, BRINE_MAP, position) ? native_public(native_private(map)->entries[position].key) : NULL;
}

const struct brine_value *brine_get(const struct brine_value *map, const char *key)
{
    return native_public(map_get(native_private(map), key));
}

static const struct value *or_none(const struct brine_value *value)
{
    return value ? native_private(value) : value_null();
}

const char *brine_json(struct brine_engine *engine, const struct brine_value *value)
{
    struct buffer out = {0};
    struct error err;
    bool written = json_write(&out, or_none(value), &(struct json_style){0}, &err);
    const char *text = value_from_buffer(engine->scratch, &out)->text.data;

    return written ? text : NULL;
}

const struct brine_value *brine_new_bool(struct brine_engine *engine UNUSED, bool truth)
{
    return native_public(value_bool(truth));
}

const struct brine_value *brine_new_integer(struct brine_engine *engine, int64_t integer)
{
    return native_public(value_int(engine->scratch, integer));
}

const struct brine_value *brine_new_number(struct brine_engine *engine, double number)
{
    return native_public(value_float(engine->scratch, number));
}

const struct brine_value *brine_new_text(struct brine_engine *engine, const char *text)
{
    return native_public(value_text(engine->scratch, text));
}

const struct brine_value *brine_new_bytes(struct brine_engine *engine, const void *bytes, size_t count)
{
    return native_public(value_string(engine->scratch, (struct bytes){bytes, count}));
}

struct brine_value *brine_new_list(struct brine_engine *engine)
{
    return native_public(value_list(engine->scratch));
}

struct brine_value *brine_new_map(struct brine_engine *engine)
{
    return native_public(value_map(engine->scratch));
}

void brine_append(struct brine_value *list, const struct brine_value *item)
{
    list_append(native_private(list), or_none(item));
}

void brine_set(struct brine_value *map, const char *key, const struct brine_value *value)
{
    map_set(native_private(map), key, or_none(value));
}
