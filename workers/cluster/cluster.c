/*
 * The `cluster` worker. Its components only record what happens in their callbacks, and all act in turn
 * before the loop sleeps.
 */
#include "workers/cluster/cluster.h"

#include <math.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "store/pki/secrets.h"
#include "workers/cluster/catch_up.h"
#include "workers/cluster/change.h"
#include "workers/cluster/feed.h"
#include "workers/cluster/health.h"
#include "workers/cluster/identity.h"
#include "workers/cluster/join.h"
#include "workers/cluster/journal_file.h"
#include "workers/cluster/key_files.h"
#include "workers/cluster/membership.h"
#include "workers/cluster/peers.h"
#include "workers/cluster/shared_secrets.h"
#include "workers/cluster/state.h"
#include "workers/cluster/store_proxy.h"
#include "workers/cluster/view.h"
#include "workers/cluster/watch.h"
#include "workers/workers.h"

static const double LONGEST_SLEEP = 0.1;
/*
 * Time in which this process was held up counts for no more than this, as it says nothing about the leader.
 */
static const double LONGEST_STALL = 0.05;
static const double TASK_SECONDS = 1;

enum {
    TASKS_PER_HEARTBEAT = 5,
    PEER_TASKS_AT_ONCE = 4,
};

struct driver {
    struct cluster cluster;
    ev_check after_sleep;
    ev_prepare before_sleep;
    struct timer alarm;
    struct timer tasks;
    struct timer health_check;
    double counted_to; /* the steady time that the replica's clock has accounted for */
    double sleep;
    size_t tasks_done;
    bool is_checking_store;
    raft_id leader;
    raft_term term;
};

static void advance_clock(struct driver *driver, double most)
{
    double elapsed = clock_steady() - driver->counted_to;
    double milliseconds = floor(fmin(elapsed, most) * 1000);

    driver->counted_to += elapsed > most ? elapsed : milliseconds / 1000;
    if (driver->cluster.replica)
        driver->cluster.replica->now += (raft_time)milliseconds;
}

static void on_after_sleep(struct ev_loop *loop UNUSED, ev_check *watcher, int events UNUSED)
{
    struct driver *driver = watcher->data;

    advance_clock(driver, driver->sleep + LONGEST_STALL);
}

static void note_leader(struct driver *driver)
{
    struct cluster *cluster = &driver->cluster;
    const struct raft_server *leader = replica_leader(cluster->replica);
    raft_term term = raft_current_term(&cluster->replica->raft);

    if (!leader)
        return;
    cluster->led_at = clock_steady();
    if (leader->id != driver->leader || term != driver->term) {
        log_info("%s leads the cluster, in term %llu", leader->address, term);
        cluster->elections++;
    }
    driver->leader = leader->id;
    driver->term = term;
}

/* Returns for how many seconds it needs nothing. */
static double run_replica(struct driver *driver)
{
    const struct config *config = driver->cluster.config;
    struct replica *replica = driver->cluster.replica;

    if (!replica)
        return LONGEST_SLEEP;
    advance_clock(driver, LONGEST_STALL);
    replica->snapshot_after =
        config->cluster_max_log_size ? config->cluster_max_log_size : USUAL_SNAPSHOT_AFTER;

    raft_index announced = replica->announced;
    raft_time next = replica_run(replica);

    if (replica->failed)
        state_give_up(&driver->cluster);
    note_leader(driver);
    return announced != replica->announced || next < replica->now ? 0 : (double)(next - replica->now) / 1000;
}

static void on_before_sleep(struct ev_loop *loop, ev_prepare *watcher, int events UNUSED)
{
    struct driver *driver = watcher->data;
    struct cluster *cluster = &driver->cluster;

    links_tick(cluster);
    run_replica(driver);
    if (cluster->replica && cluster->replica->failed)
        return;
    key_files_work(cluster->key_files);
    join_advance(cluster);
    membership_tick(cluster);
    changes_conclude(cluster);
    peers_tick(cluster);
    feed_tick(cluster->feed);
    store_proxy_tick(cluster->store_proxy);
    catch_up_tick(cluster);
    driver->sleep = fmin(run_replica(driver), key_files_has_work(cluster->key_files) ? 0 : LONGEST_SLEEP);
    ev_now_update(loop);
    timer_after(&driver->alarm, driver->sleep);
}

static void on_alarm(void *owner UNUSED)
{
}

static bool plan_rotation(void *context UNUSED, struct transaction *transaction, struct error *err UNUSED)
{
    shared_secrets_rotate(transaction, false);
    return true;
}

static void on_rotated(void *context UNUSED, const struct error *failure)
{
    if (failure)
        log_error("Cannot change the AES key: %s", failure->text);
}

static void grant_requested_rotation(struct cluster *cluster)
{
    struct arena *arena = arena_new();

    if (unlink(path_join(arena, cluster->config->cachedir, SECRETS_ROTATION_REQUEST)) == 0) {
        log_warning("Changing the AES key, as Salt's salt-key asks. A key that it has deleted or rejected is "
                    "still accepted by the cluster: use brine-key");
        propose(cluster->replica, USUAL_TIMEOUT, plan_rotation, on_rotated, NULL);
    }
    arena_free(arena);
}

static void on_store_checked(void *context, const struct value *result, const char *failure UNUSED)
{
    struct driver *driver = context;

    driver->is_checking_store = false;
    health_set_ready(driver->cluster.config, result && driver->cluster.progress.is_ready);
}

/* A store that has not answered since the last heartbeat stores nothing either. */
static void check_store(struct driver *driver)
{
    if (driver->is_checking_store) {
        health_set_ready(driver->cluster.config, false);
        return;
    }
    driver->is_checking_store = true;
    ipc_call(driver->cluster.store, "check", NULL, on_store_checked, driver);
}

static void do_tasks(void *owner)
{
    struct driver *driver = owner;
    struct cluster *cluster = &driver->cluster;
    bool is_heartbeat = ++driver->tasks_done % TASKS_PER_HEARTBEAT == 0;

    watch_tick(cluster->watch);
    if (is_heartbeat)
        health_touch_alive(cluster->config);
    if (!cluster->progress.is_ready)
        return;
    grant_requested_rotation(cluster);
    /* A cleaner may have taken these, or another member that shares cachedir. */
    if (is_heartbeat) {
        shared_secrets_install(cluster);
        check_store(driver);
    }
}

static void on_health_check_due(void *owner)
{
    struct driver *driver = owner;

    driver->cluster.checks_health = true;
    timer_after(&driver->health_check, driver->cluster.config->cluster_voter_health_check_interval);
}

static void start_parts(struct cluster *cluster)
{
    struct worker *worker = cluster->worker;

    TAILQ_INIT(&cluster->links);
    TAILQ_INIT(&cluster->peers);
    LIST_INIT(&cluster->waiters);
    cluster->store = ipc_dial(cluster->loop, cluster->config, ENDPOINT_STORE, NULL, NULL);
    cluster->publisher = ipc_dial(cluster->loop, cluster->config, ENDPOINT_PUBLISHER, NULL, NULL);
    cluster->store_proxy = store_proxy_new(cluster);
    task_queue_init(&cluster->lookups, cluster->loop, PEER_TASKS_AT_ONCE);
    task_queue_init(&cluster->short_tasks, cluster->loop, PEER_TASKS_AT_ONCE);
    task_queue_init(&cluster->long_tasks, cluster->loop, PEER_TASKS_AT_ONCE);
    cluster->journal_file =
        journal_file_new(cluster, state_path(cluster->arena, cluster->config, STATE_JOURNAL));
    cluster->key_files = key_files_new(cluster);
    cluster->feed = feed_new(cluster);
    cluster->watch = watch_new(cluster);
    cluster->progress.is_removed = state_has(cluster->config, STATE_REMOVED);
    view_follow_kv(cluster);
    peers_start(cluster);
    listener_start(&cluster->listener, cluster->loop, worker_socket(worker, ENDPOINT_POOL_PORT),
                   &link_listener_events, cluster);
    view_report_metrics(cluster);
    health_touch_alive(cluster->config);
}

/* Each component fails what it has under way, and the callbacks may still use the components that follow. */
static void stop_parts(struct cluster *cluster)
{
    cluster->progress.is_removed = true;
    listener_stop(&cluster->listener);
    peers_stop(cluster);
    links_free(cluster);
    store_proxy_stop(cluster->store_proxy);
    task_queue_close(&cluster->lookups, "the master is stopping");
    task_queue_close(&cluster->short_tasks, "the master is stopping");
    task_queue_close(&cluster->long_tasks, "the master is stopping");
    state_close(cluster);
    journal_file_free(cluster->journal_file);
    changes_abandon(cluster);
    ipc_free(cluster->publisher);
    ipc_free(cluster->store);
    store_proxy_free(cluster->store_proxy);
    watch_free(cluster->watch);
    feed_free(cluster->feed);
    key_files_free(cluster->key_files);
    arena_free(cluster->view_arena);
}

static bool run_turn(struct driver *driver, struct error *err)
{
    struct cluster *cluster = &driver->cluster;
    struct ev_loop *loop = cluster->loop;

    ev_check_init(&driver->after_sleep, on_after_sleep);
    ev_set_priority(&driver->after_sleep, EV_MAXPRI);
    ev_prepare_init(&driver->before_sleep, on_before_sleep);
    driver->after_sleep.data = driver;
    driver->before_sleep.data = driver;
    ev_check_start(loop, &driver->after_sleep);
    ev_prepare_start(loop, &driver->before_sleep);
    timer_init(&driver->alarm, loop, on_alarm, NULL);
    timer_init(&driver->tasks, loop, do_tasks, driver);
    timer_init(&driver->health_check, loop, on_health_check_due, driver);
    timer_every(&driver->tasks, TASK_SECONDS);
    on_health_check_due(driver);
    driver->counted_to = clock_steady();

    bool ok = worker_run(cluster->worker, err);

    ev_check_stop(loop, &driver->after_sleep);
    ev_prepare_stop(loop, &driver->before_sleep);
    timer_stop(&driver->alarm);
    timer_stop(&driver->tasks);
    timer_stop(&driver->health_check);
    return ok;
}

bool cluster_main(struct worker *self, struct error *err)
{
    struct driver driver = {{self, self->config, self->loop, arena_new(), clock_steady()}};
    struct cluster *cluster = &driver.cluster;
    bool ok = identity_load(&cluster->identity, cluster->arena, self->config, err);

    if (ok) {
        struct ipc_server *server =
            ipc_server_new(self->loop, worker_socket(self, ENDPOINT_CLUSTER), &local_service, cluster);

        start_parts(cluster);
        ok = (cluster->progress.is_removed || state_resume(cluster, err)) && run_turn(&driver, err);
        stop_parts(cluster);
        ipc_server_free(server);
    }
    health_set_ready(self->config, false);
    identity_release(&cluster->identity);
    arena_free(cluster->arena);
    return ok;
}

/*
 * On a shared disk, its key in peers/ is what admits a new master. One that was removed must not put it back.
 */
bool cluster_prepare(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    struct identity identity;
    bool ok = identity_load(&identity, arena, config, err) && health_start(config, err) &&
              (state_has(config, STATE_JOURNAL) || peer_key_write(config, identity.name, identity.pub, err));

    identity_release(&identity);
    arena_free(arena);
    return ok;
}
