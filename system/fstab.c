#include "system/fstab.h"

#include <stdlib.h>

#include "system/arguments.h"
#include "system/file/path.h"
#include "system/mount.h"

enum {
    OCTAL = 8,
    ESCAPE_DIGITS = 3,
};

static bool is_escape(const char *text)
{
    return *text == '\\' && strspn(text + 1, "01234567") >= ESCAPE_DIGITS && strchr("0123", text[1]);
}

const char *fstab_unescaped(struct arena *arena, const char *text)
{
    struct buffer out = {0};

    for (; *text; text++) {
        if (is_escape(text)) {
            buffer_add_char(&out, (char)strtol((char[]){text[1], text[2], text[3], 0}, NULL, OCTAL));
            text += ESCAPE_DIGITS;
        } else if (!str_starts(text, "\\ ")) {
            buffer_add_char(&out, *text);
        }
    }
    return buffer_finish(&out, arena).data;
}

static const char *escaped(struct arena *arena, const char *text)
{
    struct buffer out = {0};

    for (const char *at = text; *at; at++) {
        if (strchr(" \t\r\n", *at) || is_escape(at) || (*at == '#' && at == text))
            buffer_printf(&out, "\\%03o", *at);
        else
            buffer_add_char(&out, *at);
    }
    return buffer_finish(&out, arena).data;
}

/* How many words come before a comment. */
static size_t count_columns(const char *line)
{
    size_t count = 0;

    while (count < FSTAB_COLUMNS && !strchr("#", *str_skip_words(line, count)))
        count++;
    return count;
}

struct value *fstab_row(const struct line_file *fstab, size_t number)
{
    const char *line = line_file_line(fstab, number);
    size_t count = count_columns(line);
    struct value *row = value_list(fstab->arena);

    for (size_t i = 0; count > FSTAB_TYPE && i < FSTAB_COLUMNS; i++)
        list_append_text(
            row, i < count
                     ? fstab_unescaped(fstab->arena, str_before(fstab->arena, str_skip_words(line, i), " \t"))
                 : i == FSTAB_OPTIONS ? "defaults"
                                      : "0");
    return row;
}

static bool same_in(const struct value *old, const struct value *new, size_t column)
{
    struct arena *arena = old->arena;
    const char *left = strlist_at(old, column);
    const char *right = strlist_at(new, column);

    if (column == FSTAB_OPTIONS)
        return strlist_same_set(strlist_split_at(arena, left, ","), strlist_split_at(arena, right, ","));
    if (column == FSTAB_POINT) /* swap has "none" or "swap" */
        return *left == '/' ? str_is(path_normalized(arena, left), path_normalized(arena, right))
                            : *right != '/';
    return str_is(left, right);
}

static bool says_the_same(const struct value *old, const struct value *new)
{
    size_t column = 0;

    while (old->count && column < FSTAB_COLUMNS && same_in(old, new, column))
        column++;
    return column == FSTAB_COLUMNS;
}

/* A row is known by its mount point, and swap by its device under any name. */
static bool is_row_for(struct call *call, const struct value *old, const struct value *new)
{
    return old->count && same_in(old, new, FSTAB_POINT) &&
           (*strlist_at(new, FSTAB_POINT) == '/' || same_in(old, new, FSTAB_DEVICE) ||
            str_is(mount_real_device(call, strlist_at(old, FSTAB_DEVICE)),
                   mount_real_device(call, strlist_at(new, FSTAB_DEVICE))));
}

/* As in Salt, a disk that is wanted at another point takes its row along. Subvolumes share their device. */
static bool has_moved(const struct value *old, const struct value *new)
{
    const char *device = strlist_at(new, FSTAB_DEVICE);

    return old->count && same_in(old, new, FSTAB_DEVICE) &&
           (str_starts(device, "/dev/") || mount_is_tag(device)) &&
           !strlist_has(STRLIST(old->arena, "btrfs", "none"), strlist_at(new, FSTAB_TYPE)) &&
           !mount_is_bind(old->arena, strlist_at(old, FSTAB_OPTIONS)) &&
           !mount_is_bind(old->arena, strlist_at(new, FSTAB_OPTIONS));
}

/* The columns that `match_on` names; none for "auto". */
static struct value *columns_to_match(struct call *call)
{
    const struct value *names = strlist_split(call->arena, "device name fstype opts dump pass_num");
    const struct value *asked = strlist_without(strlist_from(call->arena, call_if_declared(call, "match_on")),
                                                STRLIST(call->arena, "auto"));
    struct value *columns = value_list(call->arena);

    if (strlist_without(asked, names)->count)
        return call_fail(call, "match_on has unknown keys: %s",
                         strlist_join(strlist_without(asked, names), ", "));
    for (size_t i = 0; i < names->count; i++) {
        if (list_contains(asked, names->items[i]))
            list_append(columns, value_int(call->arena, (int64_t)i));
    }
    return columns;
}

static bool matches_on(const struct value *old, const struct value *new, const struct value *columns)
{
    size_t i = 0;

    while (old->count && i < columns->count && same_in(old, new, (size_t)columns->items[i]->integer))
        i++;
    return i == columns->count;
}

/* Gives the count of lines if there is none. Of several rows for one point, the last is the one on top. */
static struct line_file *load_and_find(struct call *call, const struct value *row, size_t *number)
{
    const struct value *columns = columns_to_match(call);
    struct line_file *fstab =
        columns ? line_file_load(call->arena, call_cstring(call, "config"), call->err) : NULL;
    int best = 1;

    *number = fstab ? fstab->lines->count : 0;
    for (size_t i = 0; fstab && i < fstab->lines->count; i++) {
        const struct value *old = fstab_row(fstab, i);
        bool is_match = columns->count ? matches_on(old, row, columns) : is_row_for(call, old, row);
        int rank = says_the_same(old, row) ? 3 : is_match ? 2 : !columns->count && has_moved(old, row);

        if (rank >= best) {
            best = rank;
            *number = i;
        }
    }
    return fstab;
}

static struct value *unescaped_row(const struct value *row)
{
    struct value *plain = value_list(row->arena);

    for (size_t i = 0; i < row->count; i++)
        list_append_text(plain, fstab_unescaped(row->arena, strlist_at(row, i)));
    return plain;
}

struct value *fstab_find(struct call *call, const struct value *row)
{
    size_t number;
    const struct line_file *fstab = load_and_find(call, unescaped_row(row), &number);

    return fstab ? fstab_row(fstab, number) : NULL;
}

const char *fstab_set(struct call *call, const struct value *row, bool test)
{
    const struct value *plain = unescaped_row(row);
    struct value *words = value_list(call->arena);
    size_t number;
    struct line_file *fstab = load_and_find(call, plain, &number);

    if (!fstab)
        return NULL;

    bool exists = number < fstab->lines->count;
    const char *line = line_file_line(fstab, number);
    const char *comment = str_skip_words(line, count_columns(line));

    if (exists && (says_the_same(fstab_row(fstab, number), plain) || declared_bool(call, "not_change")))
        return "present";
    if (!mount_check_path(call, NULL, strlist_at(plain, FSTAB_POINT)) ||
        !mount_check_path(call, NULL, strlist_at(plain, FSTAB_DEVICE)))
        return NULL;
    for (size_t i = 0; i < FSTAB_COLUMNS; i++) {
        const char *word = strlist_at(plain, i);

        /* mount ignores such a line. */
        if (!*word || (i >= FSTAB_DUMP && word[strspn(word, "0123456789")])) {
            error_format(call->err, "'%s' cannot stand in column %zu of %s", word, i + 1, fstab->path);
            return NULL;
        }
        list_append_text(words, escaped(call->arena, word));
    }
    line_file_remove(fstab, number, number + exists);
    line_file_insert(fstab, number, strlist_join(STRLIST_ADD(words, *comment ? comment : NULL), "\t"));
    return test || line_file_save(call, fstab) ? exists ? "change" : "new" : NULL;
}

const char *fstab_remove(struct call *call, const char *point, const char *device, bool test)
{
    struct line_file *fstab = line_file_load(call->arena, call_cstring(call, "config"), call->err);
    const struct value *unwanted = unescaped_row(STRLIST(call->arena, device ? device : "", point));

    for (size_t i = fstab ? fstab->lines->count : 0; i-- > 0;) {
        const struct value *row = fstab_row(fstab, i);

        if (is_row_for(call, row, unwanted) &&
            (!device || *point != '/' || same_in(row, unwanted, FSTAB_DEVICE)))
            line_file_remove(fstab, i, i + 1);
    }
    if (!fstab || (!test && !line_file_save(call, fstab)))
        return NULL;
    return line_file_changed(fstab) ? "removed" : "absent";
}
