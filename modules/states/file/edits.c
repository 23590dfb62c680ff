/*
 * The states that edit part of a file (file.replace, line, comment, blockreplace), by
 * modules/common/editors/; and file.accumulated.
 */
#include "modules/common/editors/editors.h"
#include "modules/states/file/ensure.h"

#define NO_CHANGES "The file needs no change"

struct value *file_replace_state(struct call *call)
{
    const char *path = path_absolute_argument(call, "name");

    if (!path)
        return NULL;
    if (call_bool(call, "ignore_if_missing") && file_is_missing(path))
        return state_good(call, NO_CHANGES);

    struct edit edit = replace_edit(call, path);

    return edit_as_state(&edit, "Changes were made", "Would change the file", NO_CHANGES);
}

struct value *file_line(struct call *call)
{
    struct file_spec as_it_is = {path_absolute_argument(call, "name"), .dir_mode = -1};
    struct ensured_file done = {value_map(call->arena)};

    if (!as_it_is.path || !arguments_perms(call, "file_mode", &as_it_is.perms))
        return NULL;
    if (call_bool(call, "quiet") && !call_bool(call, "create") && file_is_missing(as_it_is.path))
        return state_good(call, NO_CHANGES);
    if ((call_bool(call, "create") || file_exists(as_it_is.path)) && !ensure_file(call, &as_it_is, &done))
        return NULL;

    struct edit edit = line_edit(call, as_it_is.path);

    edit.creates = call_bool(call, "create");

    struct value *result = edit_as_state(&edit, "Changes were made", "Would change the file", NO_CHANGES);

    if (!result || result_has_changes(result) || !done.changes->count)
        return result;
    return state_changes(state_changed(call, "Changes %s made", state_tense(call, "would be", "were")),
                         done.changes);
}

static struct value *change_comments(struct call *call, bool comments)
{
    const char *path = path_absolute_argument(call, "name");

    if (!path)
        return NULL;

    struct edit edit = comment_edit(call, path, comments);
    struct value *result =
        edit_as_state(&edit, comments ? "Commented lines successfully" : "Uncommented lines successfully",
                      arena_printf(call->arena, "Would update %s", path),
                      comments ? "Pattern already commented" : "Pattern already uncommented");

    if (!result || result_kind(result) != RESULT_GOOD || result_has_changes(result) || edit.count)
        return result;
    if (comments && call_bool(call, "ignore_missing"))
        return state_good(call, "No line matches, which ignore_missing allows");
    return call_fail(call, "%s: Pattern not found", call_bytes(call, "regex").data);
}

struct value *file_comment(struct call *call)
{
    return change_comments(call, true);
}

struct value *file_uncomment(struct call *call)
{
    return change_comments(call, false);
}

/* {accumulator: [the ids and names of the states that it is for]}. */
static struct value *dependents_of(const struct call *call, const char *path)
{
    return call->host->run.context ? map_within(map_within(call->host->run.context, "file.dependents"), path)
                                   : value_map(call->arena);
}

static void add_dependents(struct value *dependents, const struct value *requisites)
{
    for (size_t i = 0; value_is(requisites, VALUE_LIST) && i < requisites->count; i++) {
        const struct value *item = requisites->items[i];

        list_append(dependents, value_is(item, VALUE_MAP) && item->count ? item->entries[0].value : item);
    }
}

struct value *file_accumulated(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const char *path = path_argument(call, "filename");
    const struct value *texts = call_value(call, "text");
    struct value *held = list_within(accumulators_of(call, path), name);
    struct value *dependents = list_within(dependents_of(call, path), name);

    add_dependents(dependents, map_get(call->host->run.low, "require_in"));
    add_dependents(dependents, map_get(call->host->run.low, "watch_in"));
    for (size_t i = 0; i < texts->count; i++) {
        if (!list_contains(held, texts->items[i]))
            list_append(held, value_copy(held->arena, texts->items[i]));
    }
    return state_good(call, "Added the text to the accumulator %s of %s", name, path);
}

/* The lines of the accumulators that name this state; or if none does, of all the file's. */
static struct value *accumulated_lines(const struct call *call, const char *path)
{
    const struct value *all = accumulators_of(call, path);
    const struct value *id = map_get(call->host->run.low, "__id__");
    struct value *own = value_list(call->arena);
    struct value *any = value_list(call->arena);

    for (size_t i = 0; i < all->count; i++) {
        list_extend(any, all->entries[i].value);
        if (id && list_contains(list_within(dependents_of(call, path), map_key_text(all, i)), id))
            list_extend(own, all->entries[i].value);
    }
    return strlist_from(call->arena, own->count ? own : any);
}

struct value *file_blockreplace(struct call *call)
{
    struct arena *arena = call->arena;
    const char *path = path_absolute_argument(call, "name");
    const struct value *sourced = path ? arguments_sources(call, path) : NULL;

    if (!sourced)
        return NULL;

    struct value *parts =
        STRLIST(arena, call_bytes(call, "content").len ? call_bytes(call, "content").data : NULL);

    list_extend(parts, accumulated_lines(call, path));
    if (!parts->count && !sourced->count && argument_is_blank(call, "content"))
        return call_fail(call, "the argument 'content' is blank. To empty the block, write ''");

    struct edit edit = block_edit(
        call, path, value_printf(arena, "%s%s", strlist_join(parts, "\n"), strlist_join(sourced, "")));

    return edit_as_state(&edit, "Changes were made", "Would change the file", NO_CHANGES);
}
