#include "cluster/roots_compare.h"

#include <fcntl.h>
#include <unistd.h>

#include "cluster/roots_place.h"

/* NULL if that root has no such regular file, and "" if it is another group's. */
static const char *describe_held(struct arena *arena, const char *root, const struct value *path,
                                 const struct value *group)
{
    struct roots_place place;
    struct error absent;

    if (!roots_find_place(arena, root, path, ROOTS_READ, &place, &absent))
        return NULL;

    int fd = openat(place.dir, place.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    const char *description = fd != -1 ? roots_describe(arena, fd, &absent) : NULL;

    if (description && !roots_has_group(fd, group))
        description = "";
    if (fd != -1)
        close(fd);
    close(place.dir);
    return description;
}

static bool differs(const struct value *dirs, struct entry file, const struct value *groups)
{
    struct arena *arena = arena_new();
    const char *held = NULL;

    for (size_t i = 0; !held && i < dirs->count; i++)
        held = describe_held(arena, dirs->items[i]->text.data, file.key, map_find(groups, file.key));

    bool same = held && value_is_text(file.value, held);

    arena_free(arena);
    return !same;
}

static bool mode_differs(struct arena *arena, const struct value *dirs, struct entry directory,
                         const struct value *groups, bool has_new_files)
{
    mode_t sent = (mode_t)value_whole(directory.value, 0);
    bool is_different = has_new_files && (sent & S_IRWXU) != S_IRWXU; /* it must be written to for a while */

    for (size_t i = 0; !is_different && i < dirs->count; i++) {
        int fd = roots_open_directory(arena, dirs->items[i]->text.data, directory.key);
        struct stat status;

        if (fd == -1 || fstat(fd, &status) == -1) {
            is_different = has_new_files && i == 0;
        } else {
            mode_t held = status.st_mode & ROOTS_DIRECTORY_BITS;

            is_different = held != roots_mode_due(held, sent, i == 0, true) ||
                           (i == 0 && !roots_has_group(fd, map_find(groups, directory.key)));
        }
        if (fd != -1)
            close(fd);
    }
    return is_different;
}

/* `is_final` is NULL for a file. */
static struct value *wanted_of(struct arena *arena, size_t tree, const struct value *path,
                               const struct value *is_final)
{
    struct value *item = value_list(arena);

    list_append(item, value_int(arena, (int64_t)tree));
    list_append(item, path);
    if (is_final)
        list_append(item, is_final);
    return item;
}

static void compare_tree(struct value *wanted, size_t position, const struct value *tree,
                         const struct value *dirs)
{
    struct arena *arena = wanted->arena;
    const struct value *files = map_get(tree, "files");
    const struct value *modes = map_get(tree, "modes");
    const struct value *groups = map_get(tree, "groups");
    struct value *new_files = value_list(arena);
    struct value *directories = value_list(arena);

    for (size_t i = 0; i < files->count; i++) {
        if (differs(dirs, files->entries[i], groups))
            list_append(new_files, wanted_of(arena, position, files->entries[i].key, NULL));
    }
    for (size_t i = 0; value_is(modes, VALUE_MAP) && i < modes->count; i++) {
        if (mode_differs(arena, dirs, modes->entries[i], groups, new_files->count > 0))
            list_append(directories, modes->entries[i].key);
    }
    for (size_t i = 0; i < directories->count; i++)
        list_append(wanted, wanted_of(arena, position, directories->items[i], value_bool(false)));
    list_extend(wanted, new_files);
    for (size_t i = directories->count; i-- > 0;)
        list_append(wanted, wanted_of(arena, position, directories->items[i], value_bool(true)));
}

struct value *roots_serve_compare(struct arena *arena, const struct config *config, const struct value *body,
                                  struct error *err)
{
    const struct value *trees = roots_list_in(arena, body, "trees");
    struct value *wanted = value_list(arena);

    for (size_t position = 0; position < trees->count; position++) {
        const struct value *files = map_get(trees->items[position], "files");

        if (!value_is(files, VALUE_MAP) || !files->count)
            continue;

        const struct value *dirs = roots_dirs_for(arena, config, trees->items[position], err);

        if (!dirs)
            return NULL;
        compare_tree(wanted, position, trees->items[position], dirs);
    }
    return wanted;
}
