/* The execution module sys: what functions there are, and how to call them. */
#include "common/pattern/glob.h"
#include "common/registry/bind.h"
#include "common/registry/describe.h"
#include "common/registry/limits.h"
#include "common/value/print.h"
#include "modules/common/saltutil/sync.h"
#include "modules/modules.h"

/* A pattern is a glob, a function's name, or a module's. */
static bool matches_any(struct arena *arena, const struct value *patterns, struct bytes name)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const char *pattern = value_str(arena, patterns->items[i]);
        const char *dot = !*pattern || bytes_ends_with(bytes_of(pattern), BYTES(".")) ? "" : ".";

        if (glob_matches(bytes_of(pattern), name) ||
            bytes_starts_with(name, bytes_of(arena_printf(arena, "%s%s", pattern, dot))))
            return true;
    }
    return !patterns->count;
}

/* The sys function's name says which registry it describes: sys.state_doc, sys.list_runners. */
static const struct registry *registry_of(const struct call *call)
{
    static const struct {
        const char *word;
        const struct registry *registry;
    } kinds[] = {{"state", &state_registry}, {"runner", &runner_registry}, {"returner", &returner_registry}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strstr(call->function->name, kinds[i].word))
            return kinds[i].registry;
    }
    return call->host->functions;
}

static const struct function *function_named(struct call *call, const struct value *name)
{
    return registry_find(registry_of(call), call->host, name->text.data);
}

static struct value *names_meant(struct call *call, const char *param)
{
    const struct registry *registry = registry_of(call);
    const struct value *all = registry_names(registry, call->host, call->arena);
    struct value *names = value_list(call->arena);
    struct error limit;

    for (size_t i = 0; i < all->count; i++) {
        if (matches_any(call->arena, call_value(call, param), all->items[i]->text) &&
            (registry != call->host->functions || limits_admit(call->host, all->items[i]->text.data, &limit)))
            list_append(names, all->items[i]);
    }
    return names;
}

static struct value *sys_list_functions(struct call *call)
{
    return names_meant(call, "args");
}

static struct value *sys_list_modules(struct call *call)
{
    const struct value *names = names_meant(call, "args");
    struct value *modules = value_map(call->arena);
    struct bytes module;
    struct bytes function;

    for (size_t i = 0; i < names->count; i++) {
        bytes_cut(names->items[i]->text, BYTES("."), &module, &function);
        map_put(modules, value_string(call->arena, module), value_null());
    }
    return map_keys(call->arena, modules);
}

static struct value *sys_doc(struct call *call)
{
    const struct value *names = names_meant(call, "args");
    struct value *docs = value_map(call->arena);

    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i]->text.data;

        map_set_text(docs, name, describe_function(call->arena, name, function_named(call, names->items[i])));
    }
    return docs;
}

static struct value *argspec_of(struct arena *arena, const struct function *function)
{
    struct value *names = value_list(arena);
    struct value *defaults = value_list(arena);
    struct value *spec = value_map(arena);
    bool varargs = false;
    bool kwargs = false;

    for (const struct param *param = function->params; param->name; param++) {
        varargs = varargs || param->kind == PARAM_VARARGS;
        kwargs = kwargs || param->kind == PARAM_KWARGS || param->kind == PARAM_STRAYS;
        if (varargs || !param_is_named(param))
            continue;
        list_append_text(names, param->name);
        if (param->fallback)
            list_append(defaults, param_default(arena, param));
    }
    map_set(spec, "args", names->count ? names : value_null());
    map_set(spec, "defaults", defaults->count ? defaults : value_null());
    map_set(spec, "varargs", varargs ? value_bool(true) : value_null());
    map_set(spec, "kwargs", kwargs ? value_bool(true) : value_null());
    return spec;
}

static struct value *sys_argspec(struct call *call)
{
    const struct value *names = names_meant(call, "module");
    struct value *specs = value_map(call->arena);

    for (size_t i = 0; i < names->count; i++)
        map_put(specs, names->items[i], argspec_of(call->arena, function_named(call, names->items[i])));
    return specs;
}

/* clang-format off */
#define CHOSEN ", chosen by name, by module or by glob."
#define ABOUT(prefix, list_modules, noun)                                                                  \
    {prefix "doc", sys_doc, PARAMS(VARARGS("args")), "Return the documentation of " noun CHOSEN},          \
    {"list_" prefix "functions", sys_list_functions, PARAMS(VARARGS("args"), STRAY_KEYWORDS),                \
     "List " noun CHOSEN},                                                                                 \
    {list_modules, sys_list_modules, PARAMS(VARARGS("args")), "List the modules of " noun CHOSEN},         \
    {prefix "argspec", sys_argspec, PARAMS(OPTIONAL("module", PARAM_LIST, "[]")),                            \
     "Return the parameters and defaults of " noun CHOSEN}
/* clang-format on */

static const struct function functions[] = {
    ABOUT("", "list_modules", "execution functions"),
    ABOUT("state_", "list_state_modules", "state functions"),
    ABOUT("runner_", "list_runners", "runner functions"),
    ABOUT("returner_", "list_returners", "returner functions"),
    {"reload_modules", saltutil_refresh_modules, NO_PARAMS,
     "Load the custom modules afresh, as each new job does."},
    {0},
};

const struct module exec_sys = {"sys", functions};
