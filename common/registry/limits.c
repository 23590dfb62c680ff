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
