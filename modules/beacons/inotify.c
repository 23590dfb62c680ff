/*
 * The beacon inotify: fires when watched files change. A path that is missing, or has been replaced, is
 * watched once it is there.
 */
#include <bsd/sys/queue.h>
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"

enum {
    USUAL_MASK = IN_CREATE | IN_DELETE | IN_MODIFY,
    WATCH_FLAGS = IN_EXCL_UNLINK | IN_ONLYDIR,
    BUCKETS = 4096,
    READ_SIZE = 64 * 1024,
};

/* clang-format off */
#define CHANGE(bit) {#bit, bit}
/* clang-format on */

/* The events that a mask can name: in lower case, without IN_. */
static const struct mask_name {
    const char *name;
    uint32_t bit;
} changes[] = {
    CHANGE(IN_ACCESS),    CHANGE(IN_ATTRIB),  CHANGE(IN_CLOSE_NOWRITE), CHANGE(IN_CLOSE_WRITE),
    CHANGE(IN_CREATE),    CHANGE(IN_DELETE),  CHANGE(IN_DELETE_SELF),   CHANGE(IN_EXCL_UNLINK),
    CHANGE(IN_IGNORED),   CHANGE(IN_MODIFY),  CHANGE(IN_MOVED_FROM),    CHANGE(IN_MOVED_TO),
    CHANGE(IN_MOVE_SELF), CHANGE(IN_ONLYDIR), CHANGE(IN_OPEN),          CHANGE(IN_UNMOUNT),
};

/* One key of `files`. */
struct watched_root {
    const char *path;
    uint32_t mask;
    bool recurses;
    bool adds_dirs;
    struct value *excluded; /* globs and prefixes */
    struct regex **excluding;
    size_t excluding_count;
    int descriptor; /* of its own watch, or -1 */
};

struct watch {
    int descriptor;
    struct watched_root *root;
    LIST_ENTRY(watch) link;
    char path[];
};

struct watcher {
    int fd;
    struct watched_root *roots;
    size_t root_count;
    LIST_HEAD(, watch) watches[BUCKETS]; /* by descriptor */
};

static uint32_t bit_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (strcasecmp(name, changes[i].name + strlen("IN_")) == 0)
            return changes[i].bit;
    }
    return 0;
}

static bool parse_mask(struct arena *arena, const struct value *names, uint32_t *mask, struct error *err)
{
    *mask = names ? 0 : USUAL_MASK;
    for (size_t i = 0; names && i < names->count; i++) {
        const char *name = value_str(arena, names->items[i]);

        if (!bit_named(name))
            return error_set(err, "Brine's inotify beacon has no mask %s", name);
        *mask |= bit_named(name);
    }
    return true;
}

/* Each item is a glob, a prefix, or {PATTERN: {regex: True}}. */
static bool parse_exclusions(struct arena *arena, const struct value *items, struct watched_root *root,
                             struct error *err)
{
    root->excluding = arena_array(arena, items->count, sizeof(struct regex *));
    for (size_t i = 0; i < items->count; i++) {
        const struct value *item = items->items[i];
        const struct entry *marked = item->type == VALUE_MAP && item->count ? item->entries : NULL;
        const char *pattern = value_str(arena, marked ? marked->key : item);

        if (!marked || !value_truthy(map_get(marked->value, "regex"))) {
            list_append_text(root->excluded, pattern);
            continue;
        }
        root->excluding[root->excluding_count] = regex_compile(arena, bytes_of(pattern), 0, err);
        if (!root->excluding[root->excluding_count++])
            return false;
    }
    return true;
}

static bool parse_root(struct arena *arena, const struct entry *file, struct watched_root *root,
                       struct error *err)
{
    const struct value *mask = map_get(file->value, "mask");
    const struct value *exclude = map_get(file->value, "exclude");
    struct bytes path = bytes_of(value_str(arena, file->key));

    path.len -= path.len > 1 && bytes_ends_with(path, BYTES("/"));
    *root = (struct watched_root){arena_copy(arena, path),
                                  .recurses = value_truthy(map_get(file->value, "recurse")),
                                  .adds_dirs = value_truthy(map_get(file->value, "auto_add")),
                                  .excluded = value_list(arena), .descriptor = -1};
    if ((mask && mask->type != VALUE_LIST) || (exclude && exclude->type != VALUE_LIST))
        return error_set(err, "mask and exclude must be lists");
    return parse_mask(arena, mask, &root->mask, err) &&
           (!exclude || parse_exclusions(arena, exclude, root, err));
}

static struct watched_root *parse_roots(struct arena *arena, const struct value *files, struct error *err)
{
    struct watched_root *roots = arena_array(arena, files->count + 1, sizeof *roots);

    for (size_t i = 0; i < files->count; i++) {
        if (!parse_root(arena, &files->entries[i], &roots[i], err))
            return NULL;
    }
    return roots;
}

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    return beacon_check_table(arena, settings, "files", BEACON_KEYS("mask", "recurse", "auto_add", "exclude"),
                              err) &&
           parse_roots(arena, map_get(settings, "files"), err);
}

static bool is_excluded(const struct watched_root *root, const char *path)
{
    for (size_t i = 0; i < root->excluded->count; i++) {
        struct bytes pattern = root->excluded->items[i]->text;

        if (bytes_has_any(pattern, "*") ? glob_matches(pattern, bytes_of(path))
                                        : bytes_starts_with(bytes_of(path), pattern))
            return true;
    }
    for (size_t i = 0; i < root->excluding_count; i++) {
        if (regex_test(root->excluding[i], bytes_of(path), REGEX_ANYWHERE))
            return true;
    }
    return false;
}

static struct watch *find_watch(const struct watcher *watcher, int descriptor)
{
    struct watch *watch;

    LIST_FOREACH(watch, &watcher->watches[(unsigned)descriptor % BUCKETS], link) {
        if (watch->descriptor == descriptor)
            break;
    }
    return watch;
}

static void forget_watch(struct watch *watch)
{
    if (watch->root->descriptor == watch->descriptor)
        watch->root->descriptor = -1;
    LIST_REMOVE(watch, link);
    free(watch);
}

/* The watch's descriptor, or -1. A directory that is another root stays that root's. */
static int add_watch(struct watcher *watcher, struct watched_root *root, const char *path)
{
    uint32_t needed = IN_MASK_ADD | IN_MOVE_SELF | (root->adds_dirs ? IN_CREATE | IN_MOVED_TO : 0);
    int descriptor =
        inotify_add_watch(watcher->fd, path, (root->mask & (IN_ALL_EVENTS | WATCH_FLAGS)) | needed);
    struct watch *known = find_watch(watcher, descriptor);

    if (descriptor == -1 && errno != ENOENT && path != root->path)
        log_warning("The inotify beacon cannot watch %s: %s", path, strerror(errno));
    if (descriptor == -1 || (known && known->root->descriptor == descriptor))
        return descriptor;
    if (known)
        forget_watch(known);

    struct watch *watch = xmalloc(sizeof *watch + strlen(path) + 1);

    *watch = (struct watch){descriptor, root};
    memcpy(watch->path, path, strlen(path) + 1);
    LIST_INSERT_HEAD(&watcher->watches[descriptor % BUCKETS], watch, link);
    return descriptor;
}

static void watch_dirs_within(struct watcher *watcher, struct watched_root *root, const char *path)
{
    FTS *walk = fts_open((char *const[]){(char *)path, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

    if (!walk)
        out_of_memory();
    for (FTSENT *found; (found = fts_read(walk));) {
        if (found->fts_info != FTS_D || found->fts_level == FTS_ROOTLEVEL)
            continue;
        if (is_excluded(root, found->fts_path) || found->fts_level > VALUE_MAX_DEPTH)
            fts_set(walk, found, FTS_SKIP);
        else
            add_watch(watcher, root, found->fts_path);
    }
    fts_close(walk);
}

static void watch_missing_roots(struct beacon_poll *poll)
{
    struct watcher *watcher = poll->state;

    poll->awaits_descriptor = true;
    for (struct watched_root *root = watcher->roots; root < watcher->roots + watcher->root_count; root++) {
        if (root->descriptor != -1)
            continue;
        root->descriptor = add_watch(watcher, root, root->path);
        if (root->descriptor == -1 && errno != ENOENT && !map_get(poll->memory, root->path)) {
            log_error("The inotify beacon cannot watch %s: %s", root->path, strerror(errno));
            map_set(poll->memory, root->path, value_bool(true));
        }
        if (root->descriptor == -1)
            poll->awaits_descriptor = false;
        else if (root->recurses)
            watch_dirs_within(watcher, root, root->path);
    }
}

/* `seen` holds what this poll has reported. */
static void report(struct beacon_poll *poll, struct value *seen, const struct watch *watch, const char *path,
                   uint32_t mask)
{
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (!(changes[i].bit & mask & (watch->root->mask | IN_IGNORED | IN_UNMOUNT)))
            continue;

        const char *mask_name =
            arena_printf(poll->arena, "%s%s", changes[i].name, mask & IN_ISDIR ? "|IN_ISDIR" : "");
        const char *key = arena_printf(poll->arena, "%s %s", mask_name, path);

        if (value_truthy(map_get(poll->settings, "coalesce")) && map_get(seen, key))
            continue;

        struct value *data = beacon_event(poll, watch->path);

        map_set(seen, key, value_bool(true));
        map_set_text(data, "path", path);
        map_set_text(data, "change", mask_name);
    }
}

static void take_event(struct beacon_poll *poll, struct value *seen, const struct inotify_event *event)
{
    struct watcher *watcher = poll->state;
    struct watch *watch = find_watch(watcher, event->wd);

    if (event->mask & IN_Q_OVERFLOW)
        log_warning("The inotify beacon has missed changes: the kernel's queue was full");
    if (!watch)
        return;

    struct watched_root *root = watch->root;
    const char *path = event->len ? path_join(poll->arena, watch->path, event->name) : watch->path;
    bool counts = !is_excluded(root, path);
    bool is_new_dir = event->mask & IN_ISDIR && event->mask & (IN_CREATE | IN_MOVED_TO);
    bool root_left = event->mask & IN_MOVE_SELF && root->descriptor == event->wd;

    if (counts)
        report(poll, seen, watch, path, event->mask);
    if (root_left)
        inotify_rm_watch(watcher->fd, event->wd);
    if (root_left || event->mask & IN_IGNORED)
        forget_watch(watch);
    else if (counts && is_new_dir && root->adds_dirs && add_watch(watcher, root, path) != -1)
        watch_dirs_within(watcher, root, path);
}

static bool poll_files(struct beacon_poll *poll)
{
    const struct watcher *watcher = poll->state;
    struct value *seen = value_map(poll->arena);
    _Alignas(struct inotify_event) char events[READ_SIZE];
    ssize_t len = read(watcher->fd, events, sizeof events);

    for (ssize_t at = 0; at < len;) {
        const struct inotify_event *event = (const struct inotify_event *)(events + at);

        take_event(poll, seen, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    watch_missing_roots(poll);
    return true;
}

static void close_watcher(void *state)
{
    struct watcher *watcher = state;
    struct watch *watch;
    struct watch *next;

    for (size_t i = 0; i < BUCKETS; i++) {
        LIST_FOREACH_SAFE(watch, &watcher->watches[i], link, next)
            free(watch);
    }
    close(watcher->fd);
}

static void *open_watcher(struct arena *arena, const struct value *settings, int *fd, struct error *err)
{
    const struct value *files = map_get(settings, "files");
    struct watcher *watcher = arena_alloc(arena, sizeof *watcher);

    *fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (*fd == -1) {
        error_format_errno(err, "cannot use inotify");
        return NULL;
    }
    *watcher = (struct watcher){*fd, parse_roots(arena, files, err), files->count};
    arena_defer(arena, close_watcher, watcher);
    return watcher->roots ? watcher : NULL;
}

const struct beacon_type beacon_inotify = {"inotify", BEACON_KEYS("files", "coalesce"), check, poll_files,
                                           .open = open_watcher};
