/* Every request that the master serves: its name, who may send it, and the fields that it must have. */
#pragma once

#include "workers/request/request.h"

enum field_type {
    FIELD_ANY,
    FIELD_TEXT, /* without a NUL */
    FIELD_STRING,
    FIELD_INT,
    FIELD_LIST,
    FIELD_MAP,
    FIELD_JID,
};

struct request_field {
    const char *name;
    enum field_type type;
    bool optional; /* then it may also be None */
};

/* clang-format off */
#define FIELDS(...) ((const struct request_field[]){__VA_ARGS__, {0}})
#define NO_FIELDS ((const struct request_field[]){{0}})
#define NEEDS(name, type) {name, type, false}
#define TAKES(name, type) {name, type, true}
#define UNREPEATABLE .is_unrepeatable = true
/* clang-format on */

struct request_kind {
    const char *cmd;
    enum sender sender;
    void (*serve)(struct request *request);
    const struct request_field *fields;
    bool is_unrepeatable; /* it fails if its handler dies, where another goes to the next handler */
};

/* Each file that serves requests ends in a part of the table, closed by {0}. table.c lists the parts. */
extern const struct request_kind signin_requests[];
extern const struct request_kind subscriber_requests[];
extern const struct request_kind publish_requests[];
extern const struct request_kind job_cache_requests[];
extern const struct request_kind report_requests[];
extern const struct request_kind event_requests[];
extern const struct request_kind pillar_requests[];
extern const struct request_kind file_requests[];
extern const struct request_kind state_requests[];
extern const struct request_kind peer_requests[];
extern const struct request_kind caller_requests[];
extern const struct request_kind syndic_requests[];
extern const struct request_kind resource_requests[];

/* All of the parts, and then NULL. */
extern const struct request_kind *const request_parts[];

/* The one way to a request's function: it checks the sender and the fields first. */
void table_serve(struct request *request);
