#include "highstate/result.h"

#include <math.h>

#include "common/value/change.h"
#include "common/value/redact.h"

#define MASK "**********"

struct value *result_new(struct arena *arena, enum result_kind kind, const char *format, ...)
{
    struct value *result = value_map(arena);
    va_list arguments;

    map_set(result, "changes", value_map(arena));
    result_set_kind(result, kind);
    va_start(arguments, format);
    map_set_text(result, "comment", arena_vprintf(arena, format, arguments));
    va_end(arguments);
    return result;
}

void result_set_kind(struct value *result, enum result_kind kind)
{
    map_set(result, "result", kind == RESULT_PENDING ? value_null() : value_bool(kind == RESULT_GOOD));
}

void result_set_duration(struct value *result, double seconds)
{
    map_set(result, "duration", value_float(result->arena, round(seconds * 1e6) / 1000));
}

void result_mask(struct value *result)
{
    struct arena *arena = result->arena;
    const struct value *changes = result_changes(result);
    struct bytes name = value_content(map_get(result, "name"));
    struct value *mask = value_text(arena, MASK);
    struct value *masked = value_map(arena);
    struct value *masked_list = value_list(arena);

    list_append(masked_list, mask);
    for (size_t i = 0; value_is(changes, VALUE_MAP) && i < changes->count; i++) {
        struct value *key = changes->entries[i].key;

        map_put(masked, name.len && bytes_starts_with(value_content(key), name) ? mask : key, mask);
    }
    /* Warnings, and whatever else a state adds, such as the answer to a query. */
    for (size_t i = 0; i < result->count; i++) {
        struct entry *part = &result->entries[i];

        if (part->value->type == VALUE_LIST && part->value->count)
            part->value = masked_list;
        else if ((value_is_string(part->value) || part->value->type == VALUE_MAP) &&
                 !value_is_text(part->key, "start_time") &&
                 !bytes_starts_with(value_content(part->key), BYTES("__")))
            part->value = mask;
    }
    map_set(result, "changes", masked);
    map_set(result, "comment", mask);
    map_set(result, "name", mask);
}

void result_redact(struct value *result)
{
    for (size_t i = 0; i < result->count; i++)
        result->entries[i].value = redact_value_urls(result->arena, result->entries[i].value);
}

enum result_kind result_kind(const struct value *result)
{
    const struct value *outcome = map_get(result, "result");

    if (value_is_none(outcome))
        return RESULT_PENDING;
    return value_truthy(outcome) ? RESULT_GOOD : RESULT_FAILED;
}

bool result_has_changes(const struct value *result)
{
    return value_truthy(map_get(result, "changes"));
}

struct value *result_changes(const struct value *result)
{
    return map_get(result, "changes");
}

void result_record_change(struct value *result, const char *key, const struct value *old,
                          const struct value *new)
{
    map_set(result_changes(result), key, change_old_new(result->arena, old, new));
}
