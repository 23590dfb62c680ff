/*
 * The limits that the router and the request handlers share. While it has a request
 * (transport/rpc/handler.h), a handler may report progress: a stage, or as text the jid that it has chosen,
 * so that a repeat uses the same.
 */
#pragma once

enum {
    /* Sign-ins, pings and requests for files are no larger, and never wait for room. */
    ROUTING_SMALL = 4096,
    /* Requests and replies of more bytes than this take turns. */
    ROUTING_LARGE = 64 * 1024,
    /*
     * Deferred pillar requests at each handler. A handler defers a new request at fewer, so that none jumps
     * the queue.
     */
    ROUTING_PILLARS = 16,
};

enum request_stage {
    STAGE_QUEUED, /* as it begins */
    STAGE_TASK_WAITS,
    STAGE_TASK_RUNS, /* the only one in which its sender's timeout runs */
    STAGE_LEFT_TASK_QUEUE,
    STAGE_UNREPEATABLE, /* what follows must not happen twice, so it fails if its handler dies */
};
