/* Setting keys in a file of KEY=VALUE lines. */
#include <strings.h>

#include "common/format/diff.h"
#include "modules/states/file/common.h"

struct setting {
    const char *key;
    const char *value;
    int64_t lines_left; /* negative for no limit */
    bool is_present;
};

static bool is_same(const struct call *call, const char *option, const char *left, const char *right)
{
    return (call_bool(call, option) ? strcasecmp(left, right) : strcmp(left, right)) == 0;
}

/* The value that the line gives the key, or NULL. A separator that is white space stands for any. */
static const char *value_in(const struct call *call, const char *line, const char *key)
{
    struct bytes separator = bytes_trim(call_bytes(call, "separator"));
    struct bytes name = {line, strcspn(line, " \t")};
    struct bytes rest = bytes_of(line + name.len);

    if (separator.len && !bytes_cut(bytes_of(line), separator, &name, &rest))
        return NULL;
    return is_same(call, "key_ignore_case", str_trimmed(call->arena, name), key)
               ? str_trimmed(call->arena, rest)
               : NULL;
}

static struct value *line_for(const struct edit *edit, const struct setting *setting, struct bytes indent)
{
    return value_printf(edit->call->arena, "%.*s%s%s%s%s", BYTES_ARGS(indent), setting->key,
                        call_bytes(edit->call, "separator").data, setting->value, edit->newline);
}

static void set_in(const struct edit *edit, struct value *lines, struct setting *setting, bool in_comments)
{
    const struct call *call = edit->call;
    const char *marks = call_given(call, "uncomment") ? call_cstring(call, "uncomment") : "";

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = word_at(lines, i);
        struct bytes indent = {line, strspn(line, " \t")};
        const char *code = line + indent.len;
        const char *bare = str_trimmed(call->arena, bytes_of(code + strspn(code, marks)));
        const char *value =
            (strspn(code, marks) > 0) == in_comments ? value_in(call, bare, setting->key) : NULL;

        if (value && !setting->lines_left && !in_comments && call_bool(call, "prune"))
            lines->items[i] = value_text(call->arena, "");
        if (!value || !setting->lines_left || (in_comments && setting->is_present))
            continue;
        if (in_comments || !is_same(call, "value_ignore_case", value, setting->value))
            lines->items[i] = line_for(edit, setting, indent);
        setting->is_present = true;
        setting->lines_left--;
    }
}

/* A line that is in force counts before one that is commented out. */
static bool change(struct edit *edit, struct buffer *out)
{
    struct call *call = edit->call;
    struct value *lines = diff_lines(call->arena, edit->text);
    struct value *missing = value_list(call->arena);
    bool prepends = call_bool(call, "prepend_if_not_found");

    for (size_t i = 0; i < edit->input->count; i++) {
        struct setting setting = {key_at(edit->input, i),
                                  value_str(call->arena, edit->input->entries[i].value),
                                  call_int(call, "count")};

        set_in(edit, lines, &setting, false);
        set_in(edit, lines, &setting, true);
        if (!setting.is_present && (prepends || call_bool(call, "append_if_not_found")))
            list_append(missing, line_for(edit, &setting, BYTES("")));
    }
    buffer_add_text(out, words_join(prepends ? missing : lines, ""));
    if (missing->count)
        edit_end_line(edit, out);
    buffer_add_text(out, words_join(prepends ? lines : missing, ""));
    return true;
}

struct value *file_keyvalue(struct call *call)
{
    struct value *settings =
        call_given(call, "key_values") ? call_value(call, "key_values") : value_map(call->arena);
    struct edit edit = {call, path_absolute_argument(call, "name"), change, settings,
                        .creates = call_bool(call, "create_if_missing")};

    if (!edit.path)
        return NULL;
    if (call_given(call, "key") && call_given(call, "value") && !settings->count)
        map_put(settings, call_value(call, "key"), call_value(call, "value"));
    else if (call_given(call, "key") || !settings->count)
        return call_fail(call, "file.keyvalue needs key and value, or else key_values");
    if (call_bool(call, "ignore_if_missing") && !edit.creates && file_is_missing(edit.path))
        return state_good(call, "%s is missing, and ignore_if_missing is set", edit.path);
    return edit_as_state(&edit, "Changes were made", "Changes would be made", "No changes needed to be made");
}
