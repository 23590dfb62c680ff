/* The uplink through a running minion. */
#include "transport/client/uplink.h"

#include <stdlib.h>

#include "transport/ipc/ask.h"

enum {
    /* The link reports a time-out itself; this is for a link that hangs. */
    SLACK_SECONDS = 5,
};

struct minion_uplink {
    struct uplink uplink;
    const struct config *config;
    char *master;
    struct ipc_line line;
};

double uplink_timeout(const struct config *config, const struct value *load)
{
    /* A runner's caller says how long it will wait. */
    if (value_is_text(map_get(load, "cmd"), "minion_runner"))
        return value_number(map_get(load, "tmo"), config->request_channel_timeout);
    return config->request_channel_timeout;
}

static struct value *body_of(const struct minion_uplink *through, struct arena *arena,
                             const struct value *load)
{
    struct value *body = value_map(arena);

    map_set(body, "load", load);
    if (through->master)
        map_set_text(body, "master", through->master);
    return body;
}

static struct ipc_question *begin(struct uplink *self, struct arena *arena, const struct value *load,
                                  struct error *err)
{
    struct minion_uplink *through = (struct minion_uplink *)self;

    return ipc_ask_begin(arena, through->config, ENDPOINT_LINK, "request", body_of(through, arena, load),
                         uplink_timeout(through->config, load) + SLACK_SECONDS, err);
}

static struct value *request(struct uplink *self, struct arena *arena, const struct value *load,
                             struct error *err)
{
    struct minion_uplink *through = (struct minion_uplink *)self;

    return ipc_ask_on(&through->line, arena, through->config, ENDPOINT_LINK, "request",
                      body_of(through, arena, load), uplink_timeout(through->config, load) + SLACK_SECONDS,
                      err);
}

static void release(struct uplink *self)
{
    struct minion_uplink *through = (struct minion_uplink *)self;

    ipc_line_close(&through->line);
    free(through->master);
    free(through);
}

struct uplink *uplink_through_minion(const struct config *config, const char *master)
{
    struct minion_uplink *through = xmalloc(sizeof *through);

    *through = (struct minion_uplink){{request, release, begin}, config, master ? xstrdup(master) : NULL};
    return &through->uplink;
}

bool uplink_minion_is_connected(const struct config *config)
{
    struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    struct error err;

    map_set_text(body, "id", config->id);
    map_set(body, "masters", config->master);

    bool connected = value_truthy(ipc_ask(arena, config, ENDPOINT_LINK, "serves", body, SLACK_SECONDS, &err));

    arena_free(arena);
    return connected;
}
