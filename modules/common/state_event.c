#include "modules/common/state_event.h"

#include <stdio.h>

#include "common/base/log.h"
#include "common/format/json.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"

static const double RECONNECT_SECONDS = 0.5;

struct event_printer {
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
    struct event_printer *printer = owner;
    bool wanted = glob_matches(call_bytes(printer->call, "tagmatch"), tag) ||
                  (printer->regex && regex_test(printer->regex, tag, REGEX_WHOLE));

    if (!wanted || printer->left == 0)
        return;
    printer->left -= printer->left > 0;
    if (!call_bool(printer->call, "quiet") && !print_event(printer->call, tag, packed))
        printer->left = 0;
    if (printer->left == 0)
        ev_break(printer->loop, EVBREAK_ONE);
}

static void on_closed(void *owner, const char *why)
{
    struct event_printer *printer = owner;

    log_warning("Lost the event bus, and the events until it is back: %s", why);
    event_listener_free(printer->listener);
    printer->listener = NULL;
    timer_after(&printer->reconnect, 0);
}

static bool start_listening(struct event_printer *printer, struct error *err)
{
    static const struct event_listener_events events = {on_event, on_closed};

    printer->listener = event_listener_new(printer->loop, printer->call->host->config, &events, printer, err);
    return printer->listener != NULL;
}

static void on_reconnect(void *owner)
{
    struct event_printer *printer = owner;
    struct error err;

    if (!start_listening(printer, &err))
        timer_after(&printer->reconnect, RECONNECT_SECONDS);
}

struct value *state_event_listen(struct call *call)
{
    struct error only_a_glob;
    struct event_printer printer = {call, loop_new(), .left = call_int(call, "count")};
    bool ok = start_listening(&printer, call->err);

    printer.regex = regex_compile(call->arena, call_bytes(call, "tagmatch"), 0, &only_a_glob);
    timer_init(&printer.reconnect, printer.loop, on_reconnect, &printer);
    if (ok && printer.left)
        ev_run(printer.loop, 0);
    timer_stop(&printer.reconnect);
    event_listener_free(printer.listener);
    ev_loop_destroy(printer.loop);
    return ok ? value_null() : NULL;
}
