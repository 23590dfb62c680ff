#include "store/cluster/roots_take.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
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

/* What is done about the folders on the way to a file. */
struct approach {
    mode_t mode; /* they are made with it, in place of links too; 0 to only look */
    bool clears; /* and in place of files */
};

static const struct approach LOOK = {0};

/* Where a file is, or is to be. */
struct place {
    const char *path; /* for messages */
    int folder;
    const char *name;
};

static int enter(int folder, const char *name, struct approach approach)
{
    static const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int inner = openat(folder, name, flags);
    struct stat status;

    if (inner != -1 || !approach.mode)
        return inner;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        (S_ISLNK(status.st_mode) || approach.clears))
        unlinkat(folder, name, 0);
    if ((mkdirat(folder, name, approach.mode) == -1 && errno != EEXIST) || fsync(folder) == -1)
        return -1;
    return openat(folder, name, flags);
}

/* The caller closes `place->folder`. */
static bool find_place(struct arena *arena, const char *root, const struct value *path,
                       struct approach approach, struct place *place, struct error *err)
{
    const char *clean = beneath_name(arena, value_content(path));
    struct bytes rest;
    struct bytes part;

    if (!clean || !*clean)
        return error_set(err, "'%.300s' is no path within a root", value_content(path).data);
    if (approach.mode && !folder_make(root, approach.mode, err))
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

/* The sender's, by its name. Where that cannot be given, the master's own, which lets in no one else. */
static gid_t group_due(const struct value *name)
{
    const struct group *group = getgrnam(value_content(name).data);

    return group && (geteuid() == 0 || group_member(group->gr_gid)) ? group->gr_gid : getegid();
}

/* `name` is NULL if any will do. */
static bool has_group(int fd, const struct value *name)
{
    struct stat status;

    return !name || (fstat(fd, &status) == 0 && status.st_gid == group_due(name));
}

static bool give_group(int fd, const struct value *name)
{
    return has_group(fd, name) || fchown(fd, (uid_t)-1, group_due(name)) == 0;
}

/* NULL if that root has no such regular file, and "" if it is another group's. */
static const char *describe_held(struct arena *arena, const char *root, const struct value *path,
                                 const struct value *group)
{
    struct place place;
    struct error absent;

    if (!find_place(arena, root, path, LOOK, &place, &absent))
        return NULL;

    int fd = openat(place.folder, place.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    const char *description = fd != -1 ? roots_describe(arena, fd, &absent) : NULL;

    if (description && !has_group(fd, group))
        description = "";
    if (fd != -1)
        close(fd);
    close(place.folder);
    return description;
}

static bool differs(const struct value *folders, struct entry file, const struct value *groups)
{
    struct arena *arena = arena_new();
    const char *held = NULL;

    for (size_t i = 0; !held && i < folders->count; i++)
        held = describe_held(arena, folders->items[i]->text.data, file.key, map_find(groups, file.key));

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

/* -1 if that root has no such directory. */
static int open_directory(struct arena *arena, const char *root, const struct value *path)
{
    struct place place;
    struct error absent;

    if (!value_content(path).len)
        return open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!find_place(arena, root, path, LOOK, &place, &absent))
        return -1;

    int fd = enter(place.folder, place.name, LOOK);

    close(place.folder);
    return fd;
}

/* The first folder, which is written to, gets the sender's modes. The others are only ever closed further. */
static mode_t mode_due(mode_t held, mode_t sent, bool is_first, bool is_final)
{
    mode_t closed = (held & (sent | S_IRWXU | S_ISGID | S_ISVTX)) | (sent & S_ISVTX);

    if (!is_first)
        return closed;
    return is_final ? sent : closed | S_IRWXU;
}

static bool mode_differs(struct arena *arena, const struct value *folders, struct entry directory,
                         const struct value *groups, bool has_news)
{
    mode_t sent = (mode_t)value_whole(directory.value, 0);
    bool is_different = has_news && (sent & S_IRWXU) != S_IRWXU; /* it must be written to for a while */

    for (size_t i = 0; !is_different && i < folders->count; i++) {
        int fd = open_directory(arena, folders->items[i]->text.data, directory.key);
        struct stat status;

        if (fd == -1 || fstat(fd, &status) == -1) {
            is_different = has_news && i == 0;
        } else {
            mode_t held = status.st_mode & ROOTS_DIRECTORY_BITS;

            is_different = held != mode_due(held, sent, i == 0, true) ||
                           (i == 0 && !has_group(fd, map_find(groups, directory.key)));
        }
        if (fd != -1)
            close(fd);
    }
    return is_different;
}

/* `is_final` is NULL for a file. */
static struct value *wish_for(struct arena *arena, size_t tree, const struct value *path,
                              const struct value *is_final)
{
    struct value *wish = value_list(arena);

    list_append(wish, value_int(arena, (int64_t)tree));
    list_append(wish, path);
    if (is_final)
        list_append(wish, is_final);
    return wish;
}

static void compare_tree(struct value *wanted, size_t position, const struct value *tree,
                         const struct value *folders)
{
    struct arena *arena = wanted->arena;
    const struct value *files = map_get(tree, "files");
    const struct value *modes = map_get(tree, "modes");
    const struct value *groups = map_get(tree, "groups");
    struct value *news = value_list(arena);
    struct value *directories = value_list(arena);

    for (size_t i = 0; i < files->count; i++) {
        if (differs(folders, files->entries[i], groups))
            list_append(news, wish_for(arena, position, files->entries[i].key, NULL));
    }
    for (size_t i = 0; value_is(modes, VALUE_MAP) && i < modes->count; i++) {
        if (mode_differs(arena, folders, modes->entries[i], groups, news->count > 0))
            list_append(directories, modes->entries[i].key);
    }
    for (size_t i = 0; i < directories->count; i++)
        list_append(wanted, wish_for(arena, position, directories->items[i], value_bool(false)));
    list_extend(wanted, news);
    for (size_t i = directories->count; i-- > 0;)
        list_append(wanted, wish_for(arena, position, directories->items[i], value_bool(true)));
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
        compare_tree(wanted, position, trees->items[position], folders);
    }
    return wanted;
}

/* The folders that this leaves empty go too. */
static bool prune_folder(struct arena *arena, const char *folder, const struct value *kept, struct error *err)
{
    const struct value *paths = roots_files(arena, folder, NULL, err);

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
    struct approach approach;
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
    if (errno == EISDIR && installation->approach.clears &&
        prune_folder(installation->arena, place->path, NULL, err) &&
        unlinkat(place->folder, place->name, AT_REMOVEDIR) == 0 &&
        renameat(place->folder, part, place->folder, place->name) == 0)
        return true;
    return error_errno(err, "cannot write %s", place->path);
}

static bool put_in_place(struct installation *installation, const struct place *place, const char *part,
                         int fd, const struct value *piece, struct error *err)
{
    const struct value *description = map_get(piece, "description");
    mode_t mode = (mode_t)strtol(value_content(description).data, NULL, 8) & ACCESSPERMS;
    off_t size = lseek(fd, 0, SEEK_END);

    if (!give_group(fd, map_get(piece, "group")) || fchmod(fd, mode) == -1 || fsync(fd) == -1 ||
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
    struct place place;

    if (!find_place(arena, root, map_get(piece, "path"), installation->approach, &place, err))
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
        ok = put_in_place(installation, &place, part, fd, piece, err);
    if (!ok)
        unlinkat(place.folder, part, 0);
    if (fd != -1)
        close(fd);
    close(place.folder);
    return ok;
}

/* A root may be another user's, which matters only if it is more open than the sender's. */
static bool take_mode(struct arena *arena, const struct value *folders, const struct value *piece,
                      struct error *err)
{
    const struct value *path = map_get(piece, "path");
    mode_t sent = (mode_t)value_whole(map_get(piece, "mode"), 0) & ROOTS_DIRECTORY_BITS;
    bool ok = true;

    for (size_t i = 0; ok && i < folders->count; i++) {
        const char *root = folders->items[i]->text.data;
        int fd = open_directory(arena, root, path);
        struct stat status;

        if (fd == -1)
            continue;
        ok = (i > 0 || give_group(fd, map_get(piece, "group")) || errno == EPERM) && fstat(fd, &status) == 0;

        mode_t held = ok ? status.st_mode & ROOTS_DIRECTORY_BITS : 0;
        mode_t due = mode_due(held, sent, i == 0, value_truthy(map_get(piece, "last")));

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
    const struct value *pieces = list_in(arena, body, "pieces");
    /* A new directory is closed until its mode follows. An older sender has none to give. */
    struct approach approach = {value_truthy(map_get(body, "has_modes")) ? 0700 : 0755,
                                value_truthy(map_get(body, "prune"))};
    struct installation installation = {arena, value_content(map_get(body, "transfer")).data, approach,
                                        value_map(arena)};
    struct value *result = value_map(arena);

    for (size_t i = 0; i < pieces->count; i++) {
        const struct value *folders = folders_for(arena, config, pieces->items[i], err);

        if (!folders ||
            !(map_get(pieces->items[i], "mode")
                  ? take_mode(arena, folders, pieces->items[i], err)
                  : take_piece(&installation, folders->items[0]->text.data, pieces->items[i], err)))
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
