#include "modules/states/file/clean.h"

#include <errno.h>
#include <stdio.h>

#include "common/pattern/filter.h"
#include "modules/states/file/managed_paths.h"
#include "system/file/tree.h"

struct clean_job {
    struct call *call;
    struct value *kept;           /* {path: whether all that is in it stays too} */
    struct value *to_remove;      /* each directory after what it holds */
    const struct value *excluded; /* patterns */
};

/* A whole path would match nothing, as the names are compared without their root. */
static const struct value *relative_patterns(struct call *call, const char *root)
{
    struct value *patterns = strlist_from(call->arena, call_given(call, "exclude_pat"));

    for (size_t i = 0; i < patterns->count; i++) {
        if (str_starts(strlist_at(patterns, i), path_join(call->arena, root, "")))
            patterns->items[i] = value_text(call->arena, strlist_at(patterns, i) + strlen(root) + 1);
    }
    return patterns;
}

static bool classify(void *argument, struct tree_node *node, struct error *err)
{
    const struct clean_job *job = argument;
    const struct value *patterns = job->excluded;
    bool included = true;

    if (node->depth && !filter_includes(bytes_of(node->relative), NULL, patterns, &included, err))
        return false;
    /*
     * A pattern that names a directory covers its contents too. A regular expression can say otherwise with
     * `$`.
     */
    if (!included)
        managed_paths_add(job->kept, node->path, filter_has_glob_for(bytes_of(node->relative), patterns));
    node->prune = value_truthy(map_get(job->kept, node->path));
    return true;
}

static bool remove_unless_kept(void *argument, struct tree_node *node, struct error *err)
{
    const struct clean_job *job = argument;

    if (!node->depth || map_get(job->kept, node->path))
        return true;
    list_append_text(job->to_remove, node->path);
    return call_is_test(job->call) || tree_unlink(node) || errno == ENOENT ||
           error_errno(err, "cannot remove %s", node->path);
}

struct value *clean_dir(struct call *call, const char *root, const struct value *own)
{
    struct clean_job job = {call, NULL, value_list(call->arena)};

    root = path_normalized(call->arena, root);
    if (str_is(root, "/"))
        return call_fail(call, "Refusing to clean \"/\"");
    job.excluded = relative_patterns(call, root);
    job.kept = managed_paths_in(call, root);
    if (!job.kept)
        return NULL;
    for (size_t i = 0; own && i < own->count; i++)
        managed_paths_add(job.kept, path_join(call->arena, root, map_key_text(own, i)), false);
    if (dir_exists(root) &&
        !tree_walk(&(struct tree_walk){root, classify, remove_unless_kept, &job}, call->err))
        return NULL;
    return job.to_remove;
}
