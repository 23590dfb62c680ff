#include "auth/eauth/eauth.h"

#include <math.h>
#include <poll.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/value/print.h"
#include "crypto/digest.h"

/* Slows guessing, and hides at which step a login failed. */
static const double SHORTEST_FAILURE = 1;

#define PROVIDER(name) extern const struct eauth_backend eauth_##name;
#include "auth/eauth.inc"
#undef PROVIDER

static const struct eauth_backend *const backends[] = {
#define PROVIDER(name) &eauth_##name,
#include "auth/eauth.inc" /* NOLINT(readability-duplicate-include) */
#undef PROVIDER
    NULL,
};

static const struct eauth_backend *find_backend(const struct value *name)
{
    const struct eauth_backend *const *backend = backends;

    while (*backend && !value_is_text(name, (*backend)->name))
        backend++;
    return *backend;
}

bool eauth_backend_exists(const struct value *name)
{
    return find_backend(name) != NULL;
}

void eauth_warn_of_unknown(const struct config *config)
{
    for (size_t i = 0; i < config->external_auth->count; i++) {
        const struct value *name = config->external_auth->entries[i].key;

        if (!find_backend(name))
            log_warning("No one can log in with external_auth's %s: Brine has no such backend",
                        value_content(name).data);
    }
}

static bool check(const struct login_attempt *attempt, const struct value *backend_name, struct error *err)
{
    const struct eauth_backend *backend = find_backend(backend_name);

    if (!backend || !attempt->settings)
        return error_set(err, "'%.100s' is not in external_auth, or is no backend of Brine's",
                         value_content(backend_name).data);
    if (!attempt->name || !*attempt->name || (attempt->password && !*attempt->password))
        return error_set(err, "the name or the password is empty, or is not text");
    return backend->check(attempt, err);
}

static struct value *identity_of(struct arena *arena, const struct config *config,
                                 const struct value *backend, const char *name, const char *password,
                                 struct error *err)
{
    struct login_attempt attempt = {config,
                                    map_find(config->external_auth, backend),
                                    name,
                                    password,
                                    value_list(arena),
                                    value_list(arena),
                                    value_list(arena)};
    struct value *identity = value_map(arena);

    if (!check(&attempt, backend, err))
        return NULL;
    map_set_text(identity, "standing",
                 digest_sha256_hex(arena, bytes_of(value_repr(arena, attempt.shared_facts))));
    list_extend(attempt.shared_facts, attempt.local_facts);
    map_set_text(identity, "name", name);
    map_set(identity, "eauth", backend);
    map_set(identity, "groups", attempt.groups);
    map_set_text(identity, "account",
                 digest_sha256_hex(arena, bytes_of(value_repr(arena, attempt.shared_facts))));
    return identity;
}

struct value *eauth_check(struct arena *arena, const struct config *config, const struct value *credentials,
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

struct value *eauth_renew(struct arena *arena, const struct config *config, const struct value *login,
                          struct error *err)
{
    struct value *identity =
        identity_of(arena, config, map_get(login, "eauth"), map_cstring(login, "name"), NULL, err);

    if (identity || err->code)
        return identity;
    log_info("The login of '%.200s' has ended: %s", map_cstring(login, "name"), err->text);
    return value_null();
}
