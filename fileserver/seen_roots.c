#include "fileserver/seen_roots.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"

#define DIRECTORY "directory"

/* FNV-1a, since bytes_hash differs between runs. */
static uint64_t stable_hash(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return hash;
}

/* One name for "/srv/salt/" and "/srv/salt". Links are kept, since a root may be one that is moved on. */
static const char *plain_path(struct arena *arena, const char *path)
{
    char here[PATH_MAX];
    struct bytes whole =
        bytes_of(*path != '/' && getcwd(here, sizeof here) ? path_join(arena, here, path) : path);

    while (whole.len > 1 && bytes_ends_with(whole, BYTES("/")))
        whole.len--;
    return arena_copy(arena, whole);
}

/* One that cannot be read is not: whoever reads it will say so. */
static bool is_empty(const char *path)
{
    DIR *directory = opendir(path);
    const struct dirent *entry;

    if (!directory)
        return false;
    while ((entry = readdir(directory)) &&
           (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        continue;
    closedir(directory);
    return !entry;
}

/* Without the device, whose number may change with a reboot. The time of birth tells a reused inode. */
static const char *describe(struct arena *arena, const char *path, const struct statx *status)
{
    bool has_birth = status->stx_mask & STATX_BTIME;

    if (!S_ISDIR(status->stx_mode))
        return arena_printf(arena, "file %s\n", path);
    return arena_printf(arena, DIRECTORY " %llu %lld.%09u %s\n", status->stx_ino,
                        has_birth ? status->stx_btime.tv_sec : 0, has_birth ? status->stx_btime.tv_nsec : 0,
                        path);
}

static enum root_status gone(const char *path, const char *how, const char *note, struct error *err)
{
    error_format(err, "%s has gone (%s). If that is meant, take it out of the configuration, or delete %s",
                 path, how, note);
    return ROOT_GONE;
}

static const char *note_path(struct arena *arena, const struct config *config, const char *name)
{
    return arena_printf(arena, "%s/seen_roots/%016" PRIx64, config->cachedir, stable_hash(name));
}

static void write_note(struct arena *arena, const char *note, const char *description)
{
    struct error err;

    /* Not a warning: a user who may not write to cachedir can still run brine-call. */
    if (!dir_make(path_parent(arena, note), 0700, &err) ||
        !file_replace_unsynced(note, bytes_of(description), 0600, &err))
        log_info("If a root goes, that may not be noticed: %s", err.text);
}

/* `path`, or the nearest of the directories on the way to it that has an entry. */
static const char *nearest_present(struct arena *arena, const char *path)
{
    struct stat status;

    while (lstat(path, &status) == -1 && strcmp(path, "/") != 0 && strcmp(path, ".") != 0)
        path = path_parent(arena, path);
    return path;
}

/* Someone has put a link there, so something is meant to be behind it. */
static bool leads_somewhere(const char *present, struct error *err)
{
    return !file_is_missing(present) || error_set(err, "the link %s leads nowhere", present);
}

static enum root_status look(struct arena *arena, const struct config *config, const char *path,
                             struct error *err)
{
    const char *note = note_path(arena, config, path);
    struct bytes noted = BYTES("");
    bool was_seen = file_read(arena, note, &noted, err);
    struct statx status;

    if (statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_INO | STATX_BTIME, &status) == -1) {
        if (was_seen)
            return gone(path, strerror(errno), note, err);
        if (errno == ENOENT || errno == ENOTDIR)
            return leads_somewhere(nearest_present(arena, path), err) ? ROOT_NEVER : ROOT_UNKNOWN;
        error_format_errno(err, "cannot read %s", path);
        return ROOT_UNKNOWN;
    }

    const char *description = describe(arena, path, &status);

    if (was_seen && bytes_is(noted, description))
        return ROOT_THERE;
    if (!S_ISDIR(status.stx_mode) && was_seen && bytes_starts_with(noted, BYTES(DIRECTORY)))
        return gone(path, "a file is in its place", note, err);
    if (!is_empty(path))
        write_note(arena, note, description);
    else if (was_seen)
        return gone(path, "an empty directory is in its place, as after an unmount", note, err);
    return ROOT_THERE;
}

enum root_status seen_roots_status(const struct config *config, const char *path, struct error *err)
{
    struct arena *arena = arena_new();
    enum root_status found = look(arena, config, plain_path(arena, path), err);

    arena_free(arena);
    return found;
}

bool is_mount_point(int directory, const char *path)
{
    struct statx status;

    return statx(directory, path, AT_EMPTY_PATH, 0, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

bool seen_roots_check_way(const struct config *config, const char *path, struct error *err)
{
    struct arena *arena = arena_new();
    const char *present = nearest_present(arena, plain_path(arena, path));
    bool is_tracked =
        config && (is_mount_point(AT_FDCWD, present) || file_exists(note_path(arena, config, present)));
    bool ok =
        leads_somewhere(present, err) && (!is_tracked || look(arena, config, present, err) != ROOT_GONE);

    arena_free(arena);
    return ok;
}

bool seen_roots_check(const struct config *config, const char *name, bool is_there, struct error *err)
{
    struct arena *arena = arena_new();
    const char *note = note_path(arena, config, name);
    bool was_seen = file_exists(note);

    if (is_there && !was_seen)
        write_note(arena, note, arena_printf(arena, "%s\n", name));
    if (!is_there && was_seen)
        gone(name, "it was there before", note, err);
    arena_free(arena);
    return is_there || !was_seen;
}
