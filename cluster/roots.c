#include "cluster/roots.h"

#include <errno.h>
#include <fts.h>
#include <glob.h>

#include "common/base/file.h"
#include "common/value/print.h"
#include "fileserver/env_dirs.h"
#include "fileserver/hash.h"

const char *const roots_channels[] = {"file_roots", "pillar_roots", NULL};

bool roots_leaves_out(const char *name)
{
    static const char *const names[] = {".git", ".hg", ".svn", ".tox", "__pycache__"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return bytes_starts_with(bytes_of(name), BYTES(ROOTS_PART_PREFIX));
}

static const struct value *option_of(const struct config *config, const char *channel, struct error *err)
{
    const struct value *option = NULL;

    if (strcmp(channel, "file_roots") == 0)
        option = config->file_roots;
    else if (strcmp(channel, "pillar_roots") == 0)
        option = config->pillar_roots;
    else
        error_format(err, "there is no channel %s", channel);
    return option && env_dirs_check(option, channel, err) ? option : NULL;
}

static struct value *dirs_of(struct arena *arena, const struct config *config, const struct value *option,
                             const char *environment)
{
    struct value *dirs = value_list(arena);

    for (const struct root *root = env_dirs_roots(arena, config, option, environment, &(struct root){0});
         root; root = root->next) {
        if (root->dir)
            list_append_text(dirs, root->dir);
    }
    return dirs;
}

struct value *roots_dirs(struct arena *arena, const struct config *config, const char *channel,
                         const char *environment, struct error *err)
{
    const struct value *option = option_of(config, channel, err);
    struct value *dirs = option ? dirs_of(arena, config, option, environment) : NULL;

    if (!dirs || dirs->count)
        return dirs;
    error_format(err, "its %s has no directory for the environment %s", channel, environment);
    return NULL;
}

/* The names for which a directory such as /srv/__env__/salt exists. */
static void add_dynamic_names(struct value *names, const char *dir)
{
    struct bytes before;
    struct bytes after;
    glob_t matches;

    if (!bytes_cut(bytes_of(dir), BYTES(ANY_ENVIRONMENT), &before, &after))
        return;

    const char *pattern = arena_printf(names->arena, "%.*s*%.*s", BYTES_ARGS(before), BYTES_ARGS(after));

    for (size_t i = 0, found = glob(pattern, GLOB_NOESCAPE | GLOB_ONLYDIR, NULL, &matches) == 0
                                   ? matches.gl_pathc
                                   : 0;
         i < found; i++) {
        struct bytes path = bytes_of(matches.gl_pathv[i]);

        if (dir_exists(path.data))
            list_append(names,
                        value_string(names->arena, bytes_slice(path, before.len, path.len - after.len)));
    }
    globfree(&matches);
}

struct value *roots_environments(struct arena *arena, const struct config *config, const char *channel,
                                 struct error *err)
{
    const struct value *option = option_of(config, channel, err);
    if (!option)
        return NULL;

    const struct value *dynamic = dirs_of(arena, config, option, ANY_ENVIRONMENT);
    struct value *names = value_list(arena);
    struct value *environments = value_map(arena);

    for (size_t i = 0; i < option->count; i++)
        list_append_text(names, value_str(arena, option->entries[i].key));
    for (size_t i = 0; i < dynamic->count; i++)
        add_dynamic_names(names, dynamic->items[i]->text.data);
    for (size_t i = 0; i < names->count; i++)
        map_put(environments, names->items[i], dirs_of(arena, config, option, names->items[i]->text.data));
    return environments;
}

bool roots_check_whole(struct arena *arena, const struct config *config, const char *channel,
                       const char *environment, struct error *err)
{
    const struct value *option = option_of(config, channel, err);
    const struct root *root =
        option ? env_dirs_roots(arena, config, option, environment, &(struct root){0}) : NULL;

    while (root && !root->fault)
        root = root->next;
    return option && (!root || error_set(err, "%s", root->fault));
}

/*
 * An environment's directories all go into one, so a directory that several have is as closed as any of them.
 */
static void note_mode(struct value *modes, const char *path, mode_t mode)
{
    mode_t other = (mode_t)value_whole(map_get(modes, path), mode);

    map_set_int(modes, path, ((mode & other) | ((mode | other) & S_ISVTX)) & ROOTS_DIRECTORY_BITS);
}

struct value *roots_files(struct arena *arena, const char *dir, struct value *tree, struct error *err)
{
    char *start[] = {path_join(arena, dir, "."), NULL};
    struct value *files = value_list(arena);
    FTS *walk = file_is_missing(dir) ? NULL : fts_open(start, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

    for (FTSENT *entry; walk && files && (entry = fts_read(walk));) {
        bool failed = entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS;
        const char *path = entry->fts_level ? entry->fts_path + strlen(start[0]) + strlen("/") : "";

        errno = entry->fts_errno;
        if (entry->fts_level && roots_leaves_out(entry->fts_name))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_D && tree)
            note_mode(map_within(tree, "modes"), path, entry->fts_statp->st_mode);
        else if (entry->fts_info == FTS_SL && tree)
            map_set(map_within(tree, "links"), path, value_null());
        else if (entry->fts_info == FTS_F)
            list_append_text(files, path);
        else if (failed && errno != ENOENT && !error_errno(err, "cannot read %s", entry->fts_path))
            files = NULL; /* or all that is in it would be pruned */
    }
    if (walk)
        fts_close(walk);
    return files;
}

const char *roots_describe(struct arena *arena, int fd, struct error *err)
{
    struct stat status;

    if (fstat(fd, &status) == -1 || !S_ISREG(status.st_mode)) {
        error_format(err, "it is no regular file");
        err->code = ENOENT;
        return NULL;
    }

    const char *hash = hash_of_open_file(arena, fd, "sha256", err);

    return hash ? arena_printf(arena, "%04o %s", status.st_mode & ACCESSPERMS, hash) : NULL;
}
