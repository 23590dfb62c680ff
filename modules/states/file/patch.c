/* Applying a patch, with the program patch. */
#include "common/format/shell.h"
#include "modules/states/file/common.h"

struct patching {
    struct call *call;
    const char *path;
    const char *text;
    const struct value *options;
};

static bool run_patch(const struct patching *job, const char *direction, bool only_tries,
                      struct process_result *result)
{
    struct call *call = job->call;
    bool is_folder = folder_exists(job->path);
    const char *rejects = call_given(call, "reject_file") ? call_cstring(call, "reject_file") : "-";
    struct value *words = WORDS(call->arena, "patch", "--force", "--no-backup-if-mismatch", direction, "-r",
                                rejects, only_tries ? "--dry-run" : NULL);

    words_add_option(words, "-p", call_cstring(call, "strip"));
    list_extend(words, job->options);
    WORDS_ADD(words, is_folder ? "-d" : NULL, job->path);
    return tool_run(call, &(struct tool){words, .input = job->text}, result);
}

static struct value *patch_text(struct call *call, const char *path)
{
    struct origin_request request = origin_arguments(call, "source", NULL);
    struct origin origin;
    const struct value *variables =
        origin_find(call, &request, &origin) ? arguments_variables(call, path, origin.url) : NULL;

    return variables ? origin_render(call, &origin, call_cstring(call, "template"), variables) : NULL;
}

struct value *file_patch(struct call *call)
{
    struct patching job = {call, path_absolute_argument(call, "name")};
    const struct value *given = call_value(call, "options");
    const struct value *text = job.path ? patch_text(call, job.path) : NULL;
    struct process_result result;

    job.options = given->type == VALUE_LIST ? words_from(call->arena, given)
                                            : shell_split(call->arena, value_content(given), call->err);
    if (!text || !job.options)
        return NULL;
    if (file_is_missing(job.path))
        return result_new(call->arena, call_is_dry(call) ? RESULT_PENDING : RESULT_FAILED,
                          "%s does not exist", job.path);
    job.text = text->text.data;
    if (!run_patch(&job, "--reverse", true, &result))
        return NULL;
    if (result.status == 0)
        return state_good(call, "Patch was already applied");
    if (!run_patch(&job, "--forward", true, &result) ||
        (result.status == 0 && !call_is_dry(call) && !run_patch(&job, "--forward", false, &result)))
        return NULL;
    if (result.status != 0)
        return call_fail(call, "Patch would not apply cleanly, no changes made:\n%s%s", result.out.data,
                         result.err.data);
    return state_change_text(
        state_changed(call, "%s",
                      state_tense(call, "The patch would be applied", "Patch successfully applied")),
        "stdout", result.out.data);
}
