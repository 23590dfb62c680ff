/* Reading, searching and editing text files. */
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/format/diff.h"
#include "common/format/shell.h"
#include "modules/common/editors/editors.h"
#include "modules/exec/file/functions.h"
#include "system/file/backup.h"
#include "system/file/diff_ignore.h"
#include "system/file/file_source.h"
#include "system/file/install.h"
#include "system/file/path.h"

enum {
    TAIL_BYTES = 4096,
};

struct value *text_read(struct call *call)
{
    struct bytes content;

    if (!file_read(call->arena, path_argument(call, "path"), &content, call->err))
        return NULL;
    return call_bool(call, "binary") ? value_bytes(call->arena, content) : value_string(call->arena, content);
}

static const struct value *given_lines(const struct call *call)
{
    return strlist_from(call->arena, call_value(call, call_value(call, "args")->count ? "args" : "lines"));
}

static struct bytes lines_ended(const struct call *call, const char *newline)
{
    const struct value *lines = given_lines(call);
    struct buffer out = {0};

    for (size_t i = 0; i < lines->count; i++) {
        buffer_add(&out, value_content(lines->items[i]));
        buffer_add_text(&out, newline);
    }
    return buffer_finish(&out, call->arena);
}

static struct value *report_lines(const struct call *call, const char *verb, const char *path)
{
    return value_printf(call->arena, "%s %u lines to \"%s\"", verb, given_lines(call)->count, path);
}

struct value *text_write(struct call *call)
{
    const char *path = path_argument(call, "path");

    return backup_before_change(call, path) && atomic_file_write(path, lines_ended(call, "\n"), call->err)
               ? report_lines(call, "Wrote", path)
               : NULL;
}

/* Reads only the file's end, since a log may be large. Empty for all but a regular file. */
static struct bytes tail_of(struct arena *arena, const char *path)
{
    char *tail = arena_alloc(arena, TAIL_BYTES);
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size
                 ? location_open_path(path, O_RDONLY | O_NONBLOCK, 0, &(struct error){0})
                 : -1;
    ssize_t len = fd == -1 ? 0 : pread(fd, tail, TAIL_BYTES, MAX(0, status.st_size - TAIL_BYTES));

    if (fd != -1)
        close(fd);
    return (struct bytes){tail, (size_t)MAX(0, len)};
}

struct value *text_append(struct call *call)
{
    const char *path = path_argument(call, "path");
    struct bytes tail = tail_of(call->arena, path);
    const char *newline = edit_newline_of(tail);
    struct buffer more = {0};

    if (tail.len && !bytes_ends_with(tail, BYTES("\n")))
        buffer_add_text(&more, newline);
    buffer_add(&more, lines_ended(call, newline));
    return atomic_file_append(path, buffer_finish(&more, call->arena), call->err)
               ? report_lines(call, "Wrote", path)
               : NULL;
}

static bool prepend_lines(struct edit *edit, struct buffer *out)
{
    buffer_add(out, lines_ended(edit->call, edit->newline));
    buffer_add(out, edit->text);
    return true;
}

struct value *text_prepend(struct call *call)
{
    struct edit edit = {call, path_argument(call, "path"), prepend_lines, .creates = true};

    return edit_apply(&edit) ? report_lines(call, "Prepended", edit.path) : NULL;
}

static struct value *search(struct edit edit, unsigned more_flags)
{
    struct call *call = edit.call;
    struct regex *regex = edit_compile(call, call_bytes(call, "pattern"), more_flags);

    if (regex && call_bool(call, "ignore_if_missing") && file_is_missing(edit.path))
        return value_bool(false);

    enum regex_result found =
        regex && edit_read(&edit) ? regex_find(regex, edit.text, REGEX_ANYWHERE, call->err) : REGEX_FAILED;

    return found == REGEX_FAILED ? NULL : value_bool(found == REGEX_FOUND);
}

struct value *text_search(struct call *call)
{
    return search((struct edit){call, path_argument(call, "path")},
                  call_bool(call, "multiline") ? REGEX_MULTILINE : 0);
}

struct value *text_contains(struct call *call)
{
    struct bytes wanted = bytes_trim(call_bytes(call, "text"));
    struct bytes content;

    if (!file_read(call->arena, path_argument(call, "path"), &content, call->err))
        return call->err->code == ENOENT ? value_bool(false) : NULL;
    return value_bool(memmem(content.data, content.len, wanted.data, wanted.len));
}

struct value *text_contains_regex(struct call *call)
{
    struct edit edit = {call, path_argument(call, "path"), .creates = true};
    struct regex *regex = regex_compile(call->arena, call_bytes(call, "regex"), 0, call->err);

    if (!regex || !edit_read(&edit))
        return NULL;

    const struct value *lines = diff_lines(call->arena, edit.text);

    for (size_t i = 0; i < lines->count; i++) {
        struct bytes line = lines->items[i]->text;

        line = bytes_from(line, strspn(line.data, call_cstring(call, "lchar")));
        if (regex_test(regex, line, REGEX_ANYWHERE) ||
            regex_test(regex, edit_without_newline(line), REGEX_ANYWHERE))
            return value_bool(true);
    }
    return value_bool(false);
}

/* The diff, or without show_changes whether there is one. */
static struct value *apply(struct edit edit, bool test)
{
    edit.test = test;

    struct value *diff = edit_apply(&edit);

    return !diff || call_bool(edit.call, "show_changes") ? diff : value_bool(diff->text.len);
}

struct value *text_replace(struct call *call)
{
    const char *path = path_argument(call, "path");

    if (call_bool(call, "ignore_if_missing") && file_is_missing(path))
        return value_bool(false);

    struct edit edit = replace_edit(call, path);

    edit.replaces_inode = !call_bool(call, "preserve_inode");
    if (!call_bool(call, "search_only"))
        return apply(edit, call_bool(call, "dry_run"));
    if (call_bool(call, "append_if_not_found") || call_bool(call, "prepend_if_not_found"))
        return call_refuse(
            call, "search_only changes nothing, so it excludes append_if_not_found and prepend_if_not_found");
    return search(edit, 0);
}

struct value *text_line(struct call *call)
{
    const char *path = path_argument(call, "path");

    if (call_bool(call, "quiet") && file_is_missing(path))
        return value_bool(false);

    struct value *diff = apply(line_edit(call, path), false);

    return !diff || value_truthy(diff) ? diff : value_bool(false);
}

struct value *text_blockreplace(struct call *call)
{
    return apply(block_edit(call, path_argument(call, "path"), call_value(call, "content")),
                 call_bool(call, "dry_run"));
}

static struct value *change_comments(struct call *call, bool comments)
{
    struct edit edit = comment_edit(call, path_argument(call, "path"), comments);
    struct value *diff = edit_apply(&edit);

    return !diff || diff->text.len ? diff : value_bool(false);
}

struct value *text_comment(struct call *call)
{
    return change_comments(call, true);
}

struct value *text_uncomment(struct call *call)
{
    return change_comments(call, false);
}

static const char *fetched(struct call *call, const char *parameter)
{
    const char *hash = call_cstring(call, arena_printf(call->arena, "source_hash_%s", parameter));
    struct file_source_request request = {call_value(call, parameter), call_cstring(call, "saltenv"), hash,
                                          .skips_verifying = !hash};
    struct file_source source;

    return file_source_find(call, &request, &source) ? file_source_fetch(call, &source) : NULL;
}

struct value *text_get_diff(struct call *call)
{
    struct content old = {.path = fetched(call, "file1")};
    struct content new = {.path = old.path ? fetched(call, "file2") : NULL};
    struct value *diff =
        new.path ? content_diff(call->arena, old, new, call_bool(call, "show_filenames"), call->err) : NULL;
    struct diff_ignore ignore = diff_ignore_arguments(call);
    bool differs = value_truthy(diff);

    if (differs && call_bool(call, "template") && content_diffs_are_obfuscated(call))
        diff = value_text(call->arena, OBFUSCATED_DIFF);
    else if (differs && !call_bool(call, "show_changes"))
        diff = value_text(call->arena, "<show_changes=False>");
    if (!diff || !ignore.ignores_order)
        return diff;

    struct value *pair = value_list(call->arena);

    list_append(pair, value_bool(differs && !diff_ignore_covers(call->arena, &ignore, old, new)));
    list_append(pair, diff);
    return pair;
}

struct value *text_grep(struct call *call)
{
    struct value *words = STRLIST(call->arena, "grep");
    const struct value *options = shell_split(
        call->arena, bytes_of(strlist_join(strlist_from(call->arena, call_value(call, "opts")), " ")),
        call->err);
    struct value *args = value_list(call->arena);

    if (!options)
        return NULL;
    list_extend(words, options);
    list_append(args,
                STRLIST_ADD(words, "-e", call_cstring(call, "pattern"), "--", path_argument(call, "path")));

    struct value *ran = call_other(call, "cmd.run_all", args, NULL);

    call->retcode = call->host->retcode; /* by which a condition knows that no line matches */
    return ran;
}
