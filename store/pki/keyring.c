#include "store/pki/keyring.h"

#include "common/base/base64.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/cluster.h"
#include "common/pattern/glob.h"
#include "crypto/keypair.h"
#include "store/pki/secrets.h"
#include "transport/ipc/event.h"
#include "transport/rpc/cluster.h"

const struct key_change key_acceptance = {"accept", "accepted", KEY_ACCEPTED};
const struct key_change key_rejection = {"reject", "rejected", KEY_REJECTED};
const struct key_change key_deletion = {"delete", "deleted", KEY_STATE_COUNT};

unsigned keyring_states_named(const char *word)
{
    static const struct {
        const char *prefix;
        unsigned states;
    } names[] = {
        {"acc", KEY_BIT(KEY_ACCEPTED)}, {"pre", KEY_BIT(KEY_PENDING)}, {"un", KEY_BIT(KEY_PENDING)},
        {"rej", KEY_BIT(KEY_REJECTED)}, {"den", KEY_BIT(KEY_DENIED)},  {"all", ALL_KEY_STATES},
    };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (bytes_starts_with(bytes_of(word), bytes_of(names[i].prefix)))
            return names[i].states;
    }
    return 0;
}

static bool any_matches(const struct value *patterns, struct bytes name)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (glob_matches(value_content(patterns->items[i]), name))
            return true;
    }
    return false;
}

struct value *keyring_select(struct arena *arena, const struct config *config, unsigned states,
                             const struct value *patterns, struct error *err)
{
    struct value *selection = value_map(arena);

    for (int state = 0; state < KEY_STATE_COUNT; state++) {
        if (!(states & KEY_BIT(state)))
            continue;

        const struct value *all = keys_list(arena, config, state, err);
        struct value *ids = value_list(arena);

        if (!all)
            return NULL;
        for (size_t i = 0; i < all->count; i++) {
            if (!patterns || any_matches(patterns, all->items[i]->text))
                list_append(ids, all->items[i]);
        }
        list_sort(ids);
        if (ids->count || !patterns)
            map_set(selection, keys_dir_name(state), ids);
    }
    return selection;
}

/* `dir` is a state's, or "local". */
static const char *key_path(struct arena *arena, const struct config *config, const char *dir,
                            const char *name)
{
    if (strcmp(dir, "local") != 0)
        return arena_printf(arena, "%s/%s/%s", config_keys_dir(config), dir, name);

    bool is_shared = bytes_starts_with(bytes_of(name), BYTES("cluster."));

    return path_join(arena, is_shared ? config_keys_dir(config) : config->pki_dir, name);
}

static struct value *show_dir(struct arena *arena, const struct config *config, const char *dir,
                              const struct value *names, const char *hash_type, struct error *err)
{
    struct value *shown = value_map(arena);
    struct bytes pem;

    for (size_t i = 0; i < names->count; i++) {
        if (!pem_read(arena, key_path(arena, config, dir, value_cstring(names->items[i])), &pem, err))
            return NULL;

        const char *text =
            hash_type ? pem_fingerprint(arena, pem, hash_type, err) : arena_printf(arena, "%s\n", pem.data);

        if (!text)
            return NULL;
        map_put(shown, names->items[i], value_text(arena, text));
    }
    return shown;
}

struct value *keyring_show(struct arena *arena, const struct config *config, const struct value *selection,
                           const char *hash_type, struct error *err)
{
    struct value *shown = value_map(arena);

    for (size_t i = 0; i < selection->count; i++) {
        const char *name = value_cstring(selection->entries[i].key);
        const struct value *keys = show_dir(arena, config, name, selection->entries[i].value, hash_type, err);

        if (!keys)
            return NULL;
        map_set(shown, name, keys);
    }
    return shown;
}

struct value *keyring_fingerprints(struct arena *arena, const struct config *config,
                                   const struct value *patterns, const char *hash_type, struct error *err)
{
    static const char *const own_files[] = {"cluster.pem", "cluster.pub", "master.pem", "master.pub"};
    const struct value *minions = keyring_select(arena, config, ALL_KEY_STATES, patterns, err);
    struct value *own = value_list(arena);
    struct value *selection = value_map(arena);

    if (!minions)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(own_files); i++) {
        if (any_matches(patterns, bytes_of(own_files[i])) &&
            file_exists(key_path(arena, config, "local", own_files[i])))
            list_append_text(own, own_files[i]);
    }
    if (own->count)
        map_set(selection, "local", own);
    map_update(selection, minions);
    return keyring_show(arena, config, selection, hash_type, err);
}

static bool is_usable(struct arena *arena, const struct config *config, enum key_state state, const char *id,
                      struct error *err)
{
    struct bytes pem;
    struct rsa_key *key =
        keys_read(arena, config, state, id, &pem, err) ? rsa_from_public_pem(pem, err) : NULL;

    rsa_free(key);
    return key || error_prefix(err, "the key of %s cannot be accepted", id);
}

static void announce(struct arena *arena, const struct config *config, const char *act, const char *id)
{
    struct value *event = value_map(arena);
    struct error err;

    map_set(event, "result", value_bool(true));
    map_set_text(event, "act", act);
    map_set_text(event, "id", id);
    if (!event_fire(config, "salt/key", event, &err))
        log_debug("No salt/key event: %s", err.text);
}

static bool change_one(const struct config *config, const struct key_change *change, enum key_state from,
                       const char *id, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = change->to == KEY_STATE_COUNT
                  ? keys_delete(config, from, id, err)
                  : (change->to != KEY_ACCEPTED || is_usable(arena, config, from, id, err)) &&
                        keys_move(config, id, from, change->to, err);

    if (ok)
        announce(arena, config, change->verb, id);
    else
        log_error("%s", err->text);
    arena_free(arena);
    return ok;
}

/* The keys of the selection that can take the change. The rest are logged. */
static struct value *fit_for(struct arena *arena, const struct config *config,
                             const struct key_change *change, const struct value *selection, size_t *selected)
{
    struct value *fit = value_map(arena);
    struct error err;

    for (int state = 0; state < KEY_STATE_COUNT; state++) {
        const struct value *ids = map_get(selection, keys_dir_name(state));
        struct value *usable = value_list(arena);

        for (size_t i = 0; ids && i < ids->count; i++, ++*selected) {
            if (change->to != KEY_ACCEPTED ||
                is_usable(arena, config, state, value_cstring(ids->items[i]), &err))
                list_append(usable, ids->items[i]);
            else
                log_error("%s", err.text);
        }
        map_set(fit, keys_dir_name(state), usable);
    }
    return fit;
}

/* One commit, with the new AES key in it. */
static bool change_everywhere(const struct config *config, const struct key_change *change,
                              const struct value *selection, struct value *changed, struct error *err)
{
    struct arena *arena = arena_new();
    size_t selected = 0;
    struct cluster_change_keys order = {.keys = fit_for(arena, config, change, selection, &selected),
                                        .to =
                                            change->to == KEY_STATE_COUNT ? NULL : keys_dir_name(change->to)};
    const struct value *ids =
        selected ? cluster_change_keys_sync(arena, config, &order, err) : value_list(arena);

    for (size_t i = 0; ids && i < ids->count; i++) {
        announce(arena, config, change->verb, value_cstring(ids->items[i]));
        if (changed)
            list_append(changed, value_copy(changed->arena, ids->items[i]));
    }

    bool ok = ids && (ids->count == selected ||
                      error_set(err, "not every key was %s: some are unusable, or were changed meanwhile",
                                change->done));

    arena_free(arena);
    return ok;
}

bool keyring_add(const struct config *config, const char *id, struct bytes pem, struct error *err)
{
    if (!config->cluster_id)
        return keys_add(config, KEY_ACCEPTED, id, pem, err);

    struct arena *arena = arena_new();
    struct cluster_offer_key offer = {
        .id = id, .pem = value_string(arena, pem_normalise(arena, pem)), .to = keys_dir_name(KEY_ACCEPTED)};
    const struct value *placed = cluster_offer_key_sync(arena, config, &offer, err);
    bool ok = placed && (value_truthy(placed) || error_set(err, "another key holds the id %s", id));

    arena_free(arena);
    return ok;
}

bool keyring_change(const struct config *config, const struct key_change *change,
                    const struct value *selection, struct value *changed, struct error *err)
{
    bool ok = true;

    if (config->cluster_id)
        return change_everywhere(config, change, selection, changed, err);
    for (int state = 0; state < KEY_STATE_COUNT; state++) {
        const struct value *ids = map_get(selection, keys_dir_name(state));

        for (size_t i = 0; ids && i < ids->count; i++) {
            if (!change_one(config, change, state, value_cstring(ids->items[i]), err))
                ok = false;
            else if (changed)
                list_append(changed, ids->items[i]);
        }
    }
    /* Only a minion that was accepted can hold the AES key. */
    if (value_truthy(map_get(selection, keys_dir_name(KEY_ACCEPTED))) && config->rotate_aes_key &&
        !secrets_request_rotation(config, err))
        return error_prefix(err, "the AES key will not be changed");
    return ok || error_prefix(err, "not every key was %s", change->done);
}

bool keyring_withdraw(const struct config *config, const struct value *ids, struct error *err)
{
    struct value *selection = value_map(ids->arena);

    map_set(selection, keys_dir_name(KEY_ACCEPTED), ids);
    return keyring_change(config, &key_deletion, selection, NULL, err);
}

static struct rsa_key *load_signer(const struct config *config, const struct key_signing *signing,
                                   struct error *err)
{
    if (signing->private_path)
        return keypair_read_private(signing->private_path, NULL, err);
    if (signing->creates_signer)
        return keypair_ensure(config->pki_dir, config->master_sign_key_name, signing->bits, err);
    return keypair_load(config->pki_dir, config->master_sign_key_name, err);
}

bool keyring_sign_master(struct arena *arena, const struct config *config, const struct key_signing *signing,
                         struct error *err)
{
    const char *public_path =
        signing->public_path
            ? signing->public_path
            : key_path(arena, config, "local", config->cluster_id ? "cluster.pub" : "master.pub");
    const char *dir = signing->dir ? signing->dir : config->pki_dir;
    struct bytes pem;
    struct rsa_key *signer =
        pem_read(arena, public_path, &pem, err) ? load_signer(config, signing, err) : NULL;

    if (!signer)
        return false;

    const char *signature = base64_encode(arena, rsa_sign(arena, signer, RSA_SHA1, pem));

    rsa_free(signer);
    return file_create(path_join(arena, dir, config->master_pubkey_signature),
                       bytes_of(arena_printf(arena, "%s\n", signature)), 0644, err);
}
