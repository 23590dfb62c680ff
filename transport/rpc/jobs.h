/* Messages to a minion's `jobs` worker. A syndic's `relay` takes jobs_published too. */
#pragma once

#include "transport/rpc/rpc.h"

/* clang-format off */
/* A job to match and run. The reply comes when it has ended. A waiting job's file holds this too. */
#define JOBS_PUBLISHED(FIELD)                                                                \
    FIELD(job, "job", MAP, REQUIRED)                                                         \
    FIELD(master, "master", TEXT, OPTIONAL)             /* that sent it */                   \
    FIELD(keeps_result, "keeps_result", BOOL, OPTIONAL) /* it is not returned to a master */ \
    FIELD(result_jid, "result_jid", TEXT, OPTIONAL)     /* for a scheduled job: "req" or "nocache" */
RPC_MESSAGE(jobs_published, "published", JOBS_PUBLISHED)

/* Drops a waiting job, and replies 0. For a running job the reply is its pid, and for any other None. */
#define JOBS_CANCEL(FIELD)            \
    FIELD(jid, "jid", TEXT, REQUIRED) \
    FIELD(signal, "signal", INT, REQUIRED)
RPC_SYNC_MESSAGE(jobs_cancel, ENDPOINT_JOBS, "cancel", JOBS_CANCEL)

/* What to reload; see transport/client/refresh.h. */
#define JOBS_REFRESH(FIELD)                           \
    FIELD(grains, "grains", BOOL, OPTIONAL)           \
    FIELD(grains_file, "grains_file", BOOL, OPTIONAL) \
    FIELD(pillar, "pillar", BOOL, OPTIONAL)           \
    FIELD(wait, "wait", BOOL, OPTIONAL) /* reply only once the pillar has come */
RPC_SYNC_MESSAGE(jobs_refresh, ENDPOINT_JOBS, "refresh", JOBS_REFRESH)

/* A long poll. It is answered once the grains are ready and their version is not `seen`. */
#define JOBS_FOLLOW(FIELD) \
    FIELD(seen, "seen", INT, OPTIONAL) /* 0 at first */
RPC_MESSAGE(jobs_follow, "follow", JOBS_FOLLOW)

#define JOBS_FOLLOW_REPLY(FIELD)                                                       \
    FIELD(version, "version", INT, REQUIRED)                                           \
    FIELD(grains, "grains", MAP, REQUIRED)                                             \
    FIELD(pillar, "pillar", MAP, OPTIONAL)               /* NULL until one has come */ \
    FIELD(failed_pillar, "failed_pillar", MAP, OPTIONAL) /* in its place after a failure, with `_errors` */
RPC_BODY(jobs_follow_reply, "follow", JOBS_FOLLOW_REPLY)
/* clang-format on */
