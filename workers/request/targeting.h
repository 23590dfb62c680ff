/*
 * Resolving a job's target to minions (Salt's CkMinions), and checking that the caller may publish to them.
 */
#pragma once

#include "transport/rpc/publisher.h"
#include "workers/request/request.h"

struct targeting {
    struct value *expected; /* the minions and resources that are to answer */
    struct value *missing;  /* listed by name, but not accepted */
    struct value *sought;   /* in its place under order_masters, where they may be below; or NULL */
    /* The minions to send it to: also those that manage its resources, and syndics. */
    struct value *recipients;
    const struct value *resources; /* as resources_matching gives them */
    const struct value *syndics;   /* a list, or NULL without order_masters */
    bool is_by_data;               /* by grains or pillar, of which master and minion each have a copy */
    /* If the caller's rules name minions: the ids to publish in place of the target. */
    const struct value *only;
};

/* Also expands the job's nodegroups. On failure the request has been ended. */
bool targeting_resolve(struct targeting *targeting, struct request *request, struct value *job);

/*
 * The {tgt, tgt_type} under which a minion that gets every job runs this one only if the master, too, says
 * that it matches. NULL if the job's own target does that.
 */
struct value *targeting_restriction(const struct targeting *targeting, const struct request *request,
                                    const struct value *job);

/*
 * Adds `absent`, `awaited`, `sought` and `syndics` to `reply`, from the publisher's report on the recipients.
 */
void targeting_report(const struct targeting *targeting, const struct publisher_publish_reply *delivery,
                      struct value *reply);
