#include "system/sheet.h"

#include <errno.h>

#include "common/base/draft.h"
#include "common/base/encoding.h"
#include "common/base/file.h"
#include "system/file/backup.h"

struct sheet *sheet_parse(struct arena *arena, const char *path, struct bytes content)
{
    struct sheet *sheet = arena_alloc(arena, sizeof *sheet);
    struct bytes text = bytes_without_bom(content);

    *sheet =
        (struct sheet){arena, path, .has_bom = text.len < content.len, .has_crlf = bytes_has_only_crlf(text),
                       .lacks_last_newline = text.len && !bytes_ends_with(text, BYTES("\n"))};
    sheet->lines = list_split(arena, text, sheet->has_crlf ? BYTES("\r\n") : BYTES("\n"));
    sheet->as_loaded = value_copy(arena, sheet->lines);
    return sheet;
}

struct sheet *sheet_load(struct arena *arena, const char *path, struct error *err)
{
    struct bytes content;

    if (file_read_guarded(arena, path, &content, err))
        return sheet_parse(arena, path, content);
    return err->code == ENOENT ? sheet_parse(arena, path, BYTES("")) : NULL;
}

const char *sheet_line(const struct sheet *sheet, size_t number)
{
    return str_trimmed(sheet->arena, bytes_of(word_at(sheet->lines, number)));
}

const char *sheet_code(const struct sheet *sheet, size_t number)
{
    const char *line = word_at(sheet->lines, number);

    return str_trimmed(sheet->arena, (struct bytes){line, strcspn(line, "#")});
}

void sheet_set(struct sheet *sheet, size_t number, const char *line)
{
    sheet->lines->items[number] = value_text(sheet->arena, line);
}

void sheet_insert(struct sheet *sheet, size_t number, const char *line)
{
    list_insert(sheet->lines, number, value_text(sheet->arena, line));
}

void sheet_append(struct sheet *sheet, const char *line)
{
    list_append_text(sheet->lines, line);
}

void sheet_remove(struct sheet *sheet, size_t first, size_t end)
{
    while (end > first)
        list_remove(sheet->lines, --end);
}

bool sheet_changed(const struct sheet *sheet)
{
    return !value_equal(sheet->lines, sheet->as_loaded);
}

bool sheet_render(const struct sheet *sheet, struct bytes *content, struct error *err)
{
    struct buffer out = {0};

    if (sheet->has_bom)
        buffer_add_text(&out, "\xef\xbb\xbf");
    for (size_t i = 0; i < sheet->lines->count; i++) {
        struct bytes line = value_content(sheet->lines->items[i]);

        if (memchr(line.data, '\n', line.len)) {
            buffer_free(&out);
            return error_set(err, "a value for line %zu of %s holds a line break", i + 1, sheet->path);
        }
        buffer_add(&out, line);
        buffer_add_text(&out, sheet->has_crlf ? "\r\n" : "\n");
    }
    *content = buffer_finish(&out, sheet->arena);
    return true;
}

bool sheet_save(struct call *call, const struct sheet *sheet)
{
    struct error *err = call->err;
    struct bytes content;

    if (!sheet_changed(sheet))
        return true;
    if (!sheet_render(sheet, &content, err) ||
        !folder_make(path_parent(sheet->arena, sheet->path), 0755, err))
        return false;
    if (sheet->lacks_last_newline && sheet->lines->count &&
        str_is(word_at(sheet->lines, sheet->lines->count - 1),
               word_at(sheet->as_loaded, sheet->as_loaded->count - 1)))
        content.len -= strlen(sheet->has_crlf ? "\r\n" : "\n");
    if (sheet->encoding && !encoding_encode(sheet->arena, &content, sheet->encoding, NULL, err))
        return error_prefix(err, "%s", sheet->path);
    return backup_before_change(call, sheet->path) && draft_write(sheet->path, content, err);
}
