#include "fileserver/env_dirs.h"

#include <errno.h>
#include <glob.h>

#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "fileserver/seen_roots.h"

#define WILDCARDS "*?["

bool saltenv_valid(struct arena *arena, const char *saltenv)
{
    const char *clean = beneath_name(arena, bytes_of(saltenv));

    return clean && *clean && strcmp(clean, saltenv) == 0;
}

/* A lone directory stands for a list of one. */
static size_t dir_count(const struct value *setting)
{
    return value_is(setting, VALUE_LIST) ? setting->count : !value_is_none(setting);
}

static const char *dir_at(const struct value *setting, size_t position)
{
    return value_cstring(setting->type == VALUE_LIST ? setting->items[position] : setting);
}

bool env_dirs_check(const struct value *dirs, const char *option, struct error *err)
{
    for (size_t i = 0; i < dirs->count; i++) {
        const struct value *setting = dirs->entries[i].value;

        for (size_t position = 0; position < dir_count(setting); position++) {
            const char *dir = dir_at(setting, position);

            if (!dir || !*dir)
                return error_set(err, "%s must give each environment a list of directories", option);
        }
    }
    return true;
}

/* YAML makes a number of an environment such as 2024. */
static const struct value *setting_of(struct arena *arena, const struct value *dirs, const char *saltenv)
{
    const struct value *setting = map_get(dirs, saltenv);

    for (size_t i = 0; !setting && i < dirs->count; i++) {
        const struct entry *entry = &dirs->entries[i];

        if (entry->key->type != VALUE_TEXT && strcmp(value_str(arena, entry->key), saltenv) == 0)
            setting = entry->value;
    }
    return setting;
}

bool env_dirs_name(struct arena *arena, const struct value *dirs, const char *saltenv)
{
    return setting_of(arena, dirs, saltenv) != NULL;
}

static const char *with_environment(struct arena *arena, struct bytes path, const char *saltenv)
{
    struct buffer out = {0};
    struct bytes before;

    while (bytes_cut(path, BYTES(ANY_ENVIRONMENT), &before, &path))
        buffer_printf(&out, "%.*s%s", BYTES_ARGS(before), saltenv);
    buffer_add(&out, before);
    return buffer_finish(&out, arena).data;
}

struct root_chain {
    struct arena *arena;
    const struct config *config;
    const struct root *like;
    const char *saltenv; /* for __env__ in a path, or NULL */
    struct root **end;
};

static struct root *append(struct root_chain *chain, const char *dir, const struct error *fault)
{
    struct root *root = arena_alloc(chain->arena, sizeof *root);

    *root = *chain->like;
    root->dir = dir;
    root->config = chain->config;
    root->fault = fault ? arena_copy(chain->arena, bytes_of(fault->text)) : NULL;
    *chain->end = root;
    chain->end = &root->next;
    return root;
}

static const char *path_for(const struct root_chain *chain, const char *path)
{
    return chain->saltenv ? with_environment(chain->arena, bytes_of(path), chain->saltenv) : path;
}

static void add_named(struct root_chain *chain, const char *path)
{
    struct error err;
    enum root_status found = seen_roots_status(chain->config, path, &err);

    append(chain, path, found >= ROOT_GONE ? &err : NULL)->is_absent = found == ROOT_NEVER;
}

static void add_match(struct root_chain *chain, const char *path)
{
    struct error err;
    enum root_status found = seen_roots_status(chain->config, path, &err);

    if (found == ROOT_THERE)
        append(chain, path, NULL);
    else if (found == ROOT_GONE)
        append(chain, NULL, &err);
}

int env_dirs_glob_stops(UNUSED const char *path, int cause)
{
    return cause != ENOENT && cause != ENOTDIR;
}

/*
 * What the last wildcard matches may come and go, as the entries of any directory do. But the directory
 * before the first wildcard, and what follows the last, are named, and so they are missed.
 */
static void add_matches(struct root_chain *chain, const char *pattern)
{
    struct arena *arena = chain->arena;
    const char *slash = memrchr(pattern, '/', strcspn(pattern, WILDCARDS));
    const char *tail = pattern;
    struct error err;
    glob_t matches = {0};

    while (strpbrk(tail, WILDCARDS))
        tail = strchrnul(strpbrk(tail, WILDCARDS), '/');

    const char *start =
        slash ? arena_copy(arena, (struct bytes){pattern, (size_t)(slash + 1 - pattern)}) : ".";
    const char *head = arena_copy(arena, (struct bytes){pattern, (size_t)(tail - pattern)});

    if (seen_roots_status(chain->config, start, &err) >= ROOT_GONE ||
        (glob(head, GLOB_NOESCAPE, env_dirs_glob_stops, &matches) == GLOB_ABORTED &&
         !error_set(&err, "cannot list %s: a directory cannot be read", pattern)))
        append(chain, NULL, &err);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        add_match(chain, path_for(chain, arena_printf(arena, "%s%s", matches.gl_pathv[i], tail)));
    globfree(&matches);
}

struct root *env_dirs_roots(struct arena *arena, const struct config *config, const struct value *dirs,
                            const char *saltenv, const struct root *like)
{
    const struct value *own = setting_of(arena, dirs, saltenv);
    const struct value *setting =
        own || !saltenv_valid(arena, saltenv) ? own : map_get(dirs, ANY_ENVIRONMENT);
    struct root *roots = NULL;
    struct root_chain chain = {arena, config, like, own ? NULL : saltenv, &roots};

    /* Globs come before __env__, so that an environment's name is never taken as one. */
    for (size_t i = 0; i < dir_count(setting); i++) {
        const char *dir = dir_at(setting, i);

        if (dir && glob_has_wildcards(bytes_of(dir)))
            add_matches(&chain, dir);
        else if (dir && *dir)
            add_named(&chain, path_for(&chain, dir));
    }
    return roots;
}

void env_dirs_note_all(const struct config *config)
{
    const struct value *options[] = {config->file_roots, config->pillar_roots};
    struct arena *arena = arena_new();

    for (size_t option = 0; option < COUNT_OF(options); option++) {
        for (size_t i = 0; i < options[option]->count; i++)
            env_dirs_roots(arena, config, options[option], value_str(arena, options[option]->entries[i].key),
                           &(struct root){0});
    }
    arena_free(arena);
}
