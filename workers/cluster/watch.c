#include "workers/cluster/watch.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "cluster/roots.h"
#include "cluster/roots_send.h"
#include "common/base/file.h"
#include "transport/rpc/cluster.h"
#include "workers/cluster/log_limited.h"

/* An editor or a checkout makes many changes at once. */
static const double SETTLING_SECONDS = 0.1;

#define WATCHED (IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR)

struct roots_watch {
    struct cluster *cluster;
    ev_io changes; /* active while the option is on */
    struct arena *arena;
    struct value *dirs; /* {watch descriptor: path} */
    struct timer settling;
    uint32_t installed_cookie;
    size_t installs;
    bool is_due;
    bool is_sending;
    bool has_failed;
};

/* Returns whether it was not watched before. */
static bool watch_dir(struct roots_watch *watch, const char *path)
{
    struct value descriptor = {VALUE_INT, .integer = inotify_add_watch(watch->changes.fd, path, WATCHED)};
    const struct value *known = map_find(watch->dirs, &descriptor);

    if (descriptor.integer == -1 && errno != ENOENT && errno != ENOTDIR)
        log_limited(watch->cluster, "cluster_sync_watch misses changes in %s: %s", path,
                    errno == ENOSPC ? "fs.inotify.max_user_watches is too low" : strerror(errno));
    if (descriptor.integer == -1 || value_is_text(known, path))
        return false;
    map_put(watch->dirs, value_int(watch->arena, descriptor.integer), value_text(watch->arena, path));
    return !known;
}

static void watch_tree(struct roots_watch *watch, const char *path)
{
    char *start[] = {(char *)path, NULL};
    FTS *walk = fts_open(start, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_level && roots_leaves_out(entry->fts_name))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_D)
            watch_dir(watch, entry->fts_path);
    }
    if (walk)
        fts_close(walk);
}

/* Returns whether some root is new. */
static bool watch_roots(struct roots_watch *watch, bool thoroughly)
{
    struct arena *arena = arena_new();
    struct error reported_elsewhere;
    bool found = false;

    for (const char *const *channel = roots_channels; *channel; channel++) {
        const struct value *environments =
            roots_environments(arena, watch->cluster->config, *channel, &reported_elsewhere);

        for (size_t i = 0; environments && i < environments->count; i++) {
            const struct value *dirs = environments->entries[i].value;

            for (size_t each = 0; each < dirs->count; each++) {
                bool is_new = watch_dir(watch, dirs->items[each]->text.data);

                found |= is_new;
                if (is_new || thoroughly)
                    watch_tree(watch, dirs->items[each]->text.data);
            }
        }
    }
    arena_free(arena);
    return found;
}

static void note_change(struct roots_watch *watch)
{
    watch->is_due = true;
    if (!timer_is_set(&watch->settling))
        timer_after(&watch->settling, SETTLING_SECONDS);
}

static void take_change(struct roots_watch *watch, const struct inotify_event *change)
{
    const char *dir = value_cstring(map_find(watch->dirs, &(struct value){VALUE_INT, .integer = change->wd}));

    if (change->mask & IN_Q_OVERFLOW) {
        watch_roots(watch, true);
        note_change(watch);
    }
    if (!dir || !change->len)
        return;
    if (change->mask & IN_MOVED_FROM && bytes_starts_with(bytes_of(change->name), BYTES(ROOTS_PART_PREFIX)))
        watch->installed_cookie = change->cookie;
    if (roots_leaves_out(change->name) || change->mask & IN_MOVED_FROM ||
        (change->mask & IN_MOVED_TO && change->cookie == watch->installed_cookie))
        return;
    if (change->mask & IN_ISDIR) {
        char *path = xasprintf("%s/%s", dir, change->name);

        watch_tree(watch, path);
        free(path);
    }
    if (!(change->mask & IN_ISDIR) || !watch->installs)
        note_change(watch);
}

static void read_changes(struct roots_watch *watch)
{
    _Alignas(struct inotify_event) char changes[16384];
    ssize_t len;

    while ((len = read(watch->changes.fd, changes, sizeof changes)) > 0) {
        for (ssize_t at = 0; at < len;) {
            const struct inotify_event *change = (const struct inotify_event *)(changes + at);

            take_change(watch, change);
            at += (ssize_t)(sizeof *change + change->len);
        }
    }
}

static void on_changes(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED)
{
    read_changes(watcher->data);
}

static struct value *send_roots(void *context, struct arena *arena, struct error *err)
{
    const struct roots_watch *watch = context;

    return roots_send(arena, watch->cluster->config, &(struct roots_order){0}, err);
}

static void on_sent(void *context, const struct value *peers, const char *failure)
{
    struct roots_watch *watch = context;

    watch->is_sending = false;
    watch->has_failed = !peers;
    if (!peers)
        log_limited(watch->cluster, "cluster_sync_watch cannot send the roots: %s", failure);
    for (size_t i = 0; peers && i < peers->count; i++) {
        const char *error = map_cstring(peers->entries[i].value, "error");

        watch->has_failed |= error != NULL;
        if (error)
            log_limited(watch->cluster, "cluster_sync_watch cannot send the roots to %s: %s",
                        value_cstring(peers->entries[i].key), error);
    }
    if (watch->is_due)
        note_change(watch);
}

static void on_quiet(void *owner)
{
    struct roots_watch *watch = owner;

    if (watch->is_sending)
        return;
    watch->is_due = false;
    watch->is_sending = true;
    task_queue_add(&watch->cluster->long_tasks, CLUSTER_BULK_SECONDS, send_roots, on_sent, watch);
}

static void start(struct roots_watch *watch)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    if (fd == -1) {
        log_limited(watch->cluster, "cluster_sync_watch cannot watch the roots: %s", strerror(errno));
        return;
    }
    ev_io_set(&watch->changes, fd, EV_READ);
    ev_io_start(watch->cluster->loop, &watch->changes);
    watch->dirs = value_map(watch->arena);
    watch_roots(watch, true);
}

static void stop(struct roots_watch *watch)
{
    if (!ev_is_active(&watch->changes))
        return;
    ev_io_stop(watch->cluster->loop, &watch->changes);
    close(watch->changes.fd);
    timer_stop(&watch->settling);
    arena_reset(watch->arena);
    watch->is_due = false;
    watch->has_failed = false;
}

struct roots_watch *watch_new(struct cluster *cluster)
{
    struct roots_watch *watch = xmalloc(sizeof *watch);

    *watch = (struct roots_watch){cluster, .arena = arena_new()};
    ev_init(&watch->changes, on_changes);
    watch->changes.data = watch;
    timer_init(&watch->settling, cluster->loop, on_quiet, watch);
    return watch;
}

void watch_free(struct roots_watch *watch)
{
    stop(watch);
    timer_stop(&watch->settling);
    arena_free(watch->arena);
    free(watch);
}

void watch_tick(struct roots_watch *watch)
{
    const struct cluster *cluster = watch->cluster;

    if (!cluster->config->cluster_sync_watch || !cluster->progress.is_ready)
        stop(watch);
    else if (!ev_is_active(&watch->changes))
        start(watch);
    else if (watch_roots(watch, false) && !watch->installs)
        note_change(watch);
}

void watch_note_return(struct roots_watch *watch)
{
    if (watch->has_failed && ev_is_active(&watch->changes))
        note_change(watch);
}

void watch_begin_install(struct roots_watch *watch)
{
    watch->installs++;
}

void watch_end_install(struct roots_watch *watch)
{
    if (ev_is_active(&watch->changes)) {
        read_changes(watch);
        watch_roots(watch, false);
    }
    watch->installs--;
}
