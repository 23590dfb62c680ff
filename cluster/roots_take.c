#include "cluster/roots_take.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cluster/roots_place.h"
#include "common/base/file.h"
#include "crypto/digest.h"

enum {
    /* A part that has not grown for this long was left by a transfer that broke off. */
    ABANDONED_SECONDS = 600,
};

static bool is_within_kept(struct arena *arena, const struct value *kept, const char *path)
{
    while (strchr(path, '/') && !value_truthy(map_get(kept, path)))
        path = path_parent(arena, path);
    return value_truthy(map_get(kept, path));
}

/* `kept` is {path: whether all that is in it stays too}. The directories that this leaves empty go too. */
static bool prune_dir(struct arena *arena, const char *dir, const struct value *kept, struct error *err)
{
    const struct value *paths = roots_files(arena, dir, NULL, err);

    for (size_t i = 0; paths && i < paths->count; i++) {
        if (map_find(kept, paths->items[i]) || is_within_kept(arena, kept, paths->items[i]->text.data))
            continue;

        const char *path = path_join(arena, dir, paths->items[i]->text.data);

        if (unlink(path) == -1 && errno != ENOENT)
            return error_errno(err, "cannot delete %s", path);
        for (const char *inner = paths->items[i]->text.data; strchr(inner, '/');) {
            inner = path_parent(arena, inner);
            rmdir(path_join(arena, dir, inner));
        }
    }
    return paths != NULL;
}

static void add_listed(struct value *listed, const char *dir, const char *root, const struct value *paths,
                       bool wholly)
{
    struct arena *arena = listed->arena;
    struct bytes prefix = bytes_of(path_join(arena, dir, ""));

    for (size_t i = 0; value_is(paths, VALUE_MAP) && i < paths->count; i++) {
        struct bytes path = bytes_of(path_join(arena, root, value_content(paths->entries[i].key).data));

        if (bytes_starts_with(path, prefix))
            map_put(listed, value_string(arena, bytes_from(path, prefix.len)), value_bool(wholly));
    }
}

/* One directory may serve several trees, or lie within another's, so what any of them lists is kept. */
static struct value *listed_within(struct arena *arena, const struct config *config,
                                   const struct value *trees, const char *dir)
{
    struct value *listed = value_map(arena);
    struct error lacking;

    for (size_t position = 0; position < trees->count; position++) {
        const struct value *dirs = roots_dirs_for(arena, config, trees->items[position], &lacking);

        for (size_t each = 0; dirs && each < dirs->count; each++) {
            const char *root = dirs->items[each]->text.data;

            add_listed(listed, dir, root, map_get(trees->items[position], "files"), false);
            /* The sender serves what is behind them, though it does not send that. */
            add_listed(listed, dir, root, map_get(trees->items[position], "links"), true);
        }
    }
    return listed;
}

struct value *roots_serve_prune(struct arena *arena, const struct config *config, const struct value *body,
                                struct error *err)
{
    const struct value *trees = roots_list_in(arena, body, "trees");
    struct arena *scratch = arena_new();
    bool ok = true;

    for (size_t position = 0; ok && position < trees->count; position++) {
        const struct value *dirs = roots_dirs_for(arena, config, trees->items[position], err);

        for (size_t each = 0; ok && dirs && each < dirs->count; each++) {
            const char *dir = dirs->items[each]->text.data;

            ok = prune_dir(scratch, dir, listed_within(scratch, config, trees, dir), err);
            arena_reset(scratch);
        }
    }
    arena_free(scratch);
    return ok ? value_null() : NULL;
}

struct installation {
    struct arena *arena;
    const char *transfer;
    struct roots_approach approach;
    struct value *swept; /* the directories that have been cleared of old parts */
    int64_t files;
    int64_t bytes;
};

static void sweep_parts(struct installation *installation, const struct roots_place *place)
{
    const char *path = path_parent(installation->arena, place->path);
    DIR *dir = map_get(installation->swept, path) ? NULL : opendir(path);
    struct stat status;

    map_set(installation->swept, path, value_null());
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (bytes_starts_with(bytes_of(entry->d_name), BYTES(ROOTS_PART_PREFIX)) &&
            fstatat(place->dir, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime < time(NULL) - ABANDONED_SECONDS)
            unlinkat(place->dir, entry->d_name, 0);
    }
    if (dir)
        closedir(dir);
}

/* With prune, a directory that is in the file's way goes. */
static bool rename_part(const struct installation *installation, const struct roots_place *place,
                        const char *part, struct error *err)
{
    if (renameat(place->dir, part, place->dir, place->name) == 0)
        return true;
    if (errno == EISDIR && installation->approach.clears &&
        prune_dir(installation->arena, place->path, NULL, err) &&
        unlinkat(place->dir, place->name, AT_REMOVEDIR) == 0 &&
        renameat(place->dir, part, place->dir, place->name) == 0)
        return true;
    return error_errno(err, "cannot write %s", place->path);
}

static bool put_in_place(struct installation *installation, const struct roots_place *place, const char *part,
                         int fd, const struct value *piece, struct error *err)
{
    const struct value *description = map_get(piece, "description");
    mode_t mode = (mode_t)strtol(value_content(description).data, NULL, 8) & ACCESSPERMS;
    off_t size = lseek(fd, 0, SEEK_END);

    if (!roots_give_group(fd, map_get(piece, "group")) || fchmod(fd, mode) == -1 || fsync(fd) == -1 ||
        lseek(fd, 0, SEEK_SET) == -1)
        return error_errno(err, "cannot write %s", place->path);

    const char *arrived = roots_describe(installation->arena, fd, err);

    if (!arrived ||
        !(value_is_text(description, arrived) ||
          error_set(err, "%s changed while it was sent", place->path)) ||
        !rename_part(installation, place, part, err))
        return false;
    installation->files++;
    installation->bytes += size;
    return true;
}

static bool take_piece(struct installation *installation, const char *root, const struct value *piece,
                       struct error *err)
{
    struct arena *arena = installation->arena;
    struct roots_place place;

    if (!roots_find_place(arena, root, map_get(piece, "path"), installation->approach, &place, err))
        return false;
    sweep_parts(installation, &place);

    const char *label = arena_printf(arena, "%s/%s", installation->transfer, place.name);
    const char *part =
        arena_printf(arena, ROOTS_PART_PREFIX "%.16s", digest_sha256_hex(arena, bytes_of(label)));
    off_t offset = (off_t)value_whole(map_get(piece, "offset"), 0);
    int fd =
        openat(place.dir, part, O_RDWR | O_NOFOLLOW | O_CLOEXEC | (offset ? 0 : O_CREAT | O_TRUNC), 0600);
    bool ok = (fd != -1 && lseek(fd, offset, SEEK_SET) != -1 &&
               write_all(fd, value_content(map_get(piece, "data")))) ||
              error_errno(err, "cannot write %s", place.path);

    if (ok && value_truthy(map_get(piece, "last")))
        ok = put_in_place(installation, &place, part, fd, piece, err);
    if (!ok)
        unlinkat(place.dir, part, 0);
    if (fd != -1)
        close(fd);
    close(place.dir);
    return ok;
}

/* A root may be another user's, which matters only if it is more open than the sender's. */
static bool take_mode(struct arena *arena, const struct value *dirs, const struct value *piece,
                      struct error *err)
{
    const struct value *path = map_get(piece, "path");
    mode_t sent = (mode_t)value_whole(map_get(piece, "mode"), 0) & ROOTS_DIRECTORY_BITS;
    bool ok = true;

    for (size_t i = 0; ok && i < dirs->count; i++) {
        const char *root = dirs->items[i]->text.data;
        int fd = roots_open_directory(arena, root, path);
        struct stat status;

        if (fd == -1)
            continue;
        ok = (i > 0 || roots_give_group(fd, map_get(piece, "group")) || errno == EPERM) &&
             fstat(fd, &status) == 0;

        mode_t held = ok ? status.st_mode & ROOTS_DIRECTORY_BITS : 0;
        mode_t due = roots_mode_due(held, sent, i == 0, value_truthy(map_get(piece, "last")));

        if (!ok || (due != held && fchmod(fd, due) == -1 && (held & ~sent & (S_IRWXG | S_IRWXO))))
            ok = error_errno(err, "cannot change the mode of %s",
                             path_join(arena, root, value_content(path).data));
        close(fd);
    }
    return ok;
}

struct value *roots_serve_install(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err)
{
    const struct value *pieces = roots_list_in(arena, body, "pieces");
    /* A new directory is closed until its mode follows. An older sender has none to give. */
    struct roots_approach approach = {value_truthy(map_get(body, "has_modes")) ? 0700 : 0755,
                                      value_truthy(map_get(body, "prune"))};
    struct installation installation = {arena, value_content(map_get(body, "transfer")).data, approach,
                                        value_map(arena)};
    struct value *result = value_map(arena);

    for (size_t i = 0; i < pieces->count; i++) {
        const struct value *dirs = roots_dirs_for(arena, config, pieces->items[i], err);

        if (!dirs || !(map_get(pieces->items[i], "mode")
                           ? take_mode(arena, dirs, pieces->items[i], err)
                           : take_piece(&installation, dirs->items[0]->text.data, pieces->items[i], err)))
            return NULL;
    }
    for (size_t i = 0; i < installation.swept->count; i++) {
        if (!sync_parent(path_join(arena, installation.swept->entries[i].key->text.data, "file"), err))
            return NULL;
    }
    map_set_int(result, "files", installation.files);
    map_set_int(result, "bytes", installation.bytes);
    return result;
}
