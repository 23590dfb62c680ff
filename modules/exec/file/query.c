/* The file functions that only read metadata: types, modes, owners, hashes. */
#include <unistd.h>

#include "fileserver/hash.h"
#include "modules/exec/file/functions.h"
#include "system/file/file_source.h"
#include "system/file/path.h"
#include "system/file/tree.h"

/* The row's `data` points to the type. */
struct value *query_has_type(struct call *call)
{
    return value_bool(path_type(path_argument(call, call->function->params[0].name), true) ==
                      *(const mode_t *)call->function->data);
}

struct value *query_is_link(struct call *call)
{
    return value_bool(path_type(path_argument(call, "path"), false) == S_IFLNK);
}

struct value *query_is_hardlink(struct call *call)
{
    struct stat status;

    return value_bool(lstat(path_argument(call, "path"), &status) == 0 && !S_ISDIR(status.st_mode) &&
                      status.st_nlink > 1);
}

struct value *query_access(struct call *call)
{
    const char *mode = call_cstring(call, "mode");
    int right = str_is(mode, "f")   ? F_OK
                : str_is(mode, "r") ? R_OK
                : str_is(mode, "w") ? W_OK
                : str_is(mode, "x") ? X_OK
                                    : -1;

    if (right == -1)
        return call_refuse(call, "mode must be f, r, w or x");
    return value_bool(access(path_argument(call, "path"), right) == 0);
}

static const char *type_name(mode_t mode)
{
    static const struct {
        mode_t type;
        const char *name;
    } names[] = {{S_IFDIR, "dir"},  {S_IFCHR, "char"}, {S_IFBLK, "block"},
                 {S_IFLNK, "link"}, {S_IFIFO, "pipe"}, {S_IFSOCK, "socket"}};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if ((mode & S_IFMT) == names[i].type)
            return names[i].name;
    }
    return "file";
}

static struct value *seconds_of(struct arena *arena, struct timespec time)
{
    return value_float(arena, (double)time.tv_sec + (double)time.tv_nsec / 1e9);
}

/* A dangling link is described itself. */
static struct value *describe(struct call *call)
{
    struct arena *arena = call->arena;
    const char *path = path_argument(call, "path");
    struct value *stats = value_map(arena);
    struct stat status;

    if (!(call_bool(call, "follow_symlinks") && stat(path, &status) == 0) && lstat(path, &status) == -1)
        return call_fail(call, "Path not found: %s", path);
    map_set_int(stats, "inode", (int64_t)status.st_ino);
    map_set_int(stats, "uid", status.st_uid);
    map_set_int(stats, "gid", status.st_gid);
    map_set(stats, "group", perms_group_name(arena, status.st_gid));
    map_set(stats, "user", perms_user_name(arena, status.st_uid));
    map_set(stats, "atime", seconds_of(arena, status.st_atim));
    map_set(stats, "mtime", seconds_of(arena, status.st_mtim));
    map_set(stats, "ctime", seconds_of(arena, status.st_ctim));
    map_set_int(stats, "size", status.st_size);
    map_set(stats, "mode", perms_mode_text(arena, status.st_mode));
    map_set_text(stats, "type", type_name(status.st_mode));
    map_set_text(stats, "target", path_canonical(arena, path));
    return stats;
}

struct value *query_stats(struct call *call)
{
    struct value *stats = describe(call);
    const char *algorithm = call_cstring(call, "hash_type");
    const char *sum = stats && algorithm
                          ? hash_of_file(call->arena, path_argument(call, "path"), algorithm, call->err)
                          : NULL;

    if (sum)
        map_set_text(stats, "sum", sum);
    return sum || !algorithm ? stats : NULL;
}

/* get_mode is the field `mode`, and so on. */
struct value *query_one_stat(struct call *call)
{
    return map_get(describe(call), call->function->name + strlen("get_"));
}

struct value *query_hash(struct call *call)
{
    return text_or_failure(
        call, hash_of_file(call->arena, path_argument(call, "path"), call_cstring(call, "form"), call->err));
}

struct value *query_check_hash(struct call *call)
{
    struct file_source source = {
        {.hash = str_translated(call->arena, call_cstring(call, "file_hash"), ':', '=')}, ""};

    if (!file_source_read_hash(call, &source))
        return NULL;
    return value_bool(
        hash_matches_file(call->arena, path_argument(call, "path"), source.hash_type, source.hash));
}

struct value *query_readlink(struct call *call)
{
    const char *path = path_with_variables(call->arena, path_argument(call, "path"));
    const char *target = path_link_target(call->arena, path);

    if (*path != '/')
        return call_refuse(call, "Path to link must be absolute: %s", path);
    if (!target)
        return call_refuse(call, "%s is not a symlink", path);
    return value_text(call->arena,
                      call_bool(call, "canonicalize") ? path_canonical(call->arena, path) : target);
}

static bool add_name(void *names, struct tree_node *node, struct error *err UNUSED)
{
    node->prune = node->depth > 0;
    if (node->depth)
        list_append_text(names, node->name);
    return true;
}

struct value *query_readdir(struct call *call)
{
    const char *path = path_argument(call, "path");
    struct value *names = STRLIST(call->arena, ".", "..");

    if (!dir_exists(path))
        return call_refuse(call, "%s is not a directory", path);
    return tree_walk(&(struct tree_walk){path, add_name, .argument = names, .read_only = true}, call->err)
               ? names
               : NULL;
}

struct value *query_glob_exists(struct call *call)
{
    return value_bool(strlist_glob(call->arena, path_argument(call, "path"))->count);
}

static bool add_size(void *total, struct tree_node *node, struct error *err UNUSED)
{
    if (S_ISREG(node->status->st_mode))
        *(int64_t *)total += node->status->st_size;
    return true;
}

struct value *query_diskusage(struct call *call)
{
    int64_t total = 0;

    return tree_walk(&(struct tree_walk){path_argument(call, "path"), add_size, .argument = &total,
                                         .read_only = true},
                     call->err)
               ? value_int(call->arena, total)
               : NULL;
}

/* user_to_uid, uid_to_user, and the same for groups. A name that is unknown gives empty text. */
struct value *query_convert_id(struct call *call)
{
    const char *parameter = call->function->params[0].name;
    const struct value *given = call_value(call, parameter);
    bool of_user = *parameter == 'u';
    uint32_t id = of_user ? perms_uid(given) : perms_gid(given);

    if (id == UINT32_MAX)
        return value_text(call->arena, "");
    if (!str_ends(parameter, "id"))
        return value_int(call->arena, id);
    return of_user ? perms_user_name(call->arena, id) : perms_group_name(call->arena, id);
}
