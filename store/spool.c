#include "store/spool.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "store/jid.h"

enum {
    FORMAT_VERSION = 1,
};

static const char *path_of(struct arena *arena, const struct config *config, const char *name)
{
    return arena_printf(arena, "%s/spool/%s", config->cachedir, name);
}

struct value *spool_names(struct arena *arena, const struct config *config)
{
    struct value *names = value_list(arena);
    DIR *folder = opendir(path_of(arena, config, ""));

    if (!folder)
        return names;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (isdigit((unsigned char)entry->d_name[0]))
            list_append_text(names, entry->d_name);
    }
    closedir(folder);
    list_sort(names);
    return names;
}

/* The newest always stays. */
static void keep_within_bound(struct arena *arena, const struct config *config)
{
    const struct value *names = spool_names(arena, config);
    size_t total = 0;

    for (size_t i = names->count; i-- > 0;) {
        const char *path = path_of(arena, config, value_cstring(names->items[i]));
        struct stat status;

        total += stat(path, &status) == 0 ? (size_t)status.st_size : 0;
        if (total > config->spool_bytes && i + 1 < names->count && unlink(path) == 0)
            log_error("Dropped the undelivered result %s: the spool has reached spool_bytes", path);
    }
}

bool spool_add(const struct config *config, const struct spooled *entry, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *content = value_map(arena);
    const char *name = arena_printf(arena, "%s-%d", jid_new(arena, 0), getpid());

    map_set_int(content, "version", FORMAT_VERSION);
    map_set(content, "master", entry->master ? value_text(arena, entry->master) : value_null());
    map_set(content, "load", entry->load);

    bool ok = folder_make(path_of(arena, config, ""), 0700, err) &&
              file_replace(path_of(arena, config, name), msgpack_pack(arena, content), 0600, err);

    keep_within_bound(arena, config);
    arena_free(arena);
    return ok;
}

bool spool_read(struct arena *arena, const struct config *config, const char *name, struct spooled *entry,
                struct error *err)
{
    const char *path = path_of(arena, config, name);
    struct bytes packed;

    if (!file_read(arena, path, &packed, err))
        return false;

    const struct value *content = msgpack_unpack(arena, packed, err);

    *entry = (struct spooled){map_cstring(content, "master"), map_get(content, "load")};
    if (value_number(map_get(content, "version"), 0) == FORMAT_VERSION && value_is(entry->load, VALUE_MAP))
        return true;

    const char *aside = path_of(arena, config, arena_printf(arena, "unreadable-%s", name));

    rename(path, aside);
    return error_set(err, "%s is damaged, or from a later Brine; it is now %s", path, aside);
}

void spool_remove(const struct config *config, const char *name)
{
    struct arena *arena = arena_new();

    unlink(path_of(arena, config, name));
    arena_free(arena);
}
