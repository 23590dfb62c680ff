#include "auth/eauth/eauth.h"

#include <math.h>
#include <poll.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "crypto/digest.h"

/* Slows guessing, and hides at which step a login failed. */
static const double SHORTEST_FAILURE = 1;

static const struct back_end {
    const char *name;
    bool (*check)(const struct login_attempt *attempt, struct error *err);
} back_ends[] = {
    {"file", login_by_file},
    {"pam", login_by_pam},
};

static const struct back_end *find_back_end(const struct value *name)
{
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        if (value_is_text(name, back_ends[i].name))
            return &back_ends[i];
    }
    return NULL;
}

bool login_back_end_exists(const struct value *name)
{
    return find_back_end(name) != NULL;
}

void logins_warn_of_unknown(const struct config *config)
{
    for (size_t i = 0; i < config->external_auth->count; i++) {
        const struct value *name = config->external_auth->entries[i].key;

        if (!find_back_end(name))
            log_warning("No one can log in with external_auth's %s: Brine has only pam and file",
                        value_content(name).data);
    }
}

static bool check(const struct login_attempt *attempt, const struct value *back_end_name, struct error *err)
{
    const struct back_end *back_end = find_back_end(back_end_name);

    if (!back_end || !attempt->settings)
        return error_set(err, "'%.100s' is not in external_auth, or is no back end of Brine's",
                         value_content(back_end_name).data);
    if (!attempt->name || !*attempt->name || (attempt->password && !*attempt->password))
        return error_set(err, "the name or the password is empty, or is not text");
    return back_end->check(attempt, err);
}

static struct value *identity_of(struct arena *arena, const struct config *config,
                                 const struct value *back_end, const char *name, const char *password,
                                 struct error *err)
{
    struct login_attempt attempt = {config,
                                    map_find(config->external_auth, back_end),
                                    name,
                                    password,
                                    value_list(arena),
                                    value_list(arena),
                                    value_list(arena)};
    struct value *identity = value_map(arena);

    if (!check(&attempt, back_end, err))
        return NULL;
    map_set_text(identity, "standing",
                 digest_sha256_hex(arena, bytes_of(value_repr(arena, attempt.standing))));
    list_extend(attempt.standing, attempt.secrets);
    map_set_text(identity, "name", name);
    map_set(identity, "eauth", back_end);
    map_set(identity, "groups", attempt.groups);
    map_set_text(identity, "account",
                 digest_sha256_hex(arena, bytes_of(value_repr(arena, attempt.standing))));
    return identity;
}

struct value *login_check(struct arena *arena, const struct config *config, const struct value *credentials,
                          struct error *err)
{
    double earliest_failure = clock_steady() + SHORTEST_FAILURE;
    const char *password = map_cstring(credentials, "password");
    struct value *identity = identity_of(arena, config, map_get(credentials, "eauth"),
                                         map_cstring(credentials, "username"), password ? password : "", err);

    if (!identity)
        poll(NULL, 0, (int)(fmax(earliest_failure - clock_steady(), 0) * 1000));
    return identity;
}

struct value *login_renew(struct arena *arena, const struct config *config, const struct value *login,
                          struct error *err)
{
    struct value *identity =
        identity_of(arena, config, map_get(login, "eauth"), map_cstring(login, "name"), NULL, err);

    if (identity || err->code)
        return identity;
    log_info("The login of '%.200s' has ended: %s", map_cstring(login, "name"), err->text);
    return value_null();
}
