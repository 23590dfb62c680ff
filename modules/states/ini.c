/* The state module ini: INI files. */
#include "system/ini.h"

#include "modules/states/common/report.h"
#include "modules/states/file/common.h"

static struct value *finish(struct call *call, const struct ini *ini, const struct value *changes)
{
    if (!changes)
        return NULL;
    if (!changes->count)
        return state_good(call, "No anomaly detected");
    if (!call_is_test(call) && !line_file_save(call, ini->file))
        return NULL;

    struct value *result = state_changed(call, "Changes %s effect", state_tense(call, "would take", "take"));
    const struct value *shown = shown_diff(call, ini->file->path, changes);

    return shown == changes ? state_changes(result, changes) : state_change(result, "diff", shown);
}

static struct value *text_keys(const struct value *map)
{
    return strlist_from(map->arena, map_keys(map->arena, map));
}

static void remove_unwanted_options(struct ini *ini, const char *section, const struct value *present,
                                    const struct value *wanted, struct value *changes)
{
    const struct value *unwanted = strlist_without(text_keys(present), text_keys(wanted));

    for (size_t i = 0; i < unwanted->count; i++) {
        const char *option = strlist_at(unwanted, i);

        ini_remove(ini, section, option);
        map_set(map_within(changes, section), option,
                ini_change(changes->arena, map_get(present, option), NULL));
    }
}

static void remove_unwanted(struct ini *ini, const struct value *wanted, struct value *changes)
{
    const struct value *present = ini_read(ini);
    struct value *by_text = value_map(changes->arena);

    for (size_t i = 0; i < wanted->count; i++)
        map_set(by_text, map_key_text(wanted, i), wanted->entries[i].value);
    for (size_t i = 0; i < present->count; i++) {
        const char *name = map_key_text(present, i);
        const struct value *old = present->entries[i].value;
        const struct value *new = map_get(by_text, name);

        if (old->type == VALUE_MAP && value_is(new, VALUE_MAP))
            remove_unwanted_options(ini, name, old, new, changes);
        if (new)
            continue;
        if (old->type == VALUE_MAP)
            ini_remove_section(ini, name);
        else
            ini_remove(ini, NULL, name);
        map_set(changes, name, ini_change(changes->arena, old, NULL));
    }
}

static struct value *ini_options_present(struct call *call)
{
    const struct value *wanted = call_value(call, "sections");
    struct ini *ini = ini_open(call, call_cstring(call, "name"));

    if (!ini)
        return NULL;
    ini->no_spaces = call_bool(call, "no_spaces");

    struct value *changes = ini_update(ini, wanted, call->err);

    if (changes && call_bool(call, "strict") && wanted->count)
        remove_unwanted(ini, wanted, changes);
    return finish(call, ini, changes);
}

static struct value *ini_options_absent(struct call *call)
{
    const struct value *unwanted = call_value(call, "sections");
    struct ini *ini = ini_open(call, call_cstring(call, "name"));
    struct value *changes = value_map(call->arena);

    if (!ini)
        return NULL;

    const struct value *present = ini_read(ini);

    for (size_t i = 0; i < unwanted->count; i++) {
        const char *name = map_key_text(unwanted, i);
        const struct value *old = map_get(present, name);
        const struct value *named = unwanted->entries[i].value;
        const struct value *options =
            named->type == VALUE_MAP ? text_keys(named) : strlist_from(call->arena, named);

        if (value_is_string(old)) {
            ini_remove(ini, NULL, name);
            map_set(changes, name, old);
        }
        for (size_t j = 0; j < options->count; j++) {
            const char *option = strlist_at(options, j);

            ini_remove(ini, name, option);
            if (map_get(old, option))
                map_set(map_within(changes, name), option, map_get(old, option));
        }
    }
    return finish(call, ini, changes);
}

static struct value *named_sections(const struct call *call)
{
    const struct value *given = call_value(call, "sections");

    return given->type == VALUE_MAP ? text_keys(given) : strlist_from(call->arena, given);
}

static struct value *ini_sections_present(struct call *call)
{
    const struct value *names = named_sections(call);
    struct ini *ini = ini_open(call, call_cstring(call, "name"));
    struct value *wanted = value_map(call->arena);

    for (size_t i = 0; i < names->count; i++)
        map_within(wanted, strlist_at(names, i));
    return ini ? finish(call, ini, ini_update(ini, wanted, call->err)) : NULL;
}

static struct value *ini_sections_absent(struct call *call)
{
    const struct value *names = named_sections(call);
    struct ini *ini = ini_open(call, call_cstring(call, "name"));
    struct value *changes = value_map(call->arena);

    if (!ini)
        return NULL;
    for (size_t i = 0; i < names->count; i++) {
        const struct value *old = map_get(ini_read(ini), strlist_at(names, i));

        ini_remove_section(ini, strlist_at(names, i));
        if (value_is(old, VALUE_MAP))
            map_set(changes, strlist_at(names, i), old);
    }
    return finish(call, ini, changes);
}

#define SECTIONS SECRET("sections", PARAM_MAP, "{}")

static const struct function functions[] = {
    {"options_present", ini_options_present,
     PARAMS(STATE_NAME, SECTIONS, OPTIONAL("strict", PARAM_BOOL, "False"),
            OPTIONAL("no_spaces", PARAM_BOOL, "False"), INI_OPTIONS),
     "Set options, given as {section: {option: value}}. With strict, all others are removed."},
    {"options_absent", ini_options_absent, PARAMS(STATE_NAME, SECTIONS, INI_OPTIONS),
     "Remove options, given as {section: [option]}."},
    {"sections_present", ini_sections_present,
     PARAMS(STATE_NAME, OPTIONAL("sections", PARAM_ANY, "None"), INI_OPTIONS),
     "Add the sections that are missing."},
    {"sections_absent", ini_sections_absent,
     PARAMS(STATE_NAME, OPTIONAL("sections", PARAM_ANY, "None"), INI_OPTIONS),
     "Remove sections with their options."},
    {0},
};

const struct module state_ini = {"ini", functions};
