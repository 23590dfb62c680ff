#include "modules/states/file/ensure.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/format/shell.h"
#include "common/value/redact.h"
#include "fileserver/hash.h"
#include "system/file/attributes.h"
#include "system/file/backup.h"
#include "system/file/install.h"

static bool content_of(struct call *call, const struct wanted_file *wanted, struct content *content)
{
    *content = (struct content){wanted->text ? wanted->text->text : BYTES("")};
    if (wanted->text || !wanted->file_source)
        return true;
    content->path = file_source_fetch(call, wanted->file_source);
    return content->path != NULL;
}

static bool gives_content(const struct wanted_file *wanted)
{
    return (wanted->text || wanted->file_source) && !wanted->keeps_content;
}

/* With a hash that is known in advance, nothing is fetched to find out. */
static bool is_known_right(struct call *call, const struct wanted_file *wanted, const char *path)
{
    const struct file_source *file_source = wanted->file_source;

    return !wanted->text && file_source->hash &&
           hash_matches_file(call->arena, path, file_source->hash_type, file_source->hash);
}

static bool run_check(struct call *call, const char *command, const char *trial)
{
    struct buffer line = {0};
    struct value *options = value_map(call->arena);

    buffer_printf(&line, "%s ", command);
    shell_quote(&line, bytes_of(trial));
    map_set(options, "python_shell", value_bool(true));
    map_set(options, "redirect_stderr", value_bool(true));
    map_set_text(options, "output_loglevel", "quiet"); /* a checker quotes the lines that it refuses */

    const struct value *ran = call_other(
        call, "cmd.run_all", STRLIST(call->arena, buffer_finish(&line, call->arena).data), options);

    if (ran && value_truthy(map_get(ran, "retcode")))
        return error_set(call->err, "check_cmd execution failed\n%s",
                         redact_pillar_values(call->arena, call->host->pillar,
                                              value_content(map_get(ran, "stdout")).data));
    return ran != NULL;
}

static bool passes_check(struct call *call, const struct wanted_file *wanted, struct content content)
{
    const char *suffix = wanted->tmp_ext ? wanted->tmp_ext : "";
    char *trial =
        arena_printf(call->arena, "%s/brine.XXXXXX%s", wanted->tmp_dir ? wanted->tmp_dir : P_tmpdir, suffix);

    if (!location_check(trial, call->err))
        return false;

    int fd = mkostemps(trial, (int)strlen(suffix), O_CLOEXEC);

    if (fd == -1)
        return error_errno(call->err, "cannot create %s for check_cmd", trial);
    close(fd);

    bool passes =
        install_file(trial, content, &wanted->perms, call->err) && run_check(call, wanted->check_cmd, trial);

    file_remove(trial, &(struct error){0});
    return passes;
}

static bool make_way(struct call *call, const struct wanted_file *wanted, const char *path)
{
    const char *parent = path_parent(call->arena, path);
    struct perms perms = wanted->perms;

    perms.mode = wanted->dir_mode != -1 ? wanted->dir_mode : perms_dir_mode(perms.mode);
    if (wanted->makes_dirs)
        return perms_make_dirs(call->arena, parent, &perms, call->err);
    return dir_exists(parent) || error_set(call->err, "Parent directory not present");
}

static bool write_out(struct call *call, const struct wanted_file *wanted, const char *path,
                      struct content content)
{
    if (wanted->check_cmd && !passes_check(call, wanted, content))
        return hide_quoted_lines(call, path);
    if (path_type(path, false) == S_IFREG && !backup_before_change(call, wanted->path))
        return false;
    if (!make_way(call, wanted, path))
        return false;

    int locks = wanted->flags ? attributes_unlock(path) : 0;
    bool ok = (wanted->keeps_inode ? install_over : install_file)(path, content, &wanted->perms, call->err);

    attributes_relock(path, locks);
    return ok;
}

static bool set_perms(struct call *call, const struct wanted_file *wanted, const char *path)
{
    int locks = wanted->flags ? attributes_unlock(path) : 0;
    bool ok = perms_enforce(path, &wanted->perms, false, call->err);

    attributes_relock(path, locks);
    return ok;
}

static struct value *create(struct call *call, const struct wanted_file *wanted, const char *path)
{
    struct arena *arena = call->arena;
    struct value *changes = value_map(arena);
    struct stat as_made = {.st_uid = geteuid(), .st_gid = getegid(), .st_mode = S_IFREG};
    struct content content = {BYTES("")};
    /* A dry run needs the hash of a download, but not the download. */
    bool needs_content = !call_is_test(call) || wanted->diffs_new_file;

    if (needs_content && !content_of(call, wanted, &content))
        return NULL;

    const struct value *diff =
        wanted->diffs_new_file ? content_diff(arena, (struct content){BYTES("")}, content, false, call->err)
                               : value_text(arena, "New file");

    if (!diff || (!call_is_test(call) && !write_out(call, wanted, path, content)))
        return NULL;
    if (!call_is_test(call))
        attributes_label_new_file(call, path);
    else if (!wanted->diffs_new_file || !diff->text.len)
        map_set_text(changes, "newfile", wanted->path);
    if (!wanted->text && !wanted->file_source && !call_is_test(call))
        map_set(changes, "new", value_printf(arena, "file %s created", wanted->path));
    else if (needs_content)
        map_set(changes, "diff", wanted->diffs_new_file ? shown_whole_diff(call, path, diff) : diff);
    if (!call_is_test(call))
        map_update(changes, perms_differences(arena, &wanted->perms, &as_made));
    return changes;
}

static struct value *update(struct call *call, const struct wanted_file *wanted, const char *path,
                            const struct stat *status, bool *is_cosmetic)
{
    struct value *changes = perms_differences(call->arena, &wanted->perms, status);
    bool is_link = S_ISLNK(status->st_mode);
    bool is_right = !gives_content(wanted) || (!is_link && is_known_right(call, wanted, path));
    struct content content;

    if (!is_right && !content_of(call, wanted, &content))
        return NULL;
    if (is_right || (!is_link && content_is_in(call->arena, content, path)))
        return call_is_test(call) || !changes->count || set_perms(call, wanted, path) ? changes : NULL;
    *is_cosmetic =
        !is_link && diff_ignore_covers(call->arena, &wanted->ignore, (struct content){.path = path}, content);

    const struct value *diff =
        is_link ? value_text(call->arena, "Replace symbolic link with regular file")
                : content_diff(call->arena, (struct content){.path = path}, content, false, call->err);

    if (!diff || (!call_is_test(call) && !write_out(call, wanted, path, content)))
        return NULL;
    map_set(changes, "diff", shown_whole_diff(call, path, diff));
    return changes;
}

static bool set_attributes(struct call *call, const struct wanted_file *wanted, const char *path,
                           struct value *changes)
{
    if ((!wanted->context && !wanted->flags) || path_type(path, false) != S_IFREG)
        return true;
    return (!wanted->context ||
            attributes_set_context(call, path, wanted->context, call_is_test(call), changes)) &&
           (!wanted->flags ||
            attributes_set_flags(path, wanted->flags, call_is_test(call), changes, call->err));
}

static bool ensure(struct call *call, const struct wanted_file *wanted, struct ensured_file *done)
{
    const char *path =
        wanted->replaces_link ? wanted->path : path_followed(call->arena, wanted->path, call->err);
    struct stat status;

    if (!path)
        return false;
    if (lstat(path, &status) == -1)
        done->changes = create(call, wanted, path);
    else if (S_ISDIR(status.st_mode))
        return error_set(call->err, "Specified target %s is a directory", wanted->path);
    else if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode) && gives_content(wanted))
        return error_set(call->err, "Specified target %s is not a regular file", wanted->path);
    else if (S_ISLNK(status.st_mode) && !gives_content(wanted) && wanted->perms.user &&
             wanted->perms.uid != status.st_uid && !location_check(path, call->err))
        return false; /* under a new owner, a planted link would be trusted */
    else
        done->changes = update(call, wanted, path, &status, &done->is_cosmetic);
    if (value_truthy(done->changes) && call_is_test(call) &&
        !location_check(wanted->replaces_link ? path_parent(call->arena, path) : path, call->err))
        done->changes = NULL;
    return done->changes && set_attributes(call, wanted, path, done->changes);
}

bool ensure_file(struct call *call, const struct wanted_file *wanted, struct ensured_file *done)
{
    *done = (struct ensured_file){0};

    bool ok = ensure(call, wanted, done);

    if (wanted->file_source && wanted->drops_source)
        file_source_drop_cached(call, wanted->file_source->url, wanted->file_source->request.saltenv);
    if (!done->changes)
        done->changes = value_map(call->arena);
    done->is_cosmetic = done->is_cosmetic && done->changes->count == 1;
    return ok;
}

static struct value *report(const struct call *call, const struct wanted_file *wanted,
                            const struct value *changes)
{
    const char *path = wanted->path;

    if (changes->count && call_is_test(call))
        return state_changes(state_pending(call,
                                           "The file %s is set to be changed\nNote: No changes made, actual "
                                           "changes may\nbe different due to other states.",
                                           path),
                             changes);
    if (changes->count)
        return state_changes(map_get(changes, "new") ? state_good(call, "Empty file")
                                                     : state_good(call, "File %s updated", path),
                             changes);
    if (!gives_content(wanted))
        return state_good(call, "File %s exists with proper permissions. No changes made.", path);
    return state_good(call, "%s %s is in the correct state", state_tense(call, "The file", "File"), path);
}

struct value *ensure_file_state(struct call *call, const struct wanted_file *wanted)
{
    struct ensured_file done;

    if (!ensure_file(call, wanted, &done))
        return done.changes->count ? state_changes(state_failed(call, "%s", call->err->text), done.changes)
                                   : NULL;

    struct value *result = report(call, wanted, done.changes);

    if (done.is_cosmetic)
        map_set(result, "skip_req", value_bool(true));
    return result;
}
