#include "common/format/shell.h"

#include <ctype.h>

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

/* Takes the word that starts at `*at`. False if the line ends inside a quote or an escape. */
static bool take_word(struct bytes line, size_t *at, struct buffer *word)
{
    char quote = 0;

    for (; *at < line.len && (quote || !is_one_of(line.data[*at], " \t\r\n")); ++*at) {
        char character = line.data[*at];

        if (character == '\\' && quote != '\'') {
            if (++*at == line.len)
                return false;
            if (quote && !is_one_of(line.data[*at], "\\\""))
                buffer_add_char(word, '\\');
            buffer_add_char(word, line.data[*at]);
        } else if (quote ? character == quote : is_one_of(character, "'\"")) {
            quote = quote ? 0 : character;
        } else {
            buffer_add_char(word, character);
        }
    }
    return !quote;
}

struct value *shell_split(struct arena *arena, struct bytes line, struct error *err)
{
    struct value *words = value_list(arena);

    for (size_t at = 0; at < line.len; at++) {
        struct buffer word = {0};
        size_t start = at;

        if (!take_word(line, &at, &word)) {
            buffer_free(&word);
            error_format(err, "word %u has no closing quote, or ends in a backslash", words->count + 1);
            return NULL;
        }
        if (at > start)
            list_append(words, value_from_buffer(arena, &word));
    }
    return words;
}

void shell_quote(struct buffer *out, struct bytes word)
{
    bool plain = word.len > 0;

    for (size_t i = 0; i < word.len; i++)
        plain = plain && (isalnum((unsigned char)word.data[i]) || is_one_of(word.data[i], "_@%+=:,./-"));
    if (plain) {
        buffer_add(out, word);
        return;
    }
    buffer_add_char(out, '\'');
    for (size_t i = 0; i < word.len; i++)
        buffer_add(out, word.data[i] == '\'' ? BYTES("'\"'\"'") : bytes_slice(word, i, i + 1));
    buffer_add_char(out, '\'');
}
