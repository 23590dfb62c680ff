#include "common/registry/limits.h"

#include "common/registry/module_files.h"
#include "common/registry/registry.h"

static bool lists(const struct value *names, const char *function)
{
    return module_is_listed(names, (struct bytes){function, strcspn(function, ".")});
}

bool limits_admit(const struct host *host, const char *name, struct error *err)
{
    const struct value *allowed = host->config->whitelist_modules;

    if (lists(host->config->disable_modules, name))
        return error_set(err, "'%s' is not available: its module is in disable_modules", name);
    if (allowed->count && !lists(allowed, name))
        return error_set(err, "'%s' is not available: its module is not in whitelist_modules", name);
    return true;
}

struct value *limits_call(struct host *host, struct arena *arena, const char *name, const struct value *args,
                          const struct value *kwargs, struct error *err)
{
    return limits_admit(host, name, err)
               ? registry_call(host->functions, host, arena, name, args, kwargs, err)
               : NULL;
}

bool limits_admit_callees(const struct host *host, const struct callee *callees, struct error *err)
{
    for (const struct callee *callee = callees; callee; callee = callee->next) {
        if (callee->kind == CALLEE_FUNCTION && !callee->tgt && !callee->stands_for_code &&
            !callee->is_in_template && !limits_admit(host, callee->name, err))
            return false;
    }
    return true;
}

/* Each step goes into the arguments, so the depth is theirs. */
bool limits_list_has(struct host *host, const struct value *names, const struct callee *call)
{
    const struct function *row =
        call->kind == CALLEE_FUNCTION ? registry_find(host->functions, host, call->name) : NULL;
    bool has = list_contains(names, value_text(host->arena, call->name));

    for (const struct callee *callee = callees_of(host->arena, call, row); has && callee;
         callee = callee->next)
        has = limits_list_has(host, names, callee);
    return has;
}

bool limits_admit_state(const struct host *host, const char *name, struct error *err)
{
    const struct value *allowed = host->config->whitelist_state_modules;
    int module_length = (int)strcspn(name, ".");

    if (!allowed->count)
        return !host->caller || limits_admit(host, name, err);
    return lists(allowed, name) ||
           error_set(err, "'%s' is not available: whitelist_state_modules does not list %.*s", name,
                     module_length, name);
}

bool limits_admit_python(const struct host *host, struct error *err)
{
    const struct host *caller = host->caller;

    if (!caller)
        return true;

    const struct value *places[] = {caller->config->values, caller->grains, caller->pillar};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (value_truthy(map_get(places[i], "cmd_blacklist_glob")) ||
            !value_is_none(map_get(places[i], "cmd_whitelist_glob")))
            return error_set(err,
                             "a caller's Python is not run where commands have a whitelist or a blacklist");
    }
    return limits_admit(host, "cmd.run", err);
}
