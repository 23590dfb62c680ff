#include "workers/cluster/health.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"

static bool set_file(const struct config *config, const char *name, bool exists, struct error *err)
{
    struct arena *arena = arena_new();
    const char *dir = path_join(arena, config->cachedir, "health");
    const char *path = path_join(arena, dir, name);
    bool ok = exists ? dir_make(dir, 0755, err) && file_replace_unsynced(path, BYTES(""), 0644, err)
                     : unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot delete %s", path);

    arena_free(arena);
    return ok;
}

bool health_start(const struct config *config, struct error *err)
{
    return set_file(config, "ready", false, err) && set_file(config, "alive", false, err) &&
           set_file(config, "startup", true, err);
}

void health_set_ready(const struct config *config, bool is_ready)
{
    struct error err;

    if (!set_file(config, "ready", is_ready, &err))
        log_error("%s", err.text);
}

void health_touch_alive(const struct config *config)
{
    struct error err;

    if (!set_file(config, "alive", true, &err))
        log_error("%s", err.text);
}
