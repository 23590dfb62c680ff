#include "modules/common/watch.h"

#include <stdio.h>

#include "common/base/log.h"
#include "common/format/json.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"

static const double RECONNECT_SECONDS = 0.5;

struct watch {
    struct call *call;
    struct ev_loop *loop;
    struct event_listener *listener;
    struct timer reconnect;
    struct regex *regex; /* NULL if the pattern is only a glob */
    int64_t left;        /* negative for no end */
};

static bool print_event(const struct call *call, struct bytes tag, struct bytes packed)
{
    bool pretty = call_bool(call, "pretty");
    struct json_style style = {.multiline = pretty, .indent = 4, .sort_keys = pretty, .ensure_ascii = true};
    struct arena *arena = arena_new();
    struct buffer line = {0};
    struct error err;
    const struct value *data = msgpack_unpack(arena, packed, &err);

    /* A minion chooses its tags, and this may be a terminal. JSON escapes the rest. */
    for (size_t i = 0; i < tag.len; i++)
        buffer_add_char(&line, (unsigned char)tag.data[i] < ' ' ? '?' : tag.data[i]);
    buffer_add_char(&line, '\t');
    if (data && json_write(&line, data, &style, &err))
        printf("%.*s\n", BYTES_ARGS(buffer_bytes(&line)));
    else
        log_error("Cannot show the event %.*s: %s", BYTES_ARGS(tag), err.text);
    buffer_free(&line);
    arena_free(arena);
    return fflush(stdout) == 0;
}

static void on_event(void *owner, struct bytes tag, struct bytes packed)
{
    struct watch *watch = owner;
    bool wanted = glob_matches(call_bytes(watch->call, "tagmatch"), tag) ||
                  (watch->regex && regex_test(watch->regex, tag, REGEX_WHOLE));

    if (!wanted || watch->left == 0)
        return;
    watch->left -= watch->left > 0;
    if (!call_bool(watch->call, "quiet") && !print_event(watch->call, tag, packed))
        watch->left = 0;
    if (watch->left == 0)
        ev_break(watch->loop, EVBREAK_ONE);
}

static void on_closed(void *owner, const char *why)
{
    struct watch *watch = owner;

    log_warning("Lost the event bus, and the events until it is back: %s", why);
    event_listener_free(watch->listener);
    watch->listener = NULL;
    timer_after(&watch->reconnect, 0);
}

static bool start_listening(struct watch *watch, struct error *err)
{
    static const struct event_listener_events events = {on_event, on_closed};

    watch->listener = event_listener_new(watch->loop, watch->call->host->config, &events, watch, err);
    return watch->listener != NULL;
}

static void on_reconnect(void *owner)
{
    struct watch *watch = owner;
    struct error err;

    if (!start_listening(watch, &err))
        timer_after(&watch->reconnect, RECONNECT_SECONDS);
}

struct value *watch_events(struct call *call)
{
    struct error only_a_glob;
    struct watch watch = {call, loop_new(), .left = call_int(call, "count")};
    bool ok = start_listening(&watch, call->err);

    watch.regex = regex_compile(call->arena, call_bytes(call, "tagmatch"), 0, &only_a_glob);
    timer_init(&watch.reconnect, watch.loop, on_reconnect, &watch);
    if (ok && watch.left)
        ev_run(watch.loop, 0);
    timer_stop(&watch.reconnect);
    event_listener_free(watch.listener);
    ev_loop_destroy(watch.loop);
    return ok ? value_null() : NULL;
}
