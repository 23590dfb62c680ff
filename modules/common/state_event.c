#include "modules/common/state_event.h"

#include <stdio.h>

#include "common/base/log.h"
#include "common/format/json.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"

static const double RECONNECT_SECONDS = 0.5;

struct listening {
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
    struct listening *listening = owner;
    bool wanted = glob_matches(call_bytes(listening->call, "tagmatch"), tag) ||
                  (listening->regex && regex_test(listening->regex, tag, REGEX_WHOLE));

    if (!wanted || listening->left == 0)
        return;
    listening->left -= listening->left > 0;
    if (!call_bool(listening->call, "quiet") && !print_event(listening->call, tag, packed))
        listening->left = 0;
    if (listening->left == 0)
        ev_break(listening->loop, EVBREAK_ONE);
}

static void on_closed(void *owner, const char *why)
{
    struct listening *listening = owner;

    log_warning("Lost the event bus, and the events until it is back: %s", why);
    event_listener_free(listening->listener);
    listening->listener = NULL;
    timer_after(&listening->reconnect, 0);
}

static bool start_listening(struct listening *listening, struct error *err)
{
    static const struct event_listener_events events = {on_event, on_closed};

    listening->listener =
        event_listener_new(listening->loop, listening->call->host->config, &events, listening, err);
    return listening->listener != NULL;
}

static void on_reconnect(void *owner)
{
    struct listening *listening = owner;
    struct error err;

    if (!start_listening(listening, &err))
        timer_after(&listening->reconnect, RECONNECT_SECONDS);
}

struct value *state_event_listen(struct call *call)
{
    struct error only_a_glob;
    struct listening listening = {call, loop_new(), .left = call_int(call, "count")};
    bool ok = start_listening(&listening, call->err);

    listening.regex = regex_compile(call->arena, call_bytes(call, "tagmatch"), 0, &only_a_glob);
    timer_init(&listening.reconnect, listening.loop, on_reconnect, &listening);
    if (ok && listening.left)
        ev_run(listening.loop, 0);
    timer_stop(&listening.reconnect);
    event_listener_free(listening.listener);
    ev_loop_destroy(listening.loop);
    return ok ? value_null() : NULL;
}
