/* external_auth: checking a user's password against a backend. Each other file here is a backend. */
#pragma once

#include "common/config/config.h"

/*
 * It blocks, and is slow to fail. The result is {name, eauth, groups, account, standing}. The digest
 * `account` changes when the name becomes another person's or gets another password. The digest `standing`
 * covers only the account's shared facts.
 */
struct value *eauth_check(struct arena *arena, const struct config *config, const struct value *credentials,
                          struct error *err);
/* The same for an earlier login, as its account is now; None if the account has ended. It blocks too. */
struct value *eauth_renew(struct arena *arena, const struct config *config, const struct value *login,
                          struct error *err);
bool eauth_backend_exists(const struct value *name);
void eauth_warn_of_unknown(const struct config *config);

struct login_attempt {
    const struct config *config;
    const struct value *settings; /* the backend's part of external_auth */
    const char *name;
    const char *password; /* NULL to check only the account */
    /* Three lists, which the backend fills. */
    struct value *groups;
    struct value *shared_facts; /* true of the account on every master, while it is valid */
    struct value *local_facts;  /* they tell it from another account of that name, on this master */
};

struct eauth_backend {
    const char *name;
    /* An error with a code is the master's fault, not the user's. */
    bool (*check)(const struct login_attempt *attempt, struct error *err);
};
