#include "common/base/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#include "common/base/utf8.h"

enum {
    /* More than any encoding needs for one character, with its byte order mark or change of state. */
    SPARE_BYTES = 64,
};

enum error_handler {
    STRICT,
    IGNORE,
    REPLACE,
    BACKSLASH,
    XML_REFERENCE,
    PASS_BYTES,
};

static const char *const handlers[] = {
    [STRICT] = "strict",
    [IGNORE] = "ignore",
    [REPLACE] = "replace",
    [BACKSLASH] = "backslashreplace",
    [XML_REFERENCE] = "xmlcharrefreplace",
    [PASS_BYTES] = "surrogateescape",
};

/* Python's names, without their punctuation, that iconv knows by another or reads otherwise. */
static const char *const aliases[][2] = {
    {"U8", "UTF8"},
    {"UTF", "UTF8"},
    {"CP65001", "UTF8"},
    {"UTF8SIG", "UTF8"},
    {"U16", "UTF16"},
    {"U32", "UTF32"},
    {"U7", "UTF7"},
    {"646", "ASCII"},
    {"USASCII", "ASCII"},
    {"ANSIX341968", "ASCII"},
    {"LATIN", "LATIN1"},
    {"8859", "LATIN1"},
    {"ISO8859", "LATIN1"},
    {"L9", "LATIN9"},
    {"MACROMAN", "MACINTOSH"},
    {"MACICELAND", "MAC-IS"},
    {"MACLATIN2", "MAC-CENTRALEUROPE"},
    {"SHIFTJIS", "SJIS"},
    {"SHIFTJIS2004", "SHIFT_JISX0213"},
    {"EUCJIS2004", "EUC-JISX0213"},
    {"ISO2022JP3", "ISO-2022-JP-3"},
    {"KZ1048", "RK1048"},
    {"PTCP154", "PT154"},
};

struct text_conversion {
    const char *encoding; /* as the caller named it */
    const char *name;     /* in upper case, without punctuation */
    bool has_signature;
    bool decodes;
    enum error_handler handler;
    iconv_t converter; /* NULL for UTF-8, which iconv would let run past U+10FFFF */
    struct buffer out;
};

/* In upper case, with `punctuation` for each other character than a letter or a digit. */
static const char *normalized(struct arena *arena, const char *encoding, const char *punctuation)
{
    struct buffer name = {0};

    for (const unsigned char *at = (const unsigned char *)encoding; *at; at++) {
        if (isalnum(*at))
            buffer_add_char(&name, (char)toupper(*at));
        else
            buffer_add_text(&name, punctuation);
    }
    return buffer_finish(&name, arena).data;
}

static bool conversion_open(struct arena *arena, struct text_conversion *conversion, struct error *err)
{
    const char *name = normalized(arena, conversion->encoding, "");

    conversion->has_signature = strcmp(name, "UTF8SIG") == 0;
    conversion->name = name;
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (strcmp(name, aliases[i][0]) == 0)
            conversion->name = aliases[i][1];
    }
    if (strcmp(conversion->name, "UTF8") == 0)
        return true;

    const char *names[] = {conversion->name, normalized(arena, conversion->encoding, "-"),
                           normalized(arena, conversion->encoding, "_"), arena_printf(arena, "CP%s", name)};

    /* To iconv, an empty name means the locale's encoding. */
    for (size_t i = 0; *name && i < COUNT_OF(names); i++) {
        conversion->converter =
            conversion->decodes ? iconv_open("UTF-8", names[i]) : iconv_open(names[i], "UTF-8");
        if ((intptr_t)conversion->converter != -1)
            return true;
    }
    return error_set(err, "unknown encoding: %s", conversion->encoding);
}

/* Converts up to the first fault, and returns what is left. With no data, it ends the output's last state. */
static struct bytes convert_some(struct text_conversion *conversion, struct bytes text)
{
    char *in = (char *)text.data;
    size_t left = text.len;
    bool needs_room = conversion->converter;
    uint32_t point;

    for (size_t len; !conversion->converter && (len = utf8_decode((struct bytes){in, left}, &point));) {
        buffer_add(&conversion->out, (struct bytes){in, len});
        in += len;
        left -= len;
    }
    while (needs_room) {
        size_t room = left + SPARE_BYTES;
        char *out = buffer_reserve(&conversion->out, room);

        needs_room = iconv(conversion->converter, &in, &left, &out, &room) == (size_t)-1 && errno == E2BIG;
        conversion->out.len = (size_t)(out - conversion->out.data);
    }
    return (struct bytes){in, left};
}

/* Python takes as one fault a unit of UTF-16 or UTF-32, or as much as could start a character of UTF-8. */
static size_t fault_length(const struct text_conversion *conversion, struct bytes rest)
{
    size_t len = 1;
    uint32_t point;

    if (strncmp(conversion->name, "UTF16", strlen("UTF16")) == 0)
        return sizeof(uint16_t);
    if (strncmp(conversion->name, "UTF32", strlen("UTF32")) == 0)
        return sizeof(uint32_t);
    for (; !conversion->converter && len < rest.len && len + 1 < sizeof point; len++) {
        char completed[] = "\x80\x80\x80\x80";

        memcpy(completed, rest.data, len + 1);
        if (utf8_decode((struct bytes){completed, sizeof point}, &point) <= len + 1)
            break;
    }
    return len;
}

/* Writes what stands for the fault that `rest` starts with. Returns its length, or 0 if nothing may. */
static size_t substitute(struct arena *arena, struct text_conversion *conversion, struct bytes rest)
{
    uint32_t point = (unsigned char)rest.data[0];
    size_t character = conversion->decodes ? 0 : utf8_decode(rest, &point);
    size_t len = conversion->decodes ? fault_length(conversion, rest) : character ? character : 1;
    struct bytes fault = bytes_slice(rest, 0, len);
    enum error_handler handler = conversion->handler;

    if (handler == STRICT || (handler == PASS_BYTES && character) || (handler == XML_REFERENCE && !character))
        return 0;
    if (handler == PASS_BYTES) {
        buffer_add(&conversion->out, fault);
    } else if (conversion->decodes) {
        for (size_t i = 0; handler == BACKSLASH && i < fault.len; i++)
            buffer_printf(&conversion->out, "\\x%02x", (unsigned char)fault.data[i]);
        buffer_add_text(&conversion->out, handler == REPLACE ? "\uFFFD" : "");
    } else if (handler != IGNORE) {
        const char *text = handler == REPLACE         ? "?"
                           : handler == XML_REFERENCE ? arena_printf(arena, "&#%u;", point)
                           : point > UINT16_MAX       ? arena_printf(arena, "\\U%08x", point)
                           : point > UINT8_MAX        ? arena_printf(arena, "\\u%04x", point)
                                                      : arena_printf(arena, "\\x%02x", point);

        convert_some(conversion, bytes_of(text));
    }
    return fault.len;
}

static bool convert(struct arena *arena, struct text_conversion *conversion, struct bytes *text,
                    const char *errors, struct error *err)
{
    while (errors && strcmp(errors, handlers[conversion->handler]) != 0) {
        if (++conversion->handler == COUNT_OF(handlers))
            return error_set(err, "unknown way to handle encoding errors: %s", errors);
    }
    if (!conversion_open(arena, conversion, err))
        return false;

    struct bytes rest = conversion->has_signature && conversion->decodes ? bytes_without_bom(*text) : *text;

    if (conversion->has_signature && !conversion->decodes)
        buffer_add_text(&conversion->out, "\uFEFF");
    for (size_t skipped = 1; rest.len && skipped; rest = bytes_from(rest, skipped)) {
        rest = convert_some(conversion, rest);
        skipped = rest.len ? substitute(arena, conversion, rest) : 0;
    }
    convert_some(conversion, (struct bytes){0});
    if (conversion->converter)
        iconv_close(conversion->converter);

    struct bytes converted = buffer_finish(&conversion->out, arena);

    if (rest.len && conversion->decodes)
        return error_set(err, "line %zu is not %s: cannot decode the byte 0x%02x",
                         bytes_line_at(converted, converted.len), conversion->encoding,
                         (unsigned char)rest.data[0]);
    if (rest.len)
        return error_set(err, "line %zu has a character that %s cannot encode",
                         bytes_line_at(*text, text->len - rest.len), conversion->encoding);
    *text = converted;
    return true;
}

bool encoding_decode(struct arena *arena, struct bytes *text, const char *encoding, const char *errors,
                     struct error *err)
{
    return convert(arena, &(struct text_conversion){encoding, .decodes = true}, text, errors, err);
}

bool encoding_encode(struct arena *arena, struct bytes *text, const char *encoding, const char *errors,
                     struct error *err)
{
    return convert(arena, &(struct text_conversion){encoding}, text, errors, err);
}

const char *encoding_for_editing(struct arena *arena, const char *encoding, struct bytes raw)
{
    const char *name = normalized(arena, encoding, "");
    bool is_big_endian =
        bytes_starts_with(raw, BYTES("\xfe\xff")) || bytes_starts_with(raw, BYTES("\0\0\xfe\xff"));

    if (raw.len && (strcmp(name, "UTF16") == 0 || strcmp(name, "UTF32") == 0))
        return arena_printf(arena, "%s-%s", encoding, is_big_endian ? "be" : "le");
    return raw.len && strcmp(name, "UTF8SIG") == 0 ? "utf-8" : encoding;
}
