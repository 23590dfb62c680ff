#include "system/file/backup.h"

#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/value/strlist.h"
#include "system/file/install.h"
#include "system/file/path.h"
#include "system/file/tree.h"

/* A copy's name is the file's, this, the microseconds and the year. */
#define STAMP_FORMAT "_%a_%b_%d_%H:%M:%S_"

enum {
    MICROS_PER_SECOND = 1000000,
    STAMP_SIZE = 64,
    FIRST_YEAR = 1900,
};

static const char *stem_of(const struct call *call, const char *path)
{
    return arena_printf(call->arena, "%s/file_backup%s", call->host->config->cachedir,
                        path_normalized(call->arena, path));
}

/*
 * A file may be private only through its directory, so the backups' directory is closed to others, whoever
 * made it.
 */
static const char *new_copy_path(struct call *call, const char *path)
{
    const char *stem = stem_of(call, *path == '/' ? path : path_canonical(call->arena, path));
    struct perms private = PERMS_ANY;
    int64_t micros = clock_unix_micros();
    time_t seconds = micros / MICROS_PER_SECOND;
    char stamp[STAMP_SIZE];
    struct tm parts;

    private.mode = S_IRWXU;
    strftime(stamp, sizeof stamp, STAMP_FORMAT, localtime_r(&seconds, &parts));
    if (!perms_make_dirs(call->arena, path_parent(call->arena, stem), &private, call->err) ||
        !perms_enforce(stem_of(call, "/"), &private, true, call->err))
        return NULL;
    return arena_printf(call->arena, "%s%s%06d_%d", stem, stamp, (int)(micros % MICROS_PER_SECOND),
                        parts.tm_year + FIRST_YEAR);
}

bool backup_keep(struct call *call, const char *path)
{
    const char *copy = new_copy_path(call, path);

    return copy && install_copy(path, copy, &PERMS_ANY, call->err);
}

bool backup_keep_text(struct call *call, const char *path, struct bytes text)
{
    const char *copy = new_copy_path(call, path);

    return copy && file_replace(copy, text, S_IRUSR | S_IWUSR, call->err);
}

bool backup_is_wanted(const struct call *call)
{
    const char *given = value_cstring(call_if_declared(call, "backup"));
    const char *mode = call->host->config->backup_mode;

    return str_is(given, "minion") || str_is(given, "both") || str_is(mode, "minion") || str_is(mode, "both");
}

bool backup_before_change(struct call *call, const char *path)
{
    return !backup_is_wanted(call) || path_type(path, true) != S_IFREG || path_is_within(path, "/proc") ||
           path_is_within(path, "/sys") || backup_keep(call, path);
}

static bool keep_node(void *call, struct tree_node *node, UNUSED struct error *err)
{
    return !S_ISREG(node->status->st_mode) || backup_keep(call, node->path);
}

bool backup_before_replacing(struct call *call, const char *path)
{
    mode_t type = backup_is_wanted(call) ? path_type(path, false) : 0;

    return (type != S_IFREG && type != S_IFDIR) ||
           tree_walk(&(struct tree_walk){path, keep_node, .argument = call}, call->err);
}

struct backup_listing {
    const char *name;
    struct value *by_time;
};

static bool note_copy(void *argument, struct tree_node *node, UNUSED struct error *err)
{
    const struct backup_listing *listing = argument;
    struct arena *arena = listing->by_time->arena;
    struct tm parts = {0};
    bool is_named = bytes_starts_with(bytes_of(node->name), bytes_of(listing->name));
    const char *micros = is_named ? strptime(node->name + strlen(listing->name), STAMP_FORMAT, &parts) : NULL;
    struct value *copy = value_map(arena);
    char shown[STAMP_SIZE];
    int weekday = parts.tm_wday;

    node->prune = node->depth > 0;
    if (node->depth != 1 || !micros || !strptime(micros + strcspn(micros, "_"), "_%Y", &parts))
        return true;
    parts.tm_wday = weekday;
    strftime(shown, sizeof shown, "%a %b %d %Y %H:%M:%S", &parts);
    map_set(copy, "Backup Time", value_printf(arena, "%s.%.6s", shown, micros));
    map_set_int(copy, "Size", node->status->st_size);
    map_set_text(copy, "Location", node->path);
    map_set(listing->by_time, arena_printf(arena, "%020lld.%s", (long long)timegm(&parts), micros), copy);
    return true;
}

/* {number: copy}, the latest first. */
static struct value *copies_of(struct call *call, int64_t limit)
{
    const char *stem = stem_of(call, path_argument(call, "path"));
    struct backup_listing listing = {path_last_part(stem), value_map(call->arena)};
    struct tree_walk walk = {path_parent(call->arena, stem), note_copy, .argument = &listing};
    struct value *numbered = value_map(call->arena);

    if (dir_exists(walk.root) && !tree_walk(&walk, call->err))
        return NULL;

    const struct value *sorted = map_sorted(call->arena, listing.by_time);

    for (size_t i = sorted->count; i-- > 0 && (!limit || numbered->count < limit);)
        map_put(numbered, value_int(call->arena, numbered->count), sorted->entries[i].value);
    return numbered;
}

struct value *backup_list(struct call *call)
{
    return copies_of(call, call_int(call, "limit"));
}

static const char *chosen_copy(struct call *call)
{
    const struct value *copies = copies_of(call, 0);
    const char *location = map_cstring(map_find(copies, call_value(call, "backup_id")), "Location");

    if (copies && !location)
        error_format(call->err, "backup_id '%lld' does not exist for %s",
                     (long long)call_int(call, "backup_id"), call_cstring(call, "path"));
    return location;
}

static struct value *success(struct arena *arena, const char *comment)
{
    struct value *result = value_map(arena);

    map_set(result, "result", value_bool(true));
    map_set_text(result, "comment", comment);
    return result;
}

struct value *backup_restore(struct call *call)
{
    const char *path = path_argument(call, "path");
    const char *copy = chosen_copy(call);
    const char *real = copy ? path_followed(call->arena, path, call->err) : NULL;

    if (!real || (file_exists(path) && !backup_keep(call, path)) ||
        !install_copy(copy, real, &PERMS_ANY, call->err))
        return NULL;
    return success(call->arena, arena_printf(call->arena, "Successfully restored %s to %s", copy, path));
}

struct value *backup_delete(struct call *call)
{
    const char *copy = chosen_copy(call);

    if (!copy || !tree_remove(copy, call->err))
        return NULL;
    return success(call->arena, arena_printf(call->arena, "Successfully removed %s", copy));
}
