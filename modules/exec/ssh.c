/* The execution module ssh: users' authorized keys. */
#include <errno.h>
#include <pwd.h>

#include "system/ssh_key.h"

static struct line_file *load(struct call *call)
{
    return ssh_file_load(call, call_cstring(call, "user"), call_cstring(call, "config"));
}

static struct value *keys_in(struct call *call, const struct line_file *file)
{
    struct value *keys = value_map(call->arena);
    struct ssh_key key;

    for (size_t i = 0; i < file->lines->count; i++) {
        const char *fingerprint =
            ssh_key_parse(call->arena, line_file_line(file, i), &key)
                ? ssh_key_fingerprint(call, &key, call_cstring(call, "fingerprint_hash_type"))
                : NULL;

        if (!fingerprint)
            continue;
        map_set_text(map_within(keys, key.key), "enc", key.type);
        map_set_text(map_within(keys, key.key), "comment", key.comment);
        map_set(map_within(keys, key.key), "options", ssh_key_options(call->arena, &key));
        map_set_text(map_within(keys, key.key), "fingerprint", fingerprint);
    }
    return keys;
}

/* For a list of users, or for all if none is named: {user: keys}, of the users who have the file. */
static struct value *ssh_auth_keys(struct call *call)
{
    const struct value *given =
        call_bool(call, "user") ? call_value(call, "user") : call_other(call, "user.list_users", NULL, NULL);
    const struct value *users = strlist_from(call->arena, given);
    struct value *found = value_map(call->arena);

    for (size_t i = 0; i < users->count; i++) {
        const char *user = strlist_at(users, i);

        if (!getpwnam(user))
            continue;

        const struct line_file *file = ssh_file_load(call, user, call_cstring(call, "config"));

        if (!file && call->err->code != ENOTDIR) /* a home such as /dev/null */
            return NULL;
        if (file && file->lines->count)
            map_set(found, user, keys_in(call, file));
    }
    return given && given->type != VALUE_LIST ? map_within(found, strlist_at(users, 0))
           : given                            ? found
                                              : NULL;
}

static struct value *saved(struct call *call, const struct line_file *file, const char *words)
{
    return ssh_file_save(call, call_cstring(call, "user"), file) ? value_text(call->arena, words) : NULL;
}

static struct value *ssh_set_auth_key(struct call *call)
{
    struct ssh_key key;
    struct line_file *file = ssh_key_from_call(call, call_cstring(call, "key"), &key) ? load(call) : NULL;

    return file ? saved(call, file, ssh_file_set_key(file, &key)) : NULL;
}

static struct value *ssh_rm_auth_key(struct call *call)
{
    struct line_file *file = load(call);

    return file ? saved(call, file,
                        ssh_file_remove_key(file, call_cstring(call, "key")) ? "Key removed"
                                                                             : "Key not present")
                : NULL;
}

#define USER REQUIRED("user", PARAM_CSTRING)
#define KEY REQUIRED("key", PARAM_CSTRING)

static const struct function functions[] = {
    {"auth_keys", ssh_auth_keys, PARAMS(OPTIONAL("user", PARAM_ANY, "None"), SSH_KEYS_FILE),
     "Describe a user's authorized keys."},
    {"rm_auth_key", ssh_rm_auth_key, PARAMS(USER, KEY, SSH_KEYS_FILE), "Withdraw a key."},
    {"set_auth_key", ssh_set_auth_key, PARAMS(USER, KEY, SSH_KEY_PARAMS, SSH_KEYS_FILE), "Authorize a key."},
    {0},
};

const struct module exec_ssh = {"ssh", functions};
