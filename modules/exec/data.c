/* The execution module data: a small store of keys and values on the minion, in Salt's file. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "common/format/yaml.h"
#include "common/registry/module.h"

/* Each operation returns the call's result, and may change `store`. */
struct data_operation {
    struct value *(*apply)(struct call *call, struct value *store);
    bool starts_empty;
};

static struct value *load(struct call *call, const char *path)
{
    struct bytes packed;

    if (!file_read(call->arena, path, &packed, call->err))
        return call->err->code == ENOENT ? value_map(call->arena) : NULL;

    struct value *store = msgpack_unpack(call->arena, packed, call->err);

    return value_is(store, VALUE_MAP) ? store
                                      : call_fail(call, "%s is damaged; data.clear starts a new one", path);
}

static struct value *apply_locked(struct call *call, const char *path)
{
    const struct data_operation *operation = call->function->data;
    struct value *store = operation->starts_empty ? value_map(call->arena) : load(call, path);

    if (!store)
        return NULL;

    struct bytes before = msgpack_pack(call->arena, store);
    struct value *result = operation->apply(call, store);
    struct bytes after = msgpack_pack(call->arena, store);

    if (!result || (bytes_equal(before, after) && !operation->starts_empty))
        return result;
    return file_replace(path, after, 0600, call->err) ? result : NULL;
}

/* The lock is what makes `cas` and two updates at once safe. */
static struct value *data_run(struct call *call)
{
    const char *dir = call->host->config->cachedir;

    if (!dir_make(dir, 0755, call->err))
        return NULL;

    int lock = open(path_join(call->arena, dir, "datastore.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool locked = (lock != -1 && flock(lock, LOCK_EX) == 0) ||
                  error_errno(call->err, "cannot lock the datastore in %s", dir);
    struct value *result = locked ? apply_locked(call, path_join(call->arena, dir, "datastore")) : NULL;

    if (lock != -1)
        close(lock);
    return result;
}

static struct value *data_clear(struct call *call UNUSED, struct value *store UNUSED)
{
    return value_bool(true);
}

static struct value *data_dump(struct call *call, struct value *store)
{
    const struct value *data = call_value(call, "new_data");

    if (value_is_string(data))
        data = yaml_load(call->arena, data->text, "new_data", call->err);
    if (!value_is(data, VALUE_MAP))
        return call_refuse(call, "new_data must be a dictionary, or text that parses as one");
    map_update(store, data);
    return value_bool(true);
}

static struct value *data_items(struct call *call UNUSED, struct value *store)
{
    return store;
}

static struct value *data_keys(struct call *call, struct value *store)
{
    return map_keys(call->arena, store);
}

static struct value *data_values(struct call *call, struct value *store)
{
    return map_values(call->arena, store);
}

static struct value *data_has_key(struct call *call, struct value *store)
{
    return value_bool(map_find(store, call_value(call, "key")));
}

static struct value *data_update(struct call *call, struct value *store)
{
    const struct value *key = call_value(call, "key");

    if (key->type == VALUE_LIST || key->type == VALUE_MAP)
        return call_refuse(call, "a key cannot be a %s", value_type_name(key));
    map_put(store, key, call_value(call, "value"));
    return value_bool(true);
}

static struct value *data_cas(struct call *call, struct value *store)
{
    const struct value *held = map_find(store, call_value(call, "key"));

    return held && value_equal(held, call_value(call, "old_value")) ? data_update(call, store)
                                                                    : value_bool(false);
}

static struct value *data_pop(struct call *call, struct value *store)
{
    struct value *held = map_delete(store, call_value(call, "key"));

    return held ? held : call_value(call, "default");
}

static struct value *data_get(struct call *call, struct value *store)
{
    const struct value *keys = call_value(call, "key");
    struct value *values = value_list(call->arena);

    if (keys->type != VALUE_LIST)
        return map_find(store, keys) ? map_find(store, keys) : call_value(call, "default");
    for (size_t i = 0; i < keys->count; i++) {
        const struct value *held = map_find(store, keys->items[i]);

        if (held || call_given(call, "default"))
            list_append(values, held ? held : call_value(call, "default"));
    }
    return values;
}

#define KEY REQUIRED("key", PARAM_ANY)
#define VALUE REQUIRED("value", PARAM_ANY)
#define DEFAULT OPTIONAL("default", PARAM_ANY, "None")
/* clang-format off */
#define DOES(...) .data = &(const struct data_operation){__VA_ARGS__}
/* clang-format on */

static const struct function functions[] = {
    {"cas", data_run, PARAMS(KEY, VALUE, REQUIRED("old_value", PARAM_ANY)),
     "Set a key only if it has old_value.", DOES(data_cas)},
    {"clear", data_run, NO_PARAMS, "Empty the store.", DOES(data_clear, true)},
    {"dump", data_run, PARAMS(REQUIRED("new_data", PARAM_ANY)), "Replace the whole store.",
     DOES(data_dump, true)},
    {"get", data_run, PARAMS(KEY, DEFAULT), "Return the value of a key, or of each of a list.",
     DOES(data_get)},
    {"has_key", data_run, PARAMS(KEY), "Say whether a key is set.", DOES(data_has_key)},
    {"items", data_run, NO_PARAMS, "Return the whole store.", DOES(data_items)},
    {"keys", data_run, NO_PARAMS, "List the keys.", DOES(data_keys)},
    ALIAS("load", "items"),
    {"pop", data_run, PARAMS(KEY, DEFAULT), "Remove a key, and return its value.", DOES(data_pop)},
    {"update", data_run, PARAMS(KEY, VALUE), "Set a key.", DOES(data_update)},
    {"values", data_run, NO_PARAMS, "List the values.", DOES(data_values)},
    {0},
};

const struct module exec_data = {"data", functions};
