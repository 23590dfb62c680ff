/* The execution module grains: reading grains, and saving one's own in the grains file. */
#include <unistd.h>

#include "common/value/path.h"
#include "common/value/print.h"
#include "modules/common/filter_by.h"
#include "modules/grains/grains.h"
#include "transport/client/refresh.h"

static const struct {
    const char *grain;
    const char *stand_in;
} identifying[] = {
    {"domain", "DOMAINNAME"}, {"fqdn", "MINION.DOMAINNAME"}, {"id", "MINION.DOMAINNAME"},
    {"host", "MINION"},       {"localhost", "MINION"},       {"nodename", "MINION"},
};

/* A copy of the grain at `path`, or NULL. */
static struct value *grain_at(struct call *call, struct bytes path, struct bytes delimiter)
{
    const struct value *found = value_at_path(call->host->grains, path, delimiter);

    return found ? value_copy(call->arena, found) : NULL;
}

static struct value *grains_get(struct call *call)
{
    struct value *found = grain_at(call, call_bytes(call, "key"), call_bytes(call, "delimiter"));

    return found ? found : call_value(call, "default");
}

static struct value *grains_has_value(struct call *call)
{
    return value_bool(value_at_path(call->host->grains, call_bytes(call, "key"), BYTES(":")));
}

static struct value *grains_equals(struct call *call)
{
    const struct value *found = value_at_path(call->host->grains, call_bytes(call, "key"), BYTES(":"));
    const char *expected = value_str(call->arena, call_value(call, "value"));

    return value_bool(strcmp(found ? value_str(call->arena, found) : "", expected) == 0);
}

static struct value *sanitized_if_asked(struct call *call, struct value *grains)
{
    struct bytes serial = value_content(map_get(grains, "serialnumber"));
    size_t shown = serial.len * 3 / 4;

    if (!call_bool(call, "sanitize"))
        return grains;
    for (size_t i = 0; i < COUNT_OF(identifying); i++) {
        if (map_get(grains, identifying[i].grain))
            map_set_text(grains, identifying[i].grain, identifying[i].stand_in);
    }
    if (serial.len) {
        char *masked = arena_copy(call->arena, serial);

        memset(masked + shown, 'X', serial.len - shown);
        map_set_text(grains, "serialnumber", masked);
    }
    return grains;
}

static struct value *grains_items(struct call *call)
{
    return sanitized_if_asked(call, value_copy(call->arena, call->host->grains));
}

static struct value *grains_item(struct call *call)
{
    const struct value *paths = call_value(call, "args");
    struct value *chosen = value_map(call->arena);

    for (size_t i = 0; i < paths->count; i++) {
        struct bytes path = bytes_of(value_str(call->arena, paths->items[i]));
        const struct value *found = grain_at(call, path, call_bytes(call, "delimiter"));

        map_put(chosen, paths->items[i], found ? found : call_value(call, "default"));
    }
    return sanitized_if_asked(call, chosen);
}

static struct value *grains_ls(struct call *call)
{
    struct value *names = map_keys(call->arena, call->host->grains);

    list_sort(names);
    return names;
}

static struct value *grains_filter_by(struct call *call)
{
    return filter_by(call, call->host->grains, call_bytes(call, "grain"));
}

static void apply(struct value *grains, const struct value *changes, bool none_deletes)
{
    for (size_t i = 0; i < changes->count; i++) {
        struct entry change = changes->entries[i];

        if (none_deletes && value_is_none(change.value))
            map_delete(grains, change.key);
        else
            map_put(grains, value_copy(grains->arena, change.key), value_copy(grains->arena, change.value));
    }
}

static bool save_in_file(struct call *call, const struct value *changes, bool none_deletes)
{
    const struct config *config = call->host->config;
    int lock = grains_lock_file(config, call->err);

    if (lock == -1)
        return false;

    struct value *saved = grains_read_file(call->arena, config, call->err);

    if (saved)
        apply(saved, changes, none_deletes);

    bool ok = saved && grains_write_file(config, saved, call->err);

    close(lock);
    return ok;
}

/* Returns `changes` once the grains file, this host and the running minion all have them. */
static struct value *save(struct call *call, struct value *changes, bool none_deletes, bool refresh_pillar)
{
    struct host *host = call->host;

    if (host->config->role != ROLE_MINION)
        return call_fail(call, "grains can only be changed on a minion");
    if (!save_in_file(call, changes, none_deletes))
        return NULL;
    host->grains = value_copy(host->arena, host->grains);
    apply(host->grains, changes, none_deletes);
    if (!minion_refresh(host->config, REFRESH_GRAINS_FILE | (refresh_pillar ? REFRESH_PILLAR : 0), 0,
                        call->err)) {
        error_format_prefix(call->err, "the grains are saved, but the running minion has not read them");
        return NULL;
    }
    return changes;
}

static struct value *map_of(struct arena *arena, const struct value *key, const struct value *value)
{
    struct value *map = value_map(arena);

    map_put(map, key, value);
    return map;
}

static struct value *grains_setvals(struct call *call)
{
    return save(call, call_value(call, "grains"), call_bool(call, "destructive"),
                call_bool(call, "refresh_pillar"));
}

static struct value *grains_setval(struct call *call)
{
    return save(call, map_of(call->arena, call_value(call, "key"), call_value(call, "val")),
                call_bool(call, "destructive"), call_bool(call, "refresh_pillar"));
}

/* A change to a nested grain. */
struct grain_edit {
    struct bytes path;
    struct bytes delimiter;
    struct value *value;
    bool force; /* a plain value that lies in the path is replaced */
    bool none_deletes;
};

static void set_in_list(struct value *list, const struct value *key, const struct value *value)
{
    bool found = false;

    for (size_t i = 0; i < list->count; i++) {
        if (value_equal(list->items[i], key))
            list->items[i] = map_of(list->arena, key, value);
        if (map_find(list->items[i], key)) {
            map_put(list->items[i], key, value);
            found = true;
        }
    }
    if (!found)
        list_append(list, map_of(list->arena, key, value));
}

/* Takes the last step off the edit's path, and makes the edit one of that step's parent. */
static bool widen(struct call *call, struct grain_edit *edit, const char *last_delimiter)
{
    size_t parent_len = (size_t)(last_delimiter - edit->path.data);
    const struct value *key =
        value_string(call->arena, bytes_from(edit->path, parent_len + edit->delimiter.len));

    edit->path.len = parent_len;

    struct value *parent = grain_at(call, edit->path, edit->delimiter);

    if (parent && parent->type != VALUE_MAP && parent->type != VALUE_LIST) {
        if (!edit->force && !value_equal(parent, key))
            return error_set(call->err,
                             "Setting the grain '%.*s' would replace the value '%s' with the key '%s'. Pass "
                             "force=True to allow that",
                             BYTES_ARGS(edit->path), value_str(call->arena, parent), key->text.data);
        parent = NULL;
    }
    parent = parent ? parent : value_map(call->arena);
    if (parent->type == VALUE_LIST)
        set_in_list(parent, key, edit->value);
    else if (edit->none_deletes && value_is_none(edit->value))
        map_delete(parent, key);
    else
        map_put(parent, key, edit->value);
    edit->value = parent;
    return true;
}

static const char *last_delimiter_of(const struct grain_edit *edit)
{
    for (size_t end = edit->path.len; edit->delimiter.len && end > 0; end--) {
        if (bytes_ends_with(bytes_slice(edit->path, 0, end), edit->delimiter))
            return edit->path.data + end - edit->delimiter.len;
    }
    return NULL;
}

/* The edit as a new value for one top-level grain. */
static struct value *changes_for(struct call *call, struct grain_edit edit)
{
    for (int depth = 0; last_delimiter_of(&edit); depth++) {
        if (depth == VALUE_MAX_DEPTH / 2)
            return call_fail(call, "the key has more than %d parts", VALUE_MAX_DEPTH / 2);
        if (!widen(call, &edit, last_delimiter_of(&edit)))
            return NULL;
    }
    return map_of(call->arena, value_string(call->arena, edit.path), edit.value);
}

static struct value *save_list(struct call *call, struct value *list)
{
    struct value *changes =
        changes_for(call, (struct grain_edit){call_bytes(call, "key"), call_bytes(call, "delimiter"), list});

    return changes ? save(call, changes, false, true) : NULL;
}

static struct value *not_a_list(struct call *call, const char *key)
{
    call->retcode = 1;
    return value_printf(call->arena, "The grain %s is not a list", key);
}

static struct value *grains_append(struct call *call)
{
    const char *key = call_cstring(call, "key");
    const struct value *item = call_value(call, "val");
    struct value *old = grain_at(call, bytes_of(key), call_bytes(call, "delimiter"));
    struct value *list = value_is(old, VALUE_LIST) ? old : value_list(call->arena);

    if (old && old != list && !call_bool(call, "convert"))
        return not_a_list(call, key);
    if (old != list && !value_is_none(old))
        list_append(list, old);
    if (list_contains(list, item))
        return value_printf(call->arena, "%s is already in the grain %s", value_str(call->arena, item), key);
    if (item->type == VALUE_LIST)
        list_extend(list, item);
    else
        list_append(list, item);
    return save_list(call, list);
}

static struct value *grains_remove(struct call *call)
{
    const char *key = call_cstring(call, "key");
    const struct value *item = call_value(call, "val");
    struct value *list = grain_at(call, bytes_of(key), call_bytes(call, "delimiter"));

    if (list && list->type != VALUE_LIST)
        return not_a_list(call, key);
    for (size_t i = 0; list && i < list->count; i++) {
        if (value_equal(list->items[i], item)) {
            list_remove(list, i);
            return save_list(call, list);
        }
    }
    return value_printf(call->arena, "%s is not in the grain %s", value_str(call->arena, item), key);
}

static struct value *reply(struct call *call, bool result, const char *comment, const struct value *changes)
{
    struct value *report = value_map(call->arena);

    map_set_text(report, "comment", comment);
    map_set(report, "changes", changes ? changes : value_map(call->arena));
    map_set(report, "result", value_bool(result));
    return report;
}

static bool is_container(const struct value *value)
{
    return value_is(value, VALUE_MAP) || value_is(value, VALUE_LIST);
}

static bool keeps_structure(struct call *call, const struct grain_edit *edit, const struct value *old)
{
    if (edit->force || value_is_none(old) || !(is_container(old) || is_container(edit->value)))
        return true;
    return error_set(call->err, "The grain '%.*s' %s a dictionary or a list. Pass force=True to replace it",
                     BYTES_ARGS(edit->path), is_container(old) ? "is" : "exists, and the new value is");
}

static struct value *set_nested(struct call *call, struct grain_edit edit)
{
    const struct value *old = value_at_path(call->host->grains, edit.path, edit.delimiter);

    if (old && value_equal(old, edit.value) && !(edit.none_deletes && value_is_none(old)))
        return reply(call, true, "Grain is already set", NULL);

    struct value *changes = keeps_structure(call, &edit, old) ? changes_for(call, edit) : NULL;

    if (!changes || !save(call, changes, edit.none_deletes, true))
        return reply(call, false, call->err->text, NULL);
    return reply(call, true, "", changes);
}

static struct value *grains_set(struct call *call)
{
    return set_nested(call, (struct grain_edit){call_bytes(call, "key"), call_bytes(call, "delimiter"),
                                                call_value(call, "val"), call_bool(call, "force"),
                                                call_bool(call, "destructive")});
}

static struct value *clear(struct call *call, bool deletes)
{
    return set_nested(call, (struct grain_edit){call_bytes(call, "key"), BYTES(":"), value_null(),
                                                call_bool(call, "force"), deletes});
}

static struct value *grains_delval(struct call *call)
{
    return clear(call, call_bool(call, "destructive"));
}

static struct value *grains_delkey(struct call *call)
{
    return clear(call, true);
}

#define KEY REQUIRED("key", PARAM_CSTRING)
#define VAL REQUIRED("val", PARAM_ANY)
#define DELIMITER OPTIONAL("delimiter", PARAM_STRING, "':'")
#define DESTRUCTIVE OPTIONAL("destructive", PARAM_BOOL, "False")
#define FORCE OPTIONAL("force", PARAM_BOOL, "False")
#define SANITIZE OPTIONAL("sanitize", PARAM_BOOL, "False")
#define WITH_PILLAR OPTIONAL("refresh_pillar", PARAM_BOOL, "True")

static const struct function functions[] = {
    {"get", grains_get,
     PARAMS(KEY, OPTIONAL("default", PARAM_ANY, "''"), DELIMITER, OPTIONAL("ordered", PARAM_BOOL, "True")),
     "Return a grain, or a part of one such as site:rack. Its keys always keep their order."},
    ALIAS("fetch", "get"),
    {"has_value", grains_has_value, PARAMS(KEY), "Return whether a grain exists."},
    {"equals", grains_equals, PARAMS(KEY, REQUIRED("value", PARAM_ANY)),
     "Return whether a grain, as text, is that value."},
    {"items", grains_items, PARAMS(SANITIZE),
     "Return all grains; with sanitize, without the machine's names.", "nested"},
    {"item", grains_item,
     PARAMS(VARARGS("args"), OPTIONAL("default", PARAM_ANY, "''"), DELIMITER, SANITIZE, STRAY_KEYWORDS),
     "Return the named grains.", "nested"},
    {"ls", grains_ls, NO_PARAMS, "List the grains' names."},
    {"filter_by", grains_filter_by,
     PARAMS(REQUIRED("lookup_dict", PARAM_MAP), OPTIONAL("grain", PARAM_STRING, "'os_family'"),
            FILTER_BY_OPTIONS),
     "Return the entry of lookup_dict that a grain selects, over the entry base and under merge."},
    {"setvals", grains_setvals, PARAMS(REQUIRED("grains", PARAM_MAP), DESTRUCTIVE, WITH_PILLAR),
     "Save grains in the grains file. With destructive, None removes one."},
    {"setval", grains_setval, PARAMS(REQUIRED("key", PARAM_ANY), VAL, DESTRUCTIVE, WITH_PILLAR),
     "Save one grain in the grains file.", "nested"},
    {"set", grains_set, PARAMS(KEY, OPTIONAL("val", PARAM_ANY, "''"), FORCE, DESTRUCTIVE, DELIMITER),
     "Save a grain or a part of one. Only force turns a list or a dictionary into something else."},
    {"append", grains_append, PARAMS(KEY, VAL, OPTIONAL("convert", PARAM_BOOL, "False"), DELIMITER),
     "Add to a grain that is a list. With convert, any other becomes one."},
    {"remove", grains_remove, PARAMS(KEY, VAL, DELIMITER), "Take an item out of a grain that is a list."},
    {"delval", grains_delval, PARAMS(KEY, DESTRUCTIVE, FORCE),
     "Set a grain to None, or with destructive remove it."},
    {"delkey", grains_delkey, PARAMS(KEY, FORCE), "Remove a grain."},
    {0},
};

const struct module exec_grains = {"grains", functions};
