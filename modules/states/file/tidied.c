/* file.tidied and file.pruned: removing old or large files, and empty directories. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "common/pattern/regex.h"
#include "modules/states/file/file.h"
#include "system/file/prune.h"
#include "system/file/tree.h"

enum {
    DAY = 24 * 60 * 60,
};

struct tidy_job {
    struct call *call;
    struct regex *matches;
    struct regex *excluded;
    double days;  /* 0 if the age does not count */
    double bytes; /* likewise */
    bool needs_both;
    struct value *to_remove;
    struct value *occupied; /* {directory that holds something young or excluded: None} */
};

/* Any of the patterns, or nothing if there are none. */
static struct regex *any_of(struct call *call, const struct value *patterns)
{
    const struct value *texts = strlist_from(call->arena, patterns);

    return regex_compile(
        call->arena,
        bytes_of(texts->count ? arena_printf(call->arena, "(?:%s)", strlist_join(texts, ")|(?:")) : "(?!)"),
        0, call->err);
}

static bool read_size(struct call *call, double *bytes)
{
    static const char units[] = "kmgtp";
    const char *text = call_cstring(call, "size");
    char *unit;

    *bytes = strtod(text, &unit);
    unit += strspn(unit, " ");

    const char *power = *unit ? strchr(units, *unit | ('a' - 'A')) : NULL;

    if (unit == text || !(*bytes >= 0) || (*unit && !power && strcasecmp(unit, "b") != 0))
        return error_set(call->err, "size must be a number of bytes, or like 10M, not %s", text);
    /* 10M and 10MiB are binary, and 10MB is decimal. */
    *bytes *= power ? pow(strcasecmp(unit + 1, "b") == 0 ? 1000 : 1024, (double)(power - units + 1)) : 1;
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
static bool is_due(const struct tidy_job *job, const struct stat *status)
{
    bool is_old = age_in_days(job->call, status) >= job->days;
    bool is_large = (S_ISDIR(status->st_mode) ? 0 : (double)status->st_size) >= job->bytes;

    if (job->days > 0 && job->bytes > 0 && !job->needs_both)
        return is_old || is_large;
    return (is_old || job->days <= 0) && is_large;
}

/*
 * A directory is removed with its contents, unless some of them are young or excluded. A link is not
 * followed.
 */
static bool classify(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct tidy_job *job = argument;
    const struct call *call = job->call;
    struct bytes name = bytes_of(call_bool(call, "full_path_match") ? node->path : node->name);
    struct stat status;

    if (!call_bool(call, "followlinks") || lstat(node->path, &status) == -1 || !S_ISLNK(status.st_mode))
        status = *node->status;
    if (!node->depth)
        return true;
    if ((S_ISDIR(status.st_mode) && (!call_bool(call, "rmdirs") || map_get(job->occupied, node->path))) ||
        (S_ISLNK(status.st_mode) && !call_bool(call, "rmlinks")) ||
        regex_test(job->excluded, name, REGEX_AT_START) || !is_due(job, &status))
        map_set(job->occupied, path_parent(call->arena, node->path), value_null());
    else if (regex_test(job->matches, name, REGEX_AT_START))
        list_append_text(job->to_remove, node->path);
    return true;
}

static struct value *remove_listed(struct call *call, const struct value *to_remove)
{
    struct value *removed = value_list(call->arena);

    for (size_t i = 0; i < to_remove->count; i++) {
        if (!call_is_test(call) && !tree_remove(strlist_at(to_remove, i), call->err))
            return state_change(state_failed(call, "%s", call->err->text), "removed", removed);
        list_append(removed, to_remove->items[i]);
    }
    if (!removed->count)
        return state_good(call, "Nothing to remove from directory %s", call_cstring(call, "name"));
    return state_change(state_changed(call, "%s %u files or directories from directory %s",
                                      state_tense(call, "Would remove", "Removed"), removed->count,
                                      call_cstring(call, "name")),
                        "removed", removed);
}

static bool check_choice(struct call *call, const char *name, const struct value *choices)
{
    const char *given = call_cstring(call, name);

    for (size_t i = 0; given && i < choices->count; i++) {
        if (strcasecmp(given, strlist_at(choices, i)) == 0)
            return true;
    }
    return !given ||
           error_set(call->err, "%s must be %s, not %s", name, strlist_join(choices, " or "), given);
}

/* A limit that is blank or mistyped would otherwise be none, and everything would be removed. */
static bool read_limits(struct tidy_job *job)
{
    struct call *call = job->call;
    const char *only = call_cstring(call, "age_size_only");

    if (argument_is_blank(call, "age") || argument_is_blank(call, "size"))
        return error_set(call->err, "age or size is blank. For no limit, write 0");
    if (!(job->days >= 0))
        return error_set(call->err, "age must not be negative");
    if (!read_size(call, &job->bytes) ||
        !check_choice(call, "time_comparison", STRLIST(call->arena, "atime", "mtime", "ctime")) ||
        !check_choice(call, "age_size_logical_operator", STRLIST(call->arena, "OR", "AND")) ||
        !check_choice(call, "age_size_only", STRLIST(call->arena, "age", "size")))
        return false;
    if (!only)
        return true;

    bool by_age = strcasecmp(only, "age") == 0;

    *(by_age ? &job->bytes : &job->days) = 0;
    return call_was_passed(call, by_age ? "age" : "size") ||
           error_set(call->err, "age_size_only is %s, which is not given", only);
}

struct value *file_tidied(struct call *call)
{
    const char *root = path_absolute_argument(call, "name");
    struct tidy_job job = {call,
                           any_of(call, call_was_passed(call, "matches") ? call_value(call, "matches")
                                                                         : STRLIST(call->arena, ".*")),
                           any_of(call, call_value(call, "exclude")),
                           call_number(call, "age"),
                           .needs_both =
                               strcasecmp(call_cstring(call, "age_size_logical_operator"), "AND") == 0,
                           .to_remove = value_list(call->arena),
                           .occupied = value_map(call->arena)};

    if (!root || !job.matches || !job.excluded || !read_limits(&job))
        return NULL;
    if (strlist_has(strlist_from(call->arena, call_value(call, "matches")), ""))
        return call_fail(call, "'matches' has a blank pattern, which would match every file");
    if (!dir_exists(root))
        return call_fail(call, "There is no directory %s", root);
    if (!tree_walk(&(struct tree_walk){root, NULL, classify, &job, call_bool(call, "followlinks")},
                   call->err))
        return NULL;
    return remove_listed(call, job.to_remove);
}

struct value *file_pruned(struct call *call)
{
    bool ignores_errors = call_bool(call, "ignore_errors");
    struct prune_options options = {path_absolute_argument(call, "name"),
                                    ignores_errors || call_bool(call, "recurse"),
                                    call_number(call, "older_than"), call_is_test(call)};

    if (!options.root || !dir_exists(options.root))
        return options.root ? state_good(call, "Directory %s is not present", options.root) : NULL;

    struct value *report = prune_directories(call->arena, &options, call->err);

    if (!report)
        return NULL;

    struct value *deleted = map_get(report, "deleted");

    map_remove(report, "result");
    if (map_get(report, "errors")->count && !ignores_errors)
        return state_changes(result_new(call->arena, options.test ? RESULT_PENDING : RESULT_FAILED,
                                        "%s to remove directory %s",
                                        state_tense(call, "Would fail", "Failed"), options.root),
                             report);
    if (!deleted->count)
        return state_good(call, "Nothing to remove from directory %s", options.root);
    if (!options.recurses)
        return state_change_text(state_changed(call, "%s directory %s",
                                               state_tense(call, "Would remove", "Removed"), options.root),
                                 "deleted", options.root);
    list_sort(deleted);
    return state_change(state_changed(call, "%s empty directories under %s",
                                      state_tense(call, "Would recursively remove", "Recursively removed"),
                                      options.root),
                        "deleted", deleted);
}
