#include "modules/states/file/managed_paths.h"

#include <pwd.h>

#include "common/registry/registry.h"
#include "modules/modules.h"
#include "system/arguments.h"
#include "system/config_get.h"
#include "system/ssh_file.h"
#include "system/tool.h"

/* Any state's `name` counts too. */
static const struct {
    const char *module;   /* NULL for any */
    const char *argument; /* NULL if the path is always the fallback */
    const char *fallback; /* %s is the state's name */
    const char *setting;  /* the option that overrides the fallback, if any */
} places[] = {
    {NULL, "creates"},
    {"alias", NULL, "/etc/aliases", "aliases.file"},
    {"alternatives", "link"},
    {"archive", "if_missing"},
    {"file", "backupname"},
    {"git", "target"},
    {"host", NULL, "/etc/hosts", "hosts.file"},
    {"kmod", NULL, "/etc/modules-load.d/salt_managed.conf"},
    {"mount", "config", "/etc/fstab"},
    {"mount", "fs_file"},
    {"pip", "bin_env"},
    {"pip", "target"},
    {"pkgrepo", "file", "/etc/yum.repos.d/%s.repo"},
    {"pkgrepo", "signedby"},
    {"ssh_auth", "config", ".ssh/authorized_keys"},
    {"ssh_known_hosts", "config", ".ssh/known_hosts"},
    {"ssh_known_hosts", "config", "/etc/ssh/ssh_known_hosts"},
    {"sysctl", "config", "/etc/sysctl.d/99-salt.conf"},
    {"user", "home", "/home/%s"},
};

struct path_scan {
    struct call *call;
    const char *root;
    const char *real_root;
    struct value *paths;
    struct value *real_dirs; /* {directory: the same without links} */
};

void managed_paths_add(struct value *paths, const char *path, bool wholly)
{
    struct arena *arena = paths->arena;

    map_set(paths, path, value_bool(wholly || value_truthy(map_get(paths, path))));
    for (path = path_parent(arena, path); !map_get(paths, path); path = path_parent(arena, path))
        map_set(paths, path, value_bool(false));
}

static bool is_state(const struct value *low, const char *module, const char *function)
{
    return value_is_text(map_get(low, "state"), module) &&
           (!function || value_is_text(map_get(low, "fun"), function));
}

static const char *normalized(struct arena *arena, const char *path)
{
    return path_normalized(arena, path_with_home(arena, path ? path : "."));
}

static const char *key_of(struct arena *arena, const struct value *low, const char *dir)
{
    return arena_printf(arena, "%s %s %s", str_of(arena, map_get(low, "state")),
                        value_repr(arena, map_get(low, "__id__") ? map_get(low, "__id__") : value_null()),
                        dir);
}

static bool is_cleaning(const struct value *low)
{
    return is_state(low, "file", NULL) && value_truthy(map_get(low, "clean"));
}

void managed_paths_note(const struct call *call, const char *dir, const struct value *names)
{
    const struct value *lowstate = call->host->run.lowstate;
    struct value *context = call->host->run.context;
    bool is_wanted = is_cleaning(call->host->run.low);

    for (size_t i = 0; lowstate && i < lowstate->count; i++)
        is_wanted |= is_cleaning(lowstate->items[i]);
    if (context && is_wanted)
        map_set(map_within(context, "file.filled"), key_of(call->arena, call->host->run.low, dir),
                value_copy(context->arena, map_keys(call->arena, names)));
}

/* Also if the state reaches it by other links than the root does. */
static void add(const struct path_scan *scan, const char *path, bool wholly)
{
    struct arena *arena = scan->call->arena;

    path = normalized(arena, path);
    if (*path == '/' && !path_is_within(path, scan->root)) {
        const char *dir = path_parent(arena, path);

        if (!map_get(scan->real_dirs, dir))
            map_set_text(scan->real_dirs, dir, path_canonical(arena, dir));
        path = path_join(arena, map_cstring(scan->real_dirs, dir), path_last_part(path));
        if (!path_is_within(path, scan->real_root))
            return;
        path = arena_printf(arena, "%s%s", scan->root, path + strlen(scan->real_root));
    }
    if (*path == '/' && !str_is(path, scan->root))
        managed_paths_add(scan->paths, path, wholly);
}

static void add_places(const struct path_scan *scan, const struct value *low)
{
    struct call *call = scan->call;
    const char *user = map_cstring(low, "user");
    const struct passwd *account =
        user && str_starts(map_cstring(low, "state"), "ssh_") ? getpwnam(user) : NULL;
    const char *name = str_of(call->arena, map_get(low, "name"));

    add(scan, name, true);
    /* It writes through a link. */
    if (name && *name == '/' && !is_state(low, "file", "symlink") && path_type(name, false) == S_IFLNK)
        add(scan, path_canonical(call->arena, name), true);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i].module && !is_state(low, places[i].module, NULL))
            continue;

        struct value *paths =
            strlist_from(call->arena, places[i].argument ? map_get(low, places[i].argument) : NULL);
        struct bytes before;
        struct bytes after;

        if (places[i].setting)
            list_append_text(paths, config_get_text(call, places[i].setting, places[i].fallback));
        else if (!paths->count && places[i].fallback)
            list_append_text(paths,
                             name && bytes_cut(bytes_of(places[i].fallback), BYTES("%s"), &before, &after)
                                 ? arena_printf(call->arena, "%.*s%s%s", BYTES_ARGS(before), name, after.data)
                                 : places[i].fallback);
        for (size_t j = 0; j < paths->count; j++)
            add(scan, account ? ssh_file_path(call, strlist_at(paths, j), account) : strlist_at(paths, j),
                true);
    }
}

/* Makes a state that has not run, or has not read its source, note what it would put in its directory. */
static bool run_as_test(const struct path_scan *scan, const struct value *low, bool fills_root)
{
    struct call *call = scan->call;
    struct arena *arena = call->arena;
    struct host host = *call->host;
    struct config config = *host.config;
    bool is_archive = is_state(low, "archive", NULL);
    struct value *arguments =
        is_archive ? MAP_PICK(arena, low, "name", "source", "source_hash", "source_hash_name", "skip_verify",
                              "verify_ssl", "use_etag", "keep_source", "keep", "password", "options",
                              "list_options", "excludes", "archive_format", "enforce_toplevel")
                   : MAP_PICK(arena, low, "name", "source", "merge", "include_pat", "exclude_pat", "maxdepth",
                              "include_empty", "keep_symlinks");

    /* Such an archive is extracted once, and parts of it may then be cleaned away. */
    if (!fills_root && (map_get(low, "if_missing") || value_truthy(map_get(low, "skip_files_list_verify"))))
        return true;
    config.test = true;
    host.config = &config;
    host.run.low = low;

    const struct value *result =
        registry_call(&state_registry, &host, arena, is_archive ? "archive.extracted" : "file.recurse", NULL,
                      arguments, call->err);

    if (result)
        error_format(call->err, "%s", value_content(map_get(result, "comment")).data);
    return false;
}

static const struct value *noted(const struct call *call, const struct value *low, const char *dir)
{
    return map_get(map_get(call->host->run.context, "file.filled"), key_of(call->arena, low, dir));
}

static const struct value *tracked_by_git(struct call *call, const struct value *low, const char *dir)
{
    struct tool tool = {STRLIST(call->arena, "git", "ls-files", "-z"), .user = map_cstring(low, "user"),
                        .cwd = dir};
    struct process_result result;

    if (!file_exists(path_join(call->arena, dir, ".git")))
        return value_list(call->arena);
    if (!tool_run(call, &tool, &result))
        return NULL;
    if (result.status != 0)
        return call_fail(call, "%s", str_trimmed(call->arena, result.err));
    return STRLIST_ADD(list_split(call->arena, result.out, BYTES("\0")), ".git");
}

/* What a state puts in a directory that is the root, or holds it. */
static bool add_filling(const struct path_scan *scan, const struct value *low)
{
    struct call *call = scan->call;
    bool is_git = is_state(low, "git", NULL);
    const char *dir = normalized(call->arena, map_cstring(low, is_git ? "target" : "name"));
    const char *real = *dir == '/' ? path_canonical(call->arena, dir) : NULL;

    if (!real || !path_is_within(scan->real_root, real))
        return true;

    const struct value *names = is_git ? tracked_by_git(call, low, dir) : noted(call, low, dir);

    if (!names && !is_git && run_as_test(scan, low, str_is(real, scan->real_root)))
        return true;
    if (!names && !is_git)
        names = noted(call, low, dir);
    for (size_t i = 0; names && i < names->count; i++)
        add(scan, path_join(call->arena, dir, strlist_at(names, i)), is_git);
    /* An earlier state may be the one that brings its source. */
    if (!names && call_is_test(call))
        managed_paths_add(scan->paths, scan->root, true);
    return names || call_is_test(call) ||
           error_prefix(call->err, "Nothing is cleaned, since what the state '%s' puts in %s is unknown",
                        str_of(call->arena, map_get(low, "__id__")), dir);
}

struct value *managed_paths_in(struct call *call, const char *root)
{
    const struct value *lowstate = call->host->run.lowstate;
    struct path_scan scan = {call, root, path_canonical(call->arena, root), value_map(call->arena),
                             value_map(call->arena)};

    for (size_t i = 0; lowstate && i < lowstate->count; i++) {
        const struct value *low = lowstate->items[i];

        if (is_state(low, "file", "absent") || is_state(low, "file", "missing"))
            continue;
        add_places(&scan, low);
        if ((is_state(low, "file", "recurse") || is_state(low, "archive", NULL) ||
             is_state(low, "git", NULL)) &&
            !add_filling(&scan, low))
            return NULL;
        if (is_state(low, "virtualenv", NULL) &&
            str_is(normalized(call->arena, map_cstring(low, "name")), root))
            managed_paths_add(scan.paths, root, true);
    }
    return scan.paths;
}

/* The names of the states that take their content from the pillar. */
static const struct value *names_from_pillar(const struct call *call)
{
    const struct value *lowstate = call->host->run.lowstate;
    struct value *context = call->host->run.context;
    struct value *names = map_get(context, "file.from_pillar");

    if (names)
        return names;
    names = value_list(context ? context->arena : call->arena);
    for (size_t i = 0; lowstate && i < lowstate->count; i++) {
        const struct value *low = lowstate->items[i];

        if (value_truthy(map_get(low, "contents_pillar")) || value_truthy(map_get(low, "dataset_pillar")))
            list_append(names, map_get(low, "name"));
    }
    if (context && lowstate)
        map_set(context, "file.from_pillar", names);
    return names;
}

bool managed_from_pillar(const struct call *call, const char *path)
{
    const struct value *names = names_from_pillar(call);
    struct arena *arena = call->arena;
    const char *real = names->count ? path_canonical(arena, path) : NULL;

    if (declared_bool(call, "contents_pillar") || declared_bool(call, "dataset_pillar"))
        return true;
    for (size_t i = 0; i < names->count; i++) {
        if (str_is(path_canonical(arena, normalized(arena, value_cstring(names->items[i]))), real))
            return true;
    }
    return false;
}
