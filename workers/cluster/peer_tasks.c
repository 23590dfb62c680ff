#include "workers/cluster/peer_tasks.h"

#include <stddef.h>

#include "transport/rpc/cluster.h"
#include "workers/cluster/gather.h"
#include "workers/cluster/link.h"
#include "workers/cluster/overflow.h"
#include "workers/cluster/watch.h"

enum {
    MOST_WAITING = 1024,
};

#define AS_ROW(op, work, task_queue) {op, work, offsetof(struct cluster, task_queue)},
static const struct peer_task_kind {
    const char *op;
    struct value *(*work)(struct arena *arena, const struct config *config, const struct value *body,
                          struct error *err);
    size_t task_queue;
} kinds[] = {PEER_TASKS(AS_ROW)};

struct peer_task {
    struct cluster *cluster;
    const struct peer_task_kind *kind;
    struct ipc_request *request;
    struct queued_task *turn;
};

static struct value *run(void *context, struct arena *arena, struct error *err)
{
    const struct peer_task *task = context;

    return task->kind->work(arena, task->cluster->config, task->request->body, err);
}

static void on_done(void *context, const struct value *result, const char *failure)
{
    const struct peer_task *task = context;

    if (task->kind->work == roots_serve_install)
        watch_end_install(task->cluster->watch);
    ipc_relay(task->request, result, failure);
}

static void on_abandoned(void *context)
{
    const struct peer_task *task = context;

    task_queue_drop(task->turn, "its sender has gone");
}

void peer_tasks_serve(void *owner, struct ipc_request *request)
{
    const struct peer_link *link = owner;
    struct peer_task *task = arena_alloc(request->arena, sizeof *task);

    *task = (struct peer_task){link->cluster, kinds, request};
    while (strcmp(task->kind->op, request->op) != 0)
        task->kind++;

    struct task_queue *task_queue = (struct task_queue *)((char *)link->cluster + task->kind->task_queue);

    if (task_queue->waiting_count >= MOST_WAITING) {
        overflow_refuse(link->cluster, request, "too many of its kind are waiting");
        return;
    }
    if (task->kind->work == roots_serve_joiner)
        request->body = value_text(request->arena, link->hello.name);
    if (task->kind->work == roots_serve_install)
        watch_begin_install(link->cluster->watch);
    task->turn = task_queue_add(task_queue, CLUSTER_BULK_SECONDS, run, on_done, task);
    request->abandoned = on_abandoned;
    request->abandoned_context = task;
}

static void on_answers(void *request, const struct value *answers)
{
    ipc_reply(request, answers);
}

void peer_tasks_serve_ask_peers(void *owner, struct ipc_request *request)
{
    struct cluster *cluster = owner;
    struct peer_question question;

    if (!peer_question_receive(request, &question))
        return;

    struct gather *gather = gather_new(cluster, on_answers, request);

    if (question.peer)
        gather_call(gather, question.peer, links_ipc(cluster, question.peer, LINK_KIND_DATA), question.op,
                    question.body);
    else
        gather_call_members(gather, question.op, question.body);
    gather_wait(gather, question.timeout);
}
