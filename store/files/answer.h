/* The file server's side of Salt's protocol. A master answers minions with it, and a masterless minion
 * itself. */
#pragma once

#include "store/files/server.h"

/* The requests for each listing, by their names on the wire. */
extern const char *const answer_listing_commands[LISTING_LINKS + 1];

/* `load` has `cmd`: _serve_file, _file_hash, _file_hash_and_stat, _file_find, _file_envs, or a listing. */
struct value *answer_file_request(struct fileserver *server, struct arena *arena, const struct value *load,
                                  struct error *err);
