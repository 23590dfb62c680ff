#include "system/service/manager.h"

#include "common/registry/provider.h"

#define PROVIDER(name) extern const struct service_manager service_##name;
#include "system/service/managers.inc"
#undef PROVIDER

static const struct service_manager *const managers[] = {
#define PROVIDER(name) &service_##name,
#include "system/service/managers.inc" /* NOLINT(readability-duplicate-include) */
#undef PROVIDER
    NULL,
};

static const struct service_manager *find_manager(struct call *call)
{
    const char *provider = provider_of(call->host, BYTES("service"));
    bool is_named = provider && !str_is(provider, "service");
    struct value *names = value_list(call->arena);

    for (const struct service_manager *const *each = managers; *each; each++) {
        if (is_named ? str_is(provider, (*each)->name) || str_is(provider, (*each)->salt_module)
                     : (*each)->detect(call))
            return *each;
        list_append_text(names, (*each)->name);
    }
    if (is_named)
        error_format(call->err, "Brine has no service manager for the provider %s; it has %s", provider,
                     strlist_join(names, ", "));
    else
        error_format(call->err, "this machine has none of the service managers that Brine knows: %s",
                     strlist_join(names, ", "));
    return NULL;
}

const struct services *services_open(struct call *call)
{
    struct services *services = arena_alloc(call->arena, sizeof *services);
    const struct value *no_block = call_if_declared(call, "no_block");

    services->call = call;
    services->manager = find_manager(call);
    services->options = (struct service_options){
        .root = declared_text(call, "root"),
        .no_block = no_block ? value_bool(value_reads_true(no_block)) : NULL,
        .unmask = declared_bool(call, "unmask"),
        .unmask_runtime = declared_bool(call, "unmask_runtime"),
    };
    return services->manager ? services : NULL;
}

/* A job that waited for its own minion to stop could be what that minion is waiting for. */
bool service_waits(const struct services *services, enum service_action action, const char *name)
{
    const struct value *own = STRLIST(services->call->arena, "salt-minion", "salt-minion.service",
                                      "brine-minion", "brine-minion.service");

    if (services->options.no_block)
        return !value_truthy(services->options.no_block);
    return !strlist_has(own, name) ||
           (action != SERVICE_STOP && action != SERVICE_RESTART && action != SERVICE_FORCE_RELOAD);
}

bool service_control(const struct services *services, enum service_action action, const char *name)
{
    return tool_check_name(services->call, name) &&
           (!services->options.unmask || service_set_masked(services, name, false, false)) &&
           (!services->options.unmask_runtime || service_set_masked(services, name, true, false)) &&
           services->manager->control(services, action, name, service_waits(services, action, name));
}

bool service_is_masked(const struct services *services, const char *name, bool runtime)
{
    return services->manager->is_masked && services->manager->is_masked(services, name, runtime);
}

bool service_set_masked(const struct services *services, const char *name, bool runtime, bool masked)
{
    if (service_is_masked(services, name, runtime) == masked)
        return true;
    if (!services->manager->mask)
        return error_set(services->call->err, "%s cannot mask a service", services->manager->name);
    return services->manager->mask(services, name, runtime, masked);
}
