/* file.keyvalue: setting keys in a file of KEY=VALUE lines. */
#include <strings.h>

#include "common/format/diff.h"
#include "modules/states/file/common.h"

/* In the order in which lines are taken for a key. */
enum line_kind {
    LINE_PLAIN,
    LINE_INDENTED, /* perhaps a block's own setting, as under sshd's Match */
    LINE_COMMENTED,
};

struct line {
    enum line_kind kind;
    struct bytes lead; /* up to the value, without a comment's marks */
    const char *key;   /* NULL if it sets none */
    const char *value;
    struct bytes text; /* all of it; empty once it is removed */
    bool is_named;     /* its key is among the state's */
};

struct lines {
    struct line *all;
    size_t count;
};

static bool is_same(const struct call *call, const char *option, const char *left, const char *right)
{
    return (call_bool(call, option) ? strcasecmp(left, right) : strcmp(left, right)) == 0;
}

/* Empty for any white space, which is what a space stands for, and a tab in a line that has none. */
static struct bytes separator_in(const struct call *call, struct bytes code)
{
    struct bytes given = call_bytes(call, "separator");

    return bytes_is(given, "\t") && bytes_has_any(code, "\t") ? given : bytes_trim(given);
}

static struct line parse(const struct call *call, struct bytes text)
{
    size_t marks = strspn(text.data, call_given(call, "uncomment") ? call_cstring(call, "uncomment") : "");
    bool is_comment = bytes_trim(bytes_slice(text, 0, marks)).len;
    struct bytes code = edit_without_newline(bytes_from(text, is_comment ? marks : 0));
    size_t indent = strspn(code.data, " \t");
    struct bytes separator = separator_in(call, bytes_from(code, indent));
    struct bytes key = {code.data + indent, strcspn(code.data + indent, " \t\r\n")};
    struct bytes rest = bytes_from(code, indent + key.len);
    struct line line = {is_comment ? LINE_COMMENTED : indent ? LINE_INDENTED : LINE_PLAIN, .text = text};

    /* Unless `uncomment` has a space, "# Port numbers are..." is prose. */
    if ((is_comment && indent) ||
        (separator.len && !bytes_cut(bytes_from(code, indent), separator, &key, &rest)))
        return line;
    line.key = str_trimmed(call->arena, key);
    line.value = str_trimmed(call->arena, rest);
    line.lead = bytes_slice(code, 0, code.len - rest.len + strspn(rest.data, " \t"));
    if (!separator.len && !rest.len)
        line.lead =
            bytes_of(arena_printf(call->arena, "%.*s%s", BYTES_ARGS(code), call_cstring(call, "separator")));
    return line;
}

static void set_value(const struct call *call, struct line *line, const char *value)
{
    struct bytes ending = bytes_from(line->text, edit_without_newline(line->text).len);

    if (line->kind == LINE_COMMENTED ||
        !is_same(call, "value_ignore_case", line->value, str_trimmed(call->arena, bytes_of(value))))
        line->text = bytes_of(
            arena_printf(call->arena, "%.*s%s%.*s", BYTES_ARGS(line->lead), value, BYTES_ARGS(ending)));
}

/*
 * The first `count` lines get the value, and further plain lines are removed. Returns whether a line is
 * missing.
 */
static bool set_key(const struct call *call, struct lines lines, const char *key, const char *value)
{
    int64_t left = call_int(call, "count");
    bool is_present = false;

    for (enum line_kind kind = LINE_PLAIN; kind <= LINE_COMMENTED; kind++) {
        for (struct line *line = lines.all; line < lines.all + lines.count; line++) {
            if (line->kind != kind || !line->key || !is_same(call, "key_ignore_case", line->key, key))
                continue;
            line->is_named = true;
            /* Only a line with exactly this separator is removed, as in Salt. */
            if (!left && kind == LINE_PLAIN &&
                bytes_starts_with(bytes_from(line->text, strlen(key)), call_bytes(call, "separator")))
                line->text = BYTES("");
            if (!left || (is_present && kind != LINE_PLAIN && (left < 0 || kind == LINE_COMMENTED)))
                continue;
            set_value(call, line, value);
            is_present = true;
            left--;
        }
    }
    return !is_present && left;
}

static bool change(struct edit *edit, struct buffer *out)
{
    struct call *call = edit->call;
    const struct value *texts = diff_lines(call->arena, edit->text);
    struct lines lines = {arena_array(call->arena, texts->count, sizeof *lines.all), texts->count};
    struct value *missing = value_list(call->arena);
    bool appends = call_bool(call, "append_if_not_found") || file_is_missing(edit->path);
    bool prepends = !appends && call_bool(call, "prepend_if_not_found");

    for (size_t i = 0; i < lines.count; i++)
        lines.all[i] = parse(call, texts->items[i]->text);
    for (size_t i = 0; i < edit->input->count; i++) {
        const char *key = map_key_text(edit->input, i);
        const char *value =
            str_before(call->arena, value_str(call->arena, edit->input->entries[i].value), "\r\n");

        if (set_key(call, lines, key, value))
            list_insert(missing, prepends ? 0 : missing->count,
                        value_printf(call->arena, "%s%s%s%s", key, call_cstring(call, "separator"), value,
                                     edit->newline));
    }
    if (prepends)
        buffer_add_text(out, strlist_join(missing, ""));
    for (size_t i = 0; i < lines.count; i++) {
        if (lines.all[i].is_named || !call_bool(call, "prune"))
            buffer_add(out, lines.all[i].text);
    }
    if (appends && missing->count) {
        edit_end_line(edit, out);
        buffer_add_text(out, strlist_join(missing, ""));
    }
    return true;
}

static bool check_settings(struct call *call, const struct value *settings)
{
    const char *separator = str_trimmed(call->arena, call_bytes(call, "separator"));
    bool is_tab = str_is(call_cstring(call, "separator"), "\t");
    bool ok = field_check("separator", call_cstring(call, "separator"), FIELD_LINE, call->err);

    for (size_t i = 0; ok && i < settings->count; i++) {
        const char *key = map_key_text(settings, i);
        struct field field = {.is_word = !*key || (!*separator && !is_tab),
                              .never = is_tab ? "\t" : NULL,
                              .not_first = " \t",
                              .not_last = " \t",
                              .separator = *separator ? separator : NULL};

        ok =
            field_check("key", key, &field, call->err) &&
            field_check_value(call->arena, "key", settings->entries[i].key, FIELD_LINE, call->err) &&
            field_check_value(call->arena, arena_printf(call->arena, "the value of %s", key),
                              value_is_string(settings->entries[i].value) ? settings->entries[i].value : NULL,
                              FIELD_LINE, call->err);
    }
    return ok;
}

struct value *file_keyvalue(struct call *call)
{
    struct value *settings =
        call_given(call, "key_values") ? call_value(call, "key_values") : value_map(call->arena);
    struct edit edit = {call,
                        path_absolute_argument(call, "name"),
                        change,
                        settings,
                        .creates = call_bool(call, "create_if_missing"),
                        .test = true};

    if (!edit.path)
        return NULL;
    if (call_given(call, "key") && call_given(call, "value") && !settings->count)
        map_put(settings, call_value(call, "key"), call_value(call, "value"));
    else if (call_given(call, "key") || !settings->count)
        return call_fail(call, "file.keyvalue needs key and value, or else key_values");
    if (!check_settings(call, settings))
        return NULL;
    if (call_bool(call, "ignore_if_missing") && !edit.creates && file_is_missing(edit.path))
        return state_good(call, "%s is missing, and ignore_if_missing is set", edit.path);
    if (!call_bool(call, "search_only"))
        return edit_as_state(&edit, "Changes were made", "Would change the file", "The file needs no change");

    const struct value *diff = edit_apply(&edit);

    return diff ? state_good(call, "%s %s these settings; search_only leaves it as it is", edit.path,
                             diff->text.len ? "lacks" : "has")
                : NULL;
}
