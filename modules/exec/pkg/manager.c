#include "modules/exec/pkg/manager.h"

const struct package_manager *manager_find(struct call *call)
{
    const char *family = map_cstring(call->host->grains, "os_family");

    if (str_is(family, "Debian"))
        return &apt_manager;
    if (str_is(family, "RedHat"))
        return &dnf_manager;
    error_format(call->err, "Brine manages packages with apt and dnf only, and the grain os_family is '%s'",
                 family ? family : "");
    return NULL;
}

static bool is_native(const struct package_manager *manager, const struct call *call,
                      const char *architecture)
{
    return str_is(architecture, manager->any_architecture) ||
           str_is(architecture, map_cstring(call->host->grains, "osarch"));
}

const char *manager_qualify(const struct package_manager *manager, const struct call *call, const char *name,
                            const char *architecture)
{
    if (is_native(manager, call, architecture))
        return name;
    return arena_printf(call->arena, "%s%c%s", name, manager->architecture_mark, architecture);
}

const char *manager_normalize(const struct package_manager *manager, const struct call *call,
                              const char *name)
{
    const char *mark = strrchr(name, manager->architecture_mark);

    if (!mark || !is_native(manager, call, mark + 1))
        return name;
    return arena_copy(call->arena, (struct bytes){name, (size_t)(mark - name)});
}

void manager_add_version(const struct package_manager *manager, struct value *versions, const char *version)
{
    size_t place = versions->count;

    while (place > 0 && manager->order(versions->arena, word_at(versions, place - 1), version) > 0)
        place--;
    if (!words_have(versions, version))
        list_insert(versions, place, value_text(versions->arena, version));
}
