/* Making, finding and dropping eauth tokens: in files, or in a cluster's replicated state. */
#include <math.h>
#include <stdlib.h>

#include "auth/tokens.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "transport/rpc/cluster.h"
#include "transport/rpc/gate.h"
#include "workers/gate/gate.h"

struct token_creation {
    struct gate_request *gate_request;
    struct value *reply;
};

/* `done` may be called at once. */
struct token_store {
    void (*find)(const struct gate *gate, struct arena *arena, const char *hash, token_done *done,
                 void *context);
    void (*change)(const struct gate *gate, struct arena *arena, const struct cluster_change_token *change,
                   token_done *done, void *context);
};

static void find_in_files(const struct gate *gate, struct arena *arena, const char *hash, token_done *done,
                          void *context)
{
    struct error err;

    done(context, token_files_find(arena, gate->config, hash, &err), &err);
}

static void change_in_files(const struct gate *gate, struct arena *arena,
                            const struct cluster_change_token *change, token_done *done, void *context)
{
    struct error err;
    bool ok = token_files_change(arena, gate->config, cluster_change_token_pack(arena, change), &err);

    done(context, ok ? value_null() : NULL, &err);
}

struct cluster_call {
    const struct ipc *cluster;
    token_done *done;
    void *context;
};

static void on_cluster_answer(void *context, const struct value *result, const char *failure)
{
    const struct cluster_call *call = context;
    struct error err;

    error_format(&err, "%s", result ? "" : failure);
    err.code = ipc_refusal(call->cluster);
    call->done(call->context, result, &err);
}

static void find_in_cluster(const struct gate *gate, struct arena *arena, const char *hash, token_done *done,
                            void *context)
{
    struct cluster_call *call = arena_alloc(arena, sizeof *call);

    *call = (struct cluster_call){gate->cluster, done, context};
    cluster_find_token_send(gate->cluster, &(struct cluster_find_token){hash}, on_cluster_answer, call);
}

static void change_in_cluster(const struct gate *gate, struct arena *arena,
                              const struct cluster_change_token *change, token_done *done, void *context)
{
    struct cluster_call *call = arena_alloc(arena, sizeof *call);

    *call = (struct cluster_call){gate->cluster, done, context};
    cluster_change_token_send(gate->cluster, change, on_cluster_answer, call);
}

void tokens_open(struct gate *gate)
{
    static const struct token_store in_files = {find_in_files, change_in_files};
    static const struct token_store in_cluster = {find_in_cluster, change_in_cluster};

    gate->token_store = gate->cluster ? &in_cluster : &in_files;
}

static struct bytes offered_token(const struct gate_request *gate_request)
{
    return value_content(map_get(gate_request->credentials, "token"));
}

void tokens_find(struct gate_request *gate_request, token_done *done)
{
    const struct gate *gate = gate_request->gate;
    struct arena *arena = gate_request->ipc->arena;

    gate->token_store->find(gate, arena, token_hash(arena, offered_token(gate_request)), done, gate_request);
}

/* A NULL `login` drops the token. */
static void change(const struct gate_request *gate_request, struct bytes token, const struct value *login,
                   token_done *done, void *context)
{
    const struct gate *gate = gate_request->gate;
    struct arena *arena = gate_request->ipc->arena;

    gate->token_store->change(gate, arena, &(struct cluster_change_token){token_hash(arena, token), login},
                              done, context);
}

/* Hashed with the token, which is kept nowhere, so that what is stored helps no one to guess a password. */
static const char *stamp_of(struct arena *arena, struct bytes token, const struct value *account)
{
    return token_hash(arena,
                      bytes_of(arena_printf(arena, "%.*s %s", BYTES_ARGS(token), value_cstring(account))));
}

/*
 * A token from an earlier release has no stamp. Each member of a cluster has uids and salts of its own, so
 * only the one that took the password can tell that it has changed.
 */
bool tokens_fit(const struct gate_request *gate_request, const struct value *login, const struct value *now)
{
    const struct value *member = map_get(login, "member");
    bool is_foreign = member && !value_is_text(member, gate_request->gate->config->id);
    const struct value *stamp = map_get(login, is_foreign ? "shared_stamp" : "stamp");

    return !stamp || value_is_text(stamp, stamp_of(gate_request->ipc->arena, offered_token(gate_request),
                                                   map_get(now, is_foreign ? "standing" : "account")));
}

void tokens_drop(struct gate_request *gate_request, token_done *done)
{
    change(gate_request, offered_token(gate_request), NULL, done, gate_request);
}

static double lifetime(const struct gate_request *gate_request, const struct value *asked)
{
    const struct config *config = gate_request->gate->config;
    const struct value *allowed = config->token_expire_user_override;
    const struct value *users = map_find(allowed, map_get(gate_request->identity, "eauth"));
    double wanted = asked ? strtod(value_str(gate_request->ipc->arena, asked), NULL) : 0;
    bool may_choose =
        (value_is(allowed, VALUE_BOOL) && allowed->boolean) ||
        (value_is(users, VALUE_LIST) && list_contains(users, map_get(gate_request->identity, "name")));

    return may_choose && wanted > 0 && isfinite(wanted) ? wanted : config->token_expire;
}

/* As Salt's clients expect a token, with the rules that it has at present. */
static struct value *describe(const struct gate_request *gate_request, const struct value *login,
                              struct bytes token)
{
    static const char *const private[] = {"account", "standing", "stamp", "shared_stamp", "member"};
    struct arena *arena = gate_request->ipc->arena;
    struct value *described = value_copy(arena, login);

    for (size_t i = 0; i < COUNT_OF(private); i++)
        map_remove(described, private[i]);
    map_set(described, "token", value_string(arena, token));
    map_set(described, "perms", gate_request->caller.rules);
    return described;
}

static void reply_or_refuse(void *request, const struct value *result, const struct error *failure)
{
    if (result)
        ipc_reply(request, result);
    else
        ipc_refuse_as(request, failure->code, failure->text);
}

static void on_made(void *context, const struct value *stored, const struct error *failure)
{
    const struct token_creation *creation = context;

    reply_or_refuse(creation->gate_request->ipc, stored ? creation->reply : NULL, failure);
}

void tokens_serve_make(struct gate_request *gate_request)
{
    struct gate_make_token asked;

    if (!gate_make_token_receive(gate_request->ipc, &asked))
        return;

    struct arena *arena = gate_request->ipc->arena;
    struct token_creation *creation = arena_alloc(arena, sizeof *creation);
    struct bytes token = bytes_of(token_new(arena));
    struct value *login = value_copy(arena, gate_request->identity);
    const struct value *shared_account = map_remove(login, "standing");
    double now = (double)clock_unix_micros() / 1e6;

    map_set_text(login, "stamp", stamp_of(arena, token, map_remove(login, "account")));
    if (gate_request->gate->cluster) {
        map_set_text(login, "member", gate_request->gate->config->id);
        map_set_text(login, "shared_stamp", stamp_of(arena, token, shared_account));
    }
    map_set(login, "start", value_float(arena, now));
    map_set(login, "expire", value_float(arena, now + lifetime(gate_request, asked.token_expire)));
    *creation = (struct token_creation){gate_request, describe(gate_request, login, token)};
    log_info("The user %s has logged in", gate_request->caller.name);
    change(gate_request, token, login, on_made, creation);
}

void tokens_serve_describe(struct gate_request *gate_request)
{
    ipc_reply(gate_request->ipc, describe(gate_request, gate_request->identity, offered_token(gate_request)));
}

void tokens_serve_drop(struct gate_request *gate_request)
{
    change(gate_request, offered_token(gate_request), NULL, reply_or_refuse, gate_request->ipc);
}
