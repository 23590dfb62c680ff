#include "store/last_good.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"

enum {
    FORMAT_VERSION = 1,
};

static const char *path_of(struct arena *arena, const struct config *config, const char *name)
{
    return arena_printf(arena, "%s/last_good/%s", config->cachedir, name);
}

struct value *last_good_read(struct arena *arena, const struct config *config, const char *name)
{
    const char *path = path_of(arena, config, name);
    struct bytes packed;
    struct error err;

    if (!file_read(arena, path, &packed, &err)) {
        if (err.code != ENOENT)
            log_write(err.code == EACCES ? LEVEL_INFO : LEVEL_ERROR, "%s", err.text);
        return value_map(arena);
    }

    const struct value *record = msgpack_unpack(arena, packed, &err);

    if (value_whole(map_get(record, "version"), 0) == FORMAT_VERSION &&
        value_is(map_get(record, "data"), VALUE_MAP))
        return map_get(record, "data");
    log_error("%s is damaged, or from a later Brine, and is not used", path);
    return value_map(arena);
}

void last_good_keep(const struct config *config, const char *name, const struct value *data)
{
    struct arena *arena = arena_new();
    const char *path = path_of(arena, config, name);
    struct value *record = value_map(arena);
    struct error err;

    map_set_int(record, "version", FORMAT_VERSION);
    map_set(record, "data", data);
    /* A user who may not write to cachedir can still run brine-call. */
    if (!value_equal(data, last_good_read(arena, config, name)) &&
        !(dir_make(path_parent(arena, path), 0700, &err) &&
          file_replace(path, msgpack_pack(arena, record), 0600, &err)))
        log_write(err.code == EACCES || err.code == EROFS ? LEVEL_INFO : LEVEL_ERROR,
                  "The last good %s cannot be kept: %s", name, err.text);
    arena_free(arena);
}
