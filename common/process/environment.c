#include "common/process/environment.h"

#include <stdlib.h>
#include <unistd.h>

struct value *environment_items(struct arena *arena)
{
    struct value *items = value_map(arena);
    struct bytes name;
    struct bytes text;

    for (char **variable = environ; *variable; variable++) {
        if (bytes_cut(bytes_of(*variable), BYTES("="), &name, &text))
            map_put(items, value_string(arena, name), value_string(arena, text));
    }
    return items;
}

bool environment_change(const struct value *changes, struct error *err)
{
    for (size_t i = 0; value_is(changes, VALUE_MAP) && i < changes->count; i++) {
        const char *name = value_cstring(changes->entries[i].key);
        const struct value *text = changes->entries[i].value;

        if (!name || (!value_is_none(text) && !value_cstring(text)))
            return error_set(err, "the name and value of a variable must be text without a NUL");
        if ((value_is_none(text) ? unsetenv(name) : setenv(name, value_cstring(text), 1)) == -1)
            return error_errno(err, "cannot set the variable '%s'", name);
    }
    return true;
}
