#include "modules/states/file/common.h"

#include "common/value/path.h"
#include "modules/states/file/managed_paths.h"
#include "system/file/install.h"

/* Salt takes `owner` for `user`, with a warning. */
bool arguments_perms(struct call *call, const char *mode_name, struct perms *perms)
{
    const struct value *user = call_given(call, "user");

    *perms = PERMS_ANY;
    if (mode_name && !value_is_text(call_value(call, mode_name), "keep") &&
        !perms_read_mode(call->arena, call_value(call, mode_name), &perms->mode, call->err))
        return false;
    return perms_set_owner(perms, user ? user : map_get(call->host->run.low, "owner"),
                           call_given(call, "group"), call->err) ||
           call_is_test(call);
}

const struct value *arguments_look_up(struct call *call, const struct value *data, const char *kind,
                                      const struct value *keys, struct bytes delimiter)
{
    const struct value *paths = strlist_from(call->arena, keys);
    struct value *found = value_list(call->arena);

    for (size_t i = 0; i < paths->count; i++) {
        const struct value *one = value_at_path(data, paths->items[i]->text, delimiter);

        if (!one)
            return call_fail(call, "%s %s does not exist", kind, strlist_at(paths, i));
        if (keys->type != VALUE_LIST)
            return one;
        list_append(found, one);
    }
    return found;
}

struct value *accumulators_of(const struct call *call, const char *path)
{
    return call->host->run.context ? map_within(map_within(call->host->run.context, "file.accumulated"), path)
                                   : value_map(call->arena);
}

static const struct value *mode_as_text(struct arena *arena, const struct value *given)
{
    struct error reported_elsewhere;
    int mode;

    return perms_read_mode(arena, given, &mode, &reported_elsewhere) && mode != -1
               ? perms_mode_text(arena, (mode_t)mode)
               : value_null();
}

struct value *arguments_variables(struct call *call, const char *path, const char *source)
{
    static const char *const maps[] = {"defaults", "context"};
    struct value *variables = value_map(call->arena);
    struct value *given = value_map(call->arena);

    for (size_t i = 0; call->function->params[i].name; i++) {
        const struct param *param = &call->function->params[i];

        if (param->kind == PARAM_KWARGS)
            map_update(variables, call->bound[i].value);
        else if (str_is(param->name, "user") || str_is(param->name, "group") || str_is(param->name, "attrs"))
            map_set(variables, param->name, call->bound[i].value);
        else if (str_is(param->name, "mode") || str_is(param->name, "file_mode"))
            map_set(variables, "mode", mode_as_text(call->arena, call->bound[i].value));
    }
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        const struct value *map = call_value(call, maps[i]);

        if (value_truthy(map) && map->type != VALUE_MAP)
            return call_fail(call, "%s is not a dictionary", i ? "Context" : "Defaults");
        if (value_truthy(map))
            map_update(given, map);
    }
    map_update(variables, MAP_PICK(call->arena, call->host->run.low, "__id__", "__sls__", "__env__"));
    map_set_text(variables, "name", path);
    map_set(variables, "source", source ? value_text(call->arena, source) : value_null());
    map_update(variables, given);
    if (accumulators_of(call, path)->count)
        map_set(variables, "accumulator", accumulators_of(call, path));
    return variables;
}

struct value *arguments_render(struct call *call, const struct value *url, const char *hash, const char *path)
{
    const char *engine =
        call_bool(call, "template") ? str_of(call->arena, call_value(call, "template")) : NULL;
    struct file_source_request request = {url, fetch_saltenv(call), hash, .target = path};
    struct file_source source;
    const struct value *variables =
        file_source_find(call, &request, &source) ? arguments_variables(call, path, source.url) : NULL;

    return variables ? file_source_render(call, &source, engine, variables) : NULL;
}

struct value *arguments_sources(struct call *call, const char *path)
{
    bool is_one = call_bool(call, "source");
    const struct value *sources = call_value(call, "sources");
    const struct value *hashes = call_value(call, "source_hashes");
    struct value *texts = value_list(call->arena);

    if (is_one && sources->count)
        return call_fail(call, "source and sources exclude each other");
    for (size_t i = 0; i < (is_one ? 1 : sources->count); i++) {
        const struct value *text =
            arguments_render(call, is_one ? call_value(call, "source") : sources->items[i],
                             is_one ? call_cstring(call, "source_hash") : strlist_at(hashes, i), path);

        if (!text)
            return NULL;
        list_append(texts, text);
    }
    return texts;
}

/*
 * Trees pass modes such as 755 to no effect. But without a private one, all could read what was to be
 * hidden.
 */
bool arguments_check_no_mode(struct call *call)
{
    const struct value *modes = MAP_PICK(call->arena, call->host->run.low, "mode", "file_mode", "dir_mode");

    for (size_t i = 0; i < modes->count; i++) {
        int mode;

        if (perms_read_mode(call->arena, modes->entries[i].value, &mode, call->err) && mode != -1 &&
            !(mode & S_IROTH))
            return error_set(call->err,
                             "Refused: the argument '%s' would be dropped, as this state sets no mode",
                             map_key_text(modes, i));
    }
    return true;
}

/* Under test=True, an earlier state may be the one to make it. */
bool arguments_parent(struct call *call, const char *path, const struct perms *perms)
{
    const char *parent = path_parent(call->arena, path);

    if (call_is_test(call) || dir_exists(parent))
        return true;
    if (!call_bool(call, "makedirs"))
        return error_set(call->err, "Parent directory not present: %s", parent);
    return perms_make_dirs(call->arena, parent, perms, call->err);
}

const struct value *shown_diff(const struct call *call, const char *path, const struct value *diff)
{
    const struct value *shows = map_get(call->host->run.low, "show_changes");
    const struct value *passed = call_if_declared(call, "show_changes");

    if ((shows && !value_truthy(shows)) || (passed && !value_truthy(passed)))
        return value_text(call->arena, "<show_changes=False>");
    return managed_from_pillar(call, path) ? value_text(call->arena, "<content from the pillar>") : diff;
}

const struct value *shown_whole_diff(struct call *call, const char *path, const struct value *diff)
{
    return content_diffs_are_obfuscated(call) ? value_text(call->arena, OBFUSCATED_DIFF)
                                              : shown_diff(call, path, diff);
}

bool hide_quoted_lines(const struct call *call, const char *path)
{
    if (strchr(call->err->text, '\n') && managed_from_pillar(call, path))
        error_format(call->err, "%s (the rest could quote the pillar, and is not shown)",
                     str_before(call->arena, call->err->text, "\n"));
    return false;
}

struct value *edit_as_state(struct edit *edit, const char *did, const char *would, const char *same)
{
    struct call *call = edit->call;

    edit->test = call_is_test(call);
    if (edit->test && !edit->creates && file_is_missing(edit->path))
        return state_pending(call, "%s is not there, but an earlier state may make it", edit->path);

    const struct value *diff = edit_apply(edit);

    if (!diff)
        return NULL;
    if (!diff->text.len)
        return state_good(call, "%s", same);
    return state_change(state_changed(call, "%s", state_tense(call, would, did)), "diff",
                        call_if_declared(call, "sources") &&
                                (call_bool(call, "source") || call_bool(call, "sources")) &&
                                call_bool(call, "template")
                            ? shown_whole_diff(call, edit->path, diff)
                            : shown_diff(call, edit->path, diff));
}
