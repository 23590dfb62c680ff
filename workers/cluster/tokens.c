#include "workers/cluster/tokens.h"

#include "auth/tokens.h"
#include "transport/rpc/cluster.h"
#include "workers/cluster/change.h"

#define TOKENS_TABLE "tokens"

void tokens_serve_find(void *owner, struct ipc_request *request)
{
    const struct cluster *cluster = owner;
    struct cluster_find_token token;

    if (!cluster_find_token_receive(request, &token))
        return;
    if (!cluster->progress.is_ready) {
        ipc_refuse_as(request, REFUSAL_UNAVAILABLE,
                      "this master is not ready: it is no member of its cluster, or is catching up");
        return;
    }

    const struct value *bucket = kv_get(request->arena, &cluster->replica->kv, TOKENS_TABLE,
                                        token_bucket_name(request->arena, token.hash));

    ipc_reply(request, token_bucket_find(bucket, token.hash));
}

static bool plan_change(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct change *change = context;
    const struct cluster_change_token *token = change->arguments;
    const char *name = token_bucket_name(transaction->arena, token->hash);
    const struct value *bucket = transaction_get(transaction, TOKENS_TABLE, name);

    transaction_set(transaction, TOKENS_TABLE, name,
                    token_bucket_change(transaction->arena, bucket,
                                        cluster_change_token_pack(transaction->arena, token)));
    return true;
}

void tokens_serve_change(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_change};
    struct cluster_change_token *token = arena_alloc(request->arena, sizeof *token);

    if (cluster_change_token_receive(request, token))
        change_propose(owner, request, &kind, token);
}
