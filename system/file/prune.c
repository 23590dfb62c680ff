#include "system/file/prune.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "common/value/strlist.h"
#include "system/file/path.h"
#include "system/file/tree.h"

enum {
    DAY = 24 * 60 * 60,
};

struct prune_job {
    const struct prune_options *options;
    struct value *occupied; /* {directory: None} */
    struct value *deleted;
    struct value *errors;
};

static bool limit_depth(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct prune_job *job = argument;

    node->prune = node->depth && !job->options->recurses;
    return true;
}

static bool remove_if_empty(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct prune_job *job = argument;
    const struct prune_options *options = job->options;
    struct arena *arena = job->deleted->arena;
    bool is_due = S_ISDIR(node->status->st_mode) && (!node->depth || options->recurses) &&
                  (options->days <= 0 || difftime(time(NULL), node->status->st_mtime) >= options->days * DAY);

    errno = ENOTEMPTY;
    if (is_due && !map_get(job->occupied, node->path) && (options->test || tree_unlink(node))) {
        list_append_text(job->deleted, node->path);
        return true;
    }
    if (is_due)
        list_append(job->errors, STRLIST(arena, node->path, strerror(errno)));
    map_set(job->occupied, path_parent(arena, node->path), value_null());
    return true;
}

struct value *prune_directories(struct arena *arena, const struct prune_options *options, struct error *err)
{
    struct prune_job job = {options, value_map(arena), value_list(arena), value_list(arena)};
    struct value *report = value_map(arena);

    if (!tree_walk(&(struct tree_walk){path_without_last_slash(arena, options->root), limit_depth,
                                       remove_if_empty, &job},
                   err))
        return NULL;
    map_set(report, "deleted", job.deleted);
    map_set(report, "errors", job.errors);
    map_set(report, "result", value_bool(!job.errors->count && (options->recurses || job.deleted->count)));
    return report;
}
