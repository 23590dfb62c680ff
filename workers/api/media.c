/* JSON, YAML and forms, in and out. */
#include <errno.h>

#include "common/format/arguments.h"
#include "common/format/json.h"
#include "common/format/url.h"
#include "common/format/yaml.h"
#include "common/value/print.h"
#include "transport/ipc/refusal.h"
#include "workers/api/api.h"

#define JSON_TYPE "application/json"
#define YAML_TYPE "application/x-yaml"

void query_answer_raw(struct query *query, const char *type, struct bytes body)
{
    query->status = HTTP_OK;
    query->body = body;
    map_set_text(query->headers, "Content-Type", type);
    map_set_text(query->headers, "X-Content-Type-Options", "nosniff");
}

void query_refuse(struct query *query, unsigned status, const char *format, ...)
{
    struct value *answer = value_map(query->arena);
    va_list arguments;

    va_start(arguments, format);
    map_set_int(answer, "status", status);
    map_set_text(answer, "return", arena_vprintf(query->arena, format, arguments));
    va_end(arguments);
    query_answer(query, status, answer);
}

void query_fail(struct query *query, const struct error *err)
{
    unsigned status = HTTP_BAD_REQUEST;

    if (err->code == REFUSAL_NOT_AUTHENTICATED || err->code == REFUSAL_NOT_AUTHORIZED)
        status = HTTP_UNAUTHORIZED; /* also where 403 would fit, since Salt's clients expect it */
    else if (err->code == ETIMEDOUT)
        status = HTTP_TIMED_OUT;
    else if (err->code) /* REFUSAL_UNAVAILABLE, or a broken connection */
        status = HTTP_UNAVAILABLE;
    query_refuse(query, status, "%s", err->text);
}

/* Whichever of the two the header names first, and otherwise JSON. */
bool query_wants_yaml(const struct query *query)
{
    const char *accepted = value_content(map_get(query->request->headers, "Accept")).data;
    const char *yaml = strstr(accepted, "yaml");
    const char *json = strstr(accepted, JSON_TYPE);

    return yaml && (!json || yaml < json);
}

bool media_write_inline(struct buffer *out, const struct value *value, bool as_yaml, struct error *err)
{
    if (!as_yaml)
        return json_write(out, value, &(struct json_style){0}, err);

    /* In a list, a scalar is no document of its own. */
    struct value *list = value_list(arena_new());
    struct buffer text = {0};

    list_append(list, value);

    bool ok = yaml_write(&text, list, &(struct yaml_style){YAML_LAYOUT_FLOW, .width = -1}, err);

    if (ok)
        buffer_add(out, bytes_slice(buffer_bytes(&text), strlen("["), text.len - strlen("]\n")));
    buffer_free(&text);
    arena_free(list->arena);
    return ok;
}

void query_answer(struct query *query, unsigned status, const struct value *data)
{
    struct buffer out = {0};
    struct error err;
    bool as_yaml = query_wants_yaml(query);
    bool ok = as_yaml ? yaml_write(&out, data, &(struct yaml_style){YAML_LAYOUT_BLOCK}, &err)
                      : json_write(&out, data, &(struct json_style){0}, &err);

    if (ok)
        query_answer_raw(query, as_yaml ? YAML_TYPE : JSON_TYPE, buffer_finish(&out, query->arena));
    else
        query_answer_raw(query, "text/plain", bytes_of(arena_copy(query->arena, bytes_of(err.text))));
    buffer_free(&out);
    map_set_text(query->headers, "Cache-Control", "no-store");
    query->status = ok ? status : HTTP_SERVER_ERROR;
}

void query_return(struct query *query, const struct value *result)
{
    struct value *answer = value_map(query->arena);

    map_set(answer, "return", result);
    query_answer(query, HTTP_OK, answer);
}

/* A form has only text, so `arg` and `kwarg` get their types as on a command line. */
static struct value *read_form(struct arena *arena, struct bytes body, const char *name UNUSED,
                               struct error *err UNUSED)
{
    struct value *fields = url_read_form(arena, body);
    const struct value *given = map_get(fields, "arg");
    struct value *args = value_list(arena);

    if (value_is_string(map_get(fields, "kwarg")))
        map_set(fields, "kwarg", arguments_value(arena, map_get(fields, "kwarg")->text));
    if (value_is_string(given))
        list_append(args, arguments_value(arena, given->text));
    for (size_t i = 0; value_is(given, VALUE_LIST) && i < given->count; i++)
        list_append(args, arguments_value(arena, given->items[i]->text));
    if (given)
        map_set(fields, "arg", args);
    return fields;
}

static struct value *read_text(struct arena *arena, struct bytes body, const char *name, struct error *err)
{
    struct value *parsed = json_load(arena, body, name, err);

    return parsed ? parsed : value_string(arena, body);
}

struct value *query_data(struct query *query)
{
    static const struct {
        const char *type;
        struct value *(*read)(struct arena *arena, struct bytes body, const char *name, struct error *err);
    } readers[] = {
        {JSON_TYPE, json_load},   {YAML_TYPE, yaml_load},    {"application/yaml", yaml_load},
        {"text/yaml", yaml_load}, {"text/plain", read_text}, {"application/x-www-form-urlencoded", read_form},
    };
    const char *given = value_content(map_get(query->request->headers, "Content-Type")).data;
    const char *type = arena_copy(query->arena, (struct bytes){given, strcspn(given, "; ")});
    struct error err;

    if (!query->request->body.len)
        return value_null();
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (strcasecmp(readers[i].type, type) != 0)
            continue;

        struct value *data =
            readers[i].read(query->arena, bytes_without_bom(query->request->body), "the body", &err);

        if (!data)
            query_refuse(query, HTTP_BAD_REQUEST, "%s", err.text);
        return data;
    }
    query_refuse(query, HTTP_UNSUPPORTED_TYPE,
                 "the Content-Type must be that of JSON, YAML or a form, not '%.100s'", type);
    return NULL;
}

struct value *query_chunks(struct query *query)
{
    const struct value *data = query_data(query);
    struct value *chunks = value_list(query->arena);
    bool all_are_maps = true;

    if (!data)
        return NULL;
    if (query->request->has_query) {
        query_refuse(query, HTTP_BAD_REQUEST, "this route takes its fields in the body, and none in a query");
        return NULL;
    }
    if (data->type == VALUE_LIST)
        list_extend(chunks, data);
    else
        list_append(chunks, data);
    for (size_t i = 0; i < chunks->count; i++)
        all_are_maps &= chunks->items[i]->type == VALUE_MAP;
    if (all_are_maps && chunks->count)
        return chunks;
    query_refuse(query, HTTP_BAD_REQUEST, "the body must be a map, or a list of maps");
    return NULL;
}

const char *chunk_unknown_field(struct arena *arena, const struct value *chunk, const char *const *fields,
                                const char *const *more)
{
    struct value *left = value_map(arena);

    for (size_t i = 0; i < chunk->count; i++) {
        if (!value_is_none(chunk->entries[i].value))
            map_put(left, chunk->entries[i].key, chunk->entries[i].value);
    }
    while (more && *more)
        map_remove(left, *more++);

    const struct value *unknown = map_other_key(left, fields);

    return unknown ? value_str(arena, unknown) : NULL;
}
