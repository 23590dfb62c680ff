/*
 * The ACL check: whether a caller may run a job, a runner or a wheel function. Whatever no rule allows is
 * refused.
 */
#pragma once

#include "common/config/config.h"
#include "common/format/arguments.h"

struct caller {
    const char *name;
    const struct value *rules; /* a list; NULL for the operator, whom only the blacklist binds */
    /* that authenticated a caller with rules: an external_auth backend, or one of these */
    const char *backend;
};

#define BACKEND_UNIX "unix"
#define BACKEND_SYNDIC "syndic:" /* and then the backend above, if that master tells it */

/* Then the master above has authenticated the caller, and passed on their rules. */
static inline bool caller_is_syndic(const struct caller *caller)
{
    return caller->backend && bytes_starts_with(bytes_of(caller->backend), BYTES(BACKEND_SYNDIC));
}

enum acl_request_kind {
    ACL_JOB,
    ACL_RUNNER,
    ACL_WHEEL,
    ACL_EVENTS,
    ACL_HOOK, /* `fun` is its path */
};

struct acl_request {
    enum acl_request_kind kind;
    const struct value *fun;       /* a name or, in a job, a list of them */
    const struct value *arguments; /* as a job carries them */
    const struct value *minions;   /* all that a job's target means, resources included */
    bool goes_on_to_syndics;       /* whose masters decide again, for their own minions */
    /* For a function that another would call: */
    const struct arguments *given; /* in the place of `arguments` */
    bool has_unknown_arguments;
    const char *must_name; /* only a rule on arguments counts, and only if it names this function */
};

enum acl_result {
    ACL_REFUSED,
    ACL_ALLOWED_ON_MINIONS,
    ACL_ALLOWED,
};

/* The arguments of the request's function at `position`. */
const struct value *acl_arguments(const struct acl_request *asked, size_t position);

/*
 * For the request alone: workers/common/permit.h adds the functions that it would call. An error has the
 * code REFUSAL_NOT_AUTHORIZED.
 */
enum acl_result acl_decide(const struct config *config, const struct caller *caller,
                           const struct acl_request *asked, struct error *err);

/* Between processes, a caller is {name, rules?, backend?}. */
struct caller caller_read(const struct value *described);
NEVER_NULL struct value *caller_describe(struct arena *arena, const struct caller *caller);
