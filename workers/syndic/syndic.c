/* A syndic's worker. It takes the place of a minion's `jobs`, so the link serves both alike. */
#include "workers/syndic/syndic.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "common/config/companion.h"
#include "store/jid.h"
#include "transport/ipc/ipc.h"
#include "transport/rpc/jobs.h"
#include "workers/workers.h"

const char *syndic_origin_of(const struct syndic *syndic, const char *jid)
{
    size_t known = syndic->jobs < REMEMBERED_JOBS ? syndic->jobs : REMEMBERED_JOBS;

    for (size_t back = 1; back <= known; back++) {
        const struct job_origin *origin = &syndic->origins[(syndic->jobs - back) % REMEMBERED_JOBS];

        if (strcmp(origin->jid, jid) == 0)
            return origin->master;
    }
    return NULL;
}

bool syndic_passes_all(const struct syndic *syndic)
{
    return strcmp(syndic->lower->syndic_mode, "sync") == 0;
}

struct value *syndic_copy_return(const struct syndic *syndic, struct arena *arena, const struct value *data)
{
    struct value *job = value_copy(arena, MAP_PICK(data->arena, data, "jid", "fun", "master_id", "out"));
    const struct value *result =
        MAP_PICK(data->arena, data, "fun_args", "user", "metadata", "return", "retcode", "success");

    map_set_text(job, "id", syndic->config->id);
    map_set(map_within(job, "return"), map_cstring(data, "id"), value_copy(arena, result));
    return job;
}

struct link_request syndic_request_for(const struct value *returns, const char *master)
{
    struct value *load = value_map(returns->arena);

    map_set_text(load, "cmd", "_syndic_return");
    map_set(load, "load", returns);
    return (struct link_request){.load = load, .master = master};
}

static void forget(struct job_origin *origin)
{
    free(origin->jid);
    free(origin->master);
}

static void remember(struct syndic *syndic, const char *jid, const char *master)
{
    struct job_origin *origin = &syndic->origins[syndic->jobs++ % REMEMBERED_JOBS];

    forget(origin);
    *origin = (struct job_origin){xstrdup(jid), xstrdup(master)};
}

/* Masters that are each other's syndics know their own jobs by master_id. */
static void serve_published(void *owner, struct ipc_request *request)
{
    struct syndic *syndic = owner;
    const char *own_id = syndic->lower->master_id;
    struct jobs_published order;

    if (!jobs_published_receive(request, &order))
        return;

    const struct value *job = order.job;
    const char *master = order.master ? order.master : "";

    if (!jid_valid(value_content(map_get(job, "jid"))) || !map_get(job, "fun") || !map_get(job, "tgt")) {
        log_warning("Ignored a job that lacks a function, a target or a proper id");
    } else if (!own_id || !value_is_text(map_get(job, "master_id"), own_id)) {
        remember(syndic, map_cstring(job, "jid"), master);
        cursors_add_master(syndic->cursors, master);
        returns_up_listen(syndic->returns_up);
        jobs_down_add(syndic->jobs_down, job);
    }
    ipc_reply(request, NULL);
}

/* The link is about to send the start event, and a syndic has no grains for it. */
static void serve_greet(void *owner UNUSED, struct ipc_request *request)
{
    ipc_reply(request, value_map(request->arena));
}

static bool run(struct syndic *syndic, struct error *err)
{
    static const struct ipc_op ops[] = {{"published", serve_published}, {"greet", serve_greet}, {0}};
    static const struct ipc_service service = {ops};
    struct worker *self = syndic->worker;
    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_JOBS), &service, syndic);

    worker_report_total(self, "jobs", &syndic->jobs);
    worker_report_total(self, "returns", &syndic->returns);
    syndic->outbox = outbox_new(self);
    syndic->cursors = cursors_new(syndic);
    syndic->returns_up = returns_up_new(syndic);

    bool ok = worker_run(self, err);

    ipc_server_free(server);
    jobs_down_free(syndic->jobs_down);
    returns_up_free(syndic->returns_up);
    cursors_free(syndic->cursors);
    outbox_free(syndic->outbox);
    return ok;
}

bool syndic_main(struct worker *self, struct error *err)
{
    struct syndic *syndic = xcalloc(1, sizeof *syndic);

    syndic->worker = self;
    syndic->config = self->config;
    syndic->lower = config_from_values(ROLE_MASTER, syndic_lower_values(self->config), err);
    syndic->jobs_down = syndic->lower ? jobs_down_new(syndic, err) : NULL;

    bool ok = syndic->jobs_down && run(syndic, err);

    for (size_t i = 0; i < REMEMBERED_JOBS; i++)
        forget(&syndic->origins[i]);
    config_free(syndic->lower);
    free(syndic);
    return ok;
}
