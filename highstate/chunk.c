#include "highstate/chunk.h"

#include "common/base/redact.h"
#include "common/value/print.h"
#include "highstate/high.h"
#include "highstate/requisite.h"

/* Keys that low data has only until it is a chunk's. */
#define REPEATED "__repeated__"
#define REPLACED "__replaced__"
#define NO_NAMES "__no_names__"
#define BAD_NAME "__bad_name__"

bool chunk_is_keyword(struct bytes key)
{
    static const char *const keywords[] = {
        "aggregate",
        "check_cmd",
        "cmd_opts_exclude",
        "creates",
        "failhard",
        "fire_event",
        "force_reload_modules",
        "fun",
        "no_log",
        "onfail_stop",
        "onlyif",
        "order",
        "parallel",
        "provider",
        "reload_grains",
        "reload_modules",
        "reload_pillar",
        "retry",
        "runas",
        "runas_password",
        "saltenv",
        "sfun",
        "state",
        "umask",
        "unless",
    };

    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (bytes_is(key, keywords[i]))
            return true;
    }
    return bytes_starts_with(key, BYTES("__")) || requisite_is_keyword(key);
}

bool chunk_is_for_beacon(struct bytes key)
{
    return bytes_is(key, "beacon") || bytes_is(key, "beacon_data");
}

struct chunk *chunk_new(const struct session *session, struct value *low)
{
    struct arena *arena = session->arena;
    struct chunk *chunk = arena_alloc(arena, sizeof *chunk);

    chunk->low = low;
    chunk->repeated = map_remove(low, REPEATED);
    chunk->replaced = map_remove(low, REPLACED);
    chunk->has_no_names = map_remove(low, NO_NAMES) != NULL;
    chunk->has_bad_name = map_remove(low, BAD_NAME) != NULL;
    chunk->broken_listens = value_list(arena);
    chunk->module = value_str(arena, map_get(low, "state"));
    chunk->module_flags = registry_module_flags(session->states, chunk->module);
    chunk->function = value_str(arena, map_get(low, "fun"));
    chunk->id = value_str(arena, map_get(low, "__id__"));
    chunk->name = value_str(arena, map_get(low, "name"));
    chunk->sls = value_str(arena, map_get(low, "__sls__"));
    /* An ID that is the command itself is as secret as a name. */
    chunk->shown_id = value_truthy(map_get(low, "no_log")) &&
                              (chunk->module_flags & MODULE_NAME_IS_COMMAND) &&
                              strcmp(chunk->id, chunk->name) == 0
                          ? "hidden ID"
                          : chunk->id;
    return chunk;
}

/* Its place keeps apart states that differ only in their credentials. */
static const char *tag_part(struct arena *arena, const struct chunk *chunk, const char *text)
{
    struct buffer redacted = {0};

    if (redact_urls(&redacted, bytes_of(text))) {
        buffer_printf(&redacted, " %zu", chunk->place);
        return buffer_finish(&redacted, arena).data;
    }
    buffer_free(&redacted);
    return text;
}

const char *chunk_tag(struct arena *arena, const struct chunk *chunk)
{
    /* Under no_log the name, which may be a command with a password in it, stays out of the key too. */
    bool hides_name =
        value_truthy(map_get(chunk->low, "no_log")) && strcmp(chunk->name, chunk->shown_id) != 0;
    const char *name = hides_name ? arena_printf(arena, "hidden name %zu", chunk->place) : chunk->name;

    return arena_printf(arena, "%s_|-%s_|-%s_|-%s", chunk->module, tag_part(arena, chunk, chunk->shown_id),
                        tag_part(arena, chunk, name), chunk->function);
}

/* Salt lets the last of two equal conditions or requisites stand alone. */
static void keep_repeated(struct value *low, const struct value *item)
{
    static const char *const conditions[] = {"onlyif", "unless", "creates"};
    static const char *const requisites[] = {"require", "watch"};

    for (size_t i = 0; i < COUNT_OF(requisites); i++) {
        if (map_get(item, requisites[i]) && value_is(map_get(low, requisites[i]), VALUE_LIST))
            list_extend(list_within(low, REPLACED), map_get(low, requisites[i]));
    }
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        if (map_get(item, conditions[i]) && map_get(low, conditions[i]))
            list_append(list_within(low, REPEATED), MAP_PICK(low->arena, low, conditions[i]));
    }
}

static bool take_arguments(struct value *low, const struct value *arguments, struct error *err)
{
    const struct value *function = NULL;

    for (size_t i = 0; i < arguments->count; i++) {
        const struct value *item = arguments->items[i];

        if (item->type == VALUE_TEXT && function)
            return error_set(err, "has too many functions, '%s' and '%s'. Is a colon missing?",
                             function->text.data, item->text.data);
        keep_repeated(low, item);
        if (item->type == VALUE_LIST && item->count)
            return error_set(err, "has a list where an argument should be. Is there a dash too many?");
        if (item->type == VALUE_TEXT)
            function = item;
        else if (item->type == VALUE_MAP)
            map_update(low, item);
    }
    if (!function)
        return error_set(err, "has no function declared");
    map_set(low, "fun", function);
    return true;
}

/* `item` is a name, or {name: arguments of its own}. */
static struct value *low_for_name(const struct value *shared, const struct value *item, size_t position)
{
    struct value *low = value_copy(shared->arena, shared);
    bool has_arguments = item->type == VALUE_MAP && item->count;
    const struct value *arguments = has_arguments ? item->entries[0].value : NULL;

    map_set(low, "name", has_arguments ? item->entries[0].key : item);
    if (value_is(arguments, VALUE_MAP))
        map_update(low, arguments);
    map_set_int(low, "__position__", (int64_t)position);
    for (size_t i = 0; value_is(arguments, VALUE_LIST) && i < arguments->count; i++) {
        if (arguments->items[i]->type == VALUE_MAP)
            map_update(low, arguments->items[i]);
    }
    return low;
}

static bool add_lows(struct value *lows, struct entry state, struct entry module, struct error *err)
{
    struct arena *arena = lows->arena;
    struct value *low = MAP_PICK(arena, state.value, "__sls__", "__env__", "__sls_included_from__");
    struct value *seen = value_map(arena);

    if (!take_arguments(low, module.value, err))
        return false;
    map_set(low, "state", module.key);
    map_set(low, "__id__", state.key);

    const struct value *name = map_get(low, "name");
    const struct value *names = map_remove(low, "names");

    if (!value_is_string(name))
        map_set(low, "name", state.key);
    if (names ? !value_truthy(names) : value_is(name, VALUE_LIST) && !name->count)
        map_set(low, NO_NAMES, value_bool(true));
    if (!names && name && !value_is_string(name))
        map_set(low, BAD_NAME, value_bool(true));
    if (names && names->type != VALUE_LIST)
        return error_set(err, "has a 'names' that is not a list");
    if (!value_truthy(names))
        list_append(lows, low);
    for (size_t i = 0; names && i < names->count; i++) {
        const char *spelling = value_repr(arena, names->items[i]);

        if (names->items[i]->type == VALUE_MAP && names->items[i]->count > 1)
            return error_set(
                err, "has an item of 'names' with several keys. A name's arguments go in a list below it");
        if (!map_get(seen, spelling))
            list_append(lows, low_for_name(low, names->items[i], seen->count + 1));
        map_set(seen, spelling, value_bool(true));
    }
    return true;
}

struct chunks chunks_from_high(struct session *session, const struct value *high)
{
    struct arena *arena = session->arena;
    struct value *lows = value_list(arena);
    struct error err;

    for (size_t i = 0; i < high->count; i++) {
        struct entry state = high->entries[i];

        for (size_t j = 0; j < state.value->count; j++) {
            struct entry module = state.value->entries[j];

            if (high_is_declared(module.key) && !add_lows(lows, state, module, &err))
                session_error(session, "State '%s' in SLS '%s' %s", state.key->text.data,
                              value_str(arena, map_get(state.value, "__sls__")), err.text);
        }
    }

    struct chunks chunks = {arena_array(arena, lows->count, sizeof(struct chunk *)), lows->count};

    for (size_t i = 0; i < lows->count; i++)
        chunks.items[i] = chunk_new(session, lows->items[i]);
    return chunks;
}
