/* Reading JSON: yajl's callbacks build the values. */
#include "common/format/json.h"
#include "common/base/bounds.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "common/format/spelling.h"

struct builder {
    struct arena *arena;
    struct value *spellings;
    struct value *root;
    struct value *key; /* of the value that comes next in a map */
    struct value *open[VALUE_MAX_DEPTH];
    size_t depth;
};

static int add(struct builder *builder, struct value *value)
{
    struct value *parent = builder->depth ? builder->open[builder->depth - 1] : NULL;

    if (!parent)
        builder->root = value;
    else if (parent->type == VALUE_MAP)
        map_put(parent, builder->key, value);
    else
        list_append(parent, value);
    return true;
}

static int on_null(void *context)
{
    return add(context, value_null());
}

static int on_boolean(void *context, int boolean)
{
    return add(context, value_bool(boolean));
}

static int on_number(void *context, const char *data, size_t len)
{
    struct builder *builder = context;
    const char *text = arena_copy(builder->arena, (struct bytes){data, len});

    if (!strpbrk(text, ".eE"))
        return add(builder, value_from_digits(builder->arena, bytes_of(text)));

    struct value *real = value_float(builder->arena, strtod(text, NULL));

    return add(builder, builder->spellings
                            ? spelling_attach(builder->spellings, real, (struct spelling){bytes_of(text)})
                            : real);
}

static int on_string(void *context, const unsigned char *data, size_t len)
{
    struct builder *builder = context;

    return add(builder, value_string(builder->arena, (struct bytes){(const char *)data, len}));
}

static int on_key(void *context, const unsigned char *data, size_t len)
{
    struct builder *builder = context;

    builder->key = value_string(builder->arena, (struct bytes){(const char *)data, len});
    return true;
}

static int open_container(struct builder *builder, struct value *container)
{
    if ((size_t)builder->depth == limits_in_force.nesting)
        return false;
    add(builder, container);
    builder->open[builder->depth++] = container;
    return true;
}

static int on_map(void *context)
{
    struct builder *builder = context;

    return open_container(builder, value_map(builder->arena));
}

static int on_list(void *context)
{
    struct builder *builder = context;

    return open_container(builder, value_list(builder->arena));
}

static int on_end(void *context)
{
    struct builder *builder = context;

    builder->depth--;
    return true;
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_map,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_list,
    .yajl_end_array = on_end,
};

static void describe_failure(yajl_handle parser, yajl_status status, struct error *err)
{
    if (status == yajl_status_client_canceled) {
        error_format(err, "the data is nested more than %zu levels deep (max_nesting)",
                     limits_in_force.nesting);
        return;
    }

    unsigned char *words = yajl_get_error(parser, false, NULL, 0);

    error_format(err, "%.*s", BYTES_ARGS(bytes_trim(bytes_of((const char *)words))));
    yajl_free_error(parser, words);
}

static struct value *load(struct arena *arena, struct bytes text, struct value *spellings, size_t *error_line,
                          struct error *err)
{
    struct builder builder = {arena, spellings};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &builder);

    text = bytes_without_bom(text);

    yajl_status status = yajl_parse(parser, (const unsigned char *)text.data, text.len);
    size_t offset = status == yajl_status_ok ? bytes_trim_right(text).len : yajl_get_bytes_consumed(parser);

    if (status == yajl_status_ok)
        status = yajl_complete_parse(parser);
    if (status != yajl_status_ok) {
        describe_failure(parser, status, err);
        *error_line = bytes_line_at(text, offset);
    }
    yajl_free(parser);
    return status == yajl_status_ok ? builder.root : NULL;
}

struct value *json_load_located(struct arena *arena, struct bytes text, size_t *error_line, struct error *err)
{
    return load(arena, text, NULL, error_line, err);
}

struct value *json_load_spelled(struct arena *arena, struct bytes text, const char *name,
                                struct value *spellings, struct error *err)
{
    size_t line = 0;
    struct value *value = load(arena, text, spellings, &line, err);

    if (!value)
        error_format_prefix(err, "%s, line %zu", name, line);
    return value;
}

struct value *json_load(struct arena *arena, struct bytes text, const char *name, struct error *err)
{
    return json_load_spelled(arena, text, name, NULL, err);
}
