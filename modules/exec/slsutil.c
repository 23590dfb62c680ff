/* The execution module slsutil: helpers for templates. */
#include "common/base/file.h"
#include "common/value/merge.h"
#include "common/value/print.h"
#include "fileserver/client.h"
#include "modules/common/serializers/serialize.h"
#include "render/renderer.h"

static struct value *slsutil_update(struct call *call)
{
    struct value *dest = call_value(call, "dest");

    if (call_bool(call, "recursive_update"))
        map_merge(dest, call_value(call, "upd"), call_bool(call, "merge_lists"));
    else
        map_update(dest, call_value(call, "upd"));
    return dest;
}

static struct value *merged_in_order(struct call *call, const struct value *first, const struct value *others)
{
    struct value *merged = value_copy(call->arena, first);
    struct merge_options merging;

    if (!merge_options_parse(&merging, call_cstring(call, "strategy"), call_bool(call, "merge_lists"),
                             call->err))
        return NULL;
    for (size_t i = 0; i < others->count; i++) {
        if (others->items[i]->type != VALUE_MAP)
            return call_refuse(call, "cannot merge a %s into a dictionary",
                               value_type_name(others->items[i]));
        map_merge_by(merged, others->items[i], merging);
    }
    return merged;
}

static struct value *slsutil_merge(struct call *call)
{
    struct value *others = value_list(call->arena);

    list_append(others, call_value(call, "obj_b"));
    return merged_in_order(call, call_value(call, "obj_a"), others);
}

static struct value *slsutil_merge_all(struct call *call)
{
    return merged_in_order(call, value_map(call->arena), call_value(call, "lst"));
}

static struct value *slsutil_boolstr(struct call *call)
{
    return call_value(call, call_bool(call, "value") ? "true" : "false");
}

static struct value *is_listed(struct call *call, const char *path, enum listing kind)
{
    struct salt_url url = {path, call_cstring(call, "saltenv")};
    const struct value *names = fileclient_list(call->host, call->arena, url, kind, call->err);

    return names ? value_bool(list_contains(names, value_text(call->arena, path))) : NULL;
}

static struct value *exists(struct call *call, const char *path)
{
    struct value *as_file = is_listed(call, path, LISTING_FILES);

    return !as_file || as_file->boolean ? as_file : is_listed(call, path, LISTING_DIRS);
}

static struct value *slsutil_file_exists(struct call *call)
{
    return is_listed(call, call_cstring(call, "path"), LISTING_FILES);
}

static struct value *slsutil_dir_exists(struct call *call)
{
    return is_listed(call, call_cstring(call, "path"), LISTING_DIRS);
}

static struct value *slsutil_path_exists(struct call *call)
{
    return exists(call, call_cstring(call, "path"));
}

/* The first of the names that `dir` has, or None. */
static struct value *first_in(struct call *call, const char *dir)
{
    const struct value *names = call_value(call, "filenames");

    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_str(call->arena, names->items[i]);
        const char *path = *dir ? path_join(call->arena, dir, name) : name;
        const struct value *found = exists(call, path);

        if (!found || found->boolean)
            return found ? value_text(call->arena, path) : NULL;
    }
    return value_null();
}

static struct value *slsutil_findup(struct call *call)
{
    const char *start = value_truthy(call_value(call, "startpath"))
                            ? value_str(call->arena, call_value(call, "startpath"))
                            : "";
    const char *dir = beneath_name(call->arena, bytes_of(start));
    const struct value *known = dir && *dir ? exists(call, dir) : value_bool(dir);

    if (!known)
        return NULL;
    if (!dir || !known->boolean)
        return call_refuse(call, "The file server has no directory %s to start from", start);
    for (;;) {
        struct value *found = first_in(call, dir);

        if (!value_is(found, VALUE_NULL))
            return found;
        if (!*dir)
            return call_fail(call, "No such file is in that directory or any above it");
        dir = strchr(dir, '/') ? path_parent(call->arena, dir) : "";
    }
}

/* A salt:// file is read into memory; cp.get_url fetches any other. */
static bool read_template(struct call *call, const char *path, struct render_source *source)
{
    if (salt_url_is(path)) {
        struct salt_url url = salt_url_parse(call->arena, path, source->saltenv);

        source->name = url.name;
        source->path = fileclient_cache_path(call->host, call->arena, url, call->err);
        return source->path && fileclient_read(call->host, call->arena, url, &source->text, call->err);
    }

    struct value *args = value_list(call->arena);

    list_append_text(args, path);

    const struct value *fetched = *path == '/' ? args->items[0] : call_other(call, "cp.get_url", args, NULL);

    source->name = source->path = value_cstring(fetched);
    if (!source->path)
        return fetched && error_set(call->err, "the template cannot be fetched");
    return file_read(call->arena, source->path, &source->text, call->err);
}

static struct value *slsutil_renderer(struct call *call)
{
    const char *path = call_bytes(call, "path").len ? call_cstring(call, "path") : NULL;
    struct value *context = call_value(call, "kwargs");
    struct render_source source = {call->host, call_bytes(call, "string"),    ":string:",
                                   NULL,       call_cstring(call, "saltenv"), call_cstring(call, "sls"),
                                   context,    .is_only_shown = call->direct};

    if (!path == !source.text.len)
        return call_refuse(call, "Give either path or string.");
    if (call_given(call, "context"))
        map_update(context, call_value(call, "context"));
    if (path && !read_template(call, path, &source))
        return NULL;
    return renderer_run(call->arena, &source, call_cstring(call, "default_renderer"), call->err);
}

static struct value *slsutil_serialize(struct call *call)
{
    struct serializer_job job = {call->arena, call_value(call, "options"), .err = call->err};

    return serializer_write(call_cstring(call, "serializer"), &job, call_value(call, "obj"));
}

static struct value *slsutil_deserialize(struct call *call)
{
    struct serializer_job job = {call->arena, call_value(call, "options"), .err = call->err};

    return serializer_read(call_cstring(call, "serializer"), &job, call_bytes(call, "stream_or_string"),
                           "the text");
}

#define MERGE_LISTS OPTIONAL("merge_lists", PARAM_BOOL, "False")
/* clang-format off */
/* The renderer only tells Salt whether the data came from yamlex. */
#define STRATEGY                                    \
    OPTIONAL("strategy", PARAM_CSTRING, "'smart'"), \
    OPTIONAL("renderer", PARAM_CSTRING, "'yaml'"),  \
    MERGE_LISTS
/* clang-format on */
#define SALTENV OPTIONAL("saltenv", PARAM_CSTRING, "'base'")
#define PATH_PARAMS PARAMS(REQUIRED("path", PARAM_CSTRING), SALTENV)

static const struct function functions[] = {
    {"update", slsutil_update,
     PARAMS(REQUIRED("dest", PARAM_MAP), REQUIRED("upd", PARAM_MAP),
            OPTIONAL("recursive_update", PARAM_BOOL, "True"), MERGE_LISTS),
     "Merge upd into dest, in place."},
    {"merge", slsutil_merge, PARAMS(REQUIRED("obj_a", PARAM_MAP), REQUIRED("obj_b", PARAM_MAP), STRATEGY),
     "Return two dictionaries merged, by the strategy smart, recurse, overwrite or list."},
    {"merge_all", slsutil_merge_all, PARAMS(REQUIRED("lst", PARAM_LIST), STRATEGY),
     "Return a list of dictionaries merged, in order."},
    {"renderer", slsutil_renderer,
     PARAMS(OPTIONAL("path", PARAM_CSTRING, "None"), OPTIONAL("string", PARAM_STRING, "None"),
            OPTIONAL("default_renderer", PARAM_CSTRING, "'jinja|yaml'"), KEYWORDS_ONLY, SALTENV,
            OPTIONAL("sls", PARAM_CSTRING, "''"), OPTIONAL("context", PARAM_MAP, "None"), KWARGS("kwargs")),
     "Return a file or a string, rendered. Further keywords become its variables.", .calls = CALLS_RENDERING},
    {"serialize", slsutil_serialize,
     PARAMS(REQUIRED("serializer", PARAM_CSTRING), REQUIRED("obj", PARAM_ANY), KWARGS("options")),
     "Return data as yaml, json, msgpack or configparser."},
    {"deserialize", slsutil_deserialize,
     PARAMS(REQUIRED("serializer", PARAM_CSTRING), REQUIRED("stream_or_string", PARAM_STRING),
            KWARGS("options")),
     "Parse yaml, json, msgpack or configparser text."},
    {"boolstr", slsutil_boolstr,
     PARAMS(REQUIRED("value", PARAM_BOOL), OPTIONAL("true", PARAM_ANY, "'true'"),
            OPTIONAL("false", PARAM_ANY, "'false'")),
     "Return one of two words, by whether the value is true."},
    {"file_exists", slsutil_file_exists, PATH_PARAMS, "Return whether the state tree has that file."},
    {"dir_exists", slsutil_dir_exists, PATH_PARAMS, "Return whether the state tree has that directory."},
    {"path_exists", slsutil_path_exists, PATH_PARAMS,
     "Return whether the state tree has that file or directory."},
    {"findup", slsutil_findup,
     PARAMS(REQUIRED("startpath", PARAM_ANY), REQUIRED("filenames", PARAM_LIST), SALTENV),
     "Return the nearest of these files in the state tree, from startpath upwards."},
    {0},
};

const struct module exec_slsutil = {"slsutil", functions};
