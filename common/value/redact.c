#include "common/value/redact.h"

#include "common/base/redact.h"
#include "common/value/print.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum {
    SHORTEST_NAMED = 4, /* under a key such as `password` */
    SHORTEST_MIXED = 8, /* of letters and digits */
};

struct secret_search {
    struct arena *arena;
    struct bytes text;
    bool *is_hidden; /* for each of its bytes */
};

static bool holds_url(const struct value *value)
{
    for (size_t i = 0; value_is(value, VALUE_LIST) && i < value->count; i++) {
        if (holds_url(value->items[i]))
            return true;
    }
    for (size_t i = 0; value_is(value, VALUE_MAP) && i < value->count; i++) {
        if (holds_url(value->entries[i].key) || holds_url(value->entries[i].value))
            return true;
    }
    return value_is(value, VALUE_TEXT) && memmem(value->text.data, value->text.len, "://", strlen("://"));
}

struct value *redact_value_urls(struct arena *arena, const struct value *value)
{
    if (!holds_url(value))
        return (struct value *)value;
    if (value->type == VALUE_TEXT) {
        struct buffer text = {0};
        struct value *shown = redact_urls(&text, value->text) ? value_string(arena, buffer_bytes(&text))
                                                              : (struct value *)value;

        buffer_free(&text);
        return shown;
    }

    struct value *copy = value->type == VALUE_LIST ? value_list(arena) : value_map(arena);

    for (size_t i = 0; i < value->count; i++) {
        if (value->type == VALUE_LIST)
            list_append(copy, redact_value_urls(arena, value->items[i]));
        else
            map_put(copy, redact_value_urls(arena, value->entries[i].key),
                    redact_value_urls(arena, value->entries[i].value));
    }
    return copy;
}

static bool is_name_or_path(struct bytes word)
{
    bool has_parts = bytes_has_any(word, "./");

    for (size_t i = 0; has_parts && i < word.len; i++)
        has_parts = strchr(LETTERS "._-/", word.data[i]) != NULL;
    return has_parts || bytes_starts_with(word, BYTES("/"));
}

static bool may_be_secret(struct bytes key, struct bytes word)
{
    bool is_mixed = bytes_has_any(word, "0123456789") && bytes_has_any(word, LETTERS);

    if (is_named_like_a_secret(key))
        return word.len >= SHORTEST_NAMED;
    return word.len >= (is_mixed ? SHORTEST_MIXED : TOKEN_LENGTH) && !is_name_or_path(word);
}

/* By its start, since an error may have cut it short. */
static void hide(struct secret_search *search, struct bytes word)
{
    size_t start = word.len < TOKEN_LENGTH ? word.len : TOKEN_LENGTH;
    struct bytes text = search->text;
    const char *found;

    for (size_t at = 0; (found = memmem(text.data + at, text.len - at, word.data, start));) {
        at = (size_t)(found - text.data);
        for (size_t i = 0; i < word.len && at < text.len && text.data[at] == word.data[i]; i++)
            search->is_hidden[at++] = true;
    }
}

/* A text counts in pieces, between the characters that an error would escape. */
static void hide_values(struct secret_search *search, struct bytes key, const struct value *value)
{
    for (size_t i = 0; value_is(value, VALUE_LIST) && i < value->count; i++)
        hide_values(search, key, value->items[i]);
    for (size_t i = 0; value_is(value, VALUE_MAP) && i < value->count; i++) {
        if (!value_is_text(value->entries[i].key, "_errors"))
            hide_values(search, value_content(value->entries[i].key), value->entries[i].value);
    }

    bool is_number = value_is(value, VALUE_INT) && is_named_like_a_secret(key);

    for (struct bytes rest = is_number ? bytes_of(value_str(search->arena, value)) : value_content(value);
         rest.len;) {
        size_t len = 0;

        while (len < rest.len && !strchr("\n'\"\\", rest.data[len]))
            len++;

        struct bytes piece = bytes_trim(bytes_slice(rest, 0, len));

        if (may_be_secret(key, piece))
            hide(search, piece);
        rest = bytes_from(rest, len + (len < rest.len));
    }
}

const char *redact_pillar_values(struct arena *arena, const struct value *pillar, const char *text)
{
    struct secret_search search = {arena, bytes_of(text), arena_array(arena, strlen(text) + 1, sizeof(bool))};
    struct buffer shown = {0};

    hide_values(&search, BYTES(""), pillar);
    for (size_t i = 0; i < search.text.len; i++) {
        if (!search.is_hidden[i])
            buffer_add_char(&shown, text[i]);
        else if (!search.is_hidden[i + 1])
            buffer_add_text(&shown, REDACTED);
    }
    return buffer_finish(&shown, arena).data;
}
