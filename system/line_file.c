#include "system/line_file.h"

#include <errno.h>

#include "common/base/atomic_file.h"
#include "common/base/encoding.h"
#include "common/base/file.h"
#include "system/file/backup.h"

struct line_file *line_file_parse(struct arena *arena, const char *path, struct bytes content)
{
    struct line_file *file = arena_alloc(arena, sizeof *file);
    struct bytes text = bytes_without_bom(content);

    *file = (struct line_file){arena, path, .has_bom = text.len < content.len,
                               .has_crlf = bytes_has_only_crlf(text),
                               .lacks_last_newline = text.len && !bytes_ends_with(text, BYTES("\n"))};
    file->lines = list_split(arena, text, file->has_crlf ? BYTES("\r\n") : BYTES("\n"));
    file->as_loaded = value_copy(arena, file->lines);
    return file;
}

struct line_file *line_file_load(struct arena *arena, const char *path, struct error *err)
{
    struct bytes content;

    if (file_read_guarded(arena, path, &content, err))
        return line_file_parse(arena, path, content);
    return err->code == ENOENT ? line_file_parse(arena, path, BYTES("")) : NULL;
}

const char *line_file_line(const struct line_file *file, size_t number)
{
    return str_trimmed(file->arena, bytes_of(strlist_at(file->lines, number)));
}

const char *line_file_code(const struct line_file *file, size_t number)
{
    const char *line = strlist_at(file->lines, number);

    return str_trimmed(file->arena, (struct bytes){line, strcspn(line, "#")});
}

void line_file_set(struct line_file *file, size_t number, const char *line)
{
    file->lines->items[number] = value_text(file->arena, line);
}

void line_file_insert(struct line_file *file, size_t number, const char *line)
{
    list_insert(file->lines, number, value_text(file->arena, line));
}

void line_file_append(struct line_file *file, const char *line)
{
    list_append_text(file->lines, line);
}

void line_file_remove(struct line_file *file, size_t first, size_t end)
{
    while (end > first)
        list_remove(file->lines, --end);
}

bool line_file_changed(const struct line_file *file)
{
    return !value_equal(file->lines, file->as_loaded);
}

bool line_file_render(const struct line_file *file, struct bytes *content, struct error *err)
{
    struct buffer out = {0};

    if (file->has_bom)
        buffer_add_text(&out, "\xef\xbb\xbf");
    for (size_t i = 0; i < file->lines->count; i++) {
        struct bytes line = value_content(file->lines->items[i]);

        if (memchr(line.data, '\n', line.len)) {
            buffer_free(&out);
            return error_set(err, "a value for line %zu of %s holds a line break", i + 1, file->path);
        }
        buffer_add(&out, line);
        buffer_add_text(&out, file->has_crlf ? "\r\n" : "\n");
    }
    *content = buffer_finish(&out, file->arena);
    return true;
}

bool line_file_save(struct call *call, const struct line_file *file)
{
    struct error *err = call->err;
    struct bytes content;

    if (!line_file_changed(file))
        return true;
    if (!line_file_render(file, &content, err) || !dir_make(path_parent(file->arena, file->path), 0755, err))
        return false;
    if (file->lacks_last_newline && file->lines->count &&
        str_is(strlist_at(file->lines, file->lines->count - 1),
               strlist_at(file->as_loaded, file->as_loaded->count - 1)))
        content.len -= strlen(file->has_crlf ? "\r\n" : "\n");
    if (file->encoding && !encoding_encode(file->arena, &content, file->encoding, NULL, err))
        return error_prefix(err, "%s", file->path);
    return backup_before_change(call, file->path) && atomic_file_write(file->path, content, err);
}
