/* Checking a password against a backend of external_auth. */
#pragma once

#include "common/config/config.h"

/*
 * It blocks, and is slow to fail. The result is {name, eauth, groups, account, standing}. `account`
 * changes when the name becomes another person's, or gets another password; `standing` is the part of it that
 * all masters share.
 */
struct value *login_check(struct arena *arena, const struct config *config, const struct value *credentials,
                          struct error *err);
/* The same for an earlier login, as its account is now; None if that has ended. It blocks too. */
struct value *login_renew(struct arena *arena, const struct config *config, const struct value *login,
                          struct error *err);
bool login_backend_exists(const struct value *name);
void logins_warn_of_unknown(const struct config *config);

/* The backends. Each adds to the two lists. An error with a code is the master's, and not the user's. */
struct login_attempt {
    const struct config *config;
    const struct value *settings; /* its part of external_auth */
    const char *name;
    const char *password; /* NULL to check only the account */
    struct value *groups;
    struct value *standing; /* what holds of the account on any master, while it is good */
    struct value *secrets;  /* what tells it from another of that name, on this one */
};

bool login_by_pam(const struct login_attempt *attempt, struct error *err);
bool login_by_file(const struct login_attempt *attempt, struct error *err);
