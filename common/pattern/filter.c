#include "common/pattern/filter.h"

#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

typedef enum regex_result pattern_test(struct arena *arena, struct bytes pattern, struct bytes name,
                                       struct error *err);

static enum regex_result glob_or_regex(struct arena *arena, struct bytes pattern, struct bytes name,
                                       struct error *err)
{
    if (glob_matches(pattern, name))
        return REGEX_FOUND;

    struct regex *regex = regex_compile(arena, pattern, 0, err); /* many a glob is no regular expression */

    return regex && regex_test(regex, name, REGEX_WHOLE) ? REGEX_FOUND : REGEX_MISSED;
}

static bool is_marked(struct bytes pattern)
{
    return bytes_starts_with(pattern, BYTES("E@"));
}

static enum regex_result glob_only(UNUSED struct arena *arena, struct bytes pattern, struct bytes name,
                                   UNUSED struct error *err)
{
    return !is_marked(pattern) && glob_matches(pattern, name) ? REGEX_FOUND : REGEX_MISSED;
}

static enum regex_result glob_unless_marked(struct arena *arena, struct bytes pattern, struct bytes name,
                                            struct error *err)
{
    if (!is_marked(pattern))
        return glob_only(arena, pattern, name, err);

    struct regex *regex = regex_compile(arena, bytes_from(pattern, strlen("E@")), 0, err);

    return regex ? regex_find(regex, name, REGEX_ANYWHERE, err) : REGEX_FAILED;
}

static enum regex_result test_any(pattern_test *test, const struct value *patterns, struct bytes name,
                                  struct error *err)
{
    if (!value_truthy(patterns))
        return REGEX_MISSED;

    struct arena *arena = arena_new();
    bool several = patterns->type == VALUE_LIST;
    enum regex_result result = REGEX_MISSED;

    for (size_t i = 0; result == REGEX_MISSED && i < (several ? patterns->count : 1); i++)
        result = test(arena, bytes_of(value_str(arena, several ? patterns->items[i] : patterns)), name, err);
    arena_free(arena);
    return result;
}

bool filter_allows(struct bytes name, const struct value *whitelist, const struct value *blacklist)
{
    struct error unused;

    return (!value_truthy(whitelist) || test_any(glob_or_regex, whitelist, name, &unused) == REGEX_FOUND) &&
           test_any(glob_or_regex, blacklist, name, &unused) == REGEX_MISSED;
}

bool filter_includes(struct bytes name, const struct value *include, const struct value *exclude,
                     bool *included, struct error *err)
{
    enum regex_result wanted = value_truthy(include) || value_is(include, VALUE_LIST)
                                   ? test_any(glob_unless_marked, include, name, err)
                                   : REGEX_FOUND;
    enum regex_result unwanted = test_any(glob_unless_marked, exclude, name, err);

    *included = wanted == REGEX_FOUND && unwanted == REGEX_MISSED;
    return wanted != REGEX_FAILED && unwanted != REGEX_FAILED;
}

bool filter_has_glob_for(struct bytes name, const struct value *patterns)
{
    struct error unused;

    return test_any(glob_only, patterns, name, &unused) == REGEX_FOUND;
}
