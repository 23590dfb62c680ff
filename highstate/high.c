#include "highstate/high.h"

#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "highstate/requisite.h"

bool high_is_declared(const struct value *key)
{
    return !bytes_starts_with(value_content(key), BYTES("__"));
}

static bool add_module(struct value *body, struct entry written, struct error *err)
{
    struct arena *arena = body->arena;
    const char *key = value_str(arena, written.key);
    struct value *arguments = value_list(arena);
    struct bytes module;
    struct bytes function;
    bool dotted = bytes_cut(bytes_of(key), BYTES("."), &module, &function);

    if (written.value->type == VALUE_NULL)
        return error_set(err, "has '%s:' with nothing after the colon; remove the colon, or add []", key);
    if (written.value->type != VALUE_LIST)
        return error_set(err, "is not formed as a list: '%s' holds a %s", key,
                         value_type_name(written.value));
    if (map_get_bytes(body, module))
        return error_set(err, "contains multiple state declarations of the same type, '%.*s'",
                         BYTES_ARGS(module));
    list_extend(arguments, written.value);
    if (dotted)
        list_append(arguments, value_string(arena, function));
    map_put(body, value_string(arena, module), arguments);
    return true;
}

static bool fill_body(struct value *body, struct entry written, struct error *err)
{
    if (written.key->type != VALUE_TEXT)
        return error_set(err, "is a %s, but an ID must be text: put it in quotes",
                         value_type_name(written.key));
    if (bytes_has_any(value_content(written.value), "."))
        return add_module(body, (struct entry){written.value, value_list(body->arena)}, err);
    if (written.value->type != VALUE_MAP)
        return error_set(err, "is not a dictionary");
    for (size_t i = 0; i < written.value->count; i++) {
        struct entry module = written.value->entries[i];

        if (!high_is_declared(module.key))
            map_put(body, module.key, module.value);
        else if (!add_module(body, module, err))
            return false;
    }
    return true;
}

struct value *high_declaration(struct session *session, struct entry written, const char *sls)
{
    struct value *body = value_map(session->arena);
    struct error err;

    /* YAML's aliases share their lists, which `extend` changes. */
    written.value = value_copy(session->arena, written.value);
    if (fill_body(body, written, &err))
        return body;
    session_error(session, "ID '%s' in SLS '%s' %s", value_str(session->arena, written.key), sls, err.text);
    return NULL;
}

struct value *high_argument(const struct value *arguments, const struct value *key)
{
    for (size_t i = 0; value_is(arguments, VALUE_LIST) && i < arguments->count; i++) {
        if (map_find(arguments->items[i], key))
            return arguments->items[i];
    }
    return NULL;
}

struct value *high_pending(struct value *high, const char *key)
{
    if (!value_is(map_get(high, key), VALUE_LIST))
        map_set(high, key, value_list(high->arena));
    return map_get(high, key);
}

void high_exclude(struct session *session, struct value *high, const struct value *items)
{
    if (items->type == VALUE_LIST)
        list_extend(high_pending(high, "__exclude__"), items);
    else
        session_error(session, "'exclude' must be a list, not %s", value_repr(session->arena, items));
}

static void extend_function(struct value *arguments, struct value *function)
{
    for (size_t i = 0; i < arguments->count; i++) {
        if (arguments->items[i]->type == VALUE_TEXT) {
            arguments->items[i] = function;
            return;
        }
    }
    list_append(arguments, function);
}

/* A requisite gains items; any other argument is replaced. */
static void extend_argument(struct value *arguments, struct entry change)
{
    struct arena *arena = arguments->arena;
    struct value *holder = high_argument(arguments, change.key);
    struct value *old = map_find(holder, change.key);

    if (!holder) {
        holder = value_map(arena);
        list_append(arguments, holder);
    }
    if (value_is_text(change.key, "name")) {
        struct value *several = high_argument(arguments, value_text(arena, "names"));

        if (several)
            map_remove(several, "names");
    }
    if (requisite_is_keyword(value_content(change.key)) && value_is(old, VALUE_LIST) &&
        change.value->type == VALUE_LIST)
        list_extend(old, change.value);
    else
        map_put(holder, change.key, change.value);
}

static void extend_module(struct value *body, struct entry module)
{
    if (!map_find(body, module.key))
        map_put(body, module.key, value_list(body->arena));

    struct value *arguments = map_find(body, module.key);

    for (size_t i = 0; i < module.value->count; i++) {
        struct value *item = module.value->items[i];

        if (item->type == VALUE_TEXT)
            extend_function(arguments, item);
        for (size_t j = 0; item->type == VALUE_MAP && j < item->count; j++)
            extend_argument(arguments, item->entries[j]);
    }
}

/* {name: the first body that gives the module that name} */
static struct value *index_by_name(const struct value *high, const struct value *module)
{
    const struct value *key = value_text(high->arena, "name");
    struct value *bodies = value_map(high->arena);

    for (size_t i = 0; i < high->count; i++) {
        const struct value *name =
            map_find(high_argument(map_find(high->entries[i].value, module), key), key);

        if (value_is_string(name) && !map_find(bodies, name))
            map_put(bodies, name, high->entries[i].value);
    }
    return bodies;
}

/* By its ID, or else by the `name` that it gives the module. `indexes` is {module: index_by_name}. */
static struct value *find_extended(const struct value *high, struct value *indexes, const struct value *id,
                                   const struct value *module)
{
    if (high_is_declared(id) && map_find(high, id))
        return map_find(high, id);
    if (!map_find(indexes, module))
        map_put(indexes, module, index_by_name(high, module));
    return map_find(map_find(indexes, module), id);
}

static void extend(struct session *session, struct value *high, struct value *indexes, struct entry extension)
{
    for (size_t i = 0; i < extension.value->count; i++) {
        struct entry module = extension.value->entries[i];

        if (!high_is_declared(module.key))
            continue;

        struct value *body = find_extended(high, indexes, extension.key, module.key);

        if (high_argument(module.value, value_text(session->arena, "name")))
            map_delete(indexes, module.key);
        if (body)
            extend_module(body, module);
        else
            session_error(session, "Cannot extend ID '%s' in '%s:%s'. It is not part of the high state.",
                          extension.key->text.data, map_cstring(extension.value, "__env__"),
                          map_cstring(extension.value, "__sls__"));
    }
}

struct exclusions {
    struct value *ids;   /* {ID: True} */
    struct value *files; /* {SLS: whether it is excluded}, as far as is known */
    struct value *globs; /* of files */
};

static struct exclusions exclusions_of(struct arena *arena, const struct value *items)
{
    struct exclusions exclusions = {value_map(arena), value_map(arena), value_list(arena)};

    for (size_t i = 0; i < items->count; i++) {
        const struct value *item = items->items[i];
        const struct value *pattern = item->type == VALUE_TEXT ? item : map_get(item, "sls");

        if (value_is_string(map_get(item, "id")))
            map_put(exclusions.ids, map_get(item, "id"), value_bool(true));
        if (pattern && glob_has_wildcards(value_content(pattern)))
            list_append(exclusions.globs, pattern);
        else if (pattern)
            map_put(exclusions.files, value_string(arena, value_content(pattern)), value_bool(true));
    }
    return exclusions;
}

static bool is_excluded(const struct exclusions *exclusions, const struct value *own_id,
                        const struct value *body)
{
    const struct value *sls = map_get(body, "__sls__");
    const struct value *known =
        sls ? map_get_bytes(exclusions->files, value_content(sls)) : value_bool(false);
    bool matches = value_truthy(known);

    for (size_t i = 0; !known && !matches && i < exclusions->globs->count; i++)
        matches = glob_matches(value_content(exclusions->globs->items[i]), value_content(sls));
    if (!known)
        map_put(exclusions->files, value_string(exclusions->files->arena, value_content(sls)),
                value_bool(matches));
    return matches || (own_id && map_find(exclusions->ids, own_id));
}

struct value *high_finish(struct session *session, struct value *high)
{
    const struct value *extensions = high_pending(high, "__extend__");
    struct exclusions exclusions = exclusions_of(session->arena, high_pending(high, "__exclude__"));
    struct value *indexes = value_map(session->arena);
    struct value *finished = value_map(session->arena);
    struct value *excluded = value_map(session->arena);

    for (size_t i = 0; i < extensions->count; i++) {
        struct entry extension = extensions->items[i]->entries[0];

        if (!is_excluded(&exclusions, NULL, extension.value))
            extend(session, high, indexes, extension);
    }
    for (size_t i = 0; i < high->count; i++) {
        struct entry state = high->entries[i];

        if (high_is_declared(state.key))
            map_put(is_excluded(&exclusions, state.key, state.value) ? excluded : finished, state.key,
                    state.value);
    }
    session->excluded = excluded;
    return finished;
}
