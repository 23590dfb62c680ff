/* The wheel module key: the minions' keys. */
#include "common/base/file.h"
#include "common/config/identity.h"
#include "common/registry/module.h"
#include "common/value/print.h"
#include "crypto/keypair.h"
#include "store/pki/keyring.h"

static struct value *select_keys(struct call *call, unsigned states, const struct value *patterns)
{
    return keyring_select(call->arena, call->host->config, states, patterns, call->err);
}

static struct value *list_states(struct call *call, unsigned states)
{
    struct value *keys = select_keys(call, states, NULL);
    struct value *own = value_list(call->arena);

    list_append_text(own, "master.pem");
    list_append_text(own, "master.pub");
    if (keys && states == ALL_KEY_STATES)
        map_set(keys, "local", own);
    return keys;
}

static struct value *key_list(struct call *call)
{
    const char *word = call_cstring(call, "match");
    unsigned states = keyring_states_named(word);

    return states
               ? list_states(call, states)
               : call_refuse(call, "it takes accepted, unaccepted, rejected, denied or all, not '%s'", word);
}

static struct value *key_list_all(struct call *call)
{
    return list_states(call, ALL_KEY_STATES);
}

/* An id such as 42 arrives as a number. */
static struct value *as_globs(struct arena *arena, const struct value *names)
{
    struct value *globs = value_list(arena);

    if (names->type != VALUE_LIST)
        return list_split(arena, bytes_of(value_str(arena, names)), BYTES(","));
    for (size_t i = 0; i < names->count; i++)
        list_append_text(globs, value_str(arena, names->items[i]));
    return globs;
}

static struct value *globs_given(struct call *call)
{
    const struct value *match = call_value(call, "match");
    struct value *globs = value_list(call->arena);

    if (match->type != VALUE_MAP)
        return as_globs(call->arena, match);
    for (size_t i = 0; i < match->count; i++)
        list_extend(globs, as_globs(call->arena, match->entries[i].value));
    return globs;
}

static struct value *key_glob_match(struct call *call)
{
    return select_keys(call, ALL_KEY_STATES, globs_given(call));
}

/* `match` is globs, or {directory: [ids]}. */
static struct value *keys_to_change(struct call *call, unsigned states)
{
    const struct value *match = call_value(call, "match");

    if (match->type != VALUE_MAP)
        return select_keys(call, states, globs_given(call));
    for (size_t i = 0; i < match->count; i++) {
        const char *dir = value_str(call->arena, match->entries[i].key);

        if (keys_state_of_dir(dir) == KEY_STATE_COUNT && strcmp(dir, "local") != 0)
            return call_refuse(call, "'%s' is no directory of keys, such as minions or minions_pre", dir);
    }

    struct value *selection = select_keys(call, states, NULL);

    for (size_t i = 0; selection && i < selection->count; i++) {
        const struct value *given = map_find(match, selection->entries[i].key);
        const struct value *named = as_globs(call->arena, given ? given : value_list(call->arena));
        const struct value *present = selection->entries[i].value;

        selection->entries[i].value = value_list(call->arena);
        for (size_t each = 0; each < present->count; each++) {
            if (list_contains(named, present->items[each]))
                list_append(selection->entries[i].value, present->items[each]);
        }
    }
    return selection;
}

/* The result is where the keys are afterwards. */
static struct value *change_keys(struct call *call, const struct key_change *change, unsigned from)
{
    const struct value *selection = keys_to_change(call, from);

    if (!selection || !keyring_change(call->host->config, change, selection, NULL, call->err))
        return NULL;
    return key_glob_match(call);
}

static unsigned pending_and(struct call *call, const char *param, enum key_state state)
{
    return KEY_BIT(KEY_PENDING) | (call_bool(call, param) ? KEY_BIT(state) : 0) |
           (call_bool(call, "include_denied") ? KEY_BIT(KEY_DENIED) : 0);
}

static struct value *key_accept(struct call *call)
{
    return change_keys(call, &key_acceptance, pending_and(call, "include_rejected", KEY_REJECTED));
}

static struct value *key_reject(struct call *call)
{
    return change_keys(call, &key_rejection, pending_and(call, "include_accepted", KEY_ACCEPTED));
}

static struct value *key_delete(struct call *call)
{
    return change_keys(call, &key_deletion, ALL_KEY_STATES);
}

static struct value *key_print(struct call *call)
{
    const struct value *selection = key_glob_match(call);

    return selection ? keyring_show(call->arena, call->host->config, selection, NULL, call->err) : NULL;
}

static const char *hash_type_of(const struct call *call)
{
    return call_given(call, "hash_type") ? call_cstring(call, "hash_type") : call->host->config->hash_type;
}

static struct value *key_finger(struct call *call)
{
    return keyring_fingerprints(call->arena, call->host->config, globs_given(call), hash_type_of(call),
                                call->err);
}

static struct value *show_own(struct call *call, const char *name, const char *hash_type)
{
    struct value *selection = value_map(call->arena);

    map_set(selection, "local", value_list(call->arena));
    list_append_text(map_get(selection, "local"), name);
    return keyring_show(call->arena, call->host->config, selection, hash_type, call->err);
}

static struct value *key_finger_master(struct call *call)
{
    return show_own(call, "master.pub", hash_type_of(call));
}

static struct value *key_master_key_str(struct call *call)
{
    return show_own(call, "master.pub", NULL);
}

static size_t bits_of(const struct call *call)
{
    return call_given(call, "keysize") ? (size_t)call_int(call, "keysize") : call->host->config->keysize;
}

static struct value *key_gen(struct call *call)
{
    struct rsa_key *key = rsa_generate(bits_of(call), call->err);
    struct value *pair = value_map(call->arena);
    struct buffer pem = {0};

    if (!key)
        return NULL;
    rsa_private_pem(&pem, key, NULL);
    map_set(pair, "priv", value_from_buffer(call->arena, &pem));
    map_set(pair, "pub", value_printf(call->arena, "%s\n", rsa_public_pem(call->arena, key)));
    rsa_free(key);
    return pair;
}

static struct value *key_gen_accept(struct call *call)
{
    const struct config *config = call->host->config;
    const char *id = call_cstring(call, "id_");
    struct value *literal = value_list(call->arena);

    if (!identity_valid(bytes_of(id)) || bytes_has_any(bytes_of(id), "*?["))
        return call_refuse(call, "'%s' cannot be a minion's id", id);
    list_append_text(literal, id);

    const struct value *old = select_keys(call, ALL_KEY_STATES & ~KEY_BIT(KEY_DENIED), literal);

    if (old && old->count && !call_bool(call, "force"))
        return value_map(call->arena);

    struct value *pair = old ? key_gen(call) : NULL;
    bool ok = pair && keyring_change(config, &key_deletion, old, NULL, call->err) &&
              keyring_add(config, id, map_get(pair, "pub")->text, call->err);

    return ok ? pair : NULL;
}

/* A caller with a right to these functions has none to the rest of the master's disk. */
static bool stays_in_pki_dir(struct call *call, const char *param)
{
    const char *path = call_cstring(call, param);
    const char *inside = arena_printf(call->arena, "%s/", call->host->config->pki_dir);
    const char *ended = path ? arena_printf(call->arena, "%s/", path) : inside;

    call->misused = !bytes_starts_with(bytes_of(ended), bytes_of(inside)) || strstr(ended, "/../");
    return !call->misused || error_set(call->err, "%s '%s' is outside the master pki_dir", param, path);
}

static struct value *key_gen_keys(struct call *call)
{
    const struct config *config = call->host->config;
    const char *dir = call_given(call, "keydir") ? call_cstring(call, "keydir") : config->pki_dir;
    const char *name = call_cstring(call, "keyname");

    if (!identity_valid(bytes_of(name)))
        return call_refuse(call, "keyname '%s' must be a plain file name", name);
    if (!stays_in_pki_dir(call, "keydir") || !dir_make(dir, 0700, call->err))
        return NULL;

    struct rsa_key *key = keypair_ensure(dir, name, bits_of(call), call->err);
    const char *finger = key ? pem_fingerprint(call->arena, bytes_of(rsa_public_pem(call->arena, key)),
                                               config->hash_type, call->err)
                             : NULL;

    rsa_free(key);
    return finger ? value_text(call->arena, finger) : NULL;
}

static struct value *key_gen_signature(struct call *call)
{
    struct key_signing signing = {call_cstring(call, "priv"), call_cstring(call, "pub"),
                                  call_cstring(call, "signature_path"), call_bool(call, "auto_create"),
                                  bits_of(call)};
    bool ok = stays_in_pki_dir(call, "signature_path") && stays_in_pki_dir(call, "pub") &&
              keyring_sign_master(call->arena, call->host->config, &signing, call->err);

    return ok ? value_bool(true) : NULL;
}

#define MATCH REQUIRED("match", PARAM_ANY)
#define INCLUDING(state) OPTIONAL("include_" state, PARAM_BOOL, "False")
#define HASH_TYPE OPTIONAL("hash_type", PARAM_CSTRING, "None")
#define KEYSIZE OPTIONAL("keysize", PARAM_INT, "None")
#define PATH(name) OPTIONAL(name, PARAM_CSTRING, "None")

static const struct function functions[] = {
    {"accept", key_accept, PARAMS(MATCH, INCLUDING("rejected"), INCLUDING("denied")),
     "Accept the unaccepted keys that match globs, or that {directory: [ids]} names."},
    ALIAS("accept_dict", "accept"),
    {"delete", key_delete, PARAMS(MATCH), "Delete the keys that match, in any state."},
    ALIAS("delete_dict", "delete"),
    {"finger", key_finger, PARAMS(MATCH, HASH_TYPE), "Return the fingerprints of the keys that match."},
    {"finger_master", key_finger_master, PARAMS(HASH_TYPE),
     "Return the fingerprint of this master's public key."},
    {"gen", key_gen, PARAMS(OPTIONAL("id_", PARAM_CSTRING, "None"), KEYSIZE),
     "Return a new pair of keys, and store neither."},
    {"gen_accept", key_gen_accept,
     PARAMS(REQUIRED("id_", PARAM_CSTRING), KEYSIZE, OPTIONAL("force", PARAM_BOOL, "False")),
     "Return a new pair, and accept its public key. For an id that has a key, return {} unless forced."},
    {"gen_keys", key_gen_keys,
     PARAMS(PATH("keydir"), OPTIONAL("keyname", PARAM_CSTRING, "'minion'"), KEYSIZE, LACKING("user", "None")),
     "Write a pair of keys under pki_dir, unless it is there, and return its fingerprint."},
    {"gen_signature", key_gen_signature,
     PARAMS(PATH("priv"), PATH("pub"), PATH("signature_path"), OPTIONAL("auto_create", PARAM_BOOL, "False"),
            KEYSIZE),
     "Sign the master's public key, for master_use_pubkey_signature."},
    {"glob_match", key_glob_match, PARAMS(MATCH), "List the keys that match, by their state."},
    ALIAS("key_str", "print"),
    {"list", key_list, PARAMS(REQUIRED("match", PARAM_CSTRING)),
     "List the keys that are accepted, unaccepted, rejected or denied, or all."},
    {"list_all", key_list_all, NO_PARAMS, "List all keys, by their state."},
    {"master_key_str", key_master_key_str, NO_PARAMS, "Return the master's public key."},
    ALIAS("name_match", "glob_match"),
    {"print", key_print, PARAMS(MATCH), "Return the keys that match."},
    {"reject", key_reject, PARAMS(MATCH, INCLUDING("accepted"), INCLUDING("denied")),
     "Reject the unaccepted keys that match."},
    ALIAS("reject_dict", "reject"),
    {0},
};

const struct module wheel_key = {"key", functions};
