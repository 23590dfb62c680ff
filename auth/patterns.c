#include "auth/patterns.h"

#include <ctype.h>

#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

enum {
    DEEPEST_GROUP = 32,
};

static bool matches(struct arena *arena, struct bytes pattern, struct bytes text, enum regex_anchor anchor)
{
    struct error err;
    struct regex *regex = regex_compile(arena, pattern, 0, &err);

    if (!regex)
        log_error("A rule allows nothing: %s", err.text);
    return regex && regex_test(regex, text, anchor);
}

/* The length of the escape, the class or the character that `text` starts with. */
static size_t atom_length(const char *text)
{
    size_t length = 1;

    if (*text == '\\')
        return text[1] ? 2 : 1;
    if (*text != '[')
        return 1;
    while (text[length] && (text[length] != ']' || length == 1))
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] != '\0');
}

/*
 * In each alternative, a first dot that follows a name is the one after the module, and stands for no letter.
 */
static struct bytes with_module_dots(struct arena *arena, const char *pattern)
{
    struct group {
        bool had_dot;
        bool takes_no_text;
    } groups[DEEPEST_GROUP] = {0};
    struct buffer out = {0};
    size_t depth = 0;
    bool has_dot = false;
    bool follows_name = false;

    for (const char *at = pattern; *at; at += atom_length(at)) {
        bool ends_name = isalnum((unsigned char)*at);

        if (*at == '.' && follows_name && !has_dot)
            buffer_add_text(&out, "\\b");
        if (*at == '.' || (*at == '\\' && at[1] == '.'))
            has_dot = true;
        else if (*at == '|')
            has_dot = groups[depth].had_dot;
        else if (*at == '(' && depth + 1 < DEEPEST_GROUP)
            groups[++depth] = (struct group){has_dot, at[1] == '?' && at[2] != ':' && at[2] != 'P'};
        else if (*at == ')' && depth) {
            ends_name = !groups[depth].takes_no_text;
            has_dot = ends_name ? has_dot : groups[depth].had_dot;
            depth--;
        }
        follows_name = ends_name && !groups[depth].takes_no_text;
        buffer_add(&out, (struct bytes){at, atom_length(at)});
    }
    return buffer_finish(&out, arena);
}

bool pattern_fits_function(struct arena *arena, const struct value *pattern, const char *name)
{
    const char *written = value_cstring(pattern);
    struct bytes whole = bytes_of(name);
    struct bytes module = {name, strcspn(name, ".")};

    if (!written || !matches(arena, bytes_of(written), whole, REGEX_AT_START))
        return false;
    if (glob_matches(bytes_of(written), whole))
        return true;
    if (module.len == whole.len)
        return matches(arena, bytes_of(written), whole, REGEX_WHOLE);

    struct bytes strict = with_module_dots(arena, written);

    return matches(arena, strict, whole, REGEX_WHOLE) || matches(arena, strict, module, REGEX_WHOLE) ||
           matches(arena, strict, bytes_slice(whole, 0, module.len + 1), REGEX_WHOLE);
}

bool pattern_fits_argument(struct arena *arena, const struct value *pattern, const struct value *given)
{
    struct bytes text = value_is_string(given) ? given->text : bytes_of(value_str(arena, given));

    /* Elsewhere a dot stops at a line's end, where a second command could start. */
    return value_is_text(pattern, ".*") ||
           matches(arena, bytes_of(value_str(arena, pattern)), text, REGEX_WHOLE);
}

bool pattern_fits_user(struct arena *arena, const struct value *pattern, const char *name)
{
    const char *written = value_str(arena, pattern);
    struct error many_a_glob_is_none;

    if (!value_truthy(pattern) || glob_matches(bytes_of(written), bytes_of(name)))
        return value_truthy(pattern);
    if (!strpbrk(written, "\\^$+(){}|") && !strstr(written, ".*") && !strstr(written, "]*"))
        return false;

    struct regex *regex = regex_compile(arena, bytes_of(written), 0, &many_a_glob_is_none);

    return regex && regex_test(regex, bytes_of(name), REGEX_WHOLE);
}

bool pattern_fits_minion(struct arena *arena, const struct value *pattern, const char *id)
{
    const char *written = value_str(arena, pattern);
    bool is_id = matches(arena, BYTES("[\\w-]+(\\.[\\w-]{2,})+"), bytes_of(written), REGEX_WHOLE);

    return is_id ? strcmp(written, id) == 0 : matches(arena, bytes_of(written), bytes_of(id), REGEX_WHOLE);
}
