/*
 * --check-config: finds the modules and settings that a configuration names and Brine lacks, before a daemon
 * would.
 */
#include "auth/eauth/eauth.h"
#include "common/base/log.h"
#include "common/config/sdb.h"
#include "common/output/output.h"
#include "common/registry/provider.h"
#include "common/target/target.h"
#include "common/value/strlist.h"
#include "crypto/tls.h"
#include "fileserver/backends/git/pillar.h"
#include "fileserver/server.h"
#include "modules/beacons/beacon.h"
#include "modules/modules.h"
#include "modules/python/interpreter.h"
#include "pillar/ext_pillar.h"
#include "render/master_tops.h"
#include "render/renderer.h"
#include "workers/scheduler/schedule.h"
#include "workers/workers.h"

struct config_review {
    struct arena *arena;
    const struct config *config;
    struct host host;
    struct value *problems;
};

PRINTF_LIKE(3, 4)
static void report(struct config_review *review, const char *option, const char *format, ...)
{
    const char *place = map_cstring(review->config->places, option);
    va_list arguments;

    va_start(arguments, format);
    list_append(review->problems,
                value_printf(review->problems->arena, "%s: %s: %s", place ? place : review->config->conf_file,
                             option, arena_vprintf(review->arena, format, arguments)));
    va_end(arguments);
}

static bool has_returner(struct config_review *review, const char *name, const char *function)
{
    return registry_find(&returner_registry, &review->host,
                         arena_printf(review->arena, "%s.%s", name, function));
}

static bool takes_results(struct config_review *review, const char *name)
{
    return has_returner(review, name, "returner");
}

static bool takes_events(struct config_review *review, const char *name)
{
    return has_returner(review, name, "event_return");
}

static bool is_pillar(struct config_review *review, const char *name)
{
    return strlist_has(review->config->exclude_ext_pillar, name) ||
           strlist_has(review->config->disable_pillars, name) || ext_pillar_exists(&review->host, name);
}

static bool is_top(struct config_review *review, const char *name)
{
    return master_tops_has_source(review->arena, &review->host, name);
}

static bool is_login(struct config_review *review, const char *name)
{
    return eauth_backend_exists(value_text(review->arena, name));
}

static bool is_renderer(struct config_review *review, const char *name)
{
    return renderer_exists(review->arena, &(struct render_source){&review->host}, name);
}

static bool is_outputter(UNUSED struct config_review *review, const char *name)
{
    struct error unknown;

    return output_known(name, &unknown);
}

/* A map's keys, the parts of a text, or those of each item of a list. */
static void add_names(struct value *names, const struct value *setting)
{
    if (value_is(setting, VALUE_MAP))
        list_extend(names, map_keys(names->arena, setting));
    else if (value_cstring(setting))
        list_extend(names, strlist_split_at(names->arena, value_cstring(setting), ",| "));
    for (size_t i = 0; value_is(setting, VALUE_LIST) && i < setting->count; i++)
        add_names(names, setting->items[i]);
}

static void check_names(struct config_review *review, const char *option, const struct value *setting,
                        const char *noun, bool (*exists)(struct config_review *review, const char *name))
{
    struct value *names = value_list(review->arena);

    add_names(names, setting);
    for (size_t i = 0; i < names->count; i++) {
        if (!exists(review, strlist_at(names, i)))
            report(review, option, "Brine has no %s %s", noun, strlist_at(names, i));
    }
}

static void check_named_modules(struct config_review *review)
{
    enum {
        MASTER = 1 << ROLE_MASTER,
        MINION = 1 << ROLE_MINION,
        MASTERLESS = 1 << 2,
    };
    static const struct {
        const char *option;
        unsigned roles;
        const char *noun;
        bool (*exists)(struct config_review *review, const char *name);
    } options[] = {
        {"event_return", MASTER, "returner of events", takes_events},
        {"ext_job_cache", MASTER, "returner", takes_results},
        {"ext_pillar", MASTER | MASTERLESS, "external pillar", is_pillar},
        {"external_auth", MASTER, "login backend", is_login},
        {"master_tops", MASTER | MASTERLESS, "source of tops", is_top},
        {"output", MASTER | MINION, "outputter", is_outputter},
        {"renderer", MASTER | MINION, "renderer", is_renderer},
        {"return", MINION, "returner", takes_results},
        {"schedule_returner", MASTER | MINION, "returner", takes_results},
    };
    const struct config *config = review->config;
    unsigned roles = 1U << config->role | (str_is(config->file_client, "local") ? MASTERLESS : 0);

    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].roles & roles)
            check_names(review, options[i].option, map_get(config->values, options[i].option),
                        options[i].noun, options[i].exists);
    }
}

static void check_engines(struct config_review *review)
{
    struct error err;
    const struct value *engines = engine_list(review->arena, review->config, &err);

    for (size_t i = 0; engines && i < engines->count; i++) {
        if (!engine_check(&review->host, engines->entries[i].value, &err))
            report(review, "engines", "%s: %s", map_key_text(engines, i), err.text);
    }
}

static void check_beacons(struct config_review *review)
{
    const struct value *beacons =
        review->config->role == ROLE_MINION ? map_get(review->config->values, "beacons") : NULL;
    struct registry custom = registry_custom(&review->host, CUSTOM_BEACONS);
    struct beacon_setup setup;
    struct error err;

    for (size_t i = 0; value_is(beacons, VALUE_MAP) && i < beacons->count; i++) {
        const char *name = map_key_text(beacons, i);

        if (str_is(name, "enabled"))
            continue;
        if (!beacon_setup_parse(review->arena, review->config, name, beacons->entries[i].value, &setup, &err))
            report(review, "beacons", "%s: %s", name, err.text);
        else if (!setup.type && !registry_has_module(&custom, &review->host, setup.module))
            report(review, "beacons", "%s: Brine has no beacon %s", name, setup.module);
    }
}

static void check_schedule(struct config_review *review)
{
    const struct value *jobs = map_get(review->config->values, "schedule");
    const struct registry *functions =
        review->config->role == ROLE_MASTER ? &runner_registry : &exec_registry;
    struct error err;

    for (size_t i = 0; value_is(jobs, VALUE_MAP) && i < jobs->count; i++) {
        const char *name = map_key_text(jobs, i);
        const struct value *job = jobs->entries[i].value;
        const char *function = map_cstring(job, "function");

        if (str_starts(name, "__") || job->type != VALUE_MAP)
            continue;
        if (!schedule_check(review->arena, name, job, &err))
            report(review, "schedule", "%s: %s", name, err.text);
        else if (function && !registry_find(functions, &review->host, function))
            report(review, "schedule", "%s: %s", name,
                   registry_absence(functions, &review->host, review->arena, function));
        check_names(review, "schedule", map_get(job, "returner"), "returner", takes_results);
    }
}

static void check_providers_and_profiles(struct config_review *review)
{
    const struct value *providers = review->config->providers;
    const struct value *values = review->config->values;

    for (size_t i = 0; i < providers->count; i++) {
        const char *provider = provider_other(&review->host, value_content(providers->entries[i].key));

        if (provider && !registry_has_module(&exec_registry, &review->host, provider))
            report(review, "providers", "Brine has no provider %s", provider);
    }
    for (size_t i = 0; i < values->count; i++) {
        const char *driver = map_cstring(values->entries[i].value, "driver");

        if (driver && !sdb_has_driver(driver))
            report(review, map_key_text(values, i), "Brine has no sdb driver %s", driver);
    }
}

static void check_mine(struct config_review *review)
{
    const struct value *given = review->config->mine_functions;
    bool is_map = value_is(given, VALUE_MAP);

    for (size_t i = 0; (is_map || value_is(given, VALUE_LIST)) && i < given->count; i++) {
        const struct value *recipe = is_map ? given->entries[i].value : NULL;
        const char *function = map_cstring(recipe, "mine_function");

        for (size_t j = 0; !function && value_is(recipe, VALUE_LIST) && j < recipe->count; j++)
            function = map_cstring(recipe->items[j], "mine_function");
        if (!function)
            function = is_map ? map_key_text(given, i) : strlist_at(given, i);
        if (!registry_find(&exec_registry, &review->host, function))
            report(review, "mine_functions", "%s",
                   registry_absence(&exec_registry, &review->host, review->arena, function));
    }
}

/* A minion's conditions may name its master's nodegroups, which are not known here. */
static void check_targets(struct config_review *review)
{
    const struct config *config = review->config;
    const struct value *conditions = config->global_state_conditions;
    struct error err;

    for (size_t i = 0; config->nodegroups && i < config->nodegroups->count; i++) {
        if (!target_parse(review->arena,
                          &(struct target_source){"nodegroup", config->nodegroups->entries[i].key, NULL,
                                                  config->nodegroups},
                          &err))
            report(review, "nodegroups", "%s: %s", map_key_text(config->nodegroups, i), err.text);
    }
    for (size_t i = 0; i < conditions->count; i++) {
        const struct value *targets = strlist_from(review->arena, conditions->entries[i].value);

        for (size_t j = 0; j < targets->count; j++) {
            if (!strstr(strlist_at(targets, j), "N@") &&
                !target_parse(review->arena, &(struct target_source){"compound", targets->items[j]}, &err))
                report(review, "global_state_conditions", "%s: %s", map_key_text(conditions, i), err.text);
        }
    }
}

/* One backend at a time, so that each that is lacking is named. */
static void check_fileserver(struct config_review *review)
{
    const struct value *backends = strlist_from(review->arena, review->config->fileserver_backend);
    struct error err;

    for (size_t i = 0; i < backends->count; i++) {
        if (*strlist_at(backends, i) != '-' &&
            !fileserver_new(review->arena, review->config, STRLIST(review->arena, strlist_at(backends, i)),
                            &err))
            config_note_problem(review->problems, &err);
    }
}

void config_check_tls(const struct config *config, struct value *problems)
{
    struct error err;

    if (!tls_check(config, &err))
        config_note_problem(problems, &err);
}

void config_check(const struct config *config, struct value *problems)
{
    struct arena *arena = arena_new();
    struct config_review review = {
        arena, config,
        host_init((struct host_spec){.arena = arena, .config = config, .functions = &exec_registry}),
        problems};
    bool serves_files = config->role == ROLE_MASTER || str_is(config->file_client, "local");
    struct git_remote *remotes;
    struct error err;

    config_check_tls(config, problems);
    if (!log_target_check(config->log_file, &err))
        report(&review, "log_file", "%s", err.text);
    if (serves_files)
        check_fileserver(&review);
    if (serves_files && !git_pillar_remotes(arena, config, &remotes, &err))
        config_note_problem(problems, &err);
    check_named_modules(&review);
    check_engines(&review);
    check_beacons(&review);
    check_schedule(&review);
    check_mine(&review);
    check_targets(&review);
    check_providers_and_profiles(&review);
    python_stop();
    arena_free(arena);
}
