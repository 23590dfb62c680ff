/* The database's only writer. It commits whatever has arrived in one transaction, and only then replies. */
#include "common/base/log.h"
#include "store/salt_cache.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"
#include "workers/store/changes.h"
#include "workers/store/expiry.h"
#include "workers/store/readiness.h"
#include "workers/workers.h"

enum {
    /* The log holds all of a transaction. */
    FULL_TRANSACTION = 8 << 20,
    STAT_SECONDS = 60, /* where inotify may not tell of every change */
};

static const double IDLE_SECONDS = 1;

struct pending_write {
    TAILQ_ENTRY(pending_write) link;
    struct ipc_request *request;
    const struct value *result;
};

struct store {
    struct ev_loop *loop;
    struct writer *writer;
    struct expiry *expiry;
    struct readiness *readiness;
    TAILQ_HEAD(, pending_write) batch;
    ev_prepare before_sleep;
    ev_stat file;
    struct timer idle;
    double last_failure;
    size_t commits;
    size_t changes;
    size_t failures;
};

/* commit, reply and store_changes take the first `count` changes of the batch. */
static bool commit(struct store *store, size_t count, struct error *err)
{
    struct pending_write *change = TAILQ_FIRST(&store->batch);
    bool ok = writer_begin(store->writer, DATABASE_TIMEOUT, err);

    for (size_t i = 0; ok && i < count; i++, change = TAILQ_NEXT(change, link)) {
        const struct ipc_request *request = change->request;

        change->result =
            change_apply(store->writer->database, request->op, request->body, request->arena, err);
        ok = change->result != NULL;
    }
    if (ok && writer_commit(store->writer, err)) {
        store->commits++;
        return true;
    }
    writer_rollback(store->writer);
    return false;
}

static void reply(struct store *store, size_t count, const char *failure)
{
    while (count-- && !TAILQ_EMPTY(&store->batch)) {
        struct pending_write *change = TAILQ_FIRST(&store->batch);

        TAILQ_REMOVE(&store->batch, change, link);
        *(failure ? &store->failures : &store->changes) += 1;
        ipc_relay(change->request, failure ? NULL : change->result, failure);
    }
}

/* Halves what fails, until the changes that are at fault stand alone. The replies stay in order. */
static void store_changes(struct store *store, size_t count)
{
    const struct ipc_request *first = TAILQ_FIRST(&store->batch)->request;
    struct error err;

    if (commit(store, count, &err) || (writer_recover(store->writer, &err) && commit(store, count, &err))) {
        reply(store, count, NULL);
    } else if (count > 1 && err.code != EBUSY) {
        store_changes(store, count / 2);
        store_changes(store, count - count / 2);
    } else {
        if (log_limit_allows(&store->last_failure))
            log_error("Cannot store: %s. brinectl counts further failures", err.text);
        readiness_note_failure(store->readiness, first->op, first->body, &err);
        reply(store, count, err.text);
    }
}

static size_t count_for_transaction(const struct store *store)
{
    size_t count = 0;
    size_t bytes = 0;

    for (const struct pending_write *change = TAILQ_FIRST(&store->batch); change && bytes < FULL_TRANSACTION;
         change = TAILQ_NEXT(change, link), count++)
        bytes += arena_size(change->request->arena);
    return count;
}

static void on_before_sleep(struct ev_loop *loop, ev_prepare *watcher, int events UNUSED)
{
    struct store *store = watcher->data;

    ev_prepare_stop(loop, watcher);
    while (!TAILQ_EMPTY(&store->batch)) {
        store_changes(store, count_for_transaction(store));
        writer_bound_log(store->writer);
    }
    timer_after(&store->idle, IDLE_SECONDS);
}

static void serve_change(void *owner, struct ipc_request *request)
{
    struct store *store = owner;
    struct pending_write *change = arena_alloc(request->arena, sizeof *change);

    change->request = request;
    TAILQ_INSERT_TAIL(&store->batch, change, link);
    ev_prepare_start(store->loop, &store->before_sleep);
}

/* Takes a Unix time, and replies at once. */
static void serve_expire_jobs(void *owner, struct ipc_request *request)
{
    const struct store *store = owner;

    expiry_start(store->expiry, value_whole(request->body, 0));
    ipc_reply(request, NULL);
}

/* Fails unless results can be stored. */
static void serve_check(void *owner, struct ipc_request *request)
{
    const struct store *store = owner;
    const char *why_not = readiness_check(store->readiness);

    ipc_relay(request, why_not ? NULL : value_null(), why_not);
}

/* The main file is then whole by itself, and no log is left that would be applied to another in its place. */
static void on_idle(void *owner)
{
    const struct store *store = owner;
    struct error err;

    if (!writer_try_empty_log(store->writer, &err))
        log_debug("The database's log is not emptied: %s", err.text);
}

/* Not at once, since whoever has deleted it may be about to put another there. */
static void on_file_changed(struct ev_loop *loop UNUSED, ev_stat *watcher, int events UNUSED)
{
    struct store *store = watcher->data;

    timer_after(&store->idle, IDLE_SECONDS);
}

static bool run(struct store *store, struct worker *self, struct error *err)
{
#define AS_OP(name) {#name, serve_change},
    static const struct ipc_op ops[] = {
        {"expire_jobs", serve_expire_jobs}, {"check", serve_check}, CHANGES(AS_OP){0}};
    static const struct ipc_service service = {ops};

    TAILQ_INIT(&store->batch);
    ev_prepare_init(&store->before_sleep, on_before_sleep);
    store->before_sleep.data = store;
    ev_stat_init(&store->file, on_file_changed, store->writer->paths[WRITER_MAIN], STAT_SECONDS);
    store->file.data = store;
    ev_stat_start(self->loop, &store->file);
    timer_init(&store->idle, self->loop, on_idle, store);
    worker_report_total(self, "commits", &store->commits);
    worker_report_total(self, "stored", &store->changes);
    worker_report_total(self, "failed", &store->failures);
    worker_report_total(self, "reopened", &store->writer->reopened);
    worker_report_total(self, "long_reads", &store->writer->long_reads);
    store->expiry = expiry_new(self, store->writer);
    store->readiness = readiness_new(self, store->writer);

    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_STORE), &service, store);
    bool ok = worker_run(self, err);

    reply(store, SIZE_MAX, "the store is stopping");
    ipc_server_free(server);
    readiness_free(store->readiness);
    expiry_free(store->expiry);
    timer_stop(&store->idle);
    ev_stat_stop(self->loop, &store->file);
    return ok;
}

bool store_main(struct worker *self, struct error *err)
{
    struct store store = {self->loop, writer_new(self->config, err)};
    bool ok = store.writer && salt_cache_adopt(store.writer->database, self->config, err);

    if (ok)
        writer_note_own_change(store.writer);
    ok = ok && run(&store, self, err);
    writer_free(store.writer);
    return ok;
}
