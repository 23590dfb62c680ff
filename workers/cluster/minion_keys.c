#include "workers/cluster/minion_keys.h"

#include "common/base/clock.h"
#include "common/config/identity.h"
#include "transport/rpc/cluster.h"
#include "workers/cluster/change.h"
#include "workers/cluster/key_files.h"
#include "workers/cluster/shared_secrets.h"

/*
 * With no leader for longer than this, a new minion is turned away at once, and holds up no other's sign-in.
 */
static const double ELECTION_SECONDS = 1.5;

enum {
    SIGN_IN_TIMEOUT = 5000,
    IMPORTED_AT_ONCE = 500,
};

static const enum key_state holding_states[] = {KEY_ACCEPTED, KEY_PENDING, KEY_REJECTED};

struct offer {
    const char *id;
    const struct value *pem;
    enum key_state from;
    enum key_state to;
};

static struct offer offer_in(const struct cluster_offer_key *body)
{
    return (struct offer){body->id, body->pem, keys_state_of_dir(body->from), keys_state_of_dir(body->to)};
}

static struct value *get_key(struct transaction *transaction, enum key_state state, const char *id)
{
    return transaction_get(transaction, keys_dir_name(state), id);
}

static void set_key(struct transaction *transaction, enum key_state state, const char *id,
                    const struct value *pem)
{
    transaction_set(transaction, keys_dir_name(state), id, pem);
}

/* Whether what the handler saw in the directories is still so. */
static bool is_current(const struct change *change, struct transaction *transaction,
                       const struct offer *offer)
{
    bool is_held = false;

    for (size_t i = 0; i < COUNT_OF(holding_states); i++)
        is_held |= get_key(transaction, holding_states[i], offer->id) != NULL;
    if (offer->from == KEY_STATE_COUNT)
        return !is_held;

    const struct value *filed =
        key_files_read(change->cluster->key_files, transaction->arena, offer->from, offer->id);

    return value_equal(offer->pem, filed ? filed : get_key(transaction, offer->from, offer->id));
}

static bool plan_offer(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    struct change *change = context;
    struct offer offer = offer_in(change->arguments);
    bool stands = offer.to == KEY_DENIED || change->cluster->config->open_mode ||
                  is_current(change, transaction, &offer);

    change->result = value_bool(stands);
    if (!stands) {
        key_files_repair(change->cluster->key_files, offer.id);
        return true;
    }
    set_key(transaction, offer.to, offer.id, offer.pem);
    for (size_t i = 0; offer.to != KEY_DENIED && i < COUNT_OF(holding_states); i++) {
        enum key_state state = holding_states[i];

        if (state != offer.to && (state == offer.from || get_key(transaction, state, offer.id)))
            set_key(transaction, state, offer.id, NULL);
    }
    return true;
}

static bool is_committed(const struct cluster *cluster, struct arena *arena, const struct offer *offer)
{
    return (offer->from == offer->to || offer->to == KEY_DENIED) &&
           value_equal(offer->pem, kv_get(arena, &cluster->replica->kv, keys_dir_name(offer->to), offer->id));
}

void minion_keys_serve_offer(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_offer, .timeout = SIGN_IN_TIMEOUT};
    struct cluster *cluster = owner;
    struct cluster_offer_key *body = arena_alloc(request->arena, sizeof *body);

    if (!cluster_offer_key_receive(request, body))
        return;

    struct offer offer = offer_in(body);

    if (!identity_valid(bytes_of(offer.id)) || !value_content(offer.pem).len || offer.to == KEY_STATE_COUNT)
        ipc_refuse(request, "the offer names no id, key or directory");
    else if (!cluster->progress.is_ready)
        ipc_refuse_as(request, REFUSAL_UNAVAILABLE, "this master is not ready");
    else if (is_committed(cluster, request->arena, &offer))
        ipc_reply(request, value_bool(true));
    else if (clock_steady() > cluster->led_at + ELECTION_SECONDS)
        ipc_refuse_as(request, REFUSAL_UNAVAILABLE, NO_QUORUM ": this member knows of no leader");
    else
        change_propose(cluster, request, &kind, body);
}

static bool move_key(const struct change *change, struct transaction *transaction, enum key_state from,
                     const char *id)
{
    const struct cluster_change_keys *order = change->arguments;
    enum key_state to = keys_state_of_dir(order->to);
    const struct value *pem = get_key(transaction, from, id);

    if (!pem)
        pem = key_files_read(change->cluster->key_files, transaction->arena, from, id);
    if (pem && to != KEY_STATE_COUNT)
        set_key(transaction, to, id, pem);
    if (pem && to != from)
        set_key(transaction, from, id, NULL);
    return pem != NULL;
}

static bool plan_change(void *context, struct transaction *transaction, struct error *err UNUSED)
{
    struct change *change = context;
    const struct cluster_change_keys *order = change->arguments;
    struct value *changed = value_list(change->request->arena);
    bool withdraws = false;

    for (int from = 0; from < KEY_STATE_COUNT; from++) {
        const struct value *ids = map_get(order->keys, keys_dir_name(from));

        for (size_t i = 0; value_is(ids, VALUE_LIST) && i < ids->count; i++) {
            struct bytes id = value_content(ids->items[i]);

            if (!identity_valid(id) || !move_key(change, transaction, from, id.data))
                continue;
            list_append(changed, ids->items[i]);
            withdraws |= from == KEY_ACCEPTED;
        }
    }
    if (withdraws && change->cluster->config->rotate_aes_key)
        shared_secrets_rotate(transaction, false);
    change->result = changed;
    return true;
}

void minion_keys_serve_change(void *owner, struct ipc_request *request)
{
    static const struct change_kind kind = {plan_change};
    struct cluster_change_keys *order = arena_alloc(request->arena, sizeof *order);

    if (cluster_change_keys_receive(request, order))
        change_propose(owner, request, &kind, order);
}

/* A key that the cluster has ever decided on, if only to delete it, is not imported. */
static bool was_decided(const struct kv *kv, const char *id)
{
    return kv_find(kv, keys_dir_name(KEY_ACCEPTED), id) || kv_find(kv, keys_dir_name(KEY_REJECTED), id);
}

static bool import_one(struct cluster *cluster, struct transaction *transaction, enum key_state state,
                       const char *id)
{
    const struct value *pem = was_decided(transaction->kv, id)
                                  ? NULL
                                  : key_files_read(cluster->key_files, transaction->arena, state, id);

    if (!pem)
        return false;
    get_key(transaction, KEY_ACCEPTED, id);
    get_key(transaction, KEY_REJECTED, id);
    set_key(transaction, state, id, pem);
    if (get_key(transaction, KEY_PENDING, id))
        set_key(transaction, KEY_PENDING, id, NULL);
    return true;
}

bool minion_keys_import(struct cluster *cluster, struct transaction *transaction)
{
    static const enum key_state decided[] = {KEY_REJECTED, KEY_ACCEPTED};
    size_t count = 0;
    struct error unreadable;

    for (size_t each = 0; !count && each < COUNT_OF(decided); each++) {
        const struct value *ids = keys_list(transaction->arena, cluster->config, decided[each], &unreadable);

        for (size_t i = 0; ids && i < ids->count && count < IMPORTED_AT_ONCE; i++)
            count += import_one(cluster, transaction, decided[each], ids->items[i]->text.data);
    }
    return count != 0;
}
