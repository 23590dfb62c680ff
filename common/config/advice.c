#include "common/config/advice.h"

#include "common/base/nearest.h"
#include "common/config/option.h"

static const char *const salt_only[] = {
#include "common/config/options/salt_only.def"
};

static bool is_salts(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(salt_only); i++) {
        if (strcmp(salt_only[i], name) == 0)
            return true;
    }
    return false;
}

static const char *nearest_option(enum role role, const char *name)
{
    struct nearest nearest = {name};

    for (const struct option_row *row = option_rows; row->name; row++) {
        if (row->defaults[role])
            nearest_offer(&nearest, row->name);
    }
    for (size_t i = 0; i < COUNT_OF(salt_only); i++)
        nearest_offer(&nearest, salt_only[i]);
    return nearest.best;
}

static const char *explain(struct arena *arena, enum role role, const char *name)
{
    enum role other = role == ROLE_MASTER ? ROLE_MINION : ROLE_MASTER;
    const char *nearest = nearest_option(role, name);

    if (is_salts(name))
        return arena_printf(arena, "Brine ignores Salt's option %s", name);
    if (option_find(other, name))
        return arena_printf(arena, "Brine ignores %s here, and acts on it only on a %s", name,
                            role_name(other));
    if (nearest)
        return arena_printf(arena, "there is no option %s; did you mean %s?", name, nearest);
    return arena_printf(arena, "Brine has no option %s; only modules and templates can read it", name);
}

struct value *config_advice(struct arena *arena, const struct config *config)
{
    struct value *advice = value_list(arena);

    /* The remarks on unused options come last. */
    for (size_t i = 0; i + config->unused->count < config->remarks->count; i++)
        list_append(advice, config->remarks->items[i]);
    for (size_t i = 0; i < config->unused->count; i++) {
        struct entry entry = config->unused->entries[i];

        list_append(advice, value_printf(arena, "%s: %s", value_cstring(entry.value),
                                         explain(arena, config->role, value_content(entry.key).data)));
    }
    return advice;
}
