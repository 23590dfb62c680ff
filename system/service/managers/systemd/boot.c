#include "system/service/managers/systemd/boot.h"

#include "system/service/managers/systemd/unit.h"

/* Any other, such as disabled, linked or masked, is not enabled. */
static const struct boot_setting SETTINGS[] = {
    {"enabled", true, .can_disable = true},
    {"enabled-runtime", true, .can_enable = true, .can_disable = true},
    {"indirect", true, .can_disable = true, .is_indirect = true},
    {"static", true},
    {"generated", true},
    {"transient", true},
    {"alias", true},
};

/* The lines of its [Install] section and its drop-ins' that have this key, as words. */
static struct value *install_words(const struct value *lines, const char *key)
{
    struct value *words = value_list(lines->arena);

    for (size_t i = 0; i < lines->count; i++) {
        struct bytes name;
        struct bytes names;

        if (bytes_cut(value_content(lines->items[i]), BYTES("="), &name, &names) &&
            bytes_is(bytes_trim(name), key))
            list_extend(words, strlist_split(lines->arena, arena_copy(lines->arena, names)));
    }
    return words;
}

/* What enabling does to these two depends on the unit's file, which only a running systemd can show. */
static bool refine(const struct services *services, const struct service_status *unit,
                   struct boot_setting *setting)
{
    const struct value *lines = units_are_live(services) && !strstr(unit->id, "@.")
                                    ? TOOL_LINES(services->call, "systemctl", "cat", "--", unit->id)
                                    : NULL;

    if (!lines)
        return true;
    setting->can_enable = install_words(lines, "WantedBy")->count ||
                          install_words(lines, "RequiredBy")->count || install_words(lines, "Alias")->count;
    if (str_is(setting->state, "enabled-runtime"))
        return true;

    const struct value *others = install_words(lines, "Also");

    setting->can_disable = !others->count;
    for (size_t i = 0; i < others->count; i++) {
        const char *state = unit_file_state(services, strlist_at(others, i));

        if (!state)
            return false;
        setting->can_enable |= str_is(state, "disabled");
        setting->can_disable |= str_is(state, "enabled");
    }
    return true;
}

bool unit_boot_setting(const struct services *services, const struct service_status *unit,
                       struct boot_setting *setting)
{
    const char *state = unit->exists ? unit_file_state(services, unit->id) : "";

    if (!state)
        return false;
    *setting = (struct boot_setting){.can_enable = true};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (str_is(state, SETTINGS[i].state))
            *setting = SETTINGS[i];
    }
    setting->state = arena_copy(services->call->arena, bytes_of(state));
    return (!setting->is_indirect && !str_is(state, "enabled-runtime")) || refine(services, unit, setting);
}
