#include "cluster/placeholder.h"

#include <stdlib.h>

#include "cluster/lookup.h"
#include "crypto/envelope.h"

/* After the mark: the job's id and the minion's, each in hexadecimal and followed by this. */
#define FIELD_END "z"

enum {
    MOST_READ_AHEAD = 1000,
};

struct placeholder_reader {
    const struct config *config;
    struct bytes mark;
    struct arena *arena;      /* of the last two */
    const char *jid;          /* or NULL */
    const struct value *page; /* {minion: result}, of that job */
};

struct placeholder {
    const char *jid;
    const struct value *minion;
};

const char *placeholder_new_mark(struct arena *arena)
{
    return arena_printf(arena, "result%s", nonce_new(arena));
}

struct value *placeholder_new(struct arena *arena, const char *mark, const char *jid, const char *minion)
{
    struct buffer text = {0};

    buffer_add_text(&text, mark);
    buffer_add_hex(&text, bytes_of(jid));
    buffer_add_text(&text, FIELD_END);
    buffer_add_hex(&text, bytes_of(minion));
    buffer_add_text(&text, FIELD_END);
    return value_from_buffer(arena, &text);
}

bool placeholder_is_in(struct bytes text, const char *mark)
{
    return memmem(text.data, text.len, mark, strlen(mark)) != NULL;
}

static void free_page(void *context)
{
    const struct placeholder_reader *reader = context;

    arena_free(reader->arena);
}

struct placeholder_reader *placeholder_reader_new(struct arena *arena, const struct config *config,
                                                  const char *mark)
{
    struct placeholder_reader *reader = arena_alloc(arena, sizeof *reader);

    *reader = (struct placeholder_reader){config, bytes_of(mark), arena_new()};
    arena_defer(arena, free_page, reader);
    return reader;
}

static const char *take_field(struct arena *arena, struct bytes *text)
{
    struct bytes hex;

    bytes_cut(*text, BYTES(FIELD_END), &hex, text);

    char *field = arena_alloc(arena, hex.len / 2 + 1);

    for (size_t i = 0; i < hex.len / 2; i++)
        field[i] = (char)strtoul((char[]){hex.data[2 * i], hex.data[2 * i + 1], '\0'}, NULL, 16);
    return field;
}

static bool take_next(const struct placeholder_reader *reader, struct arena *arena, struct bytes *text,
                      struct placeholder *next)
{
    struct bytes before;

    if (!bytes_cut(*text, reader->mark, &before, text))
        return false;
    next->jid = take_field(arena, text);
    next->minion = value_text(arena, take_field(arena, text));
    return true;
}

static bool read_page(struct placeholder_reader *reader, const struct placeholder *first, struct bytes ahead,
                      struct error *err)
{
    arena_reset(reader->arena);

    struct value *minions = value_list(reader->arena);
    struct placeholder next;

    reader->jid = arena_copy(reader->arena, bytes_of(first->jid));
    list_append(minions, value_copy(reader->arena, first->minion));
    while (minions->count < MOST_READ_AHEAD && take_next(reader, reader->arena, &ahead, &next) &&
           strcmp(next.jid, first->jid) == 0)
        list_append(minions, next.minion);
    reader->page = lookup_returns(reader->arena, reader->config, reader->jid, minions, err);
    return reader->page != NULL;
}

static const struct value *on_page(const struct placeholder_reader *reader, const struct placeholder *wanted)
{
    return reader->jid && strcmp(reader->jid, wanted->jid) == 0 ? map_find(reader->page, wanted->minion)
                                                                : NULL;
}

static const struct value *find(struct placeholder_reader *reader, const struct placeholder *wanted,
                                struct bytes ahead, struct error *err)
{
    if (!on_page(reader, wanted) && !read_page(reader, wanted, ahead, err))
        return NULL;
    /* In a cluster, later results that this member holds can fill the page. */
    if (!on_page(reader, wanted) && !read_page(reader, wanted, BYTES(""), err))
        return NULL;

    const struct value *result = on_page(reader, wanted);

    if (result && !map_get(result, JOBS_DAMAGED))
        return map_get(result, "return");
    error_format(err, "cannot read the result of %s for the job %s: %s", value_cstring(wanted->minion),
                 wanted->jid,
                 result ? map_cstring(result, JOBS_DAMAGED) : "it is no longer in the job cache");
    return NULL;
}

const struct value *placeholder_take(struct placeholder_reader *reader, struct bytes *text, struct error *err)
{
    struct arena *arena = arena_new();
    struct placeholder wanted;
    bool has_one = take_next(reader, arena, text, &wanted) || error_set(err, "there is no further result");
    const struct value *found = has_one ? find(reader, &wanted, *text, err) : NULL;

    arena_free(arena);
    return found;
}

/* The indent of the last line. In YAML, the dashes of lists count. */
static size_t indent_of(struct bytes text)
{
    const char *newline = memrchr(text.data, '\n', text.len);

    return newline ? strspn(newline + 1, " -") : 0;
}

static void add_indented(struct buffer *out, struct bytes text, size_t indent)
{
    struct bytes line;

    for (; bytes_cut(text, BYTES("\n"), &line, &text); buffer_repeat(out, ' ', indent)) {
        buffer_add(out, line);
        buffer_add_char(out, '\n');
    }
    buffer_add(out, line);
}

bool placeholder_expand(struct placeholder_reader *reader, struct bytes *text, struct buffer *out,
                        placeholder_writer *write, const void *context, struct error *err)
{
    struct bytes before;
    struct bytes after;

    if (!bytes_cut(*text, reader->mark, &before, &after)) {
        buffer_add(out, *text);
        *text = bytes_from(*text, text->len);
        return true;
    }

    size_t quotes = bytes_ends_with(before, BYTES("\""));
    const struct value *value = placeholder_take(reader, text, err);
    struct buffer written = {0};
    bool ok = value && write(context, &written, value, err);

    buffer_add(out, bytes_slice(before, 0, before.len - quotes));
    add_indented(out, bytes_trim_right(buffer_bytes(&written)), indent_of(before));
    buffer_free(&written);
    *text = bytes_from(*text, quotes);
    return ok;
}
