#include "workers/cluster/tokens.h"

#include "auth/tokens.h"
#include "workers/cluster/change.h"

#define TOKENS_TABLE "tokens"

static const char *hash_in(const struct value *body)
{
    return value_content(map_get(body, "hash")).data;
}

void tokens_serve_find(void *owner, struct ipc_request *request)
{
    const struct cluster *cluster = owner;
    const char *hash = hash_in(request->body);

    if (!cluster->progress.is_ready) {
        ipc_refuse(request, "this master is not ready: it is no member of its cluster, or is catching up");
        return;
    }

    const struct value *bucket =
        kv_get(request->arena, &cluster->replica->kv, TOKENS_TABLE, token_bucket_name(request->arena, hash));

    ipc_reply(request, token_bucket_find(bucket, hash));
}

static bool plan_change(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    const struct change *change = context;
    const char *name = token_bucket_name(transaction->arena, hash_in(change->body));
    const struct value *bucket = transaction_get(transaction, TOKENS_TABLE, name);

    transaction_set(transaction, TOKENS_TABLE, name,
                    token_bucket_change(transaction->arena, bucket, change->body));
    return true;
}

void tokens_serve_change(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_change};

    change_propose(owner, request, &kind);
}
