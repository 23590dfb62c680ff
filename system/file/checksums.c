#include "system/file/checksums.h"

#include <ctype.h>

#include "common/base/utf8.h"
#include "common/value/strlist.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* How well a line's name fits. A list may have both "tool" and "arm64/tool". */
enum checksum_match {
    MATCH_NONE,
    MATCH_WORD,
    MATCH_LAST_PART,
    MATCH_EXACT,
};

struct checksum {
    const char *hash; /* NULL for a line that has none */
    const char *name;
};

const char *checksum_algorithm(const char *hex)
{
    static const char *const names[] = {"md5", "sha1", "sha224", "sha256", "sha384", "sha512"};
    static const size_t lengths[] = {32, 40, 56, 64, 96, 128};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strspn(hex, HEX_DIGITS) == lengths[i] && !hex[lengths[i]])
            return names[i];
    }
    return NULL;
}

static struct checksum anywhere_in(struct arena *arena, const char *line)
{
    for (const char *start = line, *end = line; *start; start = end += *end != '\0') {
        while (isalnum((unsigned char)*end))
            end++;

        const char *word = arena_copy(arena, (struct bytes){start, (size_t)(end - start)});

        if (checksum_algorithm(word))
            return (struct checksum){word, line};
    }
    return (struct checksum){0};
}

/* "NAME: 0123 4567 ...", which goes on in the indented lines after it. */
static struct checksum in_groups(struct arena *arena, const char *line, struct bytes after)
{
    const char *colon = strrchr(line, ':');
    struct value *groups = strlist_split(arena, colon ? colon + 1 : "");

    for (struct bytes more; colon && utf8_take_line(&after, &more) && bytes_starts_with(more, BYTES(" "));)
        list_extend(groups, strlist_split(arena, arena_copy(arena, more)));
    if (!colon || !checksum_algorithm(strlist_join(groups, "")))
        return (struct checksum){0};
    return (struct checksum){strlist_join(groups, ""),
                             arena_copy(arena, (struct bytes){line, (size_t)(colon - line)})};
}

/* A name may hold a commit's id, which looks like a hash, so the usual places come first. */
static struct checksum read_line(struct arena *arena, const char *line, struct bytes rest)
{
    const struct value *words = strlist_split_at(arena, line, " \t=");
    const char *last = words->count ? strlist_at(words, words->count - 1) : "";
    const char *open = strchr(line, '(');
    const char *close = strrchr(line, ')');

    if (checksum_algorithm(strlist_at(words, 0))) {
        const char *name = str_skip_words(line, 1);

        return (struct checksum){strlist_at(words, 0), name + (*name == '*')};
    }
    if (checksum_algorithm(last) && open && close > open && strchr(close, '='))
        return (struct checksum){last,
                                 arena_copy(arena, (struct bytes){open + 1, (size_t)(close - open - 1)})};
    if (checksum_algorithm(last))
        return (struct checksum){last, str_trimmed(arena, (struct bytes){line, strlen(line) - strlen(last)})};

    struct checksum grouped = in_groups(arena, line, rest);

    return grouped.hash ? grouped : anywhere_in(arena, line);
}

static enum checksum_match match_of(const char *listed, const char *name)
{
    enum checksum_match best = MATCH_NONE;

    listed += str_starts(listed, "./") ? 2 : 0;
    name += str_starts(name, "./") ? 2 : 0;
    for (const char *at = listed; *name && (at = strstr(at, name)); at++) {
        char after = at[strlen(name)];

        if (!after && (at == listed || strchr("/\\", at[-1])))
            return at == listed ? MATCH_EXACT : MATCH_LAST_PART;
        if ((at == listed || strchr(" \t/\\*(\"'", at[-1])) && strchr(" \t):,\"'", after))
            best = MATCH_WORD;
    }
    return best;
}

const char *checksums_find(struct arena *arena, struct bytes list, const struct value *names)
{
    const char *found = NULL;
    size_t found_rank = 0;

    list = bytes_without_bom(list);
    for (struct bytes line; utf8_take_line(&list, &line);) {
        struct checksum checksum = read_line(arena, str_trimmed(arena, line), list);

        found = found ? found : checksum.hash;
        for (size_t i = 0; checksum.hash && i < names->count; i++) {
            enum checksum_match match = match_of(checksum.name, strlist_at(names, i));
            size_t rank = (names->count - i) * (MATCH_EXACT + 1) + match;

            if (match != MATCH_NONE && rank > found_rank) {
                found = checksum.hash;
                found_rank = rank;
            }
        }
    }
    return found;
}
