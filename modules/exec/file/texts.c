/* Reading, searching and editing text files. */
#include "common/format/shell.h"
#include "modules/exec/admin/tool.h"
#include "modules/exec/file/editors.h"
#include "modules/exec/file/functions.h"
#include "modules/exec/file/install.h"
#include "modules/exec/file/origin.h"
#include "modules/exec/file/path.h"

struct value *text_read(struct call *call)
{
    struct bytes content;

    if (!file_read(call->arena, path_argument(call, "path"), &content, call->err))
        return NULL;
    return call_bool(call, "binary") ? value_bytes(call->arena, content) : value_string(call->arena, content);
}

static bool write_lines(struct edit *edit, struct buffer *out)
{
    for (size_t i = 0; i < edit->input->count; i++)
        buffer_printf(out, "%s%s", word_at(edit->input, i), edit->newline);
    return true;
}

static bool append_lines(struct edit *edit, struct buffer *out)
{
    buffer_add(out, edit->text);
    edit_end_line(edit, out);
    return write_lines(edit, out);
}

static bool prepend_lines(struct edit *edit, struct buffer *out)
{
    write_lines(edit, out);
    buffer_add(out, edit->text);
    return true;
}

static struct value *put_lines(struct call *call, editor *change, const char *verb)
{
    const struct value *lines = call_value(call, call_value(call, "args")->count ? "args" : "lines");
    struct edit edit = {call, path_argument(call, "path"), change, words_from(call->arena, lines),
                        .creates = true};

    return edit_apply(&edit)
               ? value_printf(call->arena, "%s %u lines to \"%s\"", verb, lines->count, edit.path)
               : NULL;
}

struct value *text_write(struct call *call)
{
    return put_lines(call, write_lines, "Wrote");
}

struct value *text_append(struct call *call)
{
    return put_lines(call, append_lines, "Wrote");
}

struct value *text_prepend(struct call *call)
{
    return put_lines(call, prepend_lines, "Prepended");
}

struct value *text_search(struct call *call)
{
    struct edit edit = {call, path_argument(call, "path"), .creates = call_bool(call, "ignore_if_missing")};
    struct regex *regex =
        edit_compile(call, call_bytes(call, "pattern"), call_bool(call, "multiline") ? REGEX_MULTILINE : 0);
    enum regex_result found =
        regex && edit_read(&edit) ? regex_find(regex, edit.text, REGEX_ANYWHERE, call->err) : REGEX_FAILED;

    return found == REGEX_FAILED ? NULL : value_bool(found == REGEX_FOUND && file_exists(edit.path));
}

/* The second parameter is `text`, or `regex`. */
struct value *text_contains(struct call *call)
{
    const char *parameter = call->function->params[1].name;
    struct bytes wanted = call_bytes(call, parameter);
    struct edit edit = {call, path_argument(call, "path")};

    if (file_is_missing(edit.path))
        return value_bool(false);
    if (!edit_read(&edit))
        return NULL;
    if (str_is(parameter, "text"))
        return value_bool(strstr(edit.text.data, str_trimmed(call->arena, wanted)));

    struct regex *regex = regex_compile(call->arena, wanted, REGEX_MULTILINE, call->err);

    return regex ? value_bool(regex_test(regex, edit.text, REGEX_ANYWHERE)) : NULL;
}

/* The diff, or without show_changes whether there is one. */
static struct value *apply(struct edit edit, bool dry)
{
    edit.dry = dry;

    struct value *diff = edit_apply(&edit);

    return !diff || call_bool(edit.call, "show_changes") ? diff : value_bool(diff->text.len);
}

struct value *text_replace(struct call *call)
{
    const char *path = path_argument(call, "path");

    if (call_bool(call, "ignore_if_missing") && file_is_missing(path))
        return value_bool(false);
    return apply(replace_edit(call, path), call_bool(call, "dry_run"));
}

struct value *text_line(struct call *call)
{
    const char *path = path_argument(call, "path");

    return call_bool(call, "quiet") && file_is_missing(path) ? value_bool(false)
                                                             : apply(line_edit(call, path), false);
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
    struct origin origin;

    return origin_find(call,
                       &(struct origin_request){call_value(call, parameter), call_cstring(call, "saltenv"),
                                                .skips_verifying = true},
                       &origin)
               ? origin_fetch(call, &origin)
               : NULL;
}

struct value *text_get_diff(struct call *call)
{
    struct content old = {.path = fetched(call, "file1")};
    struct content new = {.path = old.path ? fetched(call, "file2") : NULL};

    return new.path ? content_diff(call->arena, old, new, call_bool(call, "show_filenames"), call->err)
                    : NULL;
}

struct value *text_grep(struct call *call)
{
    struct value *words = WORDS(call->arena, "grep");
    const struct value *options = shell_split(
        call->arena, bytes_of(words_join(words_from(call->arena, call_value(call, "opts")), " ")), call->err);
    struct value *args = value_list(call->arena);

    if (!options)
        return NULL;
    list_extend(words, options);
    list_append(args,
                WORDS_ADD(words, "-e", call_cstring(call, "pattern"), "--", path_argument(call, "path")));
    return call_other(call, "cmd.run_all", args, NULL);
}
