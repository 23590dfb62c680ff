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

struct progress {
    const struct pruning *pruning;
    struct value *occupied; /* {directory: None} */
    struct value *deleted;
    struct value *errors;
};

static bool limit_depth(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct progress *progress = argument;

    node->prune = node->depth && !progress->pruning->recurses;
    return true;
}

static bool remove_if_empty(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct progress *progress = argument;
    const struct pruning *pruning = progress->pruning;
    struct arena *arena = progress->deleted->arena;
    bool is_due = S_ISDIR(node->status->st_mode) && (!node->depth || pruning->recurses) &&
                  (pruning->days <= 0 || difftime(time(NULL), node->status->st_mtime) >= pruning->days * DAY);

    errno = ENOTEMPTY;
    if (is_due && !map_get(progress->occupied, node->path) && (pruning->test || tree_unlink(node))) {
        list_append_text(progress->deleted, node->path);
        return true;
    }
    if (is_due)
        list_append(progress->errors, STRLIST(arena, node->path, strerror(errno)));
    map_set(progress->occupied, path_parent(arena, node->path), value_null());
    return true;
}

struct value *prune_directories(struct arena *arena, const struct pruning *pruning, struct error *err)
{
    struct progress progress = {pruning, value_map(arena), value_list(arena), value_list(arena)};
    struct value *report = value_map(arena);

    if (!tree_walk(&(struct tree_walk){path_without_last_slash(arena, pruning->root), limit_depth,
                                       remove_if_empty, &progress},
                   err))
        return NULL;
    map_set(report, "deleted", progress.deleted);
    map_set(report, "errors", progress.errors);
    map_set(report, "result",
            value_bool(!progress.errors->count && (pruning->recurses || progress.deleted->count)));
    return report;
}
