#include "common/config/advice.h"

#include "common/base/nearest.h"
#include "common/config/option.h"
#include "common/config/option_readers.h"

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

static const char *explain(struct arena *arena, enum role role, const char *name, const char *reader)
{
    enum role other = role == ROLE_MASTER ? ROLE_MINION : ROLE_MASTER;
    const char *nearest = nearest_option(role, name);

    if (reader)
        return arena_printf(arena, "%s is read by %s%s", name, reader,
                            is_salts(name) || option_find(other, name) ? ", though not by Brine itself" : "");
    if (is_salts(name))
        return arena_printf(arena, "Brine ignores Salt's option %s", name);
    if (option_find(other, name))
        return arena_printf(arena, "Brine ignores %s here, and acts on it only on a %s", name,
                            role_name(other));
    if (nearest && !strchr(name, '.')) /* such as mysql.host, an extension's */
        return arena_printf(arena, "there is no option %s; did you mean %s?", name, nearest);
    return arena_printf(arena, "%s is none of Brine's options; modules and templates can read it", name);
}

struct value *config_unused_remark(struct arena *arena, enum role role, const char *name, const char *place)
{
    return value_printf(arena, "%s: %s is no %s option of Brine's; only templates and modules can read it",
                        place, name, role_name(role));
}

struct value *config_advice(struct arena *arena, const struct config *config)
{
    const struct value *readers = config->unused->count ? config_readers(arena, config) : NULL;
    struct value *advice = value_list(arena);
    struct value *explained = value_map(arena); /* {remark: the fuller sentence} */

    for (size_t i = 0; i < config->unused->count; i++) {
        const char *name = value_content(config->unused->entries[i].key).data;
        const char *place = value_cstring(config->unused->entries[i].value);

        map_put(explained, config_unused_remark(arena, config->role, name, place),
                value_printf(arena, "%s: %s", place,
                             explain(arena, config->role, name, map_cstring(readers, name))));
    }
    for (size_t i = 0; i < config->remarks->count; i++) {
        const struct value *fuller = map_find(explained, config->remarks->items[i]);

        list_append(advice, fuller ? fuller : config->remarks->items[i]);
    }
    return advice;
}
