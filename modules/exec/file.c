/* Paths and files on the minion. */
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/registry/module.h"
#include "common/value/print.h"

static size_t after_last_slash(struct bytes path)
{
    const char *slash = memrchr(path.data, '/', path.len);

    return slash ? (size_t)(slash - path.data) + 1 : 0;
}

static struct value *file_basename(struct call *call)
{
    struct bytes path = call_bytes(call, "path");

    return value_string(call->arena, bytes_from(path, after_last_slash(path)));
}

static struct value *file_dirname(struct call *call)
{
    struct bytes path = call_bytes(call, "path");
    size_t end = after_last_slash(path);
    size_t leading_slashes = strspn(path.data, "/");

    while (end > leading_slashes && path.data[end - 1] == '/')
        end--;
    return value_string(call->arena, bytes_slice(path, 0, end));
}

static struct value *file_join(struct call *call)
{
    const struct value *parts = call_value(call, "args");
    struct buffer path = {0};

    for (size_t i = 0; i < parts->count; i++) {
        const char *part = value_str(call->arena, parts->items[i]);

        if (*part == '/')
            path.len = 0;
        else if (path.len && path.data[path.len - 1] != '/')
            buffer_add_char(&path, '/');
        buffer_add_text(&path, part);
    }
    return value_from_buffer(call->arena, &path);
}

/* Expands ~ and ~USER. */
static const char *with_home(struct arena *arena, const char *path)
{
    if (*path != '~')
        return path;

    struct bytes name = {path + 1, strcspn(path + 1, "/")};
    const struct passwd *user = name.len ? getpwnam(arena_copy(arena, name)) : NULL;
    const char *home = user ? user->pw_dir : NULL;

    if (!name.len)
        home = getenv("HOME");
    return home ? arena_printf(arena, "%s%s", home, name.data + name.len) : path;
}

static struct value *has_type(struct call *call, mode_t type)
{
    struct stat status;

    return value_bool(stat(with_home(call->arena, call_cstring(call, "path")), &status) == 0 &&
                      (status.st_mode & S_IFMT) == type);
}

static struct value *file_file_exists(struct call *call)
{
    return has_type(call, S_IFREG);
}

static struct value *file_directory_exists(struct call *call)
{
    return has_type(call, S_IFDIR);
}

static const struct param path_params[] = {REQUIRED("path", PARAM_CSTRING), {0}};

static const struct function functions[] = {
    {"basename", file_basename, path_params, "Return what follows a path's last slash."},
    {"dirname", file_dirname, path_params, "Return what comes before a path's last slash."},
    {"join", file_join, PARAMS(VARARGS("args")),
     "Join the parts of a path. An absolute part starts it afresh."},
    {"file_exists", file_file_exists, path_params, "Return whether a path leads to a regular file."},
    {"directory_exists", file_directory_exists, path_params, "Return whether a path leads to a folder."},
    {0},
};

const struct module exec_file = {"file", functions};
