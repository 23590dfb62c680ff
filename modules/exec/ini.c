/* The execution module ini: INI files. */
#include "system/ini.h"

#include "common/registry/module.h"
#include "system/arguments.h"

static struct ini *open_named(struct call *call)
{
    return ini_open(call, call_cstring(call, "file_name"));
}

static struct value *ini_get_ini(struct call *call)
{
    const struct ini *ini = open_named(call);

    return ini ? ini_read(ini) : NULL;
}

static struct value *section_in(const struct call *call, const struct ini *ini)
{
    const char *name = argument_text(call, "section");
    struct value *section = name ? map_get(ini_read(ini), name) : ini_read(ini);

    return value_is(section, VALUE_MAP) ? section : value_map(call->arena);
}

static struct value *option_in(const struct call *call, const struct ini *ini)
{
    struct value *setting = map_get(section_in(call, ini), call_cstring(call, "option"));

    return setting ? setting : value_null();
}

static struct value *ini_get_section(struct call *call)
{
    const struct ini *ini = open_named(call);

    return ini ? section_in(call, ini) : NULL;
}

static struct value *ini_get_option(struct call *call)
{
    const struct ini *ini = open_named(call);

    return ini ? option_in(call, ini) : NULL;
}

static struct value *ini_set_option(struct call *call)
{
    struct ini *ini = open_named(call);

    if (!ini)
        return NULL;
    ini->no_spaces = call_bool(call, "no_spaces");

    struct value *changes = ini_update(ini, call_value(call, "sections"), call->err);

    return changes && line_file_save(call, ini->file) ? changes : NULL;
}

static struct value *ini_remove_option(struct call *call)
{
    struct ini *ini = open_named(call);

    if (!ini)
        return NULL;

    struct value *old = option_in(call, ini);

    ini_remove(ini, argument_text(call, "section"), call_cstring(call, "option"));
    return line_file_save(call, ini->file) ? old : NULL;
}

static struct value *ini_remove_named_section(struct call *call)
{
    const char *section = call_cstring(call, "section");
    struct ini *ini = open_named(call);

    if (!ini)
        return NULL;

    struct value *old = map_get(ini_read(ini), section);

    ini_remove_section(ini, section);
    if (!line_file_save(call, ini->file))
        return NULL;
    return old ? old : value_null();
}

#define FILE_NAME REQUIRED("file_name", PARAM_CSTRING)

static const struct param section_params[] = {
    FILE_NAME, REQUIRED("section", PARAM_CSTRING), INI_OPTIONS, {0}};
static const struct param option_params[] = {
    FILE_NAME, REQUIRED("section", PARAM_ANY), REQUIRED("option", PARAM_CSTRING), INI_OPTIONS, {0}};

static const struct function functions[] = {
    {"get_ini", ini_get_ini, PARAMS(FILE_NAME, INI_OPTIONS), "Return all sections and options of a file."},
    {"get_section", ini_get_section, section_params, "Return the options of a section."},
    {"get_option", ini_get_option, option_params, "Return an option's value, or None."},
    {"set_option", ini_set_option,
     PARAMS(FILE_NAME, SECRET("sections", PARAM_MAP, "{}"), INI_OPTIONS,
            OPTIONAL("no_spaces", PARAM_BOOL, "False")),
     "Set options, given as {section: {option: value}}, and return what changed."},
    {"remove_option", ini_remove_option, option_params, "Remove an option, and return its value."},
    {"remove_section", ini_remove_named_section, section_params, "Remove a section, and return its options."},
    {0},
};

const struct module exec_ini = {"ini", functions};
