#include "modules/exec/file/edit.h"

#include <errno.h>
#include <strings.h>

#include "common/base/draft.h"
#include "common/base/encoding.h"
#include "common/base/utf8.h"
#include "common/value/print.h"
#include "modules/exec/file/install.h"
#include "modules/exec/file/path.h"

enum {
    /* While a file is edited, a byte that is not UTF-8 stands as this private character plus its value. */
    STRAY_BYTE = 0x10fe00,
};

static bool stands_for_byte(uint32_t point)
{
    return point >= STRAY_BYTE && point <= STRAY_BYTE + UINT8_MAX;
}

static struct bytes with_strays_hidden(struct arena *arena, struct bytes raw)
{
    struct buffer text = {0};

    while (raw.len) {
        uint32_t point;
        size_t len = utf8_decode(raw, &point);
        bool is_stray = !len || stands_for_byte(point);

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

/* `saved` is all of the file, in UTF-8 if it has another encoding by name. */
static bool load(struct edit *edit, struct bytes *saved)
{
    struct call *call = edit->call;
    mode_t type = path_type(edit->path, true);

    *saved = BYTES("");
    if (type && type != S_IFREG)
        return error_set(call->err, "%s is not a file", edit->path);
    if (!type && !edit->creates)
        return error_set(call->err, "%s: file not found", edit->path);
    if (type && !file_read(call->arena, edit->path, saved, call->err))
        return false;
    if (edit->encoding && !encoding_decode(call->arena, saved, edit->encoding, NULL, call->err))
        return error_prefix(call->err, "%s", edit->path);
    if (content_is_binary(*saved))
        return error_set(call->err, "Cannot perform string replacements on a binary file: %s", edit->path);

    const char *first_end = memchr(saved->data, '\n', saved->len);

    edit->newline = first_end && first_end > saved->data && first_end[-1] == '\r' ? "\r\n" : "\n";
    edit->text = bytes_without_bom(*saved);
    if (!utf8_valid(edit->text))
        edit->text = with_strays_hidden(call->arena, edit->text);
    return true;
}

bool edit_read(struct edit *edit)
{
    struct bytes saved;

    return load(edit, &saved);
}

static bool save(const struct edit *edit, struct bytes content)
{
    struct call *call = edit->call;
    const char *path = path_resolved(call->arena, edit->path);
    struct stat old;
    bool exists = stat(path, &old) == 0;

    if (edit->encoding && !encoding_encode(call->arena, &content, edit->encoding, NULL, call->err))
        return error_prefix(call->err, "%s", edit->path);
    if (exists && edit->backup &&
        !install_copy(path, arena_printf(call->arena, "%s%s", path, edit->backup), call->err))
        return false;

    struct arena *scratch = arena_new();
    struct draft *draft = draft_start_at(scratch, path, true, call->err);

    if (draft && exists && old.st_nlink > 1)
        draft_keep_inode(draft);

    bool ok = draft && draft_add(draft, content, call->err) && draft_commit(draft, call->err);

    arena_free(scratch);
    return ok;
}

struct value *edit_apply(struct edit *edit)
{
    struct arena *arena = edit->call->arena;
    struct buffer out = {0};
    struct bytes old;

    if (!load(edit, &old))
        return NULL;

    bool ok = edit->change(edit, &out);
    struct bytes new = buffer_finish(&out, arena);

    if (!ok)
        return NULL;
    if (bytes_equal(new, edit->text))
        return value_text(arena, "");
    buffer_add(&out, bytes_slice(old, 0, old.len - bytes_without_bom(old).len));
    buffer_add(&out, utf8_valid(old) ? new : with_strays_restored(arena, new));
    new = buffer_finish(&out, arena);
    if (!edit->dry && !save(edit, new))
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
