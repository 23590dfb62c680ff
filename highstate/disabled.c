#include "highstate/disabled.h"

#include "common/pattern/glob.h"
#include "common/value/print.h"

struct value *disabled_list(struct arena *arena, const struct host *host)
{
    const struct value *grain = map_get(host->grains, DISABLED_GRAIN);
    struct value *names = value_list(arena);

    if (value_is(grain, VALUE_LIST))
        return value_copy(arena, grain);
    if (value_content(grain).len)
        list_append(names, value_copy(arena, grain));
    return names;
}

const char *disabled_by(const struct host *host, const char *name)
{
    const struct value *entries =
        map_get(host->grains, DISABLED_GRAIN) ? disabled_list(host->arena, host) : NULL;

    for (size_t i = 0; entries && i < entries->count; i++) {
        const char *entry = value_str(host->arena, entries->items[i]);

        if (glob_matches(bytes_of(entry), bytes_of(name)))
            return entry;
    }
    return NULL;
}
