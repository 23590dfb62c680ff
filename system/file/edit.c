#include "system/file/edit.h"

#include <errno.h>
#include <strings.h>

#include "common/base/atomic_file.h"
#include "common/base/encoding.h"
#include "common/base/utf8.h"
#include "common/value/print.h"
#include "system/file/backup.h"
#include "system/file/install.h"
#include "system/file/path.h"

enum {
    /* While a file is edited, a byte that is not UTF-8 is held as this private character plus its value. */
    STRAY_BYTE = 0x10fe00,
    /* A NUL after these, such as a crash leaves in a log, does not make a file binary. */
    TEXT_BYTES = 512,
};

static bool stands_for_byte(uint32_t point)
{
    return point >= STRAY_BYTE && point <= STRAY_BYTE + UINT8_MAX;
}

struct bytes edit_as_text(struct arena *arena, struct bytes raw)
{
    struct buffer text = {0};

    while (raw.len) {
        uint32_t point;
        size_t len = utf8_decode(raw, &point);
        bool is_stray = !len || !point || stands_for_byte(point);

        utf8_encode(&text, is_stray ? STRAY_BYTE + (uint32_t)(unsigned char)raw.data[0] : point);
        raw = bytes_from(raw, is_stray ? 1 : len);
    }
    return buffer_finish(&text, arena);
}

static struct bytes with_strays_restored(struct arena *arena, struct bytes text)
{
    struct buffer raw = {0};

    while (text.len) {
        uint32_t point;
        size_t len = utf8_decode(text, &point);

        if (len && stands_for_byte(point))
            buffer_add_char(&raw, (char)(point - STRAY_BYTE));
        else
            buffer_add(&raw, bytes_slice(text, 0, len ? len : 1));
        text = bytes_from(text, len ? len : 1);
    }
    return buffer_finish(&raw, arena);
}

static const char *encoding_by_bom(struct bytes raw)
{
    if (bytes_starts_with(raw, BYTES("\xff\xfe\0\0")) || bytes_starts_with(raw, BYTES("\0\0\xfe\xff")))
        return "utf-32";
    return bytes_starts_with(raw, BYTES("\xff\xfe")) || bytes_starts_with(raw, BYTES("\xfe\xff")) ? "utf-16"
                                                                                                  : NULL;
}

const char *edit_newline_of(struct bytes text)
{
    const char *first_end = memchr(text.data, '\n', text.len);

    return first_end && first_end > text.data && first_end[-1] == '\r' ? "\r\n" : "\n";
}

/* `saved` is all of the file, in UTF-8 if it has another encoding by name. */
static bool load(struct edit *edit, bool read_only, struct bytes *saved)
{
    struct call *call = edit->call;
    mode_t type = path_type(edit->path, true);

    *saved = BYTES("");
    if (type && type != S_IFREG)
        return error_set(call->err, "%s is not a file", edit->path);
    if (!type && !edit->creates)
        return error_set(call->err, "%s: file not found", edit->path);
    if (type ? !(read_only ? file_read : file_read_guarded)(call->arena, edit->path, saved, call->err)
             : !read_only && !location_check(edit->path, call->err))
        return false;
    if (!edit->encoding && edit->trusts_bom)
        edit->encoding = encoding_by_bom(*saved);
    if (edit->encoding)
        edit->encoding = encoding_for_editing(call->arena, edit->encoding, *saved);
    if (edit->encoding && !encoding_decode(call->arena, saved, edit->encoding, NULL, call->err))
        return error_prefix(call->err, "%s", edit->path);
    if (bytes_has_nul(bytes_slice(*saved, 0, TEXT_BYTES)))
        return error_set(call->err, "%s is a binary file, and cannot be edited as text", edit->path);
    edit->newline = edit_newline_of(*saved);
    edit->text = bytes_without_bom(*saved);
    edit->hides_bytes = !utf8_valid(edit->text) || bytes_has_nul(edit->text);
    if (edit->hides_bytes)
        edit->text = edit_as_text(call->arena, edit->text);
    return true;
}

bool edit_read(struct edit *edit)
{
    struct bytes saved;

    return load(edit, true, &saved);
}

/*
 * Where no file can be made beside it, as on a read-only root, the copy goes to the minion's other backups.
 */
static bool back_up(const struct edit *edit, const char *path)
{
    struct call *call = edit->call;

    if (!edit->backup || !file_exists(path) ||
        install_copy(path, arena_printf(call->arena, "%s%s", path, edit->backup), &PERMS_ANY, call->err))
        return true;
    return (call->err->code == EROFS || call->err->code == EACCES || call->err->code == ENOENT) &&
           (backup_is_wanted(call) || backup_keep(call, path_canonical(call->arena, path)));
}

static bool save(const struct edit *edit, struct bytes old, struct bytes new)
{
    struct call *call = edit->call;
    struct stat status;
    /* The kernel's files have no true size, and must be written whole. */
    bool only_grows = !edit->encoding && old.len && bytes_starts_with(new, old) &&
                      stat(edit->path, &status) == 0 && status.st_blocks && (size_t)status.st_size >= old.len;

    if (edit->encoding && !encoding_encode(call->arena, &new, edit->encoding, NULL, call->err))
        return error_prefix(call->err, "%s", edit->path);

    const char *real = path_followed(call->arena, edit->path, call->err);

    if (!real || !backup_before_change(call, edit->path) || !back_up(edit, real))
        return false;
    if (edit->replaces_inode)
        return install_file(real, (struct content){new}, &PERMS_ANY, call->err);
    return only_grows
               ? atomic_file_append(edit->path, bytes_from(new, old.len), call->err)
               : atomic_file_edit(edit->path, edit->encoding ? (struct bytes){0} : old, new, call->err);
}

struct value *edit_apply(struct edit *edit)
{
    struct arena *arena = edit->call->arena;
    struct buffer out = {0};
    struct bytes old;

    if (!load(edit, false, &old))
        return NULL;

    bool ok = edit->change(edit, &out);
    struct bytes new = buffer_finish(&out, arena);

    if (!ok)
        return NULL;
    if (bytes_equal(new, edit->text))
        return value_text(arena, "");
    buffer_add(&out, bytes_slice(old, 0, old.len - bytes_without_bom(old).len));
    buffer_add(&out, edit->hides_bytes ? with_strays_restored(arena, new) : new);
    new = buffer_finish(&out, arena);
    if (!edit->test && !save(edit, old, new))
        return NULL;
    return content_diff(arena, (struct content){old}, (struct content){new}, false, edit->call->err);
}

const char *edit_backup_suffix(const struct call *call)
{
    return call_bool(call, "backup") ? value_str(call->arena, call_value(call, "backup")) : NULL;
}

void edit_end_line(const struct edit *edit, struct buffer *out)
{
    if (out->len && out->data[out->len - 1] != '\n')
        buffer_add_text(out, edit->newline);
}

size_t edit_add_lines(const struct edit *edit, struct buffer *out, struct bytes text)
{
    size_t count = 0;

    do {
        struct bytes line;

        bytes_cut(text, BYTES("\n"), &line, &text);
        buffer_add(out, edit_without_newline(line));
        buffer_add_text(out, edit->newline);
        count++;
    } while (text.len);
    return count;
}

struct bytes edit_without_newline(struct bytes line)
{
    line.len -= bytes_ends_with(line, BYTES("\n"));
    line.len -= bytes_ends_with(line, BYTES("\r"));
    return line;
}

static bool add_flag(struct call *call, const struct value *given, unsigned *flags)
{
    static const struct {
        const char *name;
        const char *letter;
        unsigned flag;
    } known[] = {
        {"IGNORECASE", "I", REGEX_IGNORECASE}, {"MULTILINE", "M", REGEX_MULTILINE},
        {"DOTALL", "S", REGEX_DOTALL},         {"VERBOSE", "X", REGEX_VERBOSE},
        {"ASCII", "A", REGEX_ASCII},           {"UNICODE", "U", 0},
    };
    const char *name = value_str(call->arena, given);

    if (given->type == VALUE_INT) {
        *flags |= (unsigned)given->integer;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcasecmp(name, known[i].name) == 0 || strcasecmp(name, known[i].letter) == 0) {
            *flags |= known[i].flag;
            return true;
        }
    }
    return error_set(call->err, "Invalid re flag given: %s", name);
}

struct regex *edit_compile(struct call *call, struct bytes pattern, unsigned more_flags)
{
    const struct value *given = call_value(call, "flags");
    bool several = given->type == VALUE_LIST;

    for (size_t i = 0; i < (several ? given->count : 1); i++) {
        if (!add_flag(call, several ? given->items[i] : given, &more_flags))
            return NULL;
    }
    return regex_compile(call->arena, pattern, more_flags, call->err);
}
