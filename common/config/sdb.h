/* sdb://PROFILE/KEY: a value that is kept outside the configuration, in a store that the profile names. */
#pragma once

#include "common/base/error.h"
#include "common/value/value.h"

struct sdb_address {
    const struct value *profile;
    const char *driver;
    const char *key;
};

/* False unless `uri` has that form and `settings` has that profile, with a driver. */
bool sdb_parse(struct sdb_address *address, const struct value *uri, const struct value *settings);

bool sdb_has_driver(const char *name);
/* Whether sdb_read can serve it: the driver env, or yaml without gpg. */
bool sdb_is_plain(const struct sdb_address *address);
/* For the drivers env and yaml. None for a missing key. Nothing is decrypted. */
struct value *sdb_read(struct arena *arena, const struct sdb_address *address, struct error *err);

/* Replaces each plain address within `settings` by its value. */
bool sdb_resolve_settings(struct arena *arena, struct value *settings, struct error *err);
