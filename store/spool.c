#include "store/spool.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "store/jid.h"

enum {
    FORMAT_VERSION = 1,
    USAGE_VERSION = 1,
    /* A full spool frees this share of spool_bytes too, so that the next entries need no scan. */
    SPARE_SHARE = 64,
};

/* The content of cachedir/spool_usage. Deliveries do not lower `bytes`; only a scan does. */
struct spool_usage {
    uint64_t version;
    uint64_t bytes;
    uint64_t dropped;
    double last_drop; /* for log_limit_allows */
};

static const char *path_of(struct arena *arena, const struct config *config, const char *name)
{
    return arena_printf(arena, "%s/spool/%s", config->cachedir, name);
}

struct value *spool_names(struct arena *arena, const struct config *config)
{
    struct value *names = value_list(arena);
    DIR *dir = opendir(path_of(arena, config, ""));

    if (!dir)
        return names;
    for (const struct dirent *entry = readdir(dir); entry; entry = readdir(dir)) {
        if (isdigit((unsigned char)entry->d_name[0]))
            list_append_text(names, entry->d_name);
    }
    closedir(dir);
    list_sort(names);
    return names;
}

static const char *usage_path(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->cachedir, "spool_usage");
}

/* All zero unless it is known. */
static struct spool_usage read_usage(int fd)
{
    struct spool_usage usage;

    return pread(fd, &usage, sizeof usage, 0) == sizeof usage && usage.version == USAGE_VERSION
               ? usage
               : (struct spool_usage){0};
}

void spool_reset_usage(const struct config *config)
{
    struct arena *arena = arena_new();

    unlink(usage_path(arena, config));
    arena_free(arena);
}

size_t spool_dropped(const struct config *config)
{
    struct arena *arena = arena_new();
    int fd = open(usage_path(arena, config), O_RDONLY | O_CLOEXEC);
    size_t dropped = fd == -1 ? 0 : read_usage(fd).dropped;

    if (fd != -1)
        close(fd);
    arena_free(arena);
    return dropped;
}

/* Measures the spool, and drops the oldest if it is too large. The newest always stays. */
static void scan(struct arena *arena, const struct config *config, struct spool_usage *usage)
{
    const struct value *names = spool_names(arena, config);
    size_t *sizes = arena_array(arena, names->count, sizeof *sizes);
    size_t bound = config->spool_bytes;

    usage->version = USAGE_VERSION;
    usage->bytes = 0;
    for (size_t i = 0; i < names->count; i++) {
        struct stat status;

        if (stat(path_of(arena, config, value_cstring(names->items[i])), &status) == 0)
            sizes[i] = (size_t)status.st_size;
        usage->bytes += sizes[i];
    }
    if (usage->bytes <= bound)
        return;
    for (size_t i = 0; i + 1 < names->count && usage->bytes > bound - bound / SPARE_SHARE; i++) {
        const char *path = path_of(arena, config, value_cstring(names->items[i]));

        usage->bytes -= sizes[i];
        if (unlink(path) == -1)
            continue;
        usage->dropped++;
        if (log_limit_allows(&usage->last_drop))
            log_error("Dropping undelivered results, from %s on: the spool has reached spool_bytes", path);
    }
}

/* Without the file, as on a full disk, each entry costs a scan. */
static void keep_within_bound(struct arena *arena, const struct config *config, size_t added)
{
    int fd = open(usage_path(arena, config), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    bool locked = fd != -1 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0;
    struct spool_usage usage = locked ? read_usage(fd) : (struct spool_usage){0};

    usage.bytes += added;
    if (!usage.version || usage.bytes > config->spool_bytes)
        scan(arena, config, &usage);
    if (locked && pwrite(fd, &usage, sizeof usage, 0) != sizeof usage)
        unlink(usage_path(arena, config));
    if (fd != -1)
        close(fd);
}

bool spool_add(const struct config *config, const struct spooled *entry, struct error *err)
{
    struct arena *arena = arena_new();
    struct value *content = value_map(arena);
    const char *name = arena_printf(arena, "%s-%d", jid_new(arena, 0), getpid());

    map_set_int(content, "version", FORMAT_VERSION);
    map_set(content, "master", entry->master ? value_text(arena, entry->master) : value_null());
    map_set(content, "load", entry->load);

    struct bytes packed = msgpack_pack(arena, content);
    bool ok = dir_make(path_of(arena, config, ""), 0700, err) &&
              file_replace(path_of(arena, config, name), packed, 0600, err);

    keep_within_bound(arena, config, packed.len);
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
