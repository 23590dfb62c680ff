#include "modules/python/grains.h"

#include "common/base/log.h"
#include "common/registry/module.h"
#include "modules/modules.h"
#include "modules/python/catalog.h"
#include "modules/python/interpreter.h"

static struct value *keywords_for(const struct function *function, const struct host *host)
{
    struct value *keywords = value_map(host->arena);

    for (const struct param *param = function ? function->params : NO_PARAMS; param->name; param++) {
        if (strcmp(param->name, "grains") == 0)
            map_set(keywords, param->name, host->grains);
        if (strcmp(param->name, "proxy") == 0)
            map_set(keywords, param->name, value_null());
    }
    return keywords;
}

struct value *python_grains(struct arena *arena, const struct config *config, struct value *detected)
{
    struct value *maps = value_list(arena);

    if (!catalog_has_files(config, CUSTOM_GRAINS))
        return maps;
    catalog_forget(); /* a worker outlives many syncs */

    bool python_ran = python_runs();
    struct host host = {arena, config, &exec_registry, detected, value_map(arena)};
    struct registry registry = registry_custom(&host, CUSTOM_GRAINS);
    const struct value *names = registry_names(&registry, &host, arena);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i]->text.data;
        struct error err;
        const struct value *grains =
            registry_call(&registry, &host, arena, name, NULL,
                          keywords_for(registry_find(&registry, &host, name), &host), &err);

        if (!grains)
            log_error("Left out the custom grains of %s", err.text);
        else if (grains->type == VALUE_MAP)
            list_append(maps, grains);
    }
    if (!python_ran)
        python_stop();
    return maps;
}
