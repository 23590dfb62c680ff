/*
 * The file server's side of Salt's protocol. A master answers minions with it, and a masterless minion
 * itself.
 */
#pragma once

#include "fileserver/server.h"

/* The requests for each listing, by their names on the wire. */
extern const char *const answer_listing_commands[LISTING_LINKS + 1];

/* The slow step that a request needs, which must not run in a loop. */
enum slow_step {
    STEP_NONE,
    STEP_CHECKOUT, /* after which the request may be quick */
    STEP_HASH,
    STEP_LISTING,
    STEP_COMPRESSION,
};

/*
 * `load` has `cmd`: a request about one file, _file_envs, or a listing. With `slow`, it fails rather than
 * take long, and says there why.
 */
struct value *answer_file_request(struct fileserver *server, struct arena *arena, const struct value *load,
                                  enum slow_step *slow, struct error *err);
/* The environment that such a request is about. */
NEVER_NULL const char *answer_saltenv(struct arena *arena, const struct value *load);
