/* Compiling and matching. This is the one place where Python's syntax becomes PCRE2's. */
#include "common/pattern/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <stdlib.h>

#include "common/base/log.h"

enum {
    MAX_BACKTRACKING_KIB = 256 * 1024,
    FIRST_MINOR_WITH_WIDE_WORDS = 43,
};

#define DIGITS "0123456789"
#define WORD_MEMBERS "_\\p{Xan}"
#define WORD "[" WORD_MEMBERS "]"

/* Since 10.43, PCRE2 counts accents and connectors as parts of a word. Python does not. */
static const struct word_escape {
    char letter;
    const char *alone;
    const char *in_set;
} word_escapes[] = {
    {'w', WORD, WORD_MEMBERS},
    {'W', "[^" WORD_MEMBERS "]",
     "\\x{203f}\\x{2040}\\x{2054}\\x{fe33}\\x{fe34}\\x{fe4d}-\\x{fe4f}\\x{ff3f}\\p{M}\\W"},
    {'b', "(?(?<=" WORD ")(?!" WORD ")|(?=" WORD "))"},
    {'B', "(?(?<=" WORD ")(?=" WORD ")|(?!" WORD "))"},
};

struct regex {
    const char *pattern;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    struct bytes subject;
};

struct translation {
    struct bytes rest;
    struct buffer out;
    unsigned flags;
    bool in_set;
    bool has_ascii_words; /* anywhere in the pattern */
};

static void translate(struct translation *translation, size_t len, const char *instead)
{
    buffer_add(&translation->out, instead ? bytes_of(instead) : bytes_slice(translation->rest, 0, len));
    translation->rest = bytes_from(translation->rest, len);
}

/* Takes leading groups such as (?ai), since PCRE2 does not know all of their letters. */
static void take_global_flags(struct translation *translation)
{
    static const char letters[] = "imsxau";
    static const unsigned flags[] = {REGEX_IGNORECASE, REGEX_MULTILINE, REGEX_DOTALL,
                                     REGEX_VERBOSE,    REGEX_ASCII,     0};

    while (bytes_starts_with(translation->rest, BYTES("(?"))) {
        const char *first = translation->rest.data + 2;
        size_t count = strspn(first, letters);

        if (!count || first[count] != ')')
            return;
        for (size_t i = 0; i < count; i++)
            translation->flags |= flags[strchr(letters, first[i]) - letters];
        translate(translation, count + strlen("(?)"), "");
    }
}

/* The library that is loaded may be later than the one that Brine was built with. */
static bool has_wide_words(void)
{
    char version[64] = "";

    pcre2_config(PCRE2_CONFIG_VERSION, version);
    return strtol(version + strlen("10."), NULL, 10) >= FIRST_MINOR_WITH_WIDE_WORDS;
}

static const char *word_escape(const struct translation *translation, char letter)
{
    for (size_t i = 0; !translation->has_ascii_words && i < COUNT_OF(word_escapes); i++) {
        if (word_escapes[i].letter == letter && has_wide_words())
            return translation->in_set ? word_escapes[i].in_set : word_escapes[i].alone;
    }
    return NULL;
}

static void translate_escape(struct translation *translation)
{
    const char *at = translation->rest.data;
    char letter = at[1];

    if (letter == 'u' || letter == 'U') {
        translate(translation, 2, "\\x{");
        translate(translation, letter == 'u' ? 4 : 8, NULL);
        translate(translation, 0, "}");
    } else if (letter && strchr("gkopPxN", letter) && at[2] == '{') {
        translate(translation, strlen("\\p{"), NULL);
    } else {
        translate(translation, 2,
                  letter == 'Z'   ? "\\z"
                  : letter == 'v' ? "\\x0b"
                                  : word_escape(translation, letter));
    }
}

/* To Python only {M}, {M,}, {,N}, {M,N} and {,} repeat. PCRE2 took up {,N} in 10.43, and spaces with it. */
static void translate_brace(struct translation *translation)
{
    const char *first = translation->rest.data + 1;
    const char *end = first + strspn(first, DIGITS);

    if (*end == ',')
        end += 1 + strspn(end + 1, DIGITS);
    translate(translation, 1, *end != '}' || end == first ? "\\{" : *first == ',' ? "{0" : NULL);
}

static void translate_set_start(struct translation *translation)
{
    translate(translation, translation->rest.data[1] == '^' ? 2 : 1, NULL);
    /* As the first member, `]` ends nothing, and the others would make it a POSIX class. */
    if (translation->rest.len && strchr("]:.=", translation->rest.data[0])) {
        translate(translation, 0, "\\");
        translate(translation, 1, NULL);
    }
    translation->in_set = true;
}

/* A NUL follows `rest`, so looking ahead is safe. */
static void translate_next(struct translation *translation)
{
    const char *at = translation->rest.data;

    if (*at == '\\') {
        translate_escape(translation);
    } else if (translation->in_set) {
        translation->in_set = *at != ']';
        translate(translation, 1, *at == '[' ? "\\[" : NULL);
    } else if (*at == '[') {
        translate_set_start(translation);
    } else if (*at == '#' && translation->flags & REGEX_VERBOSE) {
        translate(translation, strcspn(at, "\n"), NULL);
    } else if (*at == '{') {
        translate_brace(translation);
    } else {
        translate(translation, 1, NULL);
    }
}

static uint32_t compile_options(unsigned flags)
{
    return PCRE2_UTF | PCRE2_ALT_CIRCUMFLEX | PCRE2_NEVER_BACKSLASH_C |
           (flags & REGEX_ASCII ? 0 : PCRE2_UCP) | (flags & REGEX_IGNORECASE ? PCRE2_CASELESS : 0) |
           (flags & REGEX_MULTILINE ? PCRE2_MULTILINE : 0) | (flags & REGEX_DOTALL ? PCRE2_DOTALL : 0) |
           (flags & REGEX_VERBOSE ? PCRE2_EXTENDED : 0);
}

static void report(struct error *err, const char *what, const char *pattern, int code)
{
    PCRE2_UCHAR words[256];

    pcre2_get_error_message(code, words, sizeof words);
    error_format(err, "%s regular expression '%s': %s", what, pattern, words);
}

static void regex_free(void *argument)
{
    struct regex *regex = argument;

    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
}

struct regex *regex_compile(struct arena *arena, struct bytes pattern, unsigned flags, struct error *err)
{
    struct regex *regex = arena_alloc(arena, sizeof *regex);
    struct translation translation = {.rest = {arena_copy(arena, pattern), pattern.len}, .flags = flags};
    int code;
    size_t offset;

    regex->pattern = translation.rest.data;
    take_global_flags(&translation);
    translation.has_ascii_words = translation.flags & REGEX_ASCII || strstr(regex->pattern, "(?a");
    while (translation.rest.len)
        translate_next(&translation);
    regex->code = pcre2_compile((PCRE2_SPTR)buffer_bytes(&translation.out).data, translation.out.len,
                                compile_options(translation.flags), &code, &offset, NULL);
    buffer_free(&translation.out);
    if (!regex->code) {
        report(err, "invalid", regex->pattern, code);
        return NULL;
    }
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    regex->limits = pcre2_match_context_create(NULL);
    if (!regex->match || !regex->limits)
        out_of_memory();
    pcre2_set_heap_limit(regex->limits, MAX_BACKTRACKING_KIB);
    arena_defer(arena, regex_free, regex);
    return regex;
}

static enum regex_result match_from(struct regex *regex, size_t offset, uint32_t options, struct error *err)
{
    int code = pcre2_match(regex->code, (PCRE2_SPTR)regex->subject.data, regex->subject.len, offset, options,
                           regex->match, regex->limits);

    if (code >= PCRE2_ERROR_NOMATCH)
        return code == PCRE2_ERROR_NOMATCH ? REGEX_MISSED : REGEX_FOUND;
    report(err, "cannot match the", regex->pattern, code);
    return REGEX_FAILED;
}

enum regex_result regex_find(struct regex *regex, struct bytes subject, enum regex_anchor anchor,
                             struct error *err)
{
    static const uint32_t options[] = {
        [REGEX_ANYWHERE] = 0,
        [REGEX_AT_START] = PCRE2_ANCHORED,
        [REGEX_WHOLE] = PCRE2_ANCHORED | PCRE2_ENDANCHORED,
    };

    regex->subject = bytes_from(subject, 0);
    return match_from(regex, 0, options[anchor], err);
}

bool regex_test(struct regex *regex, struct bytes subject, enum regex_anchor anchor)
{
    struct error err;
    enum regex_result result = regex_find(regex, subject, anchor, &err);

    if (result == REGEX_FAILED)
        log_error("%s", err.text);
    return result == REGEX_FOUND;
}

enum regex_result regex_find_next(struct regex *regex, struct error *err)
{
    const size_t *span = pcre2_get_ovector_pointer(regex->match);

    /* The first match checked the subject; checking again each time would be quadratic. */
    return match_from(regex, span[1], PCRE2_NO_UTF_CHECK | (span[0] == span[1] ? PCRE2_NOTEMPTY_ATSTART : 0),
                      err);
}

size_t regex_group_count(const struct regex *regex)
{
    return pcre2_get_ovector_count(regex->match) - 1;
}

struct bytes regex_group(const struct regex *regex, size_t number)
{
    const size_t *spans = pcre2_get_ovector_pointer(regex->match);

    if (number > regex_group_count(regex) || spans[2 * number] == PCRE2_UNSET)
        return (struct bytes){0};
    return bytes_slice(regex->subject, spans[2 * number], spans[2 * number + 1]);
}

size_t regex_group_number(const struct regex *regex, const char *name)
{
    int number = pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);

    return number > 0 ? (size_t)number : 0;
}

static struct value *group_value(struct arena *arena, const struct regex *regex, size_t number)
{
    struct bytes group = regex_group(regex, number);

    return group.data ? value_string(arena, group) : value_null();
}

struct value *regex_groups(struct arena *arena, const struct regex *regex)
{
    struct value *groups = value_list(arena);

    groups->tuple = true;
    for (size_t number = 1; number <= regex_group_count(regex); number++)
        list_append(groups, group_value(arena, regex, number));
    return groups;
}

struct value *regex_named_groups(struct arena *arena, const struct regex *regex)
{
    const char **names = arena_array(arena, regex_group_count(regex) + 1, sizeof *names);
    struct value *groups = value_map(arena);
    const char *row; /* two bytes of a group's number, then its name */
    uint32_t row_count;
    uint32_t row_size;

    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &row);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &row_count);
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &row_size);
    for (; row_count--; row += row_size)
        names[bytes_big_endian(row, 2)] = row + 2;
    for (size_t number = 1; number <= regex_group_count(regex); number++) {
        if (names[number])
            map_set(groups, names[number], group_value(arena, regex, number));
    }
    return groups;
}
