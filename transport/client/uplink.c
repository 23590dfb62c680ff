/* The uplink through a running minion. */
#include "transport/client/uplink.h"

#include <math.h>
#include <stdlib.h>

#include "transport/channel/channel.h"
#include "transport/ipc/ask.h"
#include "transport/rpc/link.h"

enum {
    SERVES_TIMEOUT = 5,
};

struct minion_uplink {
    struct uplink uplink;
    const struct config *config;
    char *master;
    struct ipc_connection connection;
    bool has_given_up; /* on a minion that was stopped, so that each further state does not wait as long */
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
    return link_request_pack(arena, &(struct link_request){.load = load, .master = through->master});
}

/* The link keeps the time, and its supervisor replaces a link that hangs. */
static struct ipc_question *begin(struct uplink *self, struct arena *arena, const struct value *load)
{
    struct minion_uplink *through = (struct minion_uplink *)self;
    struct error asked_again_at_finish;

    return ipc_ask_begin(arena, through->config, ENDPOINT_LINK, "request", body_of(through, arena, load),
                         INFINITY, &asked_again_at_finish);
}

/* A job outlives a restart of its minion. */
static struct value *request(struct uplink *self, struct arena *arena, const struct value *load,
                             struct error *err)
{
    struct minion_uplink *through = (struct minion_uplink *)self;
    const struct config *config = through->config;
    struct ipc_outage outage = {0};
    struct value *result;

    do
        result = ipc_ask_on(&through->connection, arena, config, ENDPOINT_LINK, "request",
                            body_of(through, arena, load), INFINITY, err);
    while (!result && (channel_is_repeatable(load) || !ipc_was_cut_off(err)) &&
           ipc_wait_for_restart(&outage, through->has_given_up ? 0 : config->request_channel_timeout, err));
    through->has_given_up = !result && ipc_nobody_listens(err);
    if (!through->has_given_up)
        return result;
    error_format_prefix(err, "the minion is not running");
    err->code = 0; /* a missing socket must not pass for a missing file */
    return NULL;
}

struct value *uplink_finish(struct uplink *uplink, struct arena *arena, struct ipc_question *question,
                            const struct value *load, struct error *err)
{
    struct value *result = question ? ipc_ask_finish(question, err) : NULL;

    return result || (question && !ipc_was_cut_off(err)) ? result : uplink_request(uplink, arena, load, err);
}

static void release(struct uplink *self)
{
    struct minion_uplink *through = (struct minion_uplink *)self;

    ipc_connection_close(&through->connection);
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
    struct link_serves question = {.id = config->id, .masters = config->master};
    struct error err;
    bool connected = value_truthy(link_serves_sync(arena, config, &question, SERVES_TIMEOUT, &err));

    arena_free(arena);
    return connected;
}
