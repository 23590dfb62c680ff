/* Running a command as a user of external_auth or publisher_acl, rather than as the master's operator. */
#pragma once

#include "cli/common/flags.h"

extern const struct flag login_flags[];

enum kept_token {
    TOKEN_ALWAYS_USED,
    TOKEN_USED_WITH_AUTH, /* only when the flags name a backend */
};

/* Enters the gate if the flags, a kept token or the user call for that, and says whether it has. */
bool login_if_wanted(const struct command *command, enum kept_token kept);
