#include "common/registry/template_calls.h"

#include "common/pattern/regex.h"

#define NAME "\\w++\\.\\w++"
#define FILTER "(?:default|first|int|join|json|last|length|lower|replace|string|trim|upper|yaml)\\b"
/* A bracket opens only after what is known to be harmless to call. */
#define TOKEN                                                                                                \
    "'[^'\\\\]*+'|\"[^\"\\\\]*+\"|\\d++|[\\s\\[\\]),+*/"                                                     \
    "~-]|\\w++=(?!=)|(?:grains|pillar|[Tt]rue|[Ff]alse)\\b|"                                                 \
    "salt(?:\\['" NAME "'\\]|\\[\"" NAME "\"\\]|\\." NAME ")\\(|\\.get\\(|\\.[a-z]\\w*+|\\|\\s*+" FILTER     \
    "\\(?"

static const char PLAIN[] = "(?:[^{]++|\\{(?![{%#])|\\{\\{(?>" TOKEN ")*+\\}\\})*+";
/* A call through `salt`, or a line of an SLS file that declares a state. */
static const char NAMED[] = "\\bsalt(?:\\[['\"]|\\.)(" NAME ")|^ ++([a-z_]++\\.[a-z_]++):? *+$";
static const char PILLAR[] = "\\{\\{.*\\bpillar\\b(?!\\.\\w++['\"]\\]\\()";

bool template_calls(struct bytes text, struct value *names)
{
    struct arena *arena = names->arena;
    struct error err;

    if (!bytes_has_any(text, "{\n"))
        return true;

    struct regex *named = regex_compile(arena, bytes_of(NAMED), REGEX_MULTILINE, &err);
    enum regex_result found = regex_find(named, text, REGEX_ANYWHERE, &err);

    for (; found == REGEX_FOUND; found = regex_find_next(named, &err))
        list_append(names, value_string(arena, regex_group(named, regex_group(named, 1).data ? 1 : 2)));
    if (regex_find(regex_compile(arena, bytes_of(PILLAR), REGEX_DOTALL, &err), text, REGEX_ANYWHERE, &err) !=
        REGEX_MISSED)
        list_append_text(names, "pillar.get");
    return found == REGEX_MISSED &&
           regex_find(regex_compile(arena, bytes_of(PLAIN), 0, &err), text, REGEX_WHOLE, &err) == REGEX_FOUND;
}
