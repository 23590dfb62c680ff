/* Finding and changing an entry among all of apt's sources. */
#include <unistd.h>

#include "modules/exec/pkg/apt_key.h"

#define MAIN_LIST "/etc/apt/sources.list"
#define PPA "ppa:"

static struct value *source_files(struct arena *arena)
{
    return words_glob(arena, "{" MAIN_LIST "," MAIN_LIST ".d/*.list," MAIN_LIST ".d/*.sources}");
}

static struct value *described(const struct apt_source *source)
{
    struct arena *arena = source->comps->arena;
    struct value *map = value_map(arena);
    const char *architectures = map_cstring(source->options, "arch");
    const char *keyring = map_cstring(source->options, "signed-by");

    map_set_text(map, "file", source->sheet->path);
    map_set(map, "comps", source->comps);
    map_set(map, "disabled", value_bool(source->disabled));
    map_set(map, "enabled", value_bool(!source->disabled));
    map_set_text(map, "dist", source->dist);
    map_set_text(map, "type", source->type);
    map_set_text(map, "uri", source->uri);
    map_set_text(map, "line", apt_source_line(source));
    map_set(map, "architectures", words_split_at(arena, architectures ? architectures : "", ","));
    map_set_text(map, "signedby", keyring ? keyring : "");
    return map;
}

static struct value *apt_list(struct call *call)
{
    const struct value *paths = source_files(call->arena);
    struct value *repos = value_map(call->arena);

    for (size_t i = 0; i < paths->count; i++) {
        struct sheet *sheet = sheet_load(call->arena, word_at(paths, i), call->err);

        if (!sheet)
            return NULL;

        struct apt_sources sources = apt_sources_in(sheet);

        for (size_t j = 0; j < sources.count; j++)
            list_append(list_within(repos, sources.items[j].uri), described(&sources.items[j]));
    }
    return repos;
}

/* A PPA has only its `uri`, which is the path on Launchpad. */
static bool read_wanted(struct call *call, const char *repo, struct apt_source *wanted)
{
    if (str_starts(repo, PPA)) {
        *wanted = (struct apt_source){.uri = arena_printf(call->arena, ".net/%s/ubuntu", repo + strlen(PPA))};
        return tool_check_name(call, repo);
    }
    return (!strchr(str_trimmed(call->arena, bytes_of(repo)), '\n') &&
            apt_source_parse(call->arena, repo, wanted)) ||
           error_set(call->err, "repo '%s' is not a well formatted definition", repo);
}

static bool means(const struct apt_source *wanted, const struct apt_source *source)
{
    if (!wanted->type)
        return strstr(source->uri, "launchpad") && strstr(source->uri, wanted->uri);
    return apt_source_same_place(wanted, source) &&
           (!wanted->comps->count ||
            words_without(wanted->comps, source->comps)->count < wanted->comps->count);
}

/* One that is enabled goes before one that is not. `found->sheet` is NULL if there is none. */
static bool find(struct call *call, const struct apt_source *wanted, struct apt_source *found)
{
    const struct value *paths = source_files(call->arena);

    *found = (struct apt_source){.disabled = true};
    for (size_t i = 0; i < paths->count && found->disabled; i++) {
        struct sheet *sheet = sheet_load(call->arena, word_at(paths, i), call->err);

        if (!sheet)
            return false;

        struct apt_sources sources = apt_sources_in(sheet);

        for (size_t j = 0; j < sources.count && found->disabled; j++) {
            if (means(wanted, &sources.items[j]) && (!found->sheet || !sources.items[j].disabled))
                *found = sources.items[j];
        }
    }
    return true;
}

static struct value *apt_get(struct call *call, const char *repo)
{
    struct apt_source wanted;
    struct apt_source found;

    if (!read_wanted(call, repo, &wanted) || !find(call, &wanted, &found))
        return NULL;
    return found.sheet ? described(&found) : value_map(call->arena);
}

static void take_arguments(const struct call *call, struct apt_source *wanted)
{
    wanted->disabled |= !repo_is_to_be_enabled(call);
    if (call_bool(call, "dist"))
        wanted->dist = call_cstring(call, "dist");
    if (call_bool(call, "comps"))
        wanted->comps = argument_words(call, "comps");
    if (call_bool(call, "architectures"))
        map_set_text(wanted->options, "arch", words_join(argument_words(call, "architectures"), ","));
    if (call_bool(call, "signedby"))
        map_set(wanted->options, "signed-by", call_value(call, "signedby"));
    if (call_bool(call, "trusted"))
        map_set_text(wanted->options, "trusted", "yes");
    if (call_bool(call, "comments"))
        wanted->comment = words_join(words_from(call->arena, call_value(call, "comments")), " ");
}

/* What apt does not tell apart stays as it is written. */
static void keep_spelling(struct apt_source *wanted, const struct apt_source *found)
{
    wanted->uri = found->uri;
    if (words_same_set(wanted->comps, found->comps))
        wanted->comps = found->comps;
    if (value_equal(wanted->options, found->options))
        wanted->options = found->options;
    if (!*wanted->comment || str_ends(found->sheet->path, ".sources"))
        wanted->comment = found->comment;
}

static bool open_destination(struct call *call, struct apt_source *wanted, struct apt_source *found)
{
    const char *path = call_bool(call, "file") ? call_cstring(call, "file") : MAIN_LIST;

    if (*path != '/')
        return error_set(call->err, "file '%s' is not an absolute path", path);
    wanted->sheet = found->sheet ? found->sheet : sheet_load(call->arena, path, call->err);
    if (!wanted->sheet || found->sheet)
        return wanted->sheet;

    /* The file may be one that apt itself does not read. */
    struct apt_sources sources = apt_sources_in(wanted->sheet);

    for (size_t i = 0; i < sources.count; i++) {
        if (means(wanted, &sources.items[i]))
            *found = sources.items[i];
    }
    return true;
}

/* Whether clean_file has other entries to remove. */
static bool is_crowded(const struct call *call, const struct apt_source *wanted,
                       const struct apt_source *found)
{
    return call_bool(call, "clean_file") && str_is(wanted->sheet->path, call_cstring(call, "file")) &&
           apt_sources_in(wanted->sheet).count > (found->sheet != NULL);
}

static struct value *settle_entry(struct call *call, const char *repo, struct apt_source *wanted, bool apply)
{
    struct apt_source found;

    take_arguments(call, wanted);
    if (!apt_key_check_arguments(call) || !find(call, wanted, &found) ||
        !open_destination(call, wanted, &found))
        return NULL;
    if (found.sheet)
        keep_spelling(wanted, &found);

    struct sheet *sheet = wanted->sheet;
    bool cleans = is_crowded(call, wanted, &found);
    struct value *changes =
        repo_changes(repo, found.sheet ? described(&found) : value_map(call->arena), described(wanted));

    if (cleans)
        sheet_remove(sheet, 0, sheet->lines->count);
    if (cleans || !found.sheet)
        apt_source_append(sheet, wanted);
    else if (changes->count)
        apt_source_replace(&found, wanted);
    if (found.sheet && cleans)
        map_set_text(changes, "clean_file", sheet->path);
    if (found.sheet && apt_key_is_missing(call, wanted))
        map_set(changes, "key", map_get(wanted->options, "signed-by"));
    if (!apply || !changes->count)
        return changes;
    return apt_key_install(call, wanted) && sheet_save(sheet, call->err) ? changes : NULL;
}

static struct value *settle_ppa(struct call *call, const char *repo, const struct apt_source *wanted,
                                bool apply)
{
    struct value *none = value_map(call->arena);
    struct apt_source found;

    if (!repo_is_to_be_enabled(call))
        return call_fail(call, "Brine does not disable a PPA; remove it with pkgrepo.absent");
    if (!find(call, wanted, &found))
        return NULL;
    if (!found.disabled)
        return none;
    return !apply || TOOL_OUTPUT(call, "add-apt-repository", "--yes", "--no-update", repo)
               ? repo_changes(repo, none, none)
               : NULL;
}

static struct value *apt_settle(struct call *call, const char *repo, bool apply)
{
    struct apt_source wanted;

    if (!read_wanted(call, repo, &wanted))
        return NULL;
    return wanted.type ? settle_entry(call, repo, &wanted, apply) : settle_ppa(call, repo, &wanted, apply);
}

/* An entry that has other components keeps those. */
static bool remove_one(struct sheet *sheet, const struct apt_source *unwanted)
{
    struct apt_sources sources = apt_sources_in(sheet);

    for (size_t i = 0; i < sources.count; i++) {
        struct apt_source rest = sources.items[i];

        if (!means(unwanted, &rest))
            continue;
        rest.comps =
            unwanted->type && unwanted->comps->count ? words_without(rest.comps, unwanted->comps) : NULL;
        apt_source_replace(&sources.items[i], value_truthy(rest.comps) ? &rest : NULL);
        return true;
    }
    return false;
}

static bool save_or_delete(struct sheet *sheet, struct error *err)
{
    if (str_is(sheet->path, MAIN_LIST) || apt_sources_in(sheet).count)
        return sheet_save(sheet, err);
    return unlink(sheet->path) == 0 || error_errno(err, "cannot remove %s", sheet->path);
}

static struct value *apt_remove(struct call *call, const char *repo, bool apply)
{
    const struct value *paths = source_files(call->arena);
    struct value *changed = value_list(call->arena);
    struct apt_source unwanted;

    if (!read_wanted(call, repo, &unwanted))
        return NULL;
    for (size_t i = 0; i < paths->count; i++) {
        struct sheet *sheet = sheet_load(call->arena, word_at(paths, i), call->err);

        if (!sheet)
            return NULL;
        while (remove_one(sheet, &unwanted))
            continue;
        if (!sheet_changed(sheet))
            continue;
        if (apply && !save_or_delete(sheet, call->err))
            return NULL;
        list_append(changed, paths->items[i]);
    }
    return changed;
}

const struct repo_kind apt_repos = {"ppa", true, apt_list, apt_get, apt_settle, apt_remove};
