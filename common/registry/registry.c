#include "common/registry/registry.h"

#include "common/base/nearest.h"
#include "common/format/arguments.h"
#include "common/registry/bind.h"
#include "common/registry/describe.h"
#include "common/registry/limits.h"
#include "common/registry/module_files.h"
#include "common/registry/provider.h"
#include "common/value/merge.h"

enum {
    DEEPEST_CALL = 32,
};

static const struct module *find_module(const struct registry *registry, struct bytes name)
{
    for (const struct module *const *module = registry->modules; *module; module++) {
        if (bytes_is(name, (*module)->name))
            return *module;
    }
    return NULL;
}

unsigned registry_module_flags(const struct registry *registry, const char *name)
{
    const struct module *module = find_module(registry, bytes_of(name));

    return module ? module->flags : 0;
}

static const struct function *find_row(const struct function *functions, struct bytes name)
{
    for (const struct function *function = functions; function && function->name; function++) {
        if (bytes_is(name, function->name))
            return function;
    }
    return NULL;
}

static struct custom_module find_custom(const struct registry *registry, struct host *host,
                                        struct bytes module, enum built_in built_in)
{
    return registry->custom ? registry->custom->find(host, registry->kind, module, built_in)
                            : (struct custom_module){0};
}

static bool is_execution(const struct registry *registry, const struct host *host)
{
    return host->config && host->functions && registry->modules == host->functions->modules;
}

/* The option that takes a module away, or NULL. */
static const char *disabling_option(const struct registry *registry, const struct host *host,
                                    struct bytes module)
{
    const struct config *config = host->config;

    if (config && registry->kind == CUSTOM_STATES && module_is_listed(config->disable_states, module))
        return "disable_states";
    if (config && registry->kind == CUSTOM_RUNNERS && module_is_listed(config->disable_runners, module))
        return "disable_runners";
    return is_execution(registry, host) && module_is_listed(config->disable_modules, module)
               ? "disable_modules"
               : NULL;
}

static const struct function *find_in_module(const struct registry *registry, struct host *host,
                                             struct bytes module_name, struct bytes function_name)
{
    const struct module *module = find_module(registry, module_name);
    const struct function *row = module ? find_row(module->functions, function_name) : NULL;
    /* A module's hooks, such as mod_watch, are its own even where it has none. */
    bool is_decided = row || bytes_starts_with(function_name, BYTES("mod_"));
    enum built_in built_in = !module ? BUILT_IN_NOTHING : is_decided ? BUILT_IN_FUNCTION : BUILT_IN_MODULE;
    const struct function *custom =
        find_row(find_custom(registry, host, module_name, built_in).functions, function_name);

    if (custom)
        return custom;
    return row && row->alias_of ? find_row(module->functions, bytes_of(row->alias_of)) : row;
}

static bool has_module(const struct registry *registry, struct host *host, struct bytes name)
{
    return find_module(registry, name) || find_custom(registry, host, name, BUILT_IN_NOTHING).functions;
}

static const char *provider_in(const struct registry *registry, const struct host *host, struct bytes module)
{
    return is_execution(registry, host) ? provider_other(host, module) : NULL;
}

const struct function *registry_find(const struct registry *registry, struct host *host, const char *name)
{
    struct bytes module;
    struct bytes function;

    if (!bytes_cut(bytes_of(name), BYTES("."), &module, &function) ||
        disabling_option(registry, host, module))
        return NULL;

    const char *provider = provider_in(registry, host, module);
    const struct function *provided =
        provider ? find_in_module(registry, host, bytes_of(provider), function) : NULL;

    /* The usual module must not act in the place of a provider that is missing. */
    if (provided || (provider && registry->custom && !has_module(registry, host, bytes_of(provider))))
        return provided;
    return find_in_module(registry, host, module, function);
}

bool registry_has_module(const struct registry *registry, struct host *host, const char *name)
{
    return has_module(registry, host, bytes_of(name));
}

struct value *registry_names(const struct registry *registry, struct host *host, struct arena *arena)
{
    struct value *names = value_list(arena);
    struct value *custom = value_list(arena);

    for (const struct module *const *module = registry->modules; *module; module++) {
        for (const struct function *function = (*module)->functions; function->name; function++)
            list_append(names, value_printf(arena, "%s.%s", (*module)->name, function->name));
    }
    if (registry->custom)
        registry->custom->list(host, registry->kind, custom);
    list_add_missing(names, custom);
    list_sort(names);
    return names;
}

const char *registry_absence(const struct registry *registry, struct host *host, struct arena *arena,
                             const char *name)
{
    struct error limit;

    if (is_execution(registry, host) && !limits_admit(host, name, &limit))
        return arena_copy(arena, bytes_of(limit.text));

    struct bytes module = {name, strcspn(name, ".")};
    const char *option = disabling_option(registry, host, module);
    const char *provider = provider_in(registry, host, module);
    const char *cause = find_custom(registry, host, module, BUILT_IN_MODULE).absence;

    if (option)
        return arena_printf(arena, "'%s' is not available: its module is in %s", name, option);
    if (provider && !registry_has_module(registry, host, provider))
        return arena_printf(arena, "'%s' is not available: Brine lacks its provider, %s", name, provider);
    if (cause)
        return arena_printf(arena, "'%s' is not available: %s", name, cause);

    const struct value *names = registry_names(registry, host, arena);
    struct nearest nearest = {name};

    for (size_t i = 0; i < names->count; i++)
        nearest_offer(&nearest, names->items[i]->text.data);
    if (nearest.best)
        return arena_printf(arena, "'%s' is not available. Did you mean '%s'?", name, nearest.best);
    return arena_printf(arena, "'%s' is not available.", name);
}

struct registry registry_custom(const struct host *host, enum custom_kind kind)
{
    static const struct module *const none[] = {NULL};

    return (struct registry){none, host->functions->custom, kind};
}

/* What an execution function has been told to call. What a state names goes through limits_call. */
static const struct callee *callees_in(const struct registry *registry, const struct call *call,
                                       const struct value *args, const struct value *kwargs)
{
    if (!(call->direct || call->function->calls) || !is_execution(registry, call->host))
        return NULL;

    struct callee caller = {CALLEE_FUNCTION, call->name, {value_list(call->arena), value_map(call->arena)}};

    if (args)
        list_extend(caller.given.args, value_copy(call->arena, args));
    if (kwargs)
        map_update(caller.given.kwargs, value_copy(call->arena, kwargs));
    return callees_of(call->arena, &caller, call->function);
}

static struct value *run_bound(struct call *call, const struct callee *callees)
{
    struct host *host = call->host;
    const struct host *outer = host->caller;

    if (host->call_depth == DEEPEST_CALL)
        return call_fail(call, "functions call each other more than %d deep", DEEPEST_CALL);
    if (!limits_admit_callees(host, callees, call->err))
        return NULL;
    if (callees && call->direct && !outer)
        host->caller = host;
    host->call_depth++;

    struct value *result = call->function->run(call);

    host->call_depth--;
    host->caller = outer;
    return result;
}

struct value *registry_call(const struct registry *registry, struct host *host, struct arena *arena,
                            const char *name, const struct value *args, const struct value *kwargs,
                            struct error *err)
{
    struct call call = {arena, host, name, registry_find(registry, host, name), .err = err};

    if (!call.function)
        return call_fail(&call, "%s", registry_absence(registry, host, arena, name));

    struct value *result = bind_arguments(&call, args, kwargs) == BIND_DONE
                               ? run_bound(&call, callees_in(registry, &call, args, kwargs))
                               : NULL;

    host->retcode = call.retcode;
    if (!result)
        error_format_prefix(err, "%s", name);
    return result;
}

static struct outcome failure(enum outcome_kind kind, struct value *message, const char *cause)
{
    return (struct outcome){kind, message, .retcode = 1, .outputter = "nested", .cause = cause};
}

static struct outcome failure_of(const struct call *call, enum bind_result binding)
{
    struct arena *arena = call->arena;
    const char *cause = arena_copy(arena, bytes_of(call->err->text));

    if (binding == BIND_MISMATCH)
        return failure(OUTCOME_BAD_ARGUMENTS,
                       value_printf(arena, "Passed invalid arguments to %s: %s\n%s", call->name, cause,
                                    describe_function(arena, call->name, call->function)),
                       cause);
    if (binding == BIND_UNKNOWN_KEYWORD || call->misused)
        return failure(OUTCOME_BAD_ARGUMENTS,
                       value_printf(arena, "ERROR executing '%s': %s", call->name, cause), cause);
    return failure(OUTCOME_FAILED, value_printf(arena, "ERROR: %s", cause), cause);
}

static bool denies(const struct value *result, const char *key)
{
    return map_get(result, key) && !value_truthy(map_get(result, key));
}

struct outcome registry_run(const struct registry *registry, struct host *host, struct arena *arena,
                            const char *name, const struct value *arguments)
{
    struct error err;
    struct call call = {arena, host, name, registry_find(registry, host, name), .direct = true, .err = &err};

    if (!call.function || (is_execution(registry, host) && !limits_admit(host, name, &err))) {
        const char *cause = registry_absence(registry, host, arena, name);

        return failure(OUTCOME_UNKNOWN_FUNCTION, value_text(arena, cause), cause);
    }

    struct arguments given = arguments_split(arena, arguments);
    enum bind_result binding = bind_arguments(&call, given.args, given.kwargs);
    struct value *result =
        binding == BIND_DONE ? run_bound(&call, callees_in(registry, &call, given.args, given.kwargs)) : NULL;

    if (!result)
        return failure_of(&call, binding);
    if (!call.retcode && (denies(result, "result") || denies(result, "success")))
        call.retcode = 1;
    return (struct outcome){OUTCOME_RETURNED, result, call.retcode, !call.retcode, call.function->outputter};
}
