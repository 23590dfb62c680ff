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

static bool content_of(struct call *call, const struct file_spec *spec, struct content *content)
{
    *content = (struct content){spec->text ? spec->text->text : BYTES("")};
    if (spec->text || !spec->source)
        return true;
    content->path = file_source_fetch(call, spec->source);
    return content->path != NULL;
}

static bool gives_content(const struct file_spec *spec)
{
    return (spec->text || spec->source) && !spec->keeps_content;
}

/* With a hash that is known in advance, nothing is fetched to find out. */
static bool is_known_right(struct call *call, const struct file_spec *spec, const char *path)
{
    const struct file_source *source = spec->source;

    return !spec->text && source->hash &&
           hash_matches_file(call->arena, path, source->hash_type, source->hash);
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

static bool passes_check(struct call *call, const struct file_spec *spec, struct content content)
{
    const char *suffix = spec->tmp_ext ? spec->tmp_ext : "";
    char *trial =
        arena_printf(call->arena, "%s/brine.XXXXXX%s", spec->tmp_dir ? spec->tmp_dir : P_tmpdir, suffix);

    if (!location_check(trial, call->err))
        return false;

    int fd = mkostemps(trial, (int)strlen(suffix), O_CLOEXEC);

    if (fd == -1)
        return error_errno(call->err, "cannot create %s for check_cmd", trial);
    close(fd);

    bool passes =
        install_file(trial, content, &spec->perms, call->err) && run_check(call, spec->check_cmd, trial);

    file_remove(trial, &(struct error){0});
    return passes;
}

static bool make_way(struct call *call, const struct file_spec *spec, const char *path)
{
    const char *parent = path_parent(call->arena, path);
    struct perms perms = spec->perms;

    perms.mode = spec->dir_mode != -1 ? spec->dir_mode : perms_dir_mode(perms.mode);
    if (spec->makes_dirs)
        return perms_make_dirs(call->arena, parent, &perms, call->err);
    return dir_exists(parent) || error_set(call->err, "Parent directory not present");
}

static bool write_out(struct call *call, const struct file_spec *spec, const char *path,
                      struct content content)
{
    if (spec->check_cmd && !passes_check(call, spec, content))
        return hide_quoted_lines(call, path);
    if (path_type(path, false) == S_IFREG && !backup_before_change(call, spec->path))
        return false;
    if (!make_way(call, spec, path))
        return false;

    int locks = spec->flags ? attributes_unlock(path) : 0;
    bool ok = (spec->keeps_inode ? install_over : install_file)(path, content, &spec->perms, call->err);

    attributes_relock(path, locks);
    return ok;
}

static bool set_perms(struct call *call, const struct file_spec *spec, const char *path)
{
    int locks = spec->flags ? attributes_unlock(path) : 0;
    bool ok = perms_enforce(path, &spec->perms, false, call->err);

    attributes_relock(path, locks);
    return ok;
}

static struct value *create(struct call *call, const struct file_spec *spec, const char *path)
{
    struct arena *arena = call->arena;
    struct value *changes = value_map(arena);
    struct stat as_made = {.st_uid = geteuid(), .st_gid = getegid(), .st_mode = S_IFREG};
    struct content content = {BYTES("")};
    /* A test=True run needs the hash of a download, but not the download. */
    bool needs_content = !call_is_test(call) || spec->diffs_new_file;

    if (needs_content && !content_of(call, spec, &content))
        return NULL;

    const struct value *diff =
        spec->diffs_new_file ? content_diff(arena, (struct content){BYTES("")}, content, false, call->err)
                             : value_text(arena, "New file");

    if (!diff || (!call_is_test(call) && !write_out(call, spec, path, content)))
        return NULL;
    if (!call_is_test(call))
        attributes_label_new_file(call, path);
    else if (!spec->diffs_new_file || !diff->text.len)
        map_set_text(changes, "newfile", spec->path);
    if (!spec->text && !spec->source && !call_is_test(call))
        map_set(changes, "new", value_printf(arena, "file %s created", spec->path));
    else if (needs_content)
        map_set(changes, "diff", spec->diffs_new_file ? shown_whole_diff(call, path, diff) : diff);
    if (!call_is_test(call))
        map_update(changes, perms_differences(arena, &spec->perms, &as_made));
    return changes;
}

static struct value *update(struct call *call, const struct file_spec *spec, const char *path,
                            const struct stat *status, bool *is_cosmetic)
{
    struct value *changes = perms_differences(call->arena, &spec->perms, status);
    bool is_link = S_ISLNK(status->st_mode);
    bool is_right = !gives_content(spec) || (!is_link && is_known_right(call, spec, path));
    struct content content;

    if (!is_right && !content_of(call, spec, &content))
        return NULL;
    if (is_right || (!is_link && content_is_in(call->arena, content, path)))
        return call_is_test(call) || !changes->count || set_perms(call, spec, path) ? changes : NULL;
    *is_cosmetic =
        !is_link && diff_ignore_covers(call->arena, &spec->ignore, (struct content){.path = path}, content);

    const struct value *diff =
        is_link ? value_text(call->arena, "Replace symbolic link with regular file")
                : content_diff(call->arena, (struct content){.path = path}, content, false, call->err);

    if (!diff || (!call_is_test(call) && !write_out(call, spec, path, content)))
        return NULL;
    map_set(changes, "diff", shown_whole_diff(call, path, diff));
    return changes;
}

static bool set_attributes(struct call *call, const struct file_spec *spec, const char *path,
                           struct value *changes)
{
    if ((!spec->context && !spec->flags) || path_type(path, false) != S_IFREG)
        return true;
    return (!spec->context ||
            attributes_set_context(call, path, spec->context, call_is_test(call), changes)) &&
           (!spec->flags || attributes_set_flags(path, spec->flags, call_is_test(call), changes, call->err));
}

static bool ensure(struct call *call, const struct file_spec *spec, struct ensured_file *done)
{
    const char *path = spec->replaces_link ? spec->path : path_followed(call->arena, spec->path, call->err);
    struct stat status;

    if (!path)
        return false;
    if (lstat(path, &status) == -1)
        done->changes = create(call, spec, path);
    else if (S_ISDIR(status.st_mode))
        return error_set(call->err, "Specified target %s is a directory", spec->path);
    else if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode) && gives_content(spec))
        return error_set(call->err, "Specified target %s is not a regular file", spec->path);
    else if (S_ISLNK(status.st_mode) && !gives_content(spec) && spec->perms.user &&
             spec->perms.uid != status.st_uid && !location_check(path, call->err))
        return false; /* under a new owner, a planted link would be trusted */
    else
        done->changes = update(call, spec, path, &status, &done->is_cosmetic);
    if (value_truthy(done->changes) && call_is_test(call) &&
        !location_check(spec->replaces_link ? path_parent(call->arena, path) : path, call->err))
        done->changes = NULL;
    return done->changes && set_attributes(call, spec, path, done->changes);
}

bool ensure_file(struct call *call, const struct file_spec *spec, struct ensured_file *done)
{
    *done = (struct ensured_file){0};

    bool ok = ensure(call, spec, done);

    if (spec->source && spec->drops_source)
        file_source_drop_cached(call, spec->source->url, spec->source->request.saltenv);
    if (!done->changes)
        done->changes = value_map(call->arena);
    done->is_cosmetic = done->is_cosmetic && done->changes->count == 1;
    return ok;
}

static struct value *report(const struct call *call, const struct file_spec *spec,
                            const struct value *changes)
{
    const char *path = spec->path;

    if (changes->count && call_is_test(call))
        return state_changes(
            state_pending(call, "Would change %s, unless an earlier state changes it first", path), changes);
    if (changes->count)
        return state_changes(map_get(changes, "new") ? state_good(call, "Empty file")
                                                     : state_good(call, "File %s updated", path),
                             changes);
    if (!gives_content(spec))
        return state_good(call, "File %s exists with proper permissions. No changes made.", path);
    return state_good(call, "%s %s is in the correct state", state_tense(call, "The file", "File"), path);
}

struct value *ensure_file_state(struct call *call, const struct file_spec *spec)
{
    struct ensured_file done;

    if (!ensure_file(call, spec, &done))
        return done.changes->count ? state_changes(state_failed(call, "%s", call->err->text), done.changes)
                                   : NULL;

    struct value *result = report(call, spec, done.changes);

    if (done.is_cosmetic)
        map_set(result, "skip_req", value_bool(true));
    return result;
}
