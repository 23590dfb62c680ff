/* Removing old or large files, and empty folders. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "common/pattern/regex.h"
#include "modules/exec/file/tree.h"
#include "modules/states/file/file.h"

enum {
    DAY = 24 * 60 * 60,
};

struct tidying {
    struct call *call;
    struct regex *matches;
    struct regex *excluded;
    double days;  /* 0 if the age does not count */
    double bytes; /* likewise */
    bool needs_both;
    struct value *doomed;
};

/* Any of the patterns, or nothing if there are none. */
static struct regex *any_of(struct call *call, const struct value *patterns)
{
    const struct value *texts = words_from(call->arena, patterns);

    return regex_compile(
        call->arena,
        bytes_of(texts->count ? arena_printf(call->arena, "(?:%s)", words_join(texts, ")|(?:")) : "(?!)"), 0,
        call->err);
}

static bool read_size(struct call *call, double *bytes)
{
    static const char units[] = "kmgtp";
    const char *text = call_cstring(call, "size");
    char *unit;

    *bytes = strtod(text, &unit);
    unit += strspn(unit, " ");

    const char *power = *unit ? strchr(units, *unit | ('a' - 'A')) : NULL;

    if (unit == text || (*unit && !power))
        return error_set(call->err, "size must be a number of bytes, or like 10M, not %s", text);
    *bytes *= power ? pow(1024, (double)(power - units + 1)) : 1;
    return true;
}

static double age_in_days(const struct call *call, const struct stat *status)
{
    const char *clock = call_cstring(call, "time_comparison");
    time_t then = strcasecmp(clock, "mtime") == 0   ? status->st_mtime
                  : strcasecmp(clock, "ctime") == 0 ? status->st_ctime
                                                    : status->st_atime;

    return floor(difftime(time(NULL), then) / DAY);
}

/* A limit that is not given lets nothing through by itself. */
static bool is_due(const struct tidying *job, const struct stat *status)
{
    bool is_old = age_in_days(job->call, status) >= job->days;
    bool is_large = (S_ISDIR(status->st_mode) ? 0 : (double)status->st_size) >= job->bytes;

    if (job->days > 0 && job->bytes > 0 && !job->needs_both)
        return is_old || is_large;
    return (is_old || job->days <= 0) && is_large;
}

static bool judge(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct tidying *job = argument;
    const struct call *call = job->call;
    struct bytes name = bytes_of(call_bool(call, "full_path_match") ? node->path : node->name);
    mode_t type = node->status->st_mode;

    if (!node->depth || (S_ISDIR(type) && !call_bool(call, "rmdirs")) ||
        (S_ISLNK(type) && !call_bool(call, "rmlinks")))
        return true;
    if (regex_test(job->matches, name, REGEX_AT_START) && !regex_test(job->excluded, name, REGEX_AT_START) &&
        is_due(job, node->status))
        list_append_text(job->doomed, node->path);
    return true;
}

/* A folder goes only once it is empty, so nothing young goes with an old folder. */
static struct value *remove_listed(struct call *call, const struct value *doomed)
{
    struct value *removed = value_list(call->arena);

    for (size_t i = 0; i < doomed->count; i++) {
        if (call_is_dry(call) || remove(word_at(doomed, i)) == 0) {
            list_append(removed, doomed->items[i]);
        } else if (errno != ENOENT && errno != ENOTEMPTY) {
            error_format_errno(call->err, "cannot remove %s", word_at(doomed, i));
            return state_change(state_failed(call, "%s", call->err->text), "removed", removed);
        }
    }
    if (!removed->count)
        return state_good(call, "Nothing to remove from directory %s", call_cstring(call, "name"));
    return state_change(state_changed(call, "%s %u files or directories from directory %s",
                                      state_tense(call, "Would remove", "Removed"), removed->count,
                                      call_cstring(call, "name")),
                        "removed", removed);
}

struct value *file_tidied(struct call *call)
{
    const char *root = path_absolute_argument(call, "name");
    const char *only = call_cstring(call, "age_size_only");
    struct tidying job = {
        call,
        any_of(call, call_bool(call, "matches") ? call_value(call, "matches") : WORDS(call->arena, ".*")),
        any_of(call, call_value(call, "exclude")),
        call_number(call, "age"),
        .needs_both = strcasecmp(call_cstring(call, "age_size_logical_operator"), "AND") == 0,
        .doomed = value_list(call->arena)};

    if (!root || !job.matches || !job.excluded || !read_size(call, &job.bytes))
        return NULL;
    if (!folder_exists(root))
        return call_fail(call, "%s does not exist or is not a directory.", root);
    if (only && strcasecmp(only, "age") == 0)
        job.bytes = 0;
    else if (only && strcasecmp(only, "size") == 0)
        job.days = 0;
    else if (only)
        return call_fail(call, "age_size_only must be age or size, not %s", only);
    if (!tree_walk(&(struct tree_walk){root, NULL, judge, &job, call_bool(call, "followlinks")}, call->err))
        return NULL;
    return remove_listed(call, job.doomed);
}

struct pruning {
    const struct call *call;
    struct value *occupied; /* {folder: None} */
    struct value *doomed;
};

static bool judge_emptiness(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct pruning *job = argument;
    const struct call *call = job->call;
    bool is_young = difftime(time(NULL), node->status->st_mtime) < call_number(call, "older_than") * DAY;

    if (S_ISDIR(node->status->st_mode) && !map_get(job->occupied, node->path) && !is_young &&
        (!node->depth || call_bool(call, "recurse")))
        list_append_text(job->doomed, node->path);
    else
        map_set(job->occupied, path_parent(call->arena, node->path), value_null());
    return true;
}

struct value *file_pruned(struct call *call)
{
    const char *root = path_absolute_argument(call, "name");
    struct pruning job = {call, value_map(call->arena), value_list(call->arena)};

    if (!root || !folder_exists(root))
        return root ? state_good(call, "Directory %s is not present", root) : NULL;
    root = path_normalized(call->arena, root);
    if (!tree_walk(&(struct tree_walk){root, NULL, judge_emptiness, &job}, call->err))
        return NULL;

    struct value *result = remove_listed(call, job.doomed);

    if (map_get(job.occupied, root) && !call_bool(call, "ignore_errors") && !call_bool(call, "recurse"))
        return call_fail(call, "Failed to remove directory %s: it is not empty", root);
    return result;
}
