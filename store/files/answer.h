/* The file server's side of Salt's protocol. A master answers minions with it, and a masterless minion
 * itself. */
#pragma once

#include "store/files/server.h"

/* The requests for each listing, by their names on the wire. */
extern const char *const answer_listing_commands[LISTING_LINKS + 1];

enum patience {
    ANSWER_AT_LENGTH,
    ANSWER_AT_ONCE, /* or fail with EWOULDBLOCK, rather than hash a large file */
};

/* `load` has `cmd`: a request about one file, _file_envs, or a listing. */
struct value *answer_file_request(struct fileserver *server, struct arena *arena, const struct value *load,
                                  enum patience patience, struct error *err);
