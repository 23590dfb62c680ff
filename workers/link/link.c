/* The minion's `link` worker: its only connection to its masters. It alone holds the minion's private key. */
#include "workers/link/link.h"

#include "modules/minion_host.h"
#include "transport/ipc/event.h"
#include "transport/rpc/link.h"
#include "workers/workers.h"

static void serve_spooled(void *owner, struct ipc_request *request)
{
    struct link *link = owner;

    spool_sender_note_new(link->spool_sender);
    ipc_reply(request, NULL);
}

/* Whether a brine-call with that id and those masters may go through this link. */
static void serve_serves(void *owner, struct ipc_request *request)
{
    struct link *link = owner;
    struct link_serves asked;

    if (!link_serves_receive(request, &asked))
        return;

    bool same = strcmp(asked.id, link->config->id) == 0 && value_equal(asked.masters, link->config->master);

    ipc_reply(request, value_bool(same && masters_choose(link, NULL)));
}

static void serve_masters(void *owner, struct ipc_request *request)
{
    struct link *link = owner;
    struct value *rows = value_list(request->arena);

    for (size_t i = 0; i < link->master_count; i++)
        list_append(rows, master_describe(request->arena, link->masters[i]));
    ipc_reply(request, rows);
}

static bool load_key(struct link *link, struct error *err)
{
    const struct config *config = link->config;

    if (minion_is_masterless(config))
        return true;
    if (!link->key)
        link->key = minion_key_load(config, err);
    return link->key && autosign_update(link->autosign, err);
}

static void add_up(void *context)
{
    struct link *link = context;

    link->copies_lost = 0;
    for (size_t i = 0; i < link->master_count; i++)
        link->copies_lost += channel_lost(link->masters[i]->channel);
}

static void on_reload(void *context)
{
    struct link *link = context;
    struct error err;

    if (!load_key(link, &err) || !masters_configure(link, &err))
        worker_fail(link->worker, err.text);
}

bool link_main(struct worker *self, struct error *err)
{
    static const struct ipc_op ops[] = {
        {"request", requests_send},
        {"spooled", serve_spooled},
        {"serves", serve_serves},
        {"masters", serve_masters},
        {0},
    };
    static const struct ipc_service service = {ops};
    struct link link = {self, self->config};
    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_LINK), &service, &link);

    TAILQ_INIT(&link.waiting);
    masters_init(&link);
    link.jobs = ipc_dial(self->loop, self->config, ENDPOINT_JOBS, NULL, NULL);
    link.events = worker_event_sender_new(self);
    worker_report_total(self, "publications", &link.jobs_received);
    worker_report_total(self, "jobs_dropped", &link.jobs_dropped);
    worker_before_report(self, add_up, &link);
    worker_report_total(self, "copies_dropped", &link.copies_lost);
    link.spool_sender = spool_sender_new(&link);
    link.start_event = start_event_new(&link);
    link.autosign = autosign_new(&link);
    worker_on_reload(self, on_reload, &link);

    bool ok = load_key(&link, err) && masters_configure(&link, err) && worker_run(self, err);

    /* First, so that a job is not told of a failure, and asks the next link. */
    ipc_server_free(server);
    masters_release(&link);
    requests_fail_waiting(&link);
    ipc_free(link.jobs);
    start_event_free(link.start_event);
    autosign_free(link.autosign);
    spool_sender_free(link.spool_sender);
    event_sender_free(link.events);
    minion_key_free(link.key);
    return ok;
}
