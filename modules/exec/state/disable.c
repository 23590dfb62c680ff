#include "modules/exec/state/disable.h"

#include "common/base/log.h"
#include "common/value/strlist.h"
#include "highstate/disabled.h"
#include "modules/exec/state/apply.h"

static struct value *change(struct call *call, bool disables)
{
    const struct value *asked = strlist_from(call->arena, call_names(call, "states"));
    const struct value *before = disabled_list(call->arena, call->host);
    struct value *after = strlist_from(call->arena, before);
    struct value *lines = value_list(call->arena);
    struct value *args = STRLIST(call->arena, DISABLED_GRAIN);
    struct value *report = value_map(call->arena);

    for (size_t i = 0; i < asked->count; i++) {
        const char *name = strlist_at(asked, i);
        bool is_so = strlist_has(after, name) == disables;

        list_append(lines, value_printf(call->arena, "Info: %s state %s%s.", name, is_so ? "already " : "",
                                        disables ? "disabled" : "enabled"));
        if (!is_so)
            after = disables ? STRLIST_ADD(after, name) : strlist_without(after, STRLIST(call->arena, name));
    }
    list_append(args, after);
    /* The option would win over the file at the next start, and quietly undo this. */
    if (!value_equal(before, after) && map_get(call->host->config->grains, DISABLED_GRAIN))
        return call_fail(call, "the option grains sets " DISABLED_GRAIN "; change it there");
    if (!value_equal(before, after) && !call_other(call, "grains.setval", args, NULL))
        return NULL;
    map_set(report, "res", value_bool(true));
    map_set_text(report, "msg", strlist_join(lines, "\n"));
    return report;
}

struct value *state_disable(struct call *call)
{
    return change(call, true);
}

struct value *state_enable(struct call *call)
{
    return change(call, false);
}

struct value *state_list_disabled(struct call *call)
{
    return map_get(call->host->grains, DISABLED_GRAIN) ? disabled_list(call->arena, call->host)
                                                       : value_text(call->arena, "");
}

/* Only by that very name, as a glob such as * is meant for state functions. */
struct value *disable_refuse_highstate(struct call *call)
{
    static const char why[] = "The highstate is disabled; state.enable highstate lets it run again";

    if (!strlist_has(disabled_list(call->arena, call->host), "highstate"))
        return NULL;

    struct value *report = value_map(call->arena);

    log_warning("%s", why);
    map_set_text(report, "name", why);
    map_set_text(report, "result", "False");
    map_set_text(report, "comment", "Disabled");
    call->retcode = RETCODE_NOT_COMPILED;
    return report;
}

struct value *disable_refuse_sls(struct call *call, const struct value *names)
{
    struct value *errors = value_list(call->arena);

    for (size_t i = 0; i < names->count; i++) {
        const char *entry =
            disabled_by(call->host, str_translated(call->arena, strlist_at(names, i), '/', '.'));

        if (!entry)
            entry = disabled_by(call->host, strlist_at(names, i));
        if (!entry)
            continue;
        list_append(errors,
                    value_printf(call->arena, "The SLS %s is disabled; state.enable '%s' lets it run again",
                                 strlist_at(names, i), entry));
        log_warning("%s", strlist_at(errors, errors->count - 1));
    }
    if (!errors->count)
        return NULL;
    call->retcode = RETCODE_NOT_COMPILED;
    return errors;
}
