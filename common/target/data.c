/* Keys and values may hold the delimiter too, so each place where the expression could divide is tried. */
#include "common/target/data.h"

#include "common/base/utf8.h"
#include "common/format/arguments.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/path.h"
#include "common/value/print.h"

enum {
    MAX_PARTS = 32,
};

/* The expression from one of its parts to the end. */
struct tail {
    struct bytes text;
    struct bytes lowered;
    struct regex *regex; /* NULL unless the syntax is DATA_REGEX and this tail is a valid one */
    bool any_key;        /* its first part is `*` */
};

struct data_pattern {
    enum data_syntax syntax;
    struct bytes delimiter;
    struct tail *tails;
    size_t count;
};

static bool spelling_matches(const struct data_pattern *pattern, size_t part, const struct value *value)
{
    const struct tail *tail = &pattern->tails[part];
    struct buffer spelled = {0};
    struct buffer lowered = {0};
    bool matches;

    print_str(&spelled, value);
    utf8_lower(&lowered, buffer_bytes(&spelled));
    if (pattern->syntax == DATA_REGEX)
        matches = tail->regex && regex_test(tail->regex, buffer_bytes(&lowered), REGEX_AT_START);
    else if (pattern->syntax == DATA_GLOB)
        matches = glob_matches(tail->lowered, buffer_bytes(&lowered));
    else
        matches = bytes_equal(tail->lowered, buffer_bytes(&lowered));
    buffer_free(&spelled);
    buffer_free(&lowered);
    return matches;
}

static bool path_matches(const struct data_pattern *pattern, size_t part, const struct value *data,
                         int depth);
static bool map_matches(const struct data_pattern *pattern, size_t part, const struct value *map, int depth);

static bool any_spelling_matches(const struct data_pattern *pattern, size_t part, const struct value *value)
{
    bool several = value->type == VALUE_LIST;

    for (size_t i = 0; i < (several ? value->count : 1); i++) {
        if (spelling_matches(pattern, part, several ? value->items[i] : value))
            return true;
    }
    return false;
}

static bool value_matches(const struct data_pattern *pattern, size_t part, const struct value *value,
                          int depth)
{
    if (value->type == VALUE_MAP)
        return value->count && map_matches(pattern, part, value, depth + 1);
    for (size_t i = 0; value->type == VALUE_LIST && i < value->count; i++) {
        if (value->items[i]->type == VALUE_MAP && map_matches(pattern, part, value->items[i], depth + 1))
            return true;
    }
    return any_spelling_matches(pattern, part, value);
}

/* A map matches by one of its keys, by a path within it, or after `*` by any of its values. */
static bool map_matches(const struct data_pattern *pattern, size_t part, const struct value *map, int depth)
{
    bool any_key = pattern->tails[part].any_key;

    part += any_key;

    struct bytes text = pattern->tails[part].text;

    if (depth > VALUE_MAX_DEPTH)
        return false;
    if (bytes_is(text, "*") || map_get_bytes(map, text) || path_matches(pattern, part, map, depth))
        return true;
    for (size_t i = 0; i < map->count; i++) {
        const struct value *inner = map->entries[i].value;

        if (spelling_matches(pattern, part, map->entries[i].key))
            return true;
        if (any_key && (inner->type == VALUE_MAP ? map_matches(pattern, part, inner, depth + 1)
                                                 : any_spelling_matches(pattern, part, inner)))
            return true;
    }
    return false;
}

static bool path_matches(const struct data_pattern *pattern, size_t part, const struct value *data, int depth)
{
    struct bytes whole = pattern->tails[part].text;

    for (size_t split = pattern->count - 1; split > part; split--) {
        size_t path_len = whole.len - pattern->tails[split].text.len - pattern->delimiter.len;
        const struct value *found = value_at_path(data, bytes_slice(whole, 0, path_len), pattern->delimiter);

        if (found && value_matches(pattern, split, found, depth))
            return true;
    }
    return pattern->tails[part].any_key && value_matches(pattern, part, data, depth);
}

bool data_pattern_matches(const struct data_pattern *pattern, const struct value *data)
{
    return data && path_matches(pattern, 0, data, 0);
}

const char *data_pattern_top_key(struct arena *arena, const struct data_pattern *pattern)
{
    struct bytes whole = pattern->tails[0].text;
    struct bytes key = bytes_slice(whole, 0, whole.len - pattern->tails[1].text.len - pattern->delimiter.len);
    bool is_plain =
        !pattern->tails[0].any_key && key.len && bytes_equal(value_content(arguments_value(arena, key)), key);

    return is_plain ? arena_copy(arena, key) : NULL;
}

static void add_tail(struct arena *arena, struct data_pattern *pattern, struct bytes text, bool any_key)
{
    pattern->tails[pattern->count++] = (struct tail){text, utf8_lowered(arena, text), .any_key = any_key};
}

/*
 * Dividing at a delimiter inside the regular expression leaves an invalid one, so one valid tail is enough.
 */
static bool compile_tails(struct arena *arena, struct data_pattern *pattern, struct error *err)
{
    bool any_valid = false;

    for (size_t i = pattern->count - 1; i > 0; i--) {
        struct tail *tail = &pattern->tails[i];

        tail->regex = regex_compile(arena, tail->text, REGEX_IGNORECASE, err);
        any_valid |= tail->regex || bytes_is(tail->text, "*");
    }
    return any_valid;
}

struct data_pattern *data_pattern_parse(struct arena *arena, struct bytes expression, struct bytes delimiter,
                                        enum data_syntax syntax, struct error *err)
{
    struct data_pattern *pattern = arena_alloc(arena, sizeof *pattern);
    struct bytes rest = expression;
    bool more = true;

    *pattern = (struct data_pattern){syntax, delimiter, arena_array(arena, MAX_PARTS, sizeof(struct tail))};
    while (more && pattern->count < MAX_PARTS) {
        struct bytes tail = rest;
        struct bytes first;

        more = bytes_cut(tail, delimiter, &first, &rest);
        add_tail(arena, pattern, tail, more && bytes_is(first, "*"));
    }
    if (more)
        error_format(err, "'%.*s' has more than %d parts", BYTES_ARGS(expression), MAX_PARTS);
    else if (pattern->count == 1)
        error_format(err, "'%.*s' must be a key and a value, with '%.*s' between them",
                     BYTES_ARGS(expression), BYTES_ARGS(delimiter));
    else if (syntax != DATA_REGEX || compile_tails(arena, pattern, err))
        return pattern;
    return NULL;
}
