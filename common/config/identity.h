/* Finding and keeping a minion's id, where the configuration gives none. */
#pragma once

#include "common/config/config.h"

/* `id` if it is set, else the one in the file minion_id, else one made from the host name. */
const char *identity_find(const struct config *config);
/* Whether the id comes from the option or from that file. */
bool identity_is_known(const struct config *config);

/* Keeps a generated id in minion_id, so that a new host name does not make a new minion. */
bool identity_keep(const struct config *config, struct error *err);

/* Whether a minion may be called this. An id is a file name in pki_dir and a part of event tags. */
bool identity_valid(struct bytes id);
