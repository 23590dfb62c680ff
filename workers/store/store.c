/* The database's only writer. It commits whatever has arrived in one transaction, and only then replies. */
#include <stdlib.h>

#include "common/base/log.h"
#include "store/cluster/minion_data.h"
#include "store/cluster/parcel.h"
#include "store/jobs.h"
#include "store/mine.h"
#include "store/minions.h"
#include "store/resources.h"
#include "store/salt_cache.h"
#include "store/usual_pillar.h"
#include "transport/ipc/ipc.h"
#include "workers/workers.h"

enum {
    /* Expiry comes in portions, so that returns are not kept waiting. */
    EXPIRED_AT_ONCE = 200,
};

struct change {
    TAILQ_ENTRY(change) link;
    struct ipc_request *request;
    const struct value *result;
};

struct store {
    struct ev_loop *loop;
    struct database *database;
    TAILQ_HEAD(, change) batch;
    ev_prepare before_sleep;
    size_t commits;
    size_t changes;
    size_t failures;
};

/* Each returns the reply, or NULL. */
typedef const struct value *apply_change(struct database *database, struct ipc_request *request,
                                         struct error *err);

static const struct value *save_job(struct database *database, struct ipc_request *request, struct error *err)
{
    const struct value *body = request->body;

    return jobs_save(database, map_get(body, "job"), map_get(body, "minions"), err) ? value_null() : NULL;
}

static const struct value *save_return(struct database *database, struct ipc_request *request,
                                       struct error *err)
{
    bool is_first;

    return jobs_save_return(database, request->body, &is_first, err) ? value_bool(is_first) : NULL;
}

static const struct value *save_minion(struct database *database, struct ipc_request *request,
                                       struct error *err)
{
    const struct value *body = request->body;
    bool ok = usual_pillar_save(database, body, err) && minion_data_stamp(database, body, PART_FACTS, err);

    return ok ? value_null() : NULL;
}

static const struct value *admit_minion(struct database *database, struct ipc_request *request,
                                        struct error *err)
{
    return usual_pillar_forget_other(database, map_cstring(request->body, "id"), err) ? value_null() : NULL;
}

static const struct value *start_minion(struct database *database, struct ipc_request *request,
                                        struct error *err)
{
    return usual_pillar_note_start(database, request->body, err) ? value_null() : NULL;
}

static const struct value *keep_minions(struct database *database, struct ipc_request *request,
                                        struct error *err)
{
    return minions_keep_only(database, request->body, err) ? value_null() : NULL;
}

static const struct value *clear_minions(struct database *database, struct ipc_request *request,
                                         struct error *err)
{
    const struct value *body = request->body;
    bool ok = minions_clear(database, body, err) && minion_data_stamp(database, body, PART_FACTS, err) &&
              minion_data_stamp(database, body, PART_MINE, err);

    return ok ? value_null() : NULL;
}

static const struct value *change_mine(struct database *database, struct ipc_request *request,
                                       struct error *err)
{
    bool ok = mine_change(database, request->body, err) &&
              minion_data_stamp(database, request->body, PART_MINE, err);

    return ok ? value_null() : NULL;
}

/* The reply lists the ids that are another minion's. */
static const struct value *save_resources(struct database *database, struct ipc_request *request,
                                          struct error *err)
{
    struct value *refused = value_list(request->arena);
    bool ok = resources_replace(database, request->body, refused, err) &&
              minion_data_stamp(database, request->body, PART_RESOURCES, err);

    return ok ? refused : NULL;
}

static const struct value *import_minions(struct database *database, struct ipc_request *request,
                                          struct error *err)
{
    return minion_data_import(database, request->body, err) ? value_null() : NULL;
}

static const struct value *import_jobs(struct database *database, struct ipc_request *request,
                                       struct error *err)
{
    return parcel_import(database, request->body, err) ? value_null() : NULL;
}

static const struct value *drop_jobs(struct database *database, struct ipc_request *request,
                                     struct error *err)
{
    size_t dropped;

    return parcel_drop(database, request->body, &dropped, err) ? value_int(request->arena, (int64_t)dropped)
                                                               : NULL;
}

/* The reply says whether more may be left. */
static const struct value *expire_jobs(struct database *database, struct ipc_request *request,
                                       struct error *err)
{
    size_t deleted;
    bool ok = jobs_expire(database, value_whole(request->body, 0), EXPIRED_AT_ONCE, &deleted, err);

    return ok ? value_bool(deleted == EXPIRED_AT_ONCE) : NULL;
}

/* clang-format off */
#define CHANGES(X) \
    X(save_job) X(save_return) X(expire_jobs) X(import_jobs) X(drop_jobs) \
    X(admit_minion) X(start_minion) \
    X(save_minion) X(keep_minions) X(clear_minions) X(change_mine) X(save_resources) X(import_minions)
/* clang-format on */

static apply_change *find_change(const char *op)
{
#define ROW(name) {#name, name},
    static const struct {
        const char *name;
        apply_change *apply;
    } known[] = {CHANGES(ROW)};
#undef ROW
    size_t i = 0;

    while (strcmp(known[i].name, op) != 0)
        i++;
    return known[i].apply;
}

static bool commit(struct store *store, struct error *err)
{
    struct change *change;

    if (!database_run(store->database, "BEGIN IMMEDIATE", NULL, err))
        return false;
    TAILQ_FOREACH(change, &store->batch, link) {
        change->result = find_change(change->request->op)(store->database, change->request, err);
        if (!change->result)
            return false;
    }
    return database_run(store->database, "COMMIT", NULL, err);
}

static void end_batch(struct store *store, const char *failure)
{
    while (!TAILQ_EMPTY(&store->batch)) {
        struct change *change = TAILQ_FIRST(&store->batch);

        TAILQ_REMOVE(&store->batch, change, link);
        *(failure ? &store->failures : &store->changes) += 1;
        ipc_relay(change->request, failure ? NULL : change->result, failure);
    }
}

static void on_before_sleep(struct ev_loop *loop, ev_prepare *watcher, int events UNUSED)
{
    struct store *store = watcher->data;
    struct error err;
    struct error already_over;
    bool ok = commit(store, &err);

    ev_prepare_stop(loop, watcher);
    store->commits += ok;
    if (!ok) {
        log_error("Cannot store: %s", err.text);
        database_run(store->database, "ROLLBACK", NULL, &already_over);
    }
    end_batch(store, ok ? NULL : err.text);
}

static void serve_change(void *owner, struct ipc_request *request)
{
    struct store *store = owner;
    struct change *change = arena_alloc(request->arena, sizeof *change);

    change->request = request;
    TAILQ_INSERT_TAIL(&store->batch, change, link);
    ev_prepare_start(store->loop, &store->before_sleep);
}

bool store_main(struct worker *self, struct error *err)
{
#define OP(name) {#name, serve_change},
    static const struct ipc_op ops[] = {CHANGES(OP){0}};
#undef OP
    static const struct ipc_service service = {ops};
    struct store store = {self->loop, database_open_to_write(self->config, err)};

    if (!store.database || !salt_cache_adopt(store.database, self->config, err)) {
        database_close(store.database);
        return false;
    }
    TAILQ_INIT(&store.batch);
    ev_prepare_init(&store.before_sleep, on_before_sleep);
    store.before_sleep.data = &store;
    worker_report_total(self, "commits", &store.commits);
    worker_report_total(self, "stored", &store.changes);
    worker_report_total(self, "failed", &store.failures);

    struct ipc_server *server =
        ipc_server_new(self->loop, worker_socket(self, ENDPOINT_STORE), &service, &store);
    bool ok = worker_run(self, err);

    end_batch(&store, "the store is stopping");
    ipc_server_free(server);
    database_close(store.database);
    return ok;
}
