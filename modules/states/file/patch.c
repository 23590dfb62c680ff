/* file.patch, with the program patch. */
#include <stdio.h>
#include <stdlib.h>

#include "common/format/shell.h"
#include "modules/states/file/common.h"
#include "system/file/install.h"

struct patch_job {
    struct call *call;
    const char *path;
    const char *text;
    const struct value *options;
};

enum patch_attempt {
    LIST,
    TRY_REVERSE,
    TRY,
    SAVE_REJECTS,
    APPLY,
};

/* Refuses the options with which the state could not tell what has been applied. */
static bool check_options(const struct patch_job *job)
{
    static const char *const refused[] = {"-N", "--forward", "-r", "--reject-file", "-o", "--output"};
    struct value *found = value_list(job->call->arena);

    for (size_t i = 0; i < job->options->count; i++) {
        for (size_t j = 0; j < COUNT_OF(refused); j++) {
            if (str_starts(strlist_at(job->options, i), refused[j]))
                list_append(found, job->options->items[i]);
        }
    }
    return !found->count ||
           error_set(job->call->err, "options cannot have %s, which file.patch controls itself",
                     strlist_join(found, ", "));
}

/* `output` takes the patched text in the place of the files themselves, unless it is NULL. */
static bool run_patch(const struct patch_job *job, enum patch_attempt attempt, const char *output,
                      struct process_result *result)
{
    struct call *call = job->call;
    struct value *words = STRLIST(call->arena, "patch", "--force", "--no-backup-if-mismatch",
                                  attempt == TRY_REVERSE ? "--reverse" : "--forward", "-r",
                                  attempt == SAVE_REJECTS ? call_cstring(call, "reject_file") : "-",
                                  attempt <= TRY ? "--dry-run" : NULL);

    strlist_add_option(words, "-o", output);
    strlist_add_option(words, "-p", call_cstring(call, "strip"));
    list_extend(words, job->options);
    STRLIST_ADD(words, attempt == LIST ? "--verbose" : NULL, dir_exists(job->path) ? "-d" : NULL, job->path);
    return tool_run(call, &(struct tool){words, .input = job->text}, result);
}

static struct value *patch_text(struct call *call, const char *path)
{
    struct file_source_request request = file_source_arguments(call, "source", NULL);
    struct file_source source;
    const struct value *variables =
        file_source_find(call, &request, &source) ? arguments_variables(call, path, source.url) : NULL;

    return variables ? file_source_render(call, &source, call_cstring(call, "template"), variables) : NULL;
}

/*
 * patch would rename a new file over the old one, so one file is patched aside and then written as an edit.
 */
static bool run_aside(const struct patch_job *job, enum patch_attempt attempt, struct process_result *result)
{
    struct call *call = job->call;
    char *directory = arena_printf(call->arena, "%s/brine.XXXXXX", P_tmpdir);

    if (!mkdtemp(directory))
        return error_errno(call->err, "cannot create a directory in %s", P_tmpdir);

    const char *output = path_join(call->arena, directory, "patched");
    struct error ignored;
    bool ok = run_patch(job, attempt, output, result) &&
              (attempt != APPLY || result->status != 0 ||
               install_over(job->path, (struct content){.path = output}, &PERMS_ANY, call->err));

    dir_remove(directory, &ignored);
    return ok;
}

/*
 * Whether it changes one file's text and no more: -o would join several parts, and drop a mode or a backup.
 */
static bool is_plain_edit(const struct patch_job *job)
{
    const char *first = strstr(job->text, "\n+++ ");

    return !dir_exists(job->path) && !job->options->count && !(first && strstr(first + 1, "\n+++ ")) &&
           !strstr(job->text, "\n+++ /dev/null") && !strstr(job->text, "\nnew mode ");
}

/*
 * The paths of the files that it changes, copies or renames. patch quotes an unusual name as a shell would.
 */
static struct value *paths_of(const struct patch_job *job)
{
    struct call *call = job->call;
    struct value *paths = value_list(call->arena);
    struct process_result result;

    if (!dir_exists(job->path))
        return STRLIST_ADD(paths, job->path);
    if (!run_patch(job, LIST, NULL, &result))
        return NULL;

    const struct value *lines = strlist_split_at(call->arena, result.out.data, "\n");

    for (size_t i = 0; i < lines->count; i++) {
        struct bytes line = lines->items[i]->text;

        if (!bytes_starts_with(line, BYTES("checking file ")))
            continue;

        /* It may end in "(renamed from OTHER)". */
        bool has_source = bytes_ends_with(line, BYTES(")"));
        const struct value *words =
            shell_split(call->arena, bytes_slice(line, 0, line.len - has_source), call->err);

        if (!words)
            return NULL;
        STRLIST_ADD(paths, path_join(call->arena, job->path, strlist_at(words, 2)),
                    has_source ? path_join(call->arena, job->path, strlist_at(words, words->count - 1))
                               : NULL);
    }
    return paths;
}

/* patch follows any link that stays within its directory. */
static bool prepare(const struct patch_job *job)
{
    struct call *call = job->call;
    const struct value *paths = paths_of(job);

    for (size_t i = 0; paths && i < paths->count; i++) {
        if (!location_check(strlist_at(paths, i), call->err) ||
            (!call_is_test(call) && !backup_before_change(call, strlist_at(paths, i))))
            return false;
    }
    return paths != NULL;
}

static struct value *apply(const struct patch_job *job)
{
    struct call *call = job->call;
    struct process_result result;

    if (!run_patch(job, TRY_REVERSE, NULL, &result))
        return NULL;
    if (result.status == 0)
        return state_good(call, "Patch was already applied");
    if (!run_patch(job, TRY, NULL, &result))
        return NULL;
    if (result.status != 0) {
        if (call_given(call, "reject_file") && !call_is_test(call) && !run_aside(job, SAVE_REJECTS, &result))
            return NULL;
        return call_fail(call, "Patch would not apply cleanly, so nothing was changed:\n%s%s",
                         result.out.data, result.err.data);
    }
    if (!prepare(job))
        return NULL;
    if (!call_is_test(call) &&
        !(is_plain_edit(job) ? run_aside(job, APPLY, &result) : run_patch(job, APPLY, NULL, &result)))
        return NULL;

    struct value *report =
        result.status != 0
            ? state_failed(call, "Failed to apply patch")
            : state_changed(call, "%s",
                            state_tense(call, "The patch would be applied", "Patch successfully applied"));

    state_change(report, "retcode", value_int(call->arena, result.status));
    state_change(report, "stderr", value_string(call->arena, bytes_trim_right(result.err)));
    return state_change(report, "stdout", value_string(call->arena, bytes_trim_right(result.out)));
}

struct value *file_patch(struct call *call)
{
    struct patch_job job = {call, path_absolute_argument(call, "name")};
    const struct value *given = call_value(call, "options");
    const struct value *text = job.path ? patch_text(call, job.path) : NULL;

    job.options = given->type == VALUE_LIST ? strlist_from(call->arena, given)
                                            : shell_split(call->arena, value_content(given), call->err);
    if (!text || !job.options || !check_options(&job))
        return NULL;
    if (file_is_missing(job.path))
        return state_lacking(call, "%s does not exist", job.path);
    if (call_given(call, "reject_file") && !path_absolute_argument(call, "reject_file"))
        return NULL;
    job.path = path_followed(call->arena, job.path, call->err);
    if (!job.path || !location_check(job.path, call->err) ||
        (call_given(call, "reject_file") && !location_check(call_cstring(call, "reject_file"), call->err)))
        return NULL;
    job.text = arena_copy(call->arena, text->text);
    return apply(&job);
}
