#include "common/registry/limits.h"

#include "common/registry/registry.h"

/* Salt goes by the name of a module's file, which is not always the name that it is called by. */
static const struct {
    const char *file;
    const char *module;
} files[] = {
    {"aptpkg", "pkg"},
    {"apkpkg", "pkg"},
    {"cmdmod", "cmd"},
    {"groupadd", "group"},
    {"linux_shadow", "shadow"},
    {"linux_sysctl", "sysctl"},
    {"linux_service", "service"},
    {"localemod", "locale"},
    {"logmod", "log"},
    {"mod_random", "random"},
    {"pacmanpkg", "pkg"},
    {"sysmod", "sys"},
    {"systemd_service", "service"},
    {"useradd", "user"},
    {"yumpkg", "pkg"},
    {"zypperpkg", "pkg"},
};

static bool lists(const struct value *names, const char *function)
{
    struct bytes module = {function, strcspn(function, ".")};

    for (size_t i = 0; i < names->count; i++) {
        if (bytes_equal(value_content(names->items[i]), module))
            return true;
        for (size_t each = 0; each < COUNT_OF(files); each++) {
            if (value_is_text(names->items[i], files[each].file) && bytes_is(module, files[each].module))
                return true;
        }
    }
    return false;
}

bool limits_disable(const struct host *host, const char *name)
{
    return lists(host->config->disable_modules, name);
}

bool limits_admit(const struct host *host, const char *name, struct error *err)
{
    const struct value *allowed = host->config->whitelist_modules;

    if (limits_disable(host, name))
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
