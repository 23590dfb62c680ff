#include "store/cluster/roots_take.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "crypto/digest.h"
#include "store/cluster/roots.h"
#include "store/files/beneath.h"

enum {
    /* A part that has not grown for this long was left by a transfer that broke off. */
    ABANDONED_SECONDS = 600,
};

enum approach {
    APPROACH_LOOK,
    APPROACH_MAKE,  /* the folders on the way, in place of links too */
    APPROACH_CLEAR, /* and in place of files */
};

/* Where a file is, or is to be. */
struct place {
    const char *path; /* for messages */
    int folder;
    const char *name;
};

static int enter(int folder, const char *name, enum approach approach)
{
    static const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int inner = openat(folder, name, flags);
    struct stat status;

    if (inner != -1 || approach == APPROACH_LOOK)
        return inner;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        (S_ISLNK(status.st_mode) || approach == APPROACH_CLEAR))
        unlinkat(folder, name, 0);
    if ((mkdirat(folder, name, 0755) == -1 && errno != EEXIST) || fsync(folder) == -1)
        return -1;
    return openat(folder, name, flags);
}

/* The caller closes `place->folder`. */
static bool find_place(struct arena *arena, const char *root, const struct value *path,
                       enum approach approach, struct place *place, struct error *err)
{
    const char *clean = beneath_name(arena, value_content(path));
    struct bytes rest;
    struct bytes part;

    if (!clean || !*clean)
        return error_set(err, "'%.300s' is no path within a root", value_content(path).data);
    if (approach != APPROACH_LOOK && !folder_make(root, 0755, err))
        return false;
    *place = (struct place){path_join(arena, root, clean), open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    for (rest = bytes_of(clean); place->folder != -1 && bytes_cut(rest, BYTES("/"), &part, &rest);) {
        int inner = enter(place->folder, arena_copy(arena, part), approach);
        int cause = errno;

        close(place->folder);
        place->folder = inner;
        errno = cause;
    }
    place->name = strrchr(place->path, '/') + 1;
    return place->folder != -1 || error_errno(err, "cannot write %s", place->path);
}

/* NULL if that root has no such regular file. */
static const char *describe_held(struct arena *arena, const char *root, const struct value *path)
{
    struct place place;
    struct error absent;

    if (!find_place(arena, root, path, APPROACH_LOOK, &place, &absent))
        return NULL;

    int fd = openat(place.folder, place.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    const char *description = fd != -1 ? roots_describe(arena, fd, &absent) : NULL;

    if (fd != -1)
        close(fd);
    close(place.folder);
    return description;
}

static bool differs(const struct value *folders, struct entry file)
{
    struct arena *arena = arena_new();
    const char *held = NULL;

    for (size_t i = 0; !held && i < folders->count; i++)
        held = describe_held(arena, folders->items[i]->text.data, file.key);

    bool same = held && value_is_text(file.value, held);

    arena_free(arena);
    return !same;
}

/* For a tree or a piece. */
static struct value *folders_for(struct arena *arena, const struct config *config, const struct value *item,
                                 struct error *err)
{
    return roots_folders(arena, config, value_content(map_get(item, "channel")).data,
                         value_content(map_get(item, "environment")).data, err);
}

static const struct value *list_in(struct arena *arena, const struct value *body, const char *key)
{
    return value_is(map_get(body, key), VALUE_LIST) ? map_get(body, key) : value_list(arena);
}

struct value *roots_serve_compare(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err)
{
    const struct value *trees = list_in(arena, body, "trees");
    struct value *wanted = value_list(arena);

    for (size_t position = 0; position < trees->count; position++) {
        const struct value *files = map_get(trees->items[position], "files");

        if (!value_is(files, VALUE_MAP) || !files->count)
            continue;

        const struct value *folders = folders_for(arena, config, trees->items[position], err);

        if (!folders)
            return NULL;
        for (size_t i = 0; i < files->count; i++) {
            if (!differs(folders, files->entries[i]))
                continue;

            struct value *wish = value_list(arena);

            list_append(wish, value_int(arena, (int64_t)position));
            list_append(wish, files->entries[i].key);
            list_append(wanted, wish);
        }
    }
    return wanted;
}

/* The folders that this leaves empty go too. */
static bool prune_folder(struct arena *arena, const char *folder, const struct value *kept, struct error *err)
{
    const struct value *paths = roots_files(arena, folder, err);

    for (size_t i = 0; paths && i < paths->count; i++) {
        if (map_find(kept, paths->items[i]))
            continue;

        const char *path = path_join(arena, folder, paths->items[i]->text.data);

        if (unlink(path) == -1 && errno != ENOENT)
            return error_errno(err, "cannot delete %s", path);
        for (const char *inner = paths->items[i]->text.data; strchr(inner, '/');) {
            inner = path_parent(arena, inner);
            rmdir(path_join(arena, folder, inner));
        }
    }
    return paths != NULL;
}

/* One folder may serve several trees, or lie within another's, so what any of them lists is kept. */
static struct value *listed_within(struct arena *arena, const struct config *config,
                                   const struct value *trees, const char *folder)
{
    struct bytes prefix = bytes_of(path_join(arena, folder, ""));
    struct value *listed = value_map(arena);
    struct error lacking;

    for (size_t position = 0; position < trees->count; position++) {
        const struct value *folders = folders_for(arena, config, trees->items[position], &lacking);
        const struct value *files = map_get(trees->items[position], "files");

        for (size_t each = 0; folders && value_is(files, VALUE_MAP) && each < folders->count; each++) {
            for (size_t i = 0; i < files->count; i++) {
                struct bytes path = bytes_of(path_join(arena, folders->items[each]->text.data,
                                                       value_content(files->entries[i].key).data));

                if (bytes_starts_with(path, prefix))
                    map_put(listed, value_string(arena, bytes_from(path, prefix.len)), value_null());
            }
        }
    }
    return listed;
}

struct value *roots_serve_prune(struct arena *arena, const struct config *config, const struct value *body,
                                struct error *err)
{
    const struct value *trees = list_in(arena, body, "trees");
    struct arena *scratch = arena_new();
    bool ok = true;

    for (size_t position = 0; ok && position < trees->count; position++) {
        const struct value *folders = folders_for(arena, config, trees->items[position], err);

        for (size_t each = 0; ok && folders && each < folders->count; each++) {
            const char *folder = folders->items[each]->text.data;

            ok = prune_folder(scratch, folder, listed_within(scratch, config, trees, folder), err);
            arena_reset(scratch);
        }
    }
    arena_free(scratch);
    return ok ? value_null() : NULL;
}

struct installation {
    struct arena *arena;
    const char *transfer;
    bool prune;
    struct value *swept; /* the folders that have been cleared of old parts */
    int64_t files;
    int64_t bytes;
};

static void sweep_parts(struct installation *installation, const struct place *place)
{
    const char *path = path_parent(installation->arena, place->path);
    DIR *folder = map_get(installation->swept, path) ? NULL : opendir(path);
    struct stat status;

    map_set(installation->swept, path, value_null());
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (bytes_starts_with(bytes_of(entry->d_name), BYTES(ROOTS_PART_PREFIX)) &&
            fstatat(place->folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime < time(NULL) - ABANDONED_SECONDS)
            unlinkat(place->folder, entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
}

/* With prune, a folder that is in the file's way goes. */
static bool rename_part(const struct installation *installation, const struct place *place, const char *part,
                        struct error *err)
{
    if (renameat(place->folder, part, place->folder, place->name) == 0)
        return true;
    if (errno == EISDIR && installation->prune && prune_folder(installation->arena, place->path, NULL, err) &&
        unlinkat(place->folder, place->name, AT_REMOVEDIR) == 0 &&
        renameat(place->folder, part, place->folder, place->name) == 0)
        return true;
    return error_errno(err, "cannot write %s", place->path);
}

static bool put_in_place(struct installation *installation, const struct place *place, const char *part,
                         int fd, const struct value *description, struct error *err)
{
    mode_t mode = (mode_t)strtol(value_content(description).data, NULL, 8) & ACCESSPERMS;
    off_t size = lseek(fd, 0, SEEK_END);

    if (fchmod(fd, mode) == -1 || fsync(fd) == -1 || lseek(fd, 0, SEEK_SET) == -1)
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
    struct place place;

    if (!find_place(arena, root, map_get(piece, "path"), installation->prune ? APPROACH_CLEAR : APPROACH_MAKE,
                    &place, err))
        return false;
    sweep_parts(installation, &place);

    const char *label = arena_printf(arena, "%s/%s", installation->transfer, place.name);
    const char *part =
        arena_printf(arena, ROOTS_PART_PREFIX "%.16s", digest_sha256_hex(arena, bytes_of(label)));
    off_t offset = (off_t)value_whole(map_get(piece, "offset"), 0);
    int fd =
        openat(place.folder, part, O_RDWR | O_NOFOLLOW | O_CLOEXEC | (offset ? 0 : O_CREAT | O_TRUNC), 0600);
    bool ok = (fd != -1 && lseek(fd, offset, SEEK_SET) != -1 &&
               write_all(fd, value_content(map_get(piece, "data")))) ||
              error_errno(err, "cannot write %s", place.path);

    if (ok && value_truthy(map_get(piece, "last")))
        ok = put_in_place(installation, &place, part, fd, map_get(piece, "description"), err);
    if (!ok)
        unlinkat(place.folder, part, 0);
    if (fd != -1)
        close(fd);
    close(place.folder);
    return ok;
}

struct value *roots_serve_install(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err)
{
    const struct value *pieces = list_in(arena, body, "pieces");
    struct installation installation = {arena, value_content(map_get(body, "transfer")).data,
                                        value_truthy(map_get(body, "prune")), value_map(arena)};
    struct value *result = value_map(arena);

    for (size_t i = 0; i < pieces->count; i++) {
        const struct value *folders = folders_for(arena, config, pieces->items[i], err);

        if (!folders || !take_piece(&installation, folders->items[0]->text.data, pieces->items[i], err))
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
