/* salt://NAME?saltenv=ENVIRONMENT. */
#pragma once

#include "common/base/arena.h"

#define SALT_URL_SCHEME "salt://"

struct salt_url {
    const char *name;
    const char *saltenv;
};

bool salt_url_is(const char *url);
/*
 * The scheme may be left out. `saltenv` is for a URL that names none. A leading "|" lets the name hold a "?".
 */
struct salt_url salt_url_parse(struct arena *arena, const char *url, const char *saltenv);
/* `name` as a master must be asked for it, so that a "?" in it starts no query. */
const char *salt_url_escape(struct arena *arena, const char *name);
