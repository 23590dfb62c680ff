#include "pillar/sls.h"

#include <errno.h>

#include "common/value/path.h"
#include "common/value/print.h"

enum {
    DEEPEST_INCLUDE = 64,
    MOST_FILES = 100000,
};

struct sls_walk {
    const struct tree *tree;
    struct compiler *compiler;
    struct tree_environment *environment;
    const struct value *optional;
    struct value *rendered; /* by name: what each file itself holds, without its includes */
};

/* A file that is being read, within those that include it. */
struct open_sls {
    const char *sls;
    const struct value *defaults; /* variables for its template, or NULL */
    const struct open_sls *includer;
    int depth;
    const char *mount; /* as in struct pillar_origin */
    bool is_init;
    struct tree_file file;
};

static struct value *load(struct sls_walk *walk, struct open_sls current);

static bool is_under_way(const struct open_sls *current, const char *sls)
{
    while (current && strcmp(current->sls, sls) != 0)
        current = current->includer;
    return current != NULL;
}

/* One dot is the includer's directory, and each further dot goes up one. */
static const char *relative_to(struct arena *arena, const struct open_sls *includer, const char *name)
{
    size_t dots = strspn(name, ".");
    struct bytes dir = bytes_of(includer->sls);

    for (size_t up = includer->is_init ? 1 : 0; up < dots; up++) {
        const char *dot = memrchr(dir.data, '.', dir.len);

        dir.len = dot ? (size_t)(dot - dir.data) : 0;
    }
    return arena_printf(arena, "%.*s%s%s", BYTES_ARGS(dir), dir.len ? "." : "", name + dots);
}

/* Also true if that cannot be told, so that reading it reports why. */
static bool exists(const struct sls_walk *walk, const char *sls)
{
    struct tree_file file;
    struct error err;

    return tree_read_sls(walk->compiler->arena, walk->environment, sls, &file, &err) || err.code != ENOENT;
}

/* Salt also takes a relative name from the tree's root, and some trees have come to rely on that. */
static const struct value *names_meant(struct sls_walk *walk, const struct open_sls *includer,
                                       const char *name)
{
    struct arena *arena = walk->compiler->arena;

    if (*name != '.')
        return tree_expand(walk->compiler, walk->environment, name);

    const struct value *near =
        tree_expand(walk->compiler, walk->environment, relative_to(arena, includer, name));

    if (exists(walk, near->items[0]->text.data))
        return near;

    const struct value *far = tree_expand(walk->compiler, walk->environment, name + strspn(name, "."));

    return exists(walk, far->items[0]->text.data) ? far : near;
}

/* A file that is plainly included again gives what it held before; with settings, it is rendered anew. */
static const struct value *included_data(struct sls_walk *walk, const struct open_sls *includer,
                                         const char *sls, const struct value *settings)
{
    const struct value *earlier = map_get(walk->rendered, sls);
    struct arena *arena = walk->compiler->arena;
    const struct value *key = map_get(settings, "key");
    const char *mount = includer->mount;

    if (earlier && (!value_truthy(settings) || is_under_way(includer, sls)))
        return earlier;
    if (value_truthy(key))
        mount = arena_printf(arena, "%s%s:", mount ? mount : "", value_str(arena, key));
    return load(walk, (struct open_sls){sls, includer->defaults, includer, includer->depth + 1, mount});
}

/* `entry` is a name, or a map from a name to its `key` and `defaults`. */
static void merge_include(struct sls_walk *walk, struct open_sls *includer, const struct value *entry,
                          struct value *into)
{
    static const char *const known[] = {"key", "defaults", NULL};
    struct arena *arena = walk->compiler->arena;
    bool has_settings = entry->type == VALUE_MAP && entry->count;
    const struct value *settings = has_settings ? entry->entries[0].value : NULL;
    const struct value *names =
        names_meant(walk, includer, value_str(arena, has_settings ? entry->entries[0].key : entry));
    const struct value *key = map_get(settings, "key");
    const struct value *defaults = map_get(settings, "defaults");

    if (has_settings && (entry->count > 1 || (value_truthy(settings) && (settings->type != VALUE_MAP ||
                                                                         map_other_key(settings, known)))))
        compiler_report(walk->compiler,
                        "SLS '%s': an include is one name, with only key and defaults indented under it",
                        includer->sls);
    if (has_settings) /* as in Salt, they also hold for the plain entries after this one */
        includer->defaults = value_is(defaults, VALUE_MAP) ? defaults : NULL;
    for (size_t i = 0; i < names->count; i++) {
        const struct value *data = included_data(walk, includer, names->items[i]->text.data, settings);

        if (!value_truthy(data))
            continue;
        if (value_truthy(key))
            data = value_under_path(arena, bytes_of(value_str(arena, key)), BYTES(":"), data);
        map_merge_by(into, data, walk->compiler->merging);
    }
}

static struct value *with_includes(struct sls_walk *walk, struct open_sls *current, const struct value *own,
                                   const struct value *includes)
{
    struct compiler *compiler = walk->compiler;
    bool includes_win = compiler->config.pillar_includes_override_sls;
    struct value *merged = includes_win ? value_copy(compiler->arena, own) : value_map(compiler->arena);

    if (includes->type != VALUE_LIST)
        compiler_report(compiler, "'include' in pillar SLS '%s' must be a list", current->sls);
    for (size_t i = 0; includes->type == VALUE_LIST && i < includes->count; i++)
        merge_include(walk, current, includes->items[i], merged);
    if (!includes_win)
        map_merge_by(merged, own, compiler->merging);
    return merged;
}

static struct value *render(struct sls_walk *walk, struct open_sls *current)
{
    struct compiler *compiler = walk->compiler;
    const char *saltenv = walk->environment->name;
    struct tree_file file;
    struct error err;
    bool found = tree_read_sls(compiler->arena, walk->environment, current->sls, &file, &err);
    struct value *data =
        found ? tree_render(walk->tree, saltenv, &file, current->sls, current->defaults, &err) : NULL;

    current->file = file;
    current->is_init = bytes_ends_with(bytes_of(file.name), BYTES("/init.sls"));
    if (!found && err.code == ENOENT) {
        if (!value_truthy(map_get(walk->optional, current->sls)))
            compiler_report(compiler, "There is no pillar SLS '%s' in the environment '%s'", current->sls,
                            saltenv);
    } else if (!data) {
        compiler_report_cause(compiler, arena_printf(compiler->arena, "Rendering SLS '%s'", current->sls),
                              &err);
    } else if (data->type != VALUE_MAP && value_truthy(data)) {
        compiler_report(compiler, "Pillar SLS '%s' must render to a dictionary, not a %s", current->sls,
                        value_type_name(data));
    }
    return value_is(data, VALUE_MAP) ? data : value_map(compiler->arena);
}

static bool within_limits(struct compiler *compiler, const struct open_sls *current)
{
    if (++compiler->files_rendered == MOST_FILES + 1)
        compiler_report(compiler, "SLS '%s': a pillar may render no more than %d files", current->sls,
                        MOST_FILES);
    else if (current->depth > DEEPEST_INCLUDE && compiler->files_rendered <= MOST_FILES)
        compiler_report(compiler, "SLS '%s': includes go more than %d deep", current->sls, DEEPEST_INCLUDE);
    return compiler->files_rendered <= MOST_FILES && current->depth <= DEEPEST_INCLUDE;
}

/* A map, which is empty if the file fails. */
static struct value *load(struct sls_walk *walk, struct open_sls current)
{
    if (!within_limits(walk->compiler, &current))
        return value_map(walk->compiler->arena);

    struct value *own = render(walk, &current);
    const struct value *includes = map_remove(own, "include");
    struct pillar_origin origin = {current.sls, walk->environment->name, current.file.path, current.file.text,
                                   current.mount};
    bool includes_win = walk->compiler->config.pillar_includes_override_sls;

    map_set(walk->rendered, current.sls, own);
    if (includes_win)
        compiler_note_origin(walk->compiler, &origin, own);

    struct value *whole = includes ? with_includes(walk, &current, own, includes) : own;

    if (!includes_win)
        compiler_note_origin(walk->compiler, &origin, own);
    return whole;
}

void sls_merge_all(const struct tree *tree, struct tree_environment *environment, const struct value *names,
                   struct value *pillar)
{
    struct compiler *compiler = tree->compiler;
    struct sls_walk walk = {tree, compiler, environment, names, value_map(compiler->arena)};

    for (size_t i = 0; i < names->count; i++) {
        const struct value *expanded = tree_expand(compiler, environment, names->entries[i].key->text.data);

        for (size_t j = 0; j < expanded->count; j++)
            map_merge_by(pillar, load(&walk, (struct open_sls){expanded->items[j]->text.data}),
                         compiler->merging);
    }
}
