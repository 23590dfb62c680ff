/* Giving git a password for one host, so that it is on no command line and no disk. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

/* It reads these two variables of the environment. */
#define GIT_USER_VARIABLE "BRINE_GIT_USER"
#define GIT_PASSWORD_VARIABLE "BRINE_GIT_PASSWORD"
#define GIT_CREDENTIAL_HELPER                                                                                \
    "!printf 'username=%s\\npassword=%s\\n' \"$" GIT_USER_VARIABLE "\" \"$" GIT_PASSWORD_VARIABLE "\" #"

struct git_credentials {
    const char *url;  /* without a password */
    const char *user; /* NULL if there are none */
    const char *password;
    /*
     * The setting for the URL's own scheme, host and port. Empty it first, so that no other helper stores
     * them.
     */
    const char *helper_key;
};

/* A password in an http or https URL counts, unless `user` is given. Either may be NULL. */
bool git_credentials_for(struct arena *arena, const char *url, const char *user, const char *password,
                         struct git_credentials *credentials, struct error *err);
