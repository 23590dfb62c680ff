/* A daemon's start and end, around the supervisor's run. */
#include "supervisor/daemon.h"

#include <pwd.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/config/companion.h"
#include "supervisor/detach.h"
#include "supervisor/runtime.h"
#include "supervisor/supervisor.h"
#include "supervisor/systemd.h"
#include "supervisor/worker_set.h"
#include "transport/io/task.h"

/* Generating the largest key can take minutes. */
static const double PREPARE_TIMEOUT = 3600;

struct preparation {
    const struct daemon *daemon;
    const struct config *config;
    struct error *err;
    bool ok;
};

static struct value *run_prepare(void *context, struct arena *arena UNUSED, struct error *err)
{
    struct preparation *preparation = context;

    return preparation->daemon->prepare(preparation->config, err) ? value_null() : NULL;
}

static void on_prepared(void *context, const struct value *result, const char *failure)
{
    struct preparation *preparation = context;

    preparation->ok = result || error_set(preparation->err, "%s", failure);
}

static bool prepare(const struct daemon *daemon, const struct config *config, struct error *err)
{
    struct preparation preparation = {daemon, config, err};
    struct ev_loop *loop = loop_new();

    task_start(loop, PREPARE_TIMEOUT, run_prepare, on_prepared, &preparation);
    ev_run(loop, 0);
    ev_loop_destroy(loop);
    return preparation.ok;
}

static unsigned endpoints_of(const struct daemon *daemon, const struct config *config)
{
    unsigned endpoints = ENDPOINT_BIT(ENDPOINT_CONTROL);

    for (const struct worker_kind *kind = daemon->workers; kind->name; kind++)
        endpoints |= worker_is_wanted(kind, config) ? kind->endpoints : 0;
    return endpoints;
}

static bool claim_and_prepare(struct runtime *runtime, const struct daemon *daemon,
                              const struct config *config, struct error *err)
{
    if (!runtime_claim(runtime, config, endpoints_of(daemon, config), err) || !config_start_log(config, err))
        return false;
    log_info("Starting brine-%s %s", daemon_name(config), BRINE_VERSION);
    for (size_t i = 0; i < config->remarks->count; i++)
        log_warning("%s", value_cstring(config->remarks->items[i]));
    return prepare(daemon, config, err) && runtime_open_ports(runtime, err);
}

void daemon_check_config(const struct daemon *daemon, const struct config *config, struct value *problems)
{
    struct error err;

    if (config->user && !getpwnam(config->user))
        list_append(problems, value_printf(problems->arena, "%s: the user %s does not exist",
                                           config->conf_file, config->user));
    if (daemon->check && !daemon->check(config, &err))
        config_note_problem(problems, &err);
    if (!worker_set_check(daemon->workers, config, &err))
        config_note_problem(problems, &err);
    if (daemon->check_config)
        daemon->check_config(config, problems);
}

static int cannot_start(const struct error *err)
{
    log_critical("Cannot start: %s", err->text);
    return EXIT_FAILURE;
}

int daemon_run(const struct daemon *daemon, const struct config_source *given, bool in_background)
{
    systemd_notice_journal();

    struct config_source source = *given;
    struct runtime runtime;
    struct error err;
    struct config *config = config_load(&source, &err);
    int status;

    if (!config || (daemon->check && !daemon->check(config, &err)) ||
        (in_background && !detach_begin(&err))) {
        config_free(config);
        return cannot_start(&err);
    }
    if (source.dir)
        source.dir = config->conf_dir; /* a relative one would mean another directory by the next reload */
    log_name("supervisor");
    systemd_start();
    signals_block();
    if (claim_and_prepare(&runtime, daemon, config, &err)) {
        detach_streams();
        status = supervisor_run(daemon, &source, config, &runtime);
    } else {
        status = cannot_start(&err);
    }
    runtime_release(&runtime);
    config_free(config);
    return status;
}
