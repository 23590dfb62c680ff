#include "workers/cluster/shared_secrets.h"

#include "common/base/clock.h"
#include "crypto/digest.h"
#include "store/pki/secrets.h"
#include "workers/cluster/view.h"

static void set_new(struct transaction *transaction, const char *name)
{
    struct value *row = value_map(transaction->arena);
    struct secret secret;
    struct secret_text text;

    secret_generate(&secret);
    map_set(row, "key", value_string(transaction->arena, secret_to_text(&secret, &text)));
    map_set_int(row, "made_at", clock_unix_micros());
    transaction_set(transaction, CLUSTER_TABLE, name, row);
    WIPE(secret);
    WIPE(text);
}

void shared_secrets_rotate(struct transaction *transaction, bool sessions_too)
{
    set_new(transaction, "aes");
    if (sessions_too)
        set_new(transaction, "sessions");
}

/* Returns when it was made, or 0 if there is none. */
static int64_t read_secret(const struct cluster *cluster, const char *name, struct secret *secret)
{
    struct arena *arena = arena_new();
    const struct value *row = kv_get(arena, &cluster->replica->kv, CLUSTER_TABLE, name);
    struct bytes text = value_content(map_get(row, "key"));
    int64_t made_at = secret_from_text(secret, text) ? value_whole(map_get(row, "made_at"), 0) : 0;

    if (text.len)
        explicit_bzero((char *)text.data, text.len);
    arena_free(arena);
    return made_at;
}

bool shared_secrets_are_old(const struct cluster *cluster)
{
    struct secret sessions;
    int64_t made_at = read_secret(cluster, "sessions", &sessions);
    double lifetime = cluster->config->publish_session;

    WIPE(sessions);
    return made_at && lifetime > 0 && (double)(clock_unix_micros() - made_at) / 1e6 >= lifetime;
}

void shared_secrets_install(struct cluster *cluster)
{
    const struct member *member = view_own_member(cluster);
    struct master_secrets agreed = {.slot = member ? member->slot : 0};
    struct master_secrets held;
    struct error err;

    agreed.made_at = read_secret(cluster, "sessions", &agreed.sessions);

    bool ok = (read_secret(cluster, "aes", &agreed.aes) && agreed.made_at) ||
              error_set(&err, "the log holds no AES key");
    bool is_current = ok && secrets_read(cluster->config, &held, &err) &&
                      secrets_equal((struct bytes){(char *)&held, sizeof held},
                                    (struct bytes){(char *)&agreed, sizeof agreed});

    if (!ok || (!is_current && !secrets_install(cluster->config, &agreed, &err)))
        worker_fail(cluster->worker, err.text);
    WIPE(agreed);
    WIPE(held);
}
