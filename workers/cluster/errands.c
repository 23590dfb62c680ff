#include "workers/cluster/errands.h"

#include <stddef.h>

#include "transport/rpc/cluster.h"
#include "workers/cluster/gather.h"
#include "workers/cluster/link.h"
#include "workers/cluster/overflow.h"
#include "workers/cluster/watch.h"

enum {
    MOST_WAITING = 1024,
};

#define AS_ROW(op, work, lane) {op, work, offsetof(struct cluster, lane)},
static const struct errand_kind {
    const char *op;
    struct value *(*work)(struct arena *arena, const struct config *config, const struct value *body,
                          struct error *err);
    size_t lane;
} kinds[] = {ERRANDS(AS_ROW)};

struct errand {
    struct cluster *cluster;
    const struct errand_kind *kind;
    struct ipc_request *request;
    struct lane_turn *turn;
};

static struct value *run(void *context, struct arena *arena, struct error *err)
{
    const struct errand *errand = context;

    return errand->kind->work(arena, errand->cluster->config, errand->request->body, err);
}

static void on_done(void *context, const struct value *result, const char *failure)
{
    const struct errand *errand = context;

    if (errand->kind->work == roots_serve_install)
        watch_end_install(errand->cluster->watch);
    ipc_relay(errand->request, result, failure);
}

static void on_abandoned(void *context)
{
    const struct errand *errand = context;

    lane_drop(errand->turn, "its sender has gone");
}

void errands_serve(void *owner, struct ipc_request *request)
{
    const struct link *link = owner;
    struct errand *errand = arena_alloc(request->arena, sizeof *errand);

    *errand = (struct errand){link->cluster, kinds, request};
    while (strcmp(errand->kind->op, request->op) != 0)
        errand->kind++;

    struct lane *lane = (struct lane *)((char *)link->cluster + errand->kind->lane);

    if (lane->waiting_count >= MOST_WAITING) {
        overflow_refuse(link->cluster, request, "too many of its kind are waiting");
        return;
    }
    if (errand->kind->work == roots_serve_joiner)
        request->body = value_text(request->arena, link->card.name);
    if (errand->kind->work == roots_serve_install)
        watch_begin_install(link->cluster->watch);
    errand->turn = lane_add(lane, CLUSTER_BULK_SECONDS, run, on_done, errand);
    request->abandoned = on_abandoned;
    request->abandoned_context = errand;
}

static void on_answers(void *request, const struct value *answers)
{
    ipc_reply(request, answers);
}

void errands_serve_ask_peers(void *owner, struct ipc_request *request)
{
    struct cluster *cluster = owner;
    const char *peer = map_cstring(request->body, "peer");
    const char *op = value_content(map_get(request->body, "op")).data;
    const struct value *body = map_get(request->body, "body");
    struct gather *gather = gather_new(cluster, on_answers, request);

    if (peer)
        gather_call(gather, peer, links_ipc(cluster, peer, TRACK_DATA), op, body);
    else
        gather_call_fellows(gather, op, body);
    gather_wait(gather, value_number(map_get(request->body, "timeout"), 0));
}
