/* From credentials to a caller and their rules. */
#include <pwd.h>

#include "auth/eauth/eauth.h"
#include "auth/rules.h"
#include "common/base/log.h"
#include "transport/client/gate.h"
#include "workers/gate/gate.h"

enum {
    MOST_WAITING_LOGINS = 256,
    MOST_WAITING_ACCOUNTS = 4096,
    LONGEST_LOGIN = 25,
};

/* A token that another member has just made may be a heartbeat away. */
static const double LEDGER_LAG = 0.25;

static void turn_away(struct petition *petition, const char *why)
{
    gate_refuse(petition, arena_printf(petition->request->arena, NOT_AUTHENTICATED ": %s", why));
}

/* The rules are looked up for each request, so a reload holds at once. */
static void admit(struct petition *petition, const struct value *identity)
{
    const struct config *config = petition->gate->config;
    struct arena *arena = petition->request->arena;

    config_hold(config, arena);
    petition->identity = value_copy(arena, identity);

    const char *name = map_cstring(petition->identity, "name");
    const struct value *back_end = map_get(petition->identity, "eauth");

    if (back_end && !map_find(config->external_auth, back_end)) {
        turn_away(petition, "that back end is no longer in external_auth");
        return;
    }
    petition->caller = (struct caller){name,
                                       back_end ? rules_of_login(arena, config, petition->identity)
                                                : rules_of_local_user(arena, config, name),
                                       back_end ? value_cstring(back_end) : BACKEND_UNIX};
    petition->op->serve(petition);
}

static void by_user(struct petition *petition)
{
    const struct passwd *user = getpwuid(petition->uid);
    struct value *identity = value_map(petition->request->arena);

    if (!user) {
        turn_away(petition, "that user id has no name");
        return;
    }
    map_set_text(identity, "name", user->pw_name);
    admit(petition, identity);
}

static struct value *check_password(void *context, struct arena *arena, struct error *err)
{
    const struct petition *petition = context;

    return login_check(arena, petition->gate->config, petition->credentials, err);
}

/* Only the log tells a wrong password from an unknown user. */
static void on_password_checked(void *context, const struct value *identity, const char *failure)
{
    struct petition *petition = context;

    if (identity) {
        admit(petition, identity);
        return;
    }
    log_warning("The login of '%.200s' failed: %s",
                value_content(map_get(petition->credentials, "username")).data, failure);
    petition->gate->failed_logins++;
    ipc_refuse(petition->request, NOT_AUTHENTICATED ": the user, the password or the back end is wrong");
}

static void by_password(struct petition *petition)
{
    if (petition->gate->logins.waiting_count < MOST_WAITING_LOGINS)
        lane_add(&petition->gate->logins, LONGEST_LOGIN, check_password, on_password_checked, petition);
    else
        gate_refuse(petition, "the master is busy: 256 logins are waiting");
}

static struct value *check_account(void *context, struct arena *arena, struct error *err)
{
    const struct petition *petition = context;

    return login_renew(arena, petition->gate->config, petition->identity, err);
}

static void renew(struct petition *petition, const struct value *login, task_done *done)
{
    petition->identity = value_copy(petition->request->arena, login);
    if (petition->gate->accounts.waiting_count < MOST_WAITING_ACCOUNTS)
        lane_add(&petition->gate->accounts, LONGEST_LOGIN, check_account, done, petition);
    else
        gate_refuse(petition, "the master is busy: 4,096 accounts are waiting to be checked");
}

static void fail_to_renew(struct petition *petition, const char *failure)
{
    log_error("Cannot check the account of '%.200s': %s", map_cstring(petition->identity, "name"), failure);
    turn_away(petition, "the account cannot be checked");
}

static void on_account_ended(void *context, const struct value *dropped UNUSED, const char *failure UNUSED)
{
    turn_away(context, "the account has ended or changed since that login");
}

/* The login, with the groups and the account that it has now. */
static struct value *renewed(const struct petition *petition, const struct value *now)
{
    struct value *identity = value_copy(petition->request->arena, petition->identity);

    map_update(identity, value_copy(identity->arena, now));
    return identity;
}

/* The token is dropped, or it would come back with a new account of that name. */
static void on_token_renewed(void *context, const struct value *now, const char *failure)
{
    struct petition *petition = context;

    if (!now)
        fail_to_renew(petition, failure);
    else if (value_is_none(now) || !tokens_fit(petition, petition->identity, now))
        tokens_drop(petition, on_account_ended);
    else
        admit(petition, renewed(petition, now));
}

static void on_token_sought(void *context, const struct value *login, const char *failure)
{
    struct petition *petition = context;

    if (!login)
        ipc_refuse(petition->request, "%s", failure);
    else if (value_is_none(login))
        turn_away(petition, "the token is unknown, or has expired");
    else
        renew(petition, login, on_token_renewed);
}

static void seek_again(void *owner)
{
    struct petition *petition = owner;

    LIST_REMOVE(petition, link);
    tokens_find(petition, on_token_sought);
}

static void on_token_first_sought(void *context, const struct value *login, const char *failure)
{
    struct petition *petition = context;

    if (!value_is(login, VALUE_NULL) || !petition->gate->cluster) {
        on_token_sought(petition, login, failure);
        return;
    }
    LIST_INSERT_HEAD(&petition->gate->delayed, petition, link);
    timer_init(&petition->delay, petition->gate->worker->loop, seek_again, petition);
    timer_after(&petition->delay, LEDGER_LAG);
}

static void by_token(struct petition *petition)
{
    tokens_find(petition, on_token_first_sought);
}

static bool find_visit(struct petition *petition)
{
    petition->visit = visits_find(petition->gate, value_content(map_get(petition->credentials, "ticket")));
    if (petition->visit)
        return true;
    turn_away(petition, "the master has restarted since this command logged in");
    return false;
}

static void on_visit_renewed(void *context, const struct value *now, const char *failure)
{
    struct petition *petition = context;

    if (!now) {
        fail_to_renew(petition, failure);
    } else if (!value_equal(map_get(petition->identity, "account"),
                            value_is_none(now) ? now : map_get(now, "account"))) {
        on_account_ended(petition, NULL, NULL);
    } else if (find_visit(petition)) {
        visit_renew(petition->visit, renewed(petition, now));
        admit(petition, visit_identity(petition->visit));
    }
}

static void by_ticket(struct petition *petition)
{
    if (!find_visit(petition))
        return;
    if (visit_is_due(petition->visit))
        renew(petition, visit_identity(petition->visit), on_visit_renewed);
    else
        admit(petition, visit_identity(petition->visit));
}

static void by_vouching(struct petition *petition)
{
    petition->caller = caller_read(map_get(petition->credentials, "caller"));
    if (petition->is_trusted)
        petition->op->serve(petition);
    else
        turn_away(petition, "only the master's own processes can vouch for a caller");
}

void identify_and_serve(struct petition *petition)
{
    static const struct way {
        const char *key;
        enum credential kind;
        void (*identify)(struct petition *petition);
    } ways[] = {
        {"ticket", BY_TICKET, by_ticket}, {"caller", BY_VOUCHING, by_vouching},
        {"token", BY_TOKEN, by_token},    {"eauth", BY_PASSWORD, by_password},
        {NULL, BY_USER, by_user},
    };
    const struct way *way = ways;

    while (way->key && !map_get(petition->credentials, way->key))
        way++;
    /* brine-api is trusted, and a request of its without credentials must not pass for its user's. */
    if (!(petition->op->credentials & way->kind) || (way->kind == BY_USER && petition->is_trusted))
        turn_away(petition, "the credentials are missing, or of the wrong kind");
    else
        way->identify(petition);
}

void identify_stop(struct gate *gate)
{
    struct petition *petition;
    struct petition *next;

    LIST_FOREACH_SAFE(petition, &gate->delayed, link, next) {
        timer_stop(&petition->delay);
        ipc_refuse(petition->request, "the master is stopping");
    }
}
