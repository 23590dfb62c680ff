#include "workers/router/local.h"

#include <math.h>

#include "common/base/clock.h"

/* It lives in its request's arena. */
struct local_request {
    struct routed_request routed;
    struct ipc_request *request;
};

static void on_handled(void *context, const struct handler_reply *reply, const char *failure)
{
    const struct local_request *local = context;

    if (reply)
        ipc_reply(local->request, reply->answer);
    else
        ipc_refuse_as(local->request, local->routed.refusal, failure);
}

static void on_abandoned(void *routed)
{
    routed_request_abandon(routed, false);
}

/* For a command that must know whether a silent minion's result may be on its way. Both are in seconds. */
static void serve_backlog(const struct local_requests *local, struct ipc_request *request)
{
    double oldest = fmin(dispatcher_oldest(local->dispatcher), admission_oldest(local->admission));
    double now = clock_steady();
    struct value *answer = value_map(request->arena);

    map_set(answer, "oldest", value_float(request->arena, fmax(now - oldest, 0)));
    map_set(answer, "uptime", value_float(request->arena, now - local->started));
    ipc_reply(request, answer);
}

/* Local requests need no room: each caller has one open, or a bound of its own. */
static void serve_request(void *owner, struct ipc_request *request)
{
    const struct local_requests *local = owner;
    struct bytes cmd = value_content(map_get(request->body, "cmd"));

    if (bytes_is(cmd, "backlog")) {
        serve_backlog(local, request);
        return;
    }

    struct local_request *pending = arena_alloc(request->arena, sizeof *pending);
    struct routed_request *routed = &pending->routed;

    *routed = (struct routed_request){.lane = lane_for(cmd, 0),
                                      .arena = request->arena,
                                      .body = {.load = request->body},
                                      .size = arena_size(request->arena),
                                      .arrived = clock_steady(),
                                      .is_local = true,
                                      .done = on_handled,
                                      .context = pending};
    pending->request = request;
    request->abandoned = on_abandoned;
    request->abandoned_context = routed;
    dispatcher_submit(local->dispatcher, routed);
}

struct ipc_server *local_requests_serve(struct worker *worker, struct local_requests *local)
{
    static const struct ipc_op ops[] = {{"request", serve_request}, {0}};
    static const struct ipc_service service = {ops};

    return ipc_server_new(worker->loop, worker_socket(worker, ENDPOINT_ROUTER), &service, local);
}
