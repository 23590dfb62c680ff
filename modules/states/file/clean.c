#include "modules/states/file/clean.h"

#include <errno.h>
#include <stdio.h>

#include "common/pattern/filter.h"
#include "modules/exec/file/tree.h"

struct cleaning {
    struct call *call;
    struct value *spared; /* {path: whether all that is in it stays too} */
    struct value *doomed; /* each folder after what it holds */
};

static void spare(struct value *spared, const char *path, bool wholly)
{
    struct arena *arena = spared->arena;

    path = path_normalized(arena, path);
    map_set(spared, path, value_bool(wholly || value_truthy(map_get(spared, path))));
    for (path = path_parent(arena, path); !map_get(spared, path); path = path_parent(arena, path))
        map_set(spared, path, value_bool(false));
}

static struct value *spared_in_run(const struct call *call)
{
    return call->host->memo ? map_within(call->host->memo, "file.spared") : value_map(call->arena);
}

void clean_spare(const struct call *call, const char *path)
{
    spare(spared_in_run(call), path, false);
}

static void spare_planned(const struct call *call, struct value *spared, const char *root)
{
    const struct value *plan = call->host->plan;

    for (size_t i = 0; plan && i < plan->count; i++) {
        const struct value *low = plan->items[i];
        const char *name = map_cstring(low, "name");
        const char *function = map_cstring(low, "fun");

        if (!name || !value_is_text(map_get(low, "state"), "file") || str_is(function, "absent") ||
            str_is(function, "missing"))
            continue;
        name = path_normalized(call->arena, path_with_home(call->arena, name));
        if (path_is_within(name, root) && !str_is(name, root))
            spare(spared, name, true);
    }
}

static bool judge(void *argument, struct tree_node *node, struct error *err)
{
    const struct cleaning *cleaning = argument;
    const struct value *patterns = call_given(cleaning->call, "exclude_pat");
    bool included = true;

    if (node->depth && !filter_includes(bytes_of(node->relative), NULL, patterns, &included, err))
        return false;
    /* Whoever names a directory means what it holds too. A regular expression can say otherwise with `$`. */
    if (!included)
        spare(cleaning->spared, node->path, filter_has_glob_for(bytes_of(node->relative), patterns));
    node->prune = node->depth && value_truthy(map_get(cleaning->spared, node->path));
    return true;
}

static bool remove_unless_spared(void *argument, struct tree_node *node, struct error *err)
{
    const struct cleaning *cleaning = argument;

    if (!node->depth || map_get(cleaning->spared, node->path))
        return true;
    list_append_text(cleaning->doomed, node->path);
    return call_is_dry(cleaning->call) || tree_unlink(node) || errno == ENOENT ||
           error_errno(err, "cannot remove %s", node->path);
}

struct value *clean_folder(struct call *call, const char *root)
{
    struct cleaning cleaning = {call, value_copy(call->arena, spared_in_run(call)), value_list(call->arena)};

    root = path_normalized(call->arena, root);
    if (str_is(root, "/"))
        return call_fail(call, "Refusing to clean \"/\"");
    spare_planned(call, cleaning.spared, root);
    if (folder_exists(root) &&
        !tree_walk(&(struct tree_walk){root, judge, remove_unless_spared, &cleaning}, call->err))
        return NULL;
    return cleaning.doomed;
}
