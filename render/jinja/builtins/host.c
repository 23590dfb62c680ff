/* Salt's filters that look at the machine. Each goes through `salt`, as a template could itself. */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/salt.h"

enum forward {
    FORWARD_WHICH,
    FORWARD_HASH,
    FORWARD_QUERY,
    FORWARD_IFELSE,
};

static struct value *forward(const struct use *use)
{
    static const char *const functions[] = {
        [FORWARD_WHICH] = "cmd.which",
        [FORWARD_HASH] = "file.get_hash",
        [FORWARD_QUERY] = "http.query",
        [FORWARD_IFELSE] = "match.ifelse",
    };
    struct value *args = use_value(use, "args");

    if (use->variant != FORWARD_IFELSE)
        list_insert(args, 0, use->subject);
    return salt_call(use->render, functions[use->variant], args, use_value(use, "kwargs"));
}

static struct value *filter_get_uid(const struct use *use)
{
    struct value *args = value_list(use->arena);

    list_append(args, use->subject);

    const struct value *info = salt_call(use->render, "user.info", args, NULL);

    if (!info)
        return NULL;
    return map_get(info, "uid") ? map_get(info, "uid") : value_null();
}

#define ANYTHING TAKES_ANY, WITH(REST, KEYWORDS)

const struct builtin host_filters[] = {
    {"which", forward, ANYTHING, FORWARD_WHICH},
    {"file_hashsum", forward, ANYTHING, FORWARD_HASH},
    {"http_query", forward, ANYTHING, FORWARD_QUERY},
    {"get_uid", filter_get_uid, TAKES_TEXT},
    {0},
};

const struct builtin host_functions[] = {
    {"ifelse", forward, ANYTHING, FORWARD_IFELSE},
    {"lipsum", builtin_lacking, ANYTHING},
    {0},
};
