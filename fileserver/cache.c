#include "fileserver/cache.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "fileserver/env_dirs.h"

/* The branch a/b must not share a directory with the branch a. */
static const char *without_slashes(struct arena *arena, struct bytes saltenv)
{
    struct buffer name = {0};

    for (size_t i = 0; i < saltenv.len; i++) {
        if (saltenv.data[i] == '/' || saltenv.data[i] == '%')
            buffer_printf(&name, "%%%02X", saltenv.data[i]);
        else
            buffer_add_char(&name, saltenv.data[i]);
    }
    return buffer_finish(&name, arena).data;
}

const char *cache_path(const struct config *config, struct arena *arena, const char *area,
                       const char *saltenv, const char *name, struct error *err)
{
    const char *clean = beneath_name(arena, bytes_of(name));
    const char *dir = path_join(arena, config->cachedir, area);

    if (!clean || (saltenv && !saltenv_valid(arena, saltenv))) {
        errno = ENOENT;
        error_format_errno(err, "'%s' leads out of the cache", clean ? saltenv : name);
        return NULL;
    }
    if (saltenv)
        dir = path_join(arena, dir, without_slashes(arena, bytes_of(saltenv)));
    return path_join(arena, dir, clean);
}

/* What was a file on the master may since have become a directory, or the other way round. */
bool cache_make_room(const struct config *config, struct arena *arena, const char *path, struct error *err)
{
    const char *parent = path_parent(arena, path);

    if (dir_exists(path))
        return dir_remove(path, err);
    if (dir_exists(parent))
        return true;
    for (const char *end = path + strlen(config->cachedir); (end = strchr(end + 1, '/'));) {
        const char *dir = arena_copy(arena, (struct bytes){path, (size_t)(end - path)});

        if (!dir_exists(dir))
            unlink(dir);
        if (!dir_make(dir, 0700, err))
            return false;
    }
    return true;
}
