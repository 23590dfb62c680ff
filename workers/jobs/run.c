#include "workers/jobs/run.h"

#include <bsd/unistd.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "common/registry/limits.h"
#include "common/value/print.h"
#include "common/value/redact.h"
#include "modules/grains/grains.h"
#include "modules/minion_host.h"
#include "modules/modules.h"
#include "modules/resources/resource.h"
#include "modules/returner.h"
#include "store/queue_dir.h"
#include "store/resources.h"
#include "store/running.h"
#include "store/spool.h"
#include "transport/client/uplink.h"
#include "transport/io/child.h"
#include "transport/io/task_queue.h"
#include "transport/io/timer.h"
#include "transport/ipc/ask.h"
#include "transport/rpc/link.h"

enum {
    /* A result shares its message with these: the envelope, the token, the job's id. */
    ENVELOPE_ROOM = 64 * 1024,
    LINK_SLACK_SECONDS = 5,
    RESOURCES_AT_ONCE = 32,
};

static struct outcome refusal(struct arena *arena, const char *why)
{
    return (struct outcome){OUTCOME_FAILED, value_printf(arena, "ERROR: %s", why), .retcode = 1};
}

/* Pillar or grains can put a minion in blackout; whichever does also lists the exceptions. */
static bool blacks_out(struct host *host, const struct value *data, const struct value *fun,
                       const struct value *arguments)
{
    const struct value *allowed = map_get(data, "minion_blackout_whitelist");

    return value_truthy(map_get(data, "minion_blackout")) && !value_is_text(fun, "saltutil.refresh_pillar") &&
           !(value_is(allowed, VALUE_LIST) &&
             limits_list_has(host, allowed,
                             &(struct callee){CALLEE_FUNCTION, value_str(host->arena, fun),
                                              arguments_split(host->arena, arguments)}));
}

static struct outcome run_one(struct host *host, const struct value *fun, const struct value *arguments)
{
    const struct value *executors = map_get(host->job, "module_executors");

    if (value_truthy(executors) && strcmp(value_repr(host->arena, executors), "['direct_call']") != 0)
        return refusal(host->arena, "Brine's minion does not implement module_executors");
    if (blacks_out(host, host->pillar, fun, arguments) || blacks_out(host, host->grains, fun, arguments))
        return refusal(host->arena, "Minion in blackout mode: it runs only saltutil.refresh_pillar and the "
                                    "functions in minion_blackout_whitelist, until minion_blackout is False");
    arguments = value_is(arguments, VALUE_LIST) ? arguments : value_list(host->arena);
    if (host->resource)
        return resource_run(host, value_str(host->arena, fun), arguments);
    return registry_run(host->functions, host, host->arena, value_str(host->arena, fun), arguments);
}

static void record_outcome(struct value *load, const struct outcome *outcome)
{
    map_set(load, "success", value_bool(outcome->success));
    map_set(load, "return", outcome->value);
    map_set_int(load, "retcode", outcome->retcode);
    if (outcome->outputter)
        map_set_text(load, "out", outcome->outputter);
}

/* With several functions, each field of the result is a map by function, or with multifunc_ordered a list. */
static void run_several(struct host *host, struct value *load, const struct value *funs,
                        const struct value *args)
{
    static const char *const fields[] = {"return", "retcode", "success"};
    bool ordered = host->config->multifunc_ordered;

    for (size_t field = 0; field < COUNT_OF(fields); field++)
        map_set(load, fields[field], ordered ? value_list(host->arena) : value_map(host->arena));
    for (size_t i = 0; i < funs->count; i++) {
        bool has_args = value_is(args, VALUE_LIST) && i < args->count;
        struct outcome outcome = run_one(host, funs->items[i], has_args ? args->items[i] : NULL);
        struct value *one = value_map(host->arena);

        record_outcome(one, &outcome);
        for (size_t field = 0; field < COUNT_OF(fields); field++) {
            if (ordered)
                list_append(map_get(load, fields[field]), map_get(one, fields[field]));
            else
                map_set(map_get(load, fields[field]), value_str(host->arena, funs->items[i]),
                        map_get(one, fields[field]));
        }
    }
}

static struct value *return_load(struct arena *arena, const struct value *job)
{
    struct value *load = MAP_PICK(arena, job, "jid", "fun", "user", "master_id", "metadata", "schedule");

    map_set_text(load, "cmd", "_return");
    map_set(load, "fun_args",
            map_get(job, "arg") ? redact_value_urls(arena, map_get(job, "arg")) : value_list(arena));
    return load;
}

struct result_file {
    struct atomic_file *atomic_file; /* NULL after a failure */
    struct error *err;
};

static void save_piece(void *context, struct bytes piece)
{
    struct result_file *file = context;

    if (file->atomic_file && !atomic_file_add(file->atomic_file, piece, file->err))
        file->atomic_file = NULL;
}

static bool save(const char *path, const struct value *load, struct error *err)
{
    struct arena *arena = arena_new();
    struct result_file file = {
        dir_make(path_parent(arena, path), 0700, err) ? atomic_file_start_at(arena, path, true, err) : NULL,
        err};

    if (file.atomic_file)
        atomic_file_demand(file.atomic_file, (uid_t)-1, (gid_t)-1, 0600);
    msgpack_stream(load, save_piece, &file);

    bool ok = file.atomic_file && atomic_file_commit(file.atomic_file, err);

    arena_free(arena);
    return ok;
}

static void keep_if_too_large(struct arena *arena, const struct config *config, struct value *load)
{
    if (msgpack_size(load) <= MSGPACK_MAX_STRING - ENVELOPE_ROOM && msgpack_items_fit(load))
        return;

    const char *path =
        arena_printf(arena, "%s/large_results/%s.p", config->cachedir, map_cstring(load, "jid"));
    struct error err;
    bool kept = save(path, load, &err);

    map_set(load, "return",
            value_printf(
                arena,
                "The result is too large to send: a message holds 50 MiB, and a million items in a list. "
                "%s %s",
                kept ? "It is on the minion, as msgpack, in" : "It is lost:", kept ? path : err.text));
    map_set(load, "fun_args", value_list(arena));
    map_remove(load, "out");
}

static void address(const struct job_start *start, struct value *load)
{
    if (start->result_jid)
        map_set_text(load, "jid", start->result_jid);
}

static bool spool(const struct job_start *start, const struct value *load)
{
    struct error err;

    if (spool_add(start->config, &(struct spooled){start->master, load}, &err))
        return true;
    log_error("Lost the result of the job %s: %s", map_cstring(load, "jid"), err.text);
    return false;
}

static bool send_at_once(struct arena *arena, const struct job_start *start, const struct value *load,
                         struct error *err)
{
    struct link_request request = {
        .load = load, .master = start->master, .no_wait = true, .own_master_only = true};

    return link_request_sync(arena, start->config, &request,
                             start->config->request_channel_timeout + LINK_SLACK_SECONDS, err);
}

static void deliver(struct arena *arena, const struct job_start *start, const struct value *whole)
{
    struct value *load = value_map(arena);
    struct error err;

    map_update(load, whole);
    keep_if_too_large(arena, start->config, load);
    address(start, load);
    if (send_at_once(arena, start, load, &err))
        return;
    log_info("Spooling the result of the job %s: %s", map_cstring(load, "jid"), err.text);
    if (spool(start, load))
        ipc_ask(arena, start->config, ENDPOINT_LINK, "spooled", NULL, LINK_SLACK_SECONDS, &err);
}

static void announce_start(struct arena *arena, const struct job_start *start)
{
    struct value *data = MAP_PICK(arena, start->job, "jid", "fun", "tgt", "tgt_type", "user");
    struct value *load = value_map(arena);
    struct value *event = value_map(arena);
    struct value *events = value_list(arena);
    struct error err;

    map_set_text(data, "id", start->config->id);
    map_set(event, "tag",
            value_printf(arena, "salt/job/%s/start/%s", map_cstring(start->job, "jid"), start->config->id));
    map_set(event, "data", data);
    list_append(events, event);
    map_set_text(load, "cmd", "_minion_event");
    map_set(load, "events", events);
    if (!send_at_once(arena, start, load, &err))
        log_warning("Cannot announce the start of the job %s: %s", map_cstring(start->job, "jid"), err.text);
}

static bool returns_result(const struct job_start *start)
{
    return !start->keeps_result && !minion_is_masterless(start->config);
}

/* Runs the job's functions on the host, and sends the result. */
static void serve(const struct job_start *start, struct host *host)
{
    const struct value *job = start->job;
    const struct value *fun = map_get(job, "fun");
    struct value *load = return_load(host->arena, job);

    if (!minion_is_masterless(start->config))
        host->uplink = uplink_through_minion(start->config, start->master);
    if (host->resource)
        map_set(load, "resource_id", map_get(host->resource, "id"));
    if (value_is(fun, VALUE_LIST)) {
        run_several(host, load, fun, map_get(job, "arg"));
    } else {
        struct outcome outcome = run_one(host, fun, map_get(job, "arg"));

        record_outcome(load, &outcome);
    }
    if (returns_result(start))
        deliver(host->arena, start, load);
    returner_send_result(host, load);
}

/* A result that says only why there is none, from the minion or from the resource `id`. */
static struct value *failure_load(struct arena *arena, const struct job_start *start, const struct value *id,
                                  const char *why)
{
    struct value *load = return_load(arena, start->job);
    struct outcome outcome = refusal(arena, why);

    record_outcome(load, &outcome);
    address(start, load);
    if (id)
        map_set(load, "resource_id", id);
    return load;
}

struct resource_call {
    const struct job_start *start;
    struct entry resource;
};

static struct value *serve_resource(void *context, struct arena *arena, struct error *err UNUSED)
{
    const struct resource_call *call = context;
    const struct job_start *start = call->start;
    struct value *name = MAP_PICK(arena, call->resource.value, "type");
    struct host host = host_init((struct host_spec){.arena = arena,
                                                    .config = start->config,
                                                    .functions = &exec_registry,
                                                    .grains = map_get(call->resource.value, "grains"),
                                                    .pillar = (struct value *)start->pillar,
                                                    .job = start->job,
                                                    .resource = name});

    map_set(name, "id", call->resource.key);
    serve(start, &host);
    return value_null();
}

static void on_resource_served(void *context, const struct value *result, const char *failure)
{
    const struct resource_call *call = context;
    struct arena *arena = arena_new();

    if (!result)
        deliver(arena, call->start, failure_load(arena, call->start, call->resource.key, failure));
    arena_free(arena);
}

static void serve_resources(struct arena *arena, const struct job_start *start)
{
    struct ev_loop *loop = loop_new();
    struct task_queue task_queue;

    task_queue_init(&task_queue, loop, RESOURCES_AT_ONCE);
    for (size_t i = 0; i < start->resources->count; i++) {
        struct resource_call *call = arena_alloc(arena, sizeof *call);

        *call = (struct resource_call){start, start->resources->entries[i]};
        task_queue_add(&task_queue, TASK_UNLIMITED, serve_resource, on_resource_served, call);
    }
    ev_run(loop, 0);
}

static bool resources_answer(const struct job_start *start)
{
    return value_truthy(start->resources) && !resources_leave_to_manager(map_get(start->job, "fun"));
}

/* Beside the minion's own work. Returns the process to wait for, or -1. */
static pid_t start_resources(struct arena *arena, const struct job_start *start)
{
    struct error err;
    pid_t pid = resources_answer(start) ? child_fork(CHILD_DIES_WITH_PARENT, NULL, 0, &err) : -1;

    if (pid > 0 || !resources_answer(start))
        return pid;
    serve_resources(arena, start);
    if (pid == 0)
        _exit(EXIT_SUCCESS);
    return -1;
}

static void leave_out_resources(struct arena *arena, const struct job_start *start)
{
    const char *why = arena_printf(arena, "Brine applies no states to resources, so %.500s had none",
                                   value_str(arena, map_keys(arena, start->resources)));

    log_warning("%s", why);
    if (start->skips_minion)
        deliver(arena, start, failure_load(arena, start, NULL, why));
}

static void refresh_grains(struct host *host)
{
    struct error err;
    struct value *grains = grains_load(host->arena, host->config, &err);

    if (grains)
        host->grains = grains;
    else
        log_error("The job has the old grains: %s", err.text);
}

/*
 * The job is always in the queue or in proc/. If its queue file stayed, the next worker would run it again.
 */
static void move_from_queue_to_running(const struct job_start *start)
{
    const char *jid = map_cstring(start->job, "jid");
    struct error err;

    if (!running_record(start->config, start->job, RUNNING_BY_DAEMON, &err))
        log_error("saltutil.find_job will not find the job %s: %s", jid, err.text);
    if (start->is_queued && !queue_dir_remove(start->config, jid, &err)) {
        log_error("The job %s cannot leave the queue: %s", jid, err.text);
        _exit(EXIT_FAILURE);
    }
    if (start->queue_lock != -1)
        close(start->queue_lock);
}

/* The grains and pillar are this process's own copy since the fork, so functions may change them. */
void job_run(const struct job_start *start)
{
    const struct config *config = start->config;
    const struct value *job = start->job;
    const struct value *fun = map_get(job, "fun");
    const char *jid = map_cstring(job, "jid");
    struct arena *arena = arena_new();
    struct host host = host_init((struct host_spec){.arena = arena,
                                                    .config = config,
                                                    .functions = &exec_registry,
                                                    .grains = (struct value *)start->grains,
                                                    .pillar = (struct value *)start->pillar,
                                                    .job = job});

    setproctitle("job %s", jid);
    log_name("job");
    log_about(jid, NULL);
    move_from_queue_to_running(start);
    log_info("Running %s as the job %s", value_str(arena, fun), jid);
    if (config->grains_refresh_pre_exec)
        refresh_grains(&host);
    if (value_truthy(map_get(job, "start_event")) && !start->skips_minion)
        announce_start(arena, start);

    if (value_truthy(start->resources) && !resources_answer(start))
        leave_out_resources(arena, start);

    pid_t others = start_resources(arena, start);

    if (!start->skips_minion)
        serve(start, &host);
    if (others != -1)
        waitpid(others, NULL, 0);
    running_forget(config, jid);
    _exit(EXIT_SUCCESS);
}

/* If the minion or a resource has returned already, the master keeps that first result. */
void job_report_death(const struct job_start *start, const char *how)
{
    struct arena *arena = arena_new();
    const char *why = arena_printf(arena, "The job's process %s", how);

    running_forget(start->config, map_cstring(start->job, "jid"));
    if (returns_result(start) && !(start->skips_minion && resources_answer(start)))
        spool(start, failure_load(arena, start, NULL, why));
    for (size_t i = 0; resources_answer(start) && i < start->resources->count; i++)
        spool(start, failure_load(arena, start, start->resources->entries[i].key, why));
    arena_free(arena);
}
