/* The keys as a user of external_auth or publisher_acl reaches them: through the master's wheel. */
#include "cli/key/key.h"
#include "common/format/arguments.h"
#include "transport/client/gate.h"

struct value *key_ask_wheel(const struct command *command, const char *name, const struct value *match,
                            struct value *keywords)
{
    struct arena *arena = command->arena;
    struct error err;

    keywords = keywords ? keywords : value_map(arena);
    if (match)
        map_set(keywords, "match", match);

    struct master_call call = {"wheel", value_printf(arena, "key.%s", name),
                               arguments_join(arena, value_list(arena), keywords), true};
    const struct value *answer =
        gate_call(arena, command->config, &call, command->config->publish_timeout, &err);

    if (!answer || map_get(answer, "failure"))
        command_fail(command, "%s", answer ? map_cstring(answer, "failure") : err.text);
    return map_get(map_get(answer, "data"), "return");
}

struct value *key_select_by_wheel(const struct command *command, unsigned states, const struct value *globs)
{
    const struct value *all = key_ask_wheel(command, globs ? "glob_match" : "list_all", globs, NULL);
    struct value *selection = value_map(command->arena);

    for (size_t i = 0; i < all->count; i++) {
        if (states & KEY_BIT(keys_state_of_dir(value_cstring(all->entries[i].key))))
            map_put(selection, all->entries[i].key, all->entries[i].value);
    }
    return selection;
}
