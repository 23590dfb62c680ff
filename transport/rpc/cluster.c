#include "transport/rpc/cluster.h"

/* The worker gives a change up before this. */
static const double WORKER_SECONDS = 14;

static void explain(struct error *err)
{
    if (ipc_nobody_listens(err))
        error_prefix(err, "the master is not running, and a member of a cluster needs it for this");
}

struct value *cluster_ask(struct arena *arena, const struct config *config, const char *op,
                          const struct value *body, struct error *err)
{
    struct value *result = ipc_ask(arena, config, ENDPOINT_CLUSTER, op, body, WORKER_SECONDS, err);

    if (!result)
        explain(err);
    return result;
}

struct ipc_question *cluster_ask_peer_begin(struct arena *arena, const struct config *config,
                                            const struct peer_question *question, struct error *err)
{
    const struct value *order = peer_question_pack(arena, question);
    struct ipc_question *asked = ipc_ask_begin(arena, config, ENDPOINT_CLUSTER, "ask_peers", order,
                                               question->timeout + WORKER_SECONDS, err);

    if (!asked)
        explain(err);
    return asked;
}

struct value *cluster_ask_peer_finish(struct ipc_question *asked, struct error *err)
{
    const struct value *answers = ipc_ask_finish(asked, err);
    const struct value *answer = answers && answers->count ? answers->entries[0].value : NULL;

    if (answers && !map_get(answer, "result")) {
        error_format(err, "%.*s", BYTES_ARGS(value_content(map_get(answer, "error"))));
        err->code = refusal_from_name(map_cstring(answer, "code"));
    }
    return map_get(answer, "result");
}

struct value *cluster_ask_peers(struct arena *arena, const struct config *config,
                                const struct peer_question *question, struct error *err)
{
    struct ipc_question *asked = cluster_ask_peer_begin(arena, config, question, err);

    return asked ? ipc_ask_finish(asked, err) : NULL;
}

struct value *cluster_ask_peer(struct arena *arena, const struct config *config,
                               const struct peer_question *question, struct error *err)
{
    struct ipc_question *asked = cluster_ask_peer_begin(arena, config, question, err);

    return asked ? cluster_ask_peer_finish(asked, err) : NULL;
}

struct value *cluster_peers_in(struct arena *arena, const struct value *view)
{
    const struct value *members = map_get(view, "members");
    struct value *peers = value_list(arena);

    for (size_t i = 0; i < members->count; i++) {
        if (!value_equal(members->items[i], map_get(view, "node_id")))
            list_append(peers, members->items[i]);
    }
    return peers;
}

struct value *cluster_ask_store(struct arena *arena, const struct config *config, const char *op,
                                const struct value *body, struct error *err)
{
    struct value *result = ipc_ask(arena, config, ENDPOINT_STORE, op, body, CLUSTER_BULK_SECONDS, err);

    if (!result && ipc_nobody_listens(err))
        error_prefix(err, "the master is not running");
    return result;
}
