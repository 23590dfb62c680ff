/* What the parts of a syndic's worker share. The master beside it may be Salt's, so it acts as Salt's local
 * client does. */
#pragma once

#include "supervisor/worker.h"
#include "workers/common/outbox.h"

enum {
    REMEMBERED_JOBS = 4096,
};

struct syndic {
    struct worker *worker;
    const struct config *config;
    struct config *lower; /* of the master beside it */
    struct descent *descent;
    struct ascent *ascent;
    struct outbox *outbox;
    /* The latest jobs from above, and who sent each. */
    struct job_origin {
        char *jid;
        char *master;
    } origins[REMEMBERED_JOBS];
    size_t jobs;
};

/* NULL for a job that did not come from above. */
const char *syndic_origin_of(const struct syndic *syndic, const char *jid);

/* descent.c */
struct descent *descent_new(struct syndic *syndic, struct error *err);
void descent_free(struct descent *descent);
void descent_add(struct descent *descent, const struct value *job);

/* ascent.c */
NEVER_NULL struct ascent *ascent_new(struct syndic *syndic);
void ascent_free(struct ascent *ascent);
/* Connects to the bus below, unless it is connected. */
void ascent_listen(struct ascent *ascent);
