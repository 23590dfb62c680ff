/* The state module ssh_auth: keys in a user's authorized_keys. */
#include <pwd.h>

#include "modules/states/common/report.h"
#include "system/file/fetch.h"
#include "system/ssh_key.h"

/* The lines of `source`, or of `ssh_keys`, or else the name. */
static struct value *texts_of(struct call *call, const struct value *listed)
{
    struct value *lines = value_list(call->arena);
    struct bytes text;

    if (!call_bool(call, "source"))
        return listed ? strlist_from(call->arena, listed) : STRLIST(call->arena, call_cstring(call, "name"));
    if (!fetch_content(call, call_cstring(call, "source"), &text))
        return NULL;

    const struct line_file *source = line_file_parse(call->arena, "source", text);

    for (size_t i = 0; i < source->lines->count; i++) {
        if (*line_file_line(source, i) && *line_file_line(source, i) != '#')
            list_append_text(lines, line_file_line(source, i));
    }
    return lines->count ? lines : call_fail(call, "%s holds no key", call_cstring(call, "source"));
}

static void remove_others(struct line_file *file, const struct value *kept, struct value *changes)
{
    struct ssh_key key;

    for (size_t i = file->lines->count; i-- > 0;) {
        if (ssh_key_parse(file->arena, line_file_line(file, i), &key) && !strlist_has(kept, key.key)) {
            map_set_text(changes, key.key, "Key removed");
            line_file_remove(file, i, i + 1);
        }
    }
}

/* With `only`, no other key stays. */
static struct value *ensure(struct call *call, bool present, const struct value *only)
{
    const char *user = call_cstring(call, "user");
    struct value *changes = value_map(call->arena);
    struct value *keys = value_list(call->arena);

    if (!getpwnam(user) && (call_is_test(call) || !present))
        return result_new(call->arena, present ? RESULT_PENDING : RESULT_GOOD, "User %s does not exist",
                          user);

    const struct value *texts = texts_of(call, only);
    struct line_file *file = texts ? ssh_file_load(call, user, call_cstring(call, "config")) : NULL;

    for (size_t i = 0; file && i < texts->count; i++) {
        struct ssh_key key;

        if (!ssh_key_from_call(call, strlist_at(texts, i), &key))
            return NULL;

        const char *done = present                              ? ssh_file_set_key(file, &key)
                           : ssh_file_remove_key(file, key.key) ? "remove"
                                                                : "no change";

        if (!str_is(done, "no change"))
            map_set_text(changes, key.key, str_is(done, "new") ? "New" : present ? "Updated" : "Removed");
        list_append_text(keys, key.key);
    }
    if (file && only)
        remove_others(file, keys, changes);
    if (!file || (!call_is_test(call) && !ssh_file_save(call, user, file)))
        return NULL;

    const char *fault = present ? ssh_file_fault(call->arena, user, file->path) : NULL;
    struct value *result = changes->count
                               ? state_changed(call, "The authorized keys of user %s %s updated", user,
                                               state_tense(call, "would be", "were"))
                               : state_good(call, "The key %s is already %s for %s", strlist_join(keys, ", "),
                                            present ? "present" : "absent", user);

    if (fault)
        COMMENT_ADD(list_within(result, "warnings"), "sshd will pass over these keys: %s", fault);
    return state_changes(result, changes);
}

static struct value *ssh_auth_present(struct call *call)
{
    return ensure(call, true, NULL);
}

static struct value *ssh_auth_absent(struct call *call)
{
    return ensure(call, false, NULL);
}

static struct value *ssh_auth_manage(struct call *call)
{
    return ensure(call, true, call_value(call, "ssh_keys"));
}

/* clang-format off */
#define KEY_OF_USER                             \
    STATE_NAME,                                 \
    REQUIRED("user", PARAM_CSTRING),            \
    SSH_KEY_PARAMS,                             \
    OPTIONAL("source", PARAM_CSTRING, "None"),  \
    SSH_KEYS_FILE
/* clang-format on */

static const struct function functions[] = {
    {"present", ssh_auth_present, PARAMS(KEY_OF_USER, STRAY_KEYWORDS),
     "Authorize a key, or those of a file."},
    {"absent", ssh_auth_absent, PARAMS(KEY_OF_USER), "Withdraw a key, or those of a file."},
    {"manage", ssh_auth_manage, PARAMS(KEY_OF_USER, REQUIRED("ssh_keys", PARAM_LIST), STRAY_KEYWORDS),
     "Authorize these keys, and withdraw all others.", DELETES("")},
    {0},
};

const struct module state_ssh_auth = {"ssh_auth", functions};
