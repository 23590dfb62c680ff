/* file.line: inserts, ensures, replaces or deletes one line. */
#include <strings.h>
#include <time.h>

#include "common/format/diff.h"
#include "modules/common/editors/editors.h"

struct edited_lines {
    struct edit *edit;
    struct value *lines;
    struct bytes content;
};

/* Where a pattern was found. */
struct anchor {
    size_t count;
    size_t first;
};

/* A pattern counts both as a regular expression and as plain text. */
static bool find(const struct edited_lines *text, struct bytes pattern, bool must_compile,
                 struct anchor *anchor)
{
    struct call *call = text->edit->call;
    struct regex *regex = regex_compile(call->arena, pattern, REGEX_DOTALL, call->err);

    *anchor = (struct anchor){0};
    for (size_t i = text->lines->count; pattern.len && i-- > 0;) {
        struct bytes line = text->lines->items[i]->text;

        if (memmem(line.data, line.len, pattern.data, pattern.len) ||
            (regex && (regex_test(regex, line, REGEX_ANYWHERE) ||
                       regex_test(regex, edit_without_newline(line), REGEX_ANYWHERE))))
            *anchor = (struct anchor){anchor->count + 1, i};
    }
    return regex || !must_compile;
}

static bool find_match(const struct edited_lines *text, struct anchor *anchor)
{
    const struct call *call = text->edit->call;
    bool by_content = !call_bool(call, "match") && !call_given(call, "before") && !call_given(call, "after");

    return find(text, by_content ? text->content : call_bytes(call, "match"), !by_content, anchor);
}

static bool find_bound(const struct edited_lines *text, const char *param, struct anchor *anchor)
{
    struct call *call = text->edit->call;

    return find(text, call_bytes(call, param), true, anchor) &&
           (anchor->count <= 1 ||
            error_set(call->err, "Found more than expected occurrences in \"%s\" expression", param));
}

/* The content, indented like the line at `model` if there is one. */
static struct value *new_line(const struct edited_lines *text, size_t model)
{
    struct bytes content = text->content;
    struct buffer line = {0};

    if (call_bool(text->edit->call, "indent") && model < text->lines->count) {
        struct bytes other = text->lines->items[model]->text;

        buffer_add(&line, bytes_slice(other, 0, strspn(other.data, " \t")));
        content = bytes_from(content, strspn(content.data, " \t"));
    }
    edit_add_lines(text->edit, &line, content);
    return value_from_buffer(text->lines->arena, &line);
}

/* Whether the content's lines are at `position`, whatever their indent. */
static bool content_is_at(const struct edited_lines *text, size_t position)
{
    const struct value *wanted = diff_lines(text->lines->arena, new_line(text, SIZE_MAX)->text);

    for (size_t i = 0; i < wanted->count; i++) {
        if (position >= text->lines->count || i >= text->lines->count - position ||
            !bytes_equal(bytes_trim(text->lines->items[position + i]->text),
                         bytes_trim(wanted->items[i]->text)))
            return false;
    }
    return true;
}

static bool content_is_before(const struct edited_lines *text, size_t position)
{
    return content_is_at(text,
                         position - diff_lines(text->lines->arena, new_line(text, SIZE_MAX)->text)->count);
}

static bool insert_after(struct edited_lines *text, size_t position)
{
    if (!content_is_at(text, position + 1))
        list_insert(text->lines, position + 1, new_line(text, position));
    return true;
}

static bool insert_before(struct edited_lines *text, size_t position, size_t model)
{
    if (!content_is_before(text, position))
        list_insert(text->lines, position, new_line(text, model));
    return true;
}

static bool delete_line(struct edited_lines *text)
{
    struct anchor match;

    if (!find_match(text, &match))
        return false;

    const struct value *unwanted = match.count ? text->lines->items[match.first] : NULL;

    for (size_t i = text->lines->count; unwanted && i-- > 0;) {
        if (value_equal(text->lines->items[i], unwanted))
            list_remove(text->lines, i);
    }
    return true;
}

static bool replace_line(struct edited_lines *text)
{
    struct anchor match;

    if (!find_match(text, &match))
        return false;
    if (!match.count)
        return true;

    struct value *line = new_line(text, match.first);
    struct value **old = &text->lines->items[match.first];

    if (!bytes_equal(edit_without_newline(line->text), edit_without_newline((*old)->text)))
        *old = line;
    return true;
}

static bool insert_line(struct edited_lines *text)
{
    struct call *call = text->edit->call;
    const struct value *location = call_given(call, "location");
    struct anchor before;
    struct anchor after;

    if (value_is_text(location, "start"))
        return content_is_at(text, 0) || insert_before(text, 0, SIZE_MAX);
    if (value_is_text(location, "end"))
        return insert_before(text, text->lines->count, SIZE_MAX);
    if (location)
        return error_set(call->err, "location must be start or end");
    if (!call_given(call, "before") && !call_given(call, "after"))
        return error_set(call->err, "Mode insert needs location, before or after");
    if (!find_bound(text, "before", &before) || !find_bound(text, "after", &after))
        return false;
    if (before.count)
        return insert_before(text, before.first, before.first);
    return after.count ? insert_after(text, after.first)
                       : error_set(call->err, "No line matches before or after");
}

static bool ensure_between(struct edited_lines *text, size_t after, size_t before)
{
    for (size_t i = after + 1; i < before; i++) {
        if (content_is_at(text, i))
            return true;
    }
    if (before == after + 2)
        list_remove(text->lines, after + 1);
    else if (before != after + 1)
        return error_set(text->edit->call->err,
                         "Mode ensure allows at most one line between the lines that match after and before");
    return insert_after(text, after);
}

static bool ensure_line(struct edited_lines *text)
{
    struct anchor before;
    struct anchor after;

    if (!find_bound(text, "before", &before) || !find_bound(text, "after", &after))
        return false;
    if (before.count && after.count)
        return ensure_between(text, after.first, before.first);
    if (before.count)
        return insert_before(text, before.first, before.first - 1);
    return after.count
               ? insert_after(text, after.first)
               : error_set(text->edit->call->err, "Mode ensure needs a line that matches before or after");
}

static bool change_line(struct edit *edit, struct buffer *out)
{
    static const struct {
        const char *name;
        bool (*change)(struct edited_lines *text);
    } modes[] = {
        {"delete", delete_line}, {"replace", replace_line}, {"insert", insert_line}, {"ensure", ensure_line}};
    struct call *call = edit->call;
    const char *mode = call_cstring(call, "mode");
    struct edited_lines text = {edit, diff_lines(call->arena, edit->text), call_bytes(call, "content")};
    size_t chosen = 0;

    if (!mode)
        return error_set(call->err, "mode is required: ensure, replace, delete or insert");
    while (chosen < COUNT_OF(modes) && strcasecmp(mode, modes[chosen].name) != 0)
        chosen++;
    if (chosen == COUNT_OF(modes))
        return error_set(call->err, "Unknown mode: \"%s\"", mode);
    if (modes[chosen].change != delete_line && !call_given(call, "content"))
        return error_set(call->err, "content is required, except in mode delete");
    if (!text.content.data)
        text.content = BYTES("");
    if (!modes[chosen].change(&text))
        return false;
    for (size_t i = 0; i < text.lines->count; i++) {
        edit_end_line(edit, out);
        buffer_add(out, text.lines->items[i]->text);
    }
    /* A file that had no last newline gets none. */
    if (edit->text.len && !bytes_ends_with(edit->text, BYTES("\n")) && modes[chosen].change != delete_line)
        out->len = edit_without_newline(buffer_bytes(out)).len;
    return true;
}

struct edit line_edit(struct call *call, const char *path)
{
    char stamp[sizeof ".2026-01-31-23-59-59"];
    time_t now = time(NULL);
    struct tm parts;
    bool backs_up = call_bool(call, "backup") &&
                    strftime(stamp, sizeof stamp, ".%Y-%m-%d-%H-%M-%S", localtime_r(&now, &parts));

    return (struct edit){call, path, change_line,
                         .backup = backs_up ? arena_copy(call->arena, bytes_of(stamp)) : NULL,
                         .test = call->host->config->test};
}
