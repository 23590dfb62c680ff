#include "system/file/path.h"

#include <ctype.h>
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

const char *path_with_home(struct arena *arena, const char *path)
{
    if (*path != '~')
        return path;

    struct bytes name = {path + 1, strcspn(path + 1, "/")};
    const struct passwd *user = name.len ? getpwnam(arena_copy(arena, name)) : getpwuid(geteuid());
    const char *home = user ? user->pw_dir : NULL;

    if (!name.len && getenv("HOME"))
        home = getenv("HOME");
    return home ? arena_printf(arena, "%s%s", home, name.data + name.len) : path;
}

const char *path_with_variables(struct arena *arena, const char *path)
{
    struct buffer out = {0};

    while (*path) {
        bool has_braces = path[0] == '$' && path[1] == '{' && strchr(path, '}');
        struct bytes name = {path + 1 + has_braces, has_braces ? strcspn(path + 2, "}") : 0};

        while (*path == '$' && !has_braces &&
               (isalnum((unsigned char)name.data[name.len]) || name.data[name.len] == '_'))
            name.len++;

        const char *setting = name.len ? getenv(arena_copy(arena, name)) : NULL;

        buffer_add(&out, setting ? bytes_of(setting) : (struct bytes){path, 1});
        path = setting ? name.data + name.len + has_braces : path + 1;
    }
    return buffer_finish(&out, arena).data;
}

const char *path_argument(const struct call *call, const char *name)
{
    return path_with_home(call->arena, call_cstring(call, name));
}

const char *path_absolute_argument(struct call *call, const char *name)
{
    const char *path = path_argument(call, name);

    if (*path == '/')
        return path;
    error_format(call->err, "%s is not an absolute path", path);
    return NULL;
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_normalized(struct arena *arena, const char *path)
{
    struct value *parts = list_split(arena, bytes_of(path), BYTES("/"));
    struct buffer out = {0};
    size_t kept = 0;

    for (size_t i = 0; i < parts->count; i++) {
        struct value *part = parts->items[i];
        bool climbs = value_is_text(part, "..");

        if (climbs && kept && !value_is_text(parts->items[kept - 1], ".."))
            kept--;
        else if (part->text.len && !value_is_text(part, ".") && !(climbs && *path == '/'))
            parts->items[kept++] = part;
    }
    for (size_t i = 0; i < kept; i++)
        buffer_printf(&out, "%s%s", i || *path == '/' ? "/" : "", parts->items[i]->text.data);
    if (!kept)
        buffer_add_char(&out, *path == '/' ? '/' : '.');
    return buffer_finish(&out, arena).data;
}

const char *path_without_last_slash(struct arena *arena, const char *path)
{
    size_t len = strlen(path);

    while (len > 1 && path[len - 1] == '/')
        len--;
    return arena_copy(arena, (struct bytes){path, len});
}

const char *path_canonical(struct arena *arena, const char *path)
{
    path = path_resolved(arena, path);

    char *real = realpath(path, NULL);
    const char *parent = path_parent(arena, path);

    arena_defer(arena, free, real);
    if (real || strcmp(parent, path) == 0 || errno != ENOENT)
        return real ? real : path;
    return path_normalized(arena, path_join(arena, path_canonical(arena, parent), path_last_part(path)));
}

const char *path_followed(struct arena *arena, const char *path, struct error *err)
{
    if (!path_link_target(arena, path))
        return path;

    const char *real = path_canonical(arena, path);

    return location_check_real(path, real, err) ? real : NULL;
}

bool path_is_within(const char *path, const char *dir)
{
    size_t len = strcmp(dir, "/") == 0 ? 0 : strlen(dir);

    return strncmp(path, dir, len) == 0 && (!path[len] || path[len] == '/');
}

mode_t path_type(const char *path, bool follows)
{
    struct stat status;

    return (follows ? stat(path, &status) : lstat(path, &status)) == 0 ? status.st_mode & S_IFMT : 0;
}
