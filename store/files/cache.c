#include "store/files/cache.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "store/files/folders.h"

const char *cache_path(const struct config *config, struct arena *arena, const char *area,
                       const char *saltenv, const char *name, struct error *err)
{
    const char *clean = beneath_name(arena, bytes_of(name));
    const char *folder = path_join(arena, config->cachedir, area);

    if (!clean || (saltenv && !saltenv_valid(arena, saltenv))) {
        errno = ENOENT;
        error_format_errno(err, "'%s' leads out of the cache", clean ? saltenv : name);
        return NULL;
    }
    return path_join(arena, saltenv ? path_join(arena, folder, saltenv) : folder, clean);
}

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* What was a file on the master may since have become a folder, or the other way round. */
bool cache_make_room(const struct config *config, struct arena *arena, const char *path, struct error *err)
{
    const char *parent = path_parent(arena, path);

    if (is_folder(path))
        return folder_remove(path, err);
    if (is_folder(parent))
        return true;
    for (const char *end = path + strlen(config->cachedir); (end = strchr(end + 1, '/'));) {
        const char *folder = arena_copy(arena, (struct bytes){path, (size_t)(end - path)});

        if (!is_folder(folder))
            unlink(folder);
        if (!folder_make(folder, 0700, err))
            return false;
    }
    return true;
}
