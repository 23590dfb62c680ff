/* The execution module shadow: passwords, and how they age. */
#include "modules/common/password.h"
#include "system/accounts.h"

static struct value *shadow_info(struct call *call)
{
    struct value *info = account_of_shadow(call, call_cstring(call, "name"));
    const struct value *keys =
        strlist_split(call->arena, info->count ? "" : "name passwd lstchg min max warn inact expire");

    for (size_t i = 0; i < keys->count; i++)
        map_set_text(info, strlist_at(keys, i), "");
    return info;
}

static struct value *shadow_default_hash(struct call *call)
{
    return value_text(call->arena, "!");
}

static struct value *shadow_gen_password(struct call *call)
{
    return text_or_failure(call, password_hash(call->arena, call_cstring(call, "password"),
                                               call_cstring(call, "algorithm"),
                                               call_cstring(call, "crypt_salt"), call->err));
}

static struct value *shadow_set_password(struct call *call)
{
    return true_or_failure(
        account_set_hash(call, call_cstring(call, "name"), call_cstring(call, "password")));
}

/* The row's `data` is the command, which the second parameter follows. */
static struct value *shadow_change(struct call *call)
{
    const struct param *second = &call->function->params[1];
    struct value *words = strlist_split(call->arena, call->function->data);

    return true_or_failure(
        account_change(call, STRLIST_ADD(words, !second->fallback ? call_cstring(call, second->name) : NULL),
                       call_cstring(call, "name")));
}

/* usermod leaves an account without a password locked, and still succeeds. */
static struct value *shadow_unlock_password(struct call *call)
{
    const char *name = call_cstring(call, "name");

    if (!shadow_change(call))
        return NULL;
    if (bytes_is(value_content(map_get(account_of_shadow(call, name), "passwd")), "!"))
        return call_fail(call, "%s has no password, and stays locked", name);
    return value_bool(true);
}

#define NAME REQUIRED("name", PARAM_CSTRING)
#define ROOT OPTIONAL("root", PARAM_CSTRING, "None")
#define SETS(field) PARAMS(NAME, REQUIRED(field, PARAM_CSTRING), ROOT)
#define PASSWORD SECRET("password", PARAM_CSTRING, NULL)

static const struct function functions[] = {
    {"default_hash", shadow_default_hash, NO_PARAMS, "Return the hash of a user who has no password."},
    {"del_password", shadow_change, PARAMS(NAME, ROOT), "Make a user's password empty.",
     .data = "passwd --delete"},
    {"gen_password", shadow_gen_password,
     PARAMS(PASSWORD, OPTIONAL("crypt_salt", PARAM_CSTRING, "None"),
            OPTIONAL("algorithm", PARAM_CSTRING, "'sha512'")),
     "Hash a password."},
    {"info", shadow_info, PARAMS(NAME, ROOT),
     "Return a user's hash and its ages, which are empty if there is no such user."},
    {"lock_password", shadow_change, PARAMS(NAME, ROOT), "Lock a user's password.", .data = "usermod --lock"},
    {"set_date", shadow_change, SETS("date"), "Set the day of the last change.", .data = "chage --lastday"},
    {"set_expire", shadow_change, SETS("expire"), "Set the day on which the account ends.",
     .data = "chage --expiredate"},
    {"set_inactdays", shadow_change, SETS("inactdays"), "Set how long an expired password still works.",
     .data = "chage --inactive"},
    {"set_maxdays", shadow_change, SETS("maxdays"), "Set how long a password lasts.",
     .data = "chage --maxdays"},
    {"set_mindays", shadow_change, SETS("mindays"), "Set how soon a password may be changed.",
     .data = "chage --mindays"},
    {"set_password", shadow_set_password,
     PARAMS(NAME, PASSWORD, OPTIONAL("use_usermod", PARAM_BOOL, "False"), ROOT), "Set a user's hash."},
    {"set_warndays", shadow_change, SETS("warndays"), "Set how early a user is warned.",
     .data = "chage --warndays"},
    {"unlock_password", shadow_unlock_password, PARAMS(NAME, ROOT), "Unlock a user's password.",
     .data = "usermod --unlock"},
    {0},
};

const struct module exec_shadow = {"shadow", functions};
