/* Events, timers and descriptors, for an engine in C. */
#include <math.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "common/pattern/glob.h"
#include "transport/io/timer.h"
#include "workers/engine/native.h"

static const double SHORTEST_INTERVAL = 0.001;

struct brine_watch {
    TAILQ_ENTRY(brine_watch) link;
    struct brine_engine *native;
    void *context;
    bool cancelled; /* it is freed once no callback is under way */

    brine_on_ready *ready;
    struct timer timer;
    ev_io descriptor;

    brine_on_event *heard;
    char *glob;
};

void brine_cancel(struct brine_watch *watch)
{
    if (!watch)
        return;
    watch->cancelled = true;
    timer_stop(&watch->timer);
    ev_io_stop(watch->timer.loop, &watch->descriptor);
}

void native_tidy(struct brine_engine *native)
{
    struct brine_watch *watch;
    struct brine_watch *next;

    arena_reset(native->scratch);
    TAILQ_FOREACH_SAFE(watch, &native->watches, link, next) {
        if (!watch->cancelled)
            continue;
        TAILQ_REMOVE(&native->watches, watch, link);
        free(watch->glob);
        free(watch);
    }
}

void native_cancel_watches(struct brine_engine *native)
{
    struct brine_watch *watch;

    TAILQ_FOREACH(watch, &native->watches, link)
        brine_cancel(watch);
    native_tidy(native);
}

static void on_ready(void *owner)
{
    const struct brine_watch *watch = owner;

    watch->ready(watch->context);
    native_tidy(watch->native);
}

static void on_descriptor(struct ev_loop *loop UNUSED, ev_io *descriptor, int events UNUSED)
{
    on_ready(descriptor->data);
}

static struct brine_watch *watch_new(struct brine_engine *native, brine_on_ready *ready, void *context)
{
    struct brine_watch *watch = xmalloc(sizeof *watch);

    *watch = (struct brine_watch){.native = native, .context = context, .ready = ready};
    timer_init(&watch->timer, native->engine->worker->loop, on_ready, watch);
    TAILQ_INSERT_TAIL(&native->watches, watch, link);
    return watch;
}

struct brine_watch *brine_every(struct brine_engine *engine, double seconds, brine_on_ready *due,
                                void *context)
{
    struct brine_watch *watch = watch_new(engine, due, context);

    timer_every(&watch->timer, fmax(seconds, SHORTEST_INTERVAL));
    return watch;
}

static struct brine_watch *watch_descriptor(struct brine_watch *watch, int fd, int events)
{
    ev_io_init(&watch->descriptor, on_descriptor, fd, events);
    watch->descriptor.data = watch;
    ev_io_start(watch->timer.loop, &watch->descriptor);
    return watch;
}

struct brine_watch *brine_when_readable(struct brine_engine *engine, int fd, brine_on_ready *ready,
                                        void *context)
{
    return watch_descriptor(watch_new(engine, ready, context), fd, EV_READ);
}

struct brine_watch *brine_when_writable(struct brine_engine *engine, int fd, brine_on_ready *ready,
                                        void *context)
{
    return watch_descriptor(watch_new(engine, ready, context), fd, EV_WRITE);
}

static void on_event(void *owner, const char *tag, struct bytes packed)
{
    struct brine_engine *native = owner;
    const struct value *data = NULL;
    const struct brine_watch *watch;
    struct error err;

    TAILQ_FOREACH(watch, &native->watches, link) {
        if (watch->cancelled || !watch->glob || !glob_matches(bytes_of(watch->glob), bytes_of(tag)))
            continue;
        if (!data)
            data = msgpack_unpack(native->scratch, packed, &err);
        if (!data) {
            log_warning("Left out the event %s: %s", tag, err.text);
            break;
        }
        watch->heard(watch->context, tag, native_public(data));
    }
    native_tidy(native);
}

struct brine_watch *brine_listen(struct brine_engine *engine, const char *glob, brine_on_event *heard,
                                 void *context)
{
    struct brine_watch *watch = watch_new(engine, NULL, context);

    watch->heard = heard;
    watch->glob = xstrdup(glob);
    if (!engine->listens)
        engine_listen(engine->engine, on_event, engine);
    engine->listens = true;
    return watch;
}
