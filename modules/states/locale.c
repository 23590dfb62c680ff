/* The state module locale: the machine's locales. */
#include "modules/states/common/report.h"

static struct value *locale_system(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *current = call_other(call, "locale.get_locale", NULL, NULL);

    if (value_is_text(current, name))
        return state_good(call, "System locale %s already set", name);
    if (!field_check("locale", name, FIELD_LOCALE, call->err))
        return NULL;
    if (current && call_is_test(call))
        return state_change_text(state_pending(call, "Would set the system locale to %s", name), "locale",
                                 name);
    if (!current || !call_other(call, "locale.set_locale", STRLIST(call->arena, name), NULL))
        return state_failed(call, "Failed to set system locale: %s", call->err->text);
    return state_change_text(state_good(call, "Set system locale %s", name), "locale", name);
}

static struct value *locale_present(struct call *call)
{
    const char *name = call_cstring(call, "name");

    if (!field_check("locale", name, FIELD_LINE, call->err))
        return NULL;
    if (value_truthy(call_other(call, "locale.avail", STRLIST(call->arena, name), NULL)))
        return state_good(call, "Locale %s is already present", name);
    if (call_is_test(call))
        return state_change_text(state_pending(call, "Would generate the locale %s", name), "locale", name);
    if (!call_other(call, "locale.gen_locale", STRLIST(call->arena, name), NULL))
        return state_failed(call, "Failed to generate locale %s: %s", name, call->err->text);
    return state_change_text(state_good(call, "Generated locale %s", name), "locale", name);
}

static const struct function functions[] = {
    {"system", locale_system, PARAMS(STATE_NAME), "Set the machine's default locale."},
    {"present", locale_present, PARAMS(STATE_NAME), "Generate a locale unless the machine has it."},
    {0},
};

const struct module state_locale = {"locale", functions};
