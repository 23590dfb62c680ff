#include "workers/request/slow.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "transport/io/task_queue.h"
#include "transport/io/timer.h"

#define SENDER_HAS_GONE "its sender has gone"
#define STOPPING "the handler is stopping"

/* Senders often go together. Killing a child at once would start the next, for one who is about to go too. */
static const double ORPHAN_SECONDS = 1;

enum {
    CHILDREN_AT_ONCE = 4,
};

/* What becomes of a child once all who wanted its result have gone. */
static const enum orphan_policy {
    ORPHAN_KILLED,
    /* One orphan at a time is finished, or work that outlasts its senders' timeouts would never be done. */
    ORPHAN_KEPT_IF_ALONE,
    ORPHAN_KEPT, /* it changes something */
} orphan_policies[SLOW_KINDS] = {
    [SLOW_HASH] = ORPHAN_KEPT_IF_ALONE, [SLOW_CHECKOUT] = ORPHAN_KEPT, [SLOW_TRANSFER] = ORPHAN_KEPT,
    [SLOW_RUNNER] = ORPHAN_KEPT,        [SLOW_KEY] = ORPHAN_KEPT,
};

struct slow_request {
    TAILQ_ENTRY(slow_request) link;
    struct request *request;
    struct slow_task *task;
    bool is_served;
};

/* One piece of work, and the requests that wait for it. */
struct slow_task {
    LIST_ENTRY(slow_task) link;
    struct slow_queues *queues;
    enum slow_kind kind;
    struct buffer key; /* empty if it is not shared */
    double timeout;
    slow_work *work;
    slow_done *done;

    struct queued_task *turn;                        /* NULL while a result is handed out */
    TAILQ_HEAD(slow_requests, slow_request) waiting; /* for a child to start */
    struct slow_requests served;                     /* by the child that has started */

    struct timer orphaned;

    /* Sealing a large result takes a while, so one request is ended in each turn of the loop. */
    struct timer next_answer;
    struct arena *outcome;
    const struct value *result;
    const char *failure;
};

/* The queues need no bound of their own: their requests count against the router's request_queue_bytes. */
struct slow_queues {
    struct task_queue queues[SLOW_KINDS];
    LIST_HEAD(, slow_task) shared;
    const struct slow_task *orphans[SLOW_KINDS]; /* those that are kept for being alone */
    bool is_closing;
    size_t running;
    size_t waiting;
    size_t dropped;
    double last_drop;
};

static struct value *work_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct slow_task *task = context;

    return task->work(TAILQ_FIRST(&task->served)->request, arena, err);
}

static void on_starting(void *context)
{
    struct slow_task *task = context;
    struct slow_request *slow;

    TAILQ_CONCAT(&task->served, &task->waiting, link);
    TAILQ_FOREACH(slow, &task->served, link) {
        slow->is_served = true;
        if (orphan_policies[task->kind] == ORPHAN_KEPT)
            slow->request->routed->abandoned = NULL;
        request_report_stage(slow->request, STAGE_TASK_RUNS);
    }
}

static void end_request(struct slow_requests *list, struct slow_request *slow, const struct value *result,
                        const char *failure)
{
    TAILQ_REMOVE(list, slow, link);
    slow->request->routed->abandoned = NULL;
    slow->task->done(slow->request, result, failure);
}

static void free_task(struct slow_task *task)
{
    while (!TAILQ_EMPTY(&task->served))
        end_request(&task->served, TAILQ_FIRST(&task->served), NULL, STOPPING);
    while (!TAILQ_EMPTY(&task->waiting))
        end_request(&task->waiting, TAILQ_FIRST(&task->waiting), NULL, STOPPING);
    if (task->key.len)
        LIST_REMOVE(task, link);
    timer_stop(&task->next_answer);
    arena_free(task->outcome);
    buffer_free(&task->key);
    free(task);
}

static void on_done(void *context, const struct value *result, const char *failure);

static void enqueue(struct slow_task *task)
{
    task->turn =
        task_queue_add(&task->queues->queues[task->kind], task->timeout, work_in_child, on_done, task);
}

static bool is_wanted(const struct slow_task *task)
{
    return !TAILQ_EMPTY(&task->waiting) || !TAILQ_EMPTY(&task->served);
}

static void go_on(struct slow_task *task)
{
    if (task->queues->is_closing || !is_wanted(task))
        free_task(task);
    else if (TAILQ_EMPTY(&task->served))
        enqueue(task);
    else
        timer_after(&task->next_answer, 0);
}

static void answer_next(void *context)
{
    struct slow_task *task = context;

    if (!TAILQ_EMPTY(&task->served))
        end_request(&task->served, TAILQ_FIRST(&task->served), task->result, task->failure);
    go_on(task);
}

static void on_done(void *context, const struct value *result, const char *failure)
{
    struct slow_task *task = context;

    task->turn = NULL;
    timer_stop(&task->orphaned);
    if (task->queues->orphans[task->kind] == task)
        task->queues->orphans[task->kind] = NULL;
    if (!TAILQ_EMPTY(&task->served))
        end_request(&task->served, TAILQ_FIRST(&task->served), result, failure);
    if (!TAILQ_EMPTY(&task->served)) {
        arena_free(task->outcome);
        task->outcome = arena_new();
        task->result = result ? value_copy(task->outcome, result) : NULL;
        task->failure = result ? NULL : arena_copy(task->outcome, bytes_of(failure));
    }
    go_on(task);
}

static void count_drop(struct slow_queues *queues)
{
    queues->dropped++;
    if (log_limit_allows(&queues->last_drop))
        log_warning("Dropping slow requests, such as pillars, whose senders have stopped waiting");
}

static void on_orphaned(void *context)
{
    struct slow_task *task = context;
    const struct slow_task **kept = &task->queues->orphans[task->kind];

    if (is_wanted(task))
        return;
    if (orphan_policies[task->kind] == ORPHAN_KEPT_IF_ALONE && (!*kept || *kept == task))
        *kept = task;
    else
        task_queue_cancel(task->turn, SENDER_HAS_GONE);
}

static void on_abandoned(void *context)
{
    struct slow_request *slow = context;
    struct slow_task *task = slow->task;

    count_drop(task->queues);
    end_request(slow->is_served ? &task->served : &task->waiting, slow, NULL, SENDER_HAS_GONE);
    if (task->turn && !is_wanted(task) && !task_queue_drop(task->turn, SENDER_HAS_GONE))
        timer_after(&task->orphaned, ORPHAN_SECONDS);
}

static struct slow_task *find_shared(const struct slow_queues *queues, struct bytes key, slow_work *work)
{
    struct slow_task *task;

    LIST_FOREACH(task, &queues->shared, link) {
        if (task->work == work && bytes_equal(buffer_bytes(&task->key), key))
            break;
    }
    return task;
}

static struct slow_task *new_task(struct slow_queues *queues, struct bytes key, const struct slow_task *model)
{
    struct slow_task *task = xmalloc(sizeof *task);

    *task = *model;
    task->queues = queues;
    TAILQ_INIT(&task->waiting);
    TAILQ_INIT(&task->served);
    timer_init(&task->next_answer, queues->queues[task->kind].loop, answer_next, task);
    timer_init(&task->orphaned, queues->queues[task->kind].loop, on_orphaned, task);
    if (key.len) {
        buffer_add(&task->key, key);
        LIST_INSERT_HEAD(&queues->shared, task, link);
    }
    return task;
}

void slow_share(struct request *request, enum slow_kind kind, struct bytes key, double timeout,
                slow_work *work, slow_done *done)
{
    struct slow_queues *queues = request->handler->slow;
    struct task_queue *task_queue = &queues->queues[kind];

    if (request->routed->is_abandoned) {
        count_drop(queues);
        done(request, NULL, SENDER_HAS_GONE);
        return;
    }

    struct slow_request *slow = arena_alloc(request->arena, sizeof *slow);
    struct slow_task *joined = key.len ? find_shared(queues, key, work) : NULL;
    const struct slow_task model = {.kind = kind, .timeout = timeout, .work = work, .done = done};

    if (joined || task_queue->running_count == task_queue->width || task_queue->waiting_count)
        request_report_stage(request, STAGE_TASK_WAITS);
    *slow =
        (struct slow_request){.request = request, .task = joined ? joined : new_task(queues, key, &model)};
    TAILQ_INSERT_TAIL(&slow->task->waiting, slow, link);
    request->routed->abandoned = on_abandoned;
    request->routed->abandoned_context = slow;
    if (!joined)
        enqueue(slow->task);
}

void slow_run(struct request *request, enum slow_kind kind, double timeout, slow_work *work, slow_done *done)
{
    slow_share(request, kind, BYTES(""), timeout, work, done);
}

static void add_up(void *context)
{
    struct slow_queues *slow = context;
    const struct slow_task *task;
    const struct slow_request *sharer;

    slow->running = 0;
    slow->waiting = 0;
    for (size_t kind = 0; kind < SLOW_KINDS; kind++) {
        slow->running += slow->queues[kind].running_count;
        slow->waiting += slow->queues[kind].waiting_count;
    }
    /* The task queue has counted one of a task's requests, if it has any. */
    LIST_FOREACH(task, &slow->shared, link) {
        TAILQ_FOREACH(sharer, &task->waiting, link)
            slow->waiting++;
        TAILQ_FOREACH(sharer, &task->served, link)
            slow->waiting++;
        slow->waiting -= task->turn && is_wanted(task);
    }
}

struct slow_queues *slow_queues_new(struct worker *worker)
{
    struct slow_queues *slow = xcalloc(1, sizeof *slow);

    for (size_t kind = 0; kind < SLOW_KINDS; kind++) {
        task_queue_init(&slow->queues[kind], worker->loop, CHILDREN_AT_ONCE);
        slow->queues[kind].starting = on_starting;
    }
    worker_before_report(worker, add_up, slow);
    worker_report(worker, "slow_running", &slow->running);
    worker_report(worker, "slow_waiting", &slow->waiting);
    worker_report_total(worker, "abandoned_dropped", &slow->dropped);
    return slow;
}

void slow_queues_free(struct slow_queues *slow)
{
    struct slow_task *task;
    struct slow_task *next;

    slow->is_closing = true;
    for (size_t kind = 0; kind < SLOW_KINDS; kind++)
        task_queue_close(&slow->queues[kind], STOPPING);
    LIST_FOREACH_SAFE(task, &slow->shared, link, next)
        free_task(task);
    free(slow);
}
