#include "modules/exec/admin/fstab.h"

#include "common/base/file.h"
#include "modules/exec/file/path.h"

static const char *replaced(struct arena *arena, const char *text, struct bytes old, const char *new)
{
    return words_join(list_split(arena, bytes_of(text), old), new);
}

struct value *fstab_row(const struct sheet *fstab, size_t number)
{
    struct value *row =
        words_split(fstab->arena, *sheet_line(fstab, number) == '#' ? "" : sheet_line(fstab, number));

    for (size_t i = 0; i < row->count; i++)
        row->items[i] =
            value_text(fstab->arena, replaced(fstab->arena, word_at(row, i), BYTES("\\040"), " "));
    while (row->count > FSTAB_OPTIONS && row->count <= FSTAB_PASS)
        list_append_text(row, "0");
    return row;
}

static bool is_row_for(const struct value *row, const char *point, const char *device)
{
    if (*point != '/')
        return row->count && str_is(word_at(row, FSTAB_DEVICE), device);
    return row->count &&
           str_is(path_normalized(row->arena, word_at(row, FSTAB_POINT)), path_normalized(row->arena, point));
}

static bool says_the_same(const struct value *old, const struct value *new)
{
    for (size_t i = 0; i <= FSTAB_PASS; i++) {
        if (i != FSTAB_POINT && !words_same_set(words_split_at(old->arena, word_at(old, i), ","),
                                                words_split_at(old->arena, word_at(new, i), ",")))
            return false;
    }
    return true;
}

const char *fstab_set(struct call *call, const struct value *row, bool dry)
{
    struct sheet *fstab = sheet_load(call->arena, call_cstring(call, "config"), call->err);
    struct value *escaped = value_list(call->arena);
    size_t number = 0;

    if (!fstab)
        return NULL;
    while (number < fstab->lines->count &&
           !is_row_for(fstab_row(fstab, number), word_at(row, FSTAB_POINT), word_at(row, FSTAB_DEVICE)))
        number++;

    bool exists = number < fstab->lines->count;

    if (exists && says_the_same(fstab_row(fstab, number), row))
        return "present";
    for (size_t i = 0; i < row->count; i++)
        list_append_text(escaped, replaced(call->arena, word_at(row, i), BYTES(" "), "\\040"));
    sheet_remove(fstab, number, number + exists);
    sheet_insert(fstab, number, words_join(escaped, "\t"));
    return dry || sheet_save(fstab, call->err) ? exists ? "change" : "new" : NULL;
}

const char *fstab_remove(struct call *call, const char *point, const char *device, bool dry)
{
    struct sheet *fstab = sheet_load(call->arena, call_cstring(call, "config"), call->err);

    for (size_t i = fstab ? fstab->lines->count : 0; i-- > 0;) {
        const struct value *row = fstab_row(fstab, i);

        if (is_row_for(row, point, device) && (!device || str_is(word_at(row, FSTAB_DEVICE), device)))
            sheet_remove(fstab, i, i + 1);
    }
    if (!fstab || (!dry && !sheet_save(fstab, call->err)))
        return NULL;
    return sheet_changed(fstab) ? "removed" : "absent";
}

const char *mount_options(const struct call *call)
{
    return call_bool(call, "opts") ? words_join(words_from(call->arena, call_value(call, "opts")), ",")
                                   : "defaults";
}

bool mount_now(struct call *call, const char *point, bool again)
{
    struct value *words =
        WORDS(call->arena, "mount", "-o",
              arena_printf(call->arena, "%s%s", again ? "remount," : "", mount_options(call)));

    if (call_bool(call, "mkmnt") && file_is_missing(point) && !folder_make(point, 0755, call->err))
        return false;
    words_add_option(words, "-t", call_bool(call, "fstype") ? call_cstring(call, "fstype") : NULL);
    return tool_output(call,
                       &(struct tool){
                           WORDS_ADD(words, "--",
                                     call_bool(call, "device") ? call_cstring(call, "device") : NULL, point),
                           .user = call_cstring(call, "user")}) != NULL;
}

struct value *mount_swaps(struct call *call)
{
    static const char *const columns[] = {"type", "size", "used", "priority"};
    const struct sheet *table = sheet_load(call->arena, "/proc/swaps", call->err);
    struct value *swaps = value_map(call->arena);

    for (size_t i = 1; table && i < table->lines->count; i++) {
        const struct value *row = fstab_row(table, i);

        for (size_t column = 0; column < COUNT_OF(columns); column++)
            map_set_text(map_within(swaps, word_at(row, 0)), columns[column], word_at(row, column + 1));
    }
    return table ? swaps : NULL;
}
