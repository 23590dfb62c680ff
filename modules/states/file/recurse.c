/* A folder of the file server, copied file by file. */
#include "common/pattern/filter.h"
#include "modules/exec/file/install.h"
#include "modules/exec/file/tree.h"
#include "modules/states/file/clean.h"
#include "modules/states/file/settle.h"
#include "store/files/client.h"

struct copying {
    struct call *call;
    const char *root;
    struct salt_url source; /* its name is empty, or ends with a slash */
    struct perms of_files;
    struct perms of_folders;
    struct value *done; /* {path: None} */
    struct value *changes;
};

/* {name below the source: a link's target, or None}, of what the state's patterns and depth let through. */
static struct value *listed(const struct copying *job, enum listing kind)
{
    struct call *call = job->call;
    const struct value *all = file_client_list(call->host, call->arena, job->source, kind, call->err);
    struct value *wanted = value_map(call->arena);

    for (size_t i = 0; all && i < all->count; i++) {
        const char *name = all->type == VALUE_MAP ? key_at(all, i) : word_at(all, i);
        bool included;

        if (!str_starts(name, job->source.name) || !name[strlen(job->source.name)])
            continue;
        name += strlen(job->source.name);
        if (!path_is_within(path_normalized(call->arena, path_join(call->arena, "/root", name)), "/root"))
            return call_fail(call, "The file server lists %s, which is outside the source", name);
        if (!filter_includes(bytes_of(name), call_given(call, "include_pat"), call_given(call, "exclude_pat"),
                             &included, call->err))
            return NULL;
        if (included && (!call_given(call, "maxdepth") ||
                         words_split_at(call->arena, name, "/")->count <= call_int(call, "maxdepth") + 1))
            map_set(wanted, name, all->type == VALUE_MAP ? all->entries[i].value : value_null());
    }
    return all ? wanted : NULL;
}

static bool is_first_visit(const struct copying *job, const char *path)
{
    if (map_get(job->done, path))
        return false;
    map_set(job->done, path, value_null());
    clean_spare(job->call, path);
    return true;
}

/* Under `clean`, something of the wrong kind gives way. */
static bool clear_the_way(const struct copying *job, const char *path)
{
    struct call *call = job->call;

    if (!call_bool(call, "clean"))
        return error_set(call->err, "%s exists, and is of another kind than its source", path);
    return call_is_dry(call) || tree_remove(path, call->err);
}

static bool settle_folder(const struct copying *job, const char *path)
{
    struct call *call = job->call;
    struct stat status;

    if (!is_first_visit(job, path))
        return true;
    if (!str_is(path, job->root) && !settle_folder(job, path_parent(call->arena, path)))
        return false;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        const struct value *differences = perms_differences(call->arena, &job->of_folders, &status);

        if (differences->count)
            map_set(job->changes, path, differences);
        return call_is_dry(call) || perms_enforce(path, &job->of_folders, &status, true, call->err);
    }
    if (path_type(path, false) && !clear_the_way(job, path))
        return false;
    map_set_text(map_within(map_within(job->changes, path), path), "directory", "new");
    return call_is_dry(call) || perms_make_folders(call->arena, path, &job->of_folders, call->err);
}

static bool settle_copy(const struct copying *job, const char *name, const char *path)
{
    struct call *call = job->call;
    struct arena *arena = call->arena;
    const char *url =
        arena_printf(arena, SALT_URL_SCHEME "%s",
                     salt_url_escape(arena, arena_printf(arena, "%s%s", job->source.name, name)));
    struct origin origin;
    struct wanted_file wanted = {path,
                                 job->of_files,
                                 -1,
                                 .origin = &origin,
                                 .keeps_content = !call_bool(call, "replace"),
                                 .backs_up = value_is_text(call_value(call, "backup"), "minion")};

    if (!origin_find(call, &(struct origin_request){value_text(arena, url), job->source.saltenv}, &origin))
        return false;
    if (value_is_text(call_value(call, "file_mode"), "keep"))
        wanted.perms.mode = origin.mode;
    if (call_bool(call, "template")) {
        const struct value *variables = arguments_variables(call, path, url);

        wanted.text =
            variables ? origin_render(call, &origin, str_of(arena, call_value(call, "template")), variables)
                      : NULL;
        if (!wanted.text)
            return false;
    }
    if (folder_exists(path)) {
        map_set_text(map_within(job->changes, path), "diff", "Replaced directory with a new file");
        if (!clear_the_way(job, path) || call_is_dry(call))
            return call_bool(call, "clean") && call_is_dry(call);
    }

    const struct value *changes = settle_file(call, &wanted);

    if (value_truthy(changes))
        map_set(job->changes, path, changes);
    return changes != NULL;
}

static bool settle_link(const struct copying *job, const char *path, const char *target)
{
    struct call *call = job->call;
    mode_t type = path_type(path, false);

    if (str_is(path_link_target(call->arena, path), target))
        return true;
    if (type && type != S_IFLNK && !call_bool(call, "force_symlinks"))
        return error_set(call->err, "%s exists where a symlink should be", path);
    map_set_text(map_within(job->changes, path), "new", path);
    return call_is_dry(call) || ((type != S_IFDIR || tree_remove(path, call->err)) &&
                                 install_link(path, target, false, call->err));
}

static bool lies_behind_link(const struct value *links, const char *name)
{
    for (size_t i = 0; i < links->count; i++) {
        if (path_is_within(name, key_at(links, i)))
            return true;
    }
    return false;
}

static bool settle_all(const struct copying *job, const struct value *entries, enum listing kind,
                       const struct value *links)
{
    struct arena *arena = job->call->arena;

    for (size_t i = 0; i < entries->count; i++) {
        const char *name = key_at(entries, i);
        const char *path = path_normalized(arena, path_join(arena, job->root, name));

        if (kind != LISTING_LINKS && lies_behind_link(links, name))
            continue;
        if (!settle_folder(job, kind == LISTING_EMPTY_FOLDERS ? path : path_parent(arena, path)))
            return false;
        if (!is_first_visit(job, path))
            continue;
        if (!(kind == LISTING_LINKS ? settle_link(job, path, value_str(arena, entries->entries[i].value))
                                    : settle_copy(job, name, path)))
            return false;
    }
    return true;
}

static bool copy_source(const struct copying *job)
{
    struct call *call = job->call;
    struct value *nothing = value_map(call->arena);
    const struct value *files = listed(job, LISTING_FILES);
    const struct value *links = call_bool(call, "keep_symlinks") ? listed(job, LISTING_LINKS) : nothing;
    const struct value *empty =
        call_bool(call, "include_empty") ? listed(job, LISTING_EMPTY_FOLDERS) : nothing;

    return files && links && empty && settle_folder(job, job->root) &&
           settle_all(job, links, LISTING_LINKS, links) && settle_all(job, files, LISTING_FILES, links) &&
           settle_all(job, empty, LISTING_EMPTY_FOLDERS, links);
}

/* Sets job->source. */
static bool look_for_source(struct copying *job, const char *url, bool *found)
{
    struct call *call = job->call;

    if (!salt_url_is(url))
        return error_set(call->err, "Invalid source '%s' (must be a salt:// URI)", url);
    job->source = salt_url_parse(call->arena, url, call_saltenv(call));

    const char *folder = job->source.name = path_normalized(call->arena, job->source.name);

    *found = str_is(folder, ".");
    if (*found) {
        job->source.name = "";
        return true;
    }

    const struct value *folders =
        file_client_list(call->host, call->arena, job->source, LISTING_FOLDERS, call->err);

    job->source.name = arena_printf(call->arena, "%s/", folder);
    *found = folders && words_have(folders, folder);
    return folders != NULL;
}

/* The first source that exists; or with `merge` all, of which the first that has a file wins. */
static bool copy_sources(struct copying *job)
{
    struct call *call = job->call;
    const struct value *urls = words_from(call->arena, call_value(call, "source"));
    bool any = false;

    for (size_t i = 0; i < urls->count && (!any || call_bool(call, "merge")); i++) {
        bool found;

        if (!look_for_source(job, word_at(urls, i), &found) || (found && !copy_source(job)))
            return false;
        any |= found;
    }
    return any ||
           error_set(call->err, "The directory '%s' does not exist on the salt fileserver in saltenv '%s'",
                     words_join(urls, "', '"), call_saltenv(call));
}

struct value *file_recurse(struct call *call)
{
    struct copying job = {call, path_absolute_argument(call, "name"), .done = value_map(call->arena),
                          .changes = value_map(call->arena)};

    if (call_given(call, "mode"))
        return call_fail(call,
                         "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.");
    if (!job.root || !arguments_perms(call, "file_mode", &job.of_files) ||
        !arguments_perms(call, "dir_mode", &job.of_folders))
        return NULL;
    job.root = path_normalized(call->arena, job.root);
    if (path_type(job.root, false) && !folder_exists(job.root))
        return call_fail(call, "The path %s exists and is not a directory", job.root);

    const struct value *removed = !copy_sources(&job)        ? NULL
                                  : call_bool(call, "clean") ? clean_folder(call, job.root)
                                                             : value_list(call->arena);

    if (!removed)
        return state_changes(state_failed(call, "%s", call->err->text), job.changes);
    if (removed->count)
        map_set(job.changes, "removed", removed);
    if (!job.changes->count)
        return state_good(call, "The directory %s is in the correct state", job.root);
    return state_changes(state_changed(call, "%s %s",
                                       state_tense(call, "Would recursively update", "Recursively updated"),
                                       job.root),
                         job.changes);
}
