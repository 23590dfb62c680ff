#include "modules/common/saltutil/master.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/format/arguments.h"
#include "common/registry/bind.h"
#include "modules/modules.h"
#include "store/jid.h"
#include "transport/client/job.h"

static void free_config(void *config)
{
    config_free(config);
}

const struct config *saltutil_master_config(struct call *call)
{
    const struct config *own = call->host->config;

    if (own->role == ROLE_MASTER)
        return own;

    struct config_source source = {ROLE_MASTER, path_parent(call->arena, own->conf_file)};
    struct config *config = config_load(&source, call->err);

    if (config)
        arena_defer(call->arena, free_config, config);
    if (!config || file_exists(path_join(call->arena, config->pki_dir, "master.pub")))
        return config;
    error_format(call->err, "it works only on a master, and %s holds no master's key", config->pki_dir);
    return NULL;
}

static bool takes(const struct function *function, const char *name)
{
    for (const struct param *param = function->params; param->name; param++) {
        if (param_is_named(param) && strcmp(param->name, name) == 0)
            return true;
    }
    return false;
}

/* What a runner or a wheel function returned, in the form of its `ret` event. */
static struct value *run_on_master(struct call *call, const struct registry *registry, const char *kind,
                                   const struct value *arguments)
{
    struct arena *arena = call->arena;
    const char *name = call_cstring(call, "name");
    struct host host = host_init((struct host_spec){.arena = arena,
                                                    .config = saltutil_master_config(call),
                                                    .functions = call->host->functions,
                                                    .call_depth = call->host->call_depth});

    if (!host.config)
        return NULL;

    struct outcome outcome = registry_run(registry, &host, arena, name, arguments);
    const char *user = map_cstring(call->host->job, "user");
    struct value *report = value_map(arena);

    if (outcome.kind != OUTCOME_RETURNED)
        return call_fail(call, "%s", outcome.cause);
    call->retcode = outcome.retcode;
    map_set(report, "fun", value_printf(arena, "%s.%s", kind, name));
    map_set_text(report, "jid", jid_new(arena, 0));
    map_set_text(report, "user", user ? user : "UNKNOWN");
    map_set(report, "fun_args", arguments);
    map_set_text(report, "_stamp", clock_stamp(arena));
    map_set(report, "return", outcome.value);
    map_set(report, "success", value_bool(outcome.success));
    return report;
}

struct value *saltutil_runner(struct call *call)
{
    const struct function *runner = registry_find(&runner_registry, call->host, call_cstring(call, "name"));
    struct value *keywords = call_value(call, "kwarg");

    map_update(keywords, call_value(call, "kwargs"));
    if (runner && takes(runner, "saltenv") && call_was_passed(call, "saltenv"))
        map_set(keywords, "saltenv", call_value(call, "saltenv"));
    if (runner && takes(runner, "jid") && call_given(call, "jid"))
        map_set(keywords, "jid", call_value(call, "jid"));

    struct value *report = run_on_master(call, &runner_registry, "runner",
                                         arguments_join(call->arena, call_value(call, "arg"), keywords));

    return call_bool(call, "full_return") ? report : map_get(report, "return");
}

struct value *saltutil_wheel(struct call *call)
{
    return run_on_master(call, &wheel_registry, "wheel",
                         arguments_join(call->arena, call_value(call, "args"), call_value(call, "kwargs")));
}

struct value *saltutil_cmd(struct call *call)
{
    const struct config *config = saltutil_master_config(call);

    if (!config)
        return NULL;

    struct job_order order = {call_value(call, "tgt"),
                              call_cstring(call, "tgt_type"),
                              call_value(call, "fun"),
                              arguments_join(call->arena, call_value(call, "arg"), call_value(call, "kwarg")),
                              .returner = call_cstring(call, "ret"),
                              .timeout = value_number(call_given(call, "timeout"), config->timeout)};
    struct value *retcodes = value_map(call->arena);
    struct value *results = job_run_and_wait(call->arena, config, &order, retcodes, call->err);

    for (size_t i = 0; results && i < results->count; i++) {
        struct value *result = value_map(call->arena);

        map_set(result, "ret", results->entries[i].value);
        map_set(result, "retcode", map_find(retcodes, results->entries[i].key));
        results->entries[i].value = result;
    }
    return results;
}
