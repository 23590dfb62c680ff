/* Authentication: from a request's credentials to a caller and their ACL rules. */
#include <pwd.h>

#include "auth/eauth/eauth.h"
#include "auth/rules.h"
#include "common/base/log.h"
#include "workers/gate/gate.h"

enum {
    MOST_WAITING_LOGINS = 256,
    MOST_WAITING_ACCOUNTS = 4096,
    LONGEST_LOGIN = 25,
};

/* A token that another member has just made may be a heartbeat away. */
static const double KV_LAG = 0.25;

static void refuse_credentials(struct gate_request *gate_request, const char *why)
{
    struct error err;

    refusal_format(&err, REFUSAL_NOT_AUTHENTICATED, "%s", why);
    gate_refuse(gate_request, &err);
}

/* The rules are looked up for each request, so a reload holds at once. */
static void accept_identity(struct gate_request *gate_request, const struct value *identity)
{
    const struct config *config = gate_request->gate->config;
    struct arena *arena = gate_request->ipc->arena;

    config_hold(config, arena);
    gate_request->identity = value_copy(arena, identity);

    const char *name = map_cstring(gate_request->identity, "name");
    const struct value *backend = map_get(gate_request->identity, "eauth");

    if (backend && !map_find(config->external_auth, backend)) {
        refuse_credentials(gate_request, "that backend is no longer in external_auth");
        return;
    }
    gate_request->caller = (struct caller){name,
                                           backend ? rules_of_login(arena, config, gate_request->identity)
                                                   : rules_of_local_user(arena, config, name),
                                           backend ? value_cstring(backend) : BACKEND_UNIX};
    gate_request->op->serve(gate_request);
}

static void by_user(struct gate_request *gate_request)
{
    const struct passwd *user = getpwuid(gate_request->uid);
    struct value *identity = value_map(gate_request->ipc->arena);

    if (!user) {
        refuse_credentials(gate_request, "that user id has no name");
        return;
    }
    map_set_text(identity, "name", user->pw_name);
    accept_identity(gate_request, identity);
}

static struct value *check_password(void *context, struct arena *arena, struct error *err)
{
    const struct gate_request *gate_request = context;

    return eauth_check(arena, gate_request->gate->config, gate_request->credentials, err);
}

/* Only the log tells a wrong password from an unknown user. */
static void on_password_checked(void *context, const struct value *identity, const char *failure)
{
    struct gate_request *gate_request = context;
    struct error err;

    if (identity) {
        accept_identity(gate_request, identity);
        return;
    }
    log_warning("The login of '%.200s' failed: %s",
                value_content(map_get(gate_request->credentials, "username")).data, failure);
    gate_request->gate->failed_logins++;
    refusal_format(&err, REFUSAL_NOT_AUTHENTICATED, "the user, the password or the backend is wrong");
    ipc_refuse_as(gate_request->ipc, err.code, err.text);
}

static void by_password(struct gate_request *gate_request)
{
    if (gate_request->gate->password_checks.waiting_count < MOST_WAITING_LOGINS)
        task_queue_add(&gate_request->gate->password_checks, LONGEST_LOGIN, check_password,
                       on_password_checked, gate_request);
    else
        gate_refuse_as_busy(gate_request, "256 logins are waiting");
}

static struct value *check_account(void *context, struct arena *arena, struct error *err)
{
    const struct gate_request *gate_request = context;

    return eauth_renew(arena, gate_request->gate->config, gate_request->identity, err);
}

static void renew(struct gate_request *gate_request, const struct value *login, task_done *done)
{
    gate_request->identity = value_copy(gate_request->ipc->arena, login);
    if (gate_request->gate->accounts.waiting_count < MOST_WAITING_ACCOUNTS)
        task_queue_add(&gate_request->gate->accounts, LONGEST_LOGIN, check_account, done, gate_request);
    else
        gate_refuse_as_busy(gate_request, "4,096 accounts are waiting to be checked");
}

static void fail_to_renew(struct gate_request *gate_request, const char *failure)
{
    log_error("Cannot check the account of '%.200s': %s", map_cstring(gate_request->identity, "name"),
              failure);
    refuse_credentials(gate_request, "the account cannot be checked");
}

static void on_account_ended(void *context, const struct value *dropped UNUSED,
                             const struct error *failure UNUSED)
{
    refuse_credentials(context, "the account has ended or changed since that login");
}

/* The login, with the groups and the account that it has now. */
static struct value *renewed(const struct gate_request *gate_request, const struct value *now)
{
    struct value *identity = value_copy(gate_request->ipc->arena, gate_request->identity);

    map_update(identity, value_copy(identity->arena, now));
    return identity;
}

/* The token is dropped, or it would come back with a new account of that name. */
static void on_token_renewed(void *context, const struct value *now, const char *failure)
{
    struct gate_request *gate_request = context;

    if (!now)
        fail_to_renew(gate_request, failure);
    else if (value_is_none(now) || !tokens_fit(gate_request, gate_request->identity, now))
        tokens_drop(gate_request, on_account_ended);
    else
        accept_identity(gate_request, renewed(gate_request, now));
}

static void on_token_sought(void *context, const struct value *login, const struct error *failure)
{
    struct gate_request *gate_request = context;

    if (!login)
        ipc_refuse_as(gate_request->ipc, failure->code, failure->text);
    else if (value_is_none(login))
        refuse_credentials(gate_request, "the token is unknown, or has expired");
    else
        renew(gate_request, login, on_token_renewed);
}

static void seek_again(void *owner)
{
    struct gate_request *gate_request = owner;

    LIST_REMOVE(gate_request, link);
    tokens_find(gate_request, on_token_sought);
}

static void on_token_first_sought(void *context, const struct value *login, const struct error *failure)
{
    struct gate_request *gate_request = context;

    if (!value_is(login, VALUE_NULL) || !gate_request->gate->cluster) {
        on_token_sought(gate_request, login, failure);
        return;
    }
    LIST_INSERT_HEAD(&gate_request->gate->delayed, gate_request, link);
    timer_init(&gate_request->delay, gate_request->gate->worker->loop, seek_again, gate_request);
    timer_after(&gate_request->delay, KV_LAG);
}

static void by_token(struct gate_request *gate_request)
{
    tokens_find(gate_request, on_token_first_sought);
}

static bool find_login(struct gate_request *gate_request)
{
    gate_request->login =
        logins_find(gate_request->gate, value_content(map_get(gate_request->credentials, "ticket")));
    if (gate_request->login)
        return true;
    refuse_credentials(gate_request, "the master has restarted since this command logged in");
    return false;
}

static void on_login_renewed(void *context, const struct value *now, const char *failure)
{
    struct gate_request *gate_request = context;

    if (!now) {
        fail_to_renew(gate_request, failure);
    } else if (!value_equal(map_get(gate_request->identity, "account"),
                            value_is_none(now) ? now : map_get(now, "account"))) {
        on_account_ended(gate_request, NULL, NULL);
    } else if (find_login(gate_request)) {
        gate_login_renew(gate_request->login, renewed(gate_request, now));
        accept_identity(gate_request, gate_login_identity(gate_request->login));
    }
}

static void by_ticket(struct gate_request *gate_request)
{
    if (!find_login(gate_request))
        return;
    if (gate_login_is_due(gate_request->login))
        renew(gate_request, gate_login_identity(gate_request->login), on_login_renewed);
    else
        accept_identity(gate_request, gate_login_identity(gate_request->login));
}

static void by_worker(struct gate_request *gate_request)
{
    gate_request->caller = caller_read(map_get(gate_request->credentials, "caller"));
    if (gate_request->is_trusted)
        gate_request->op->serve(gate_request);
    else
        refuse_credentials(gate_request, "only the master's own processes can vouch for a caller");
}

void identify_and_serve(struct gate_request *gate_request)
{
    static const struct method {
        const char *key;
        enum credential kind;
        void (*identify)(struct gate_request *gate_request);
    } methods[] = {
        {"ticket", BY_TICKET, by_ticket},    {"caller", BY_WORKER, by_worker}, {"token", BY_TOKEN, by_token},
        {"eauth", BY_PASSWORD, by_password}, {NULL, BY_USER, by_user},
    };
    const struct method *method = methods;

    while (method->key && !map_get(gate_request->credentials, method->key))
        method++;
    /* brine-api is trusted, and a request of its without credentials must not pass for its user's. */
    if (!(gate_request->op->credentials & method->kind) ||
        (method->kind == BY_USER && gate_request->is_trusted))
        refuse_credentials(gate_request, "the credentials are missing, or of the wrong kind");
    else
        method->identify(gate_request);
}

void identify_stop(struct gate *gate)
{
    struct gate_request *gate_request;
    struct gate_request *next;

    LIST_FOREACH_SAFE(gate_request, &gate->delayed, link, next) {
        timer_stop(&gate_request->delay);
        ipc_refuse_as(gate_request->ipc, REFUSAL_UNAVAILABLE, "the master is stopping");
    }
}
