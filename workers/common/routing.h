/*
 * What the router and a handler tell each other of a request.
 *
 * The router calls `remote` with {message, address, arrived, challenge?}, or `local` with {load}:
 *   arrived   when the request began to arrive, by clock_steady
 *   repeat    it has been with a handler before, and may have had its effect
 *   last_try  it will not be given again
 *   deferred  it has waited its turn in the router
 *   jid       as an earlier handler has reported it
 *
 * The result is {reply, from_minion}, or for a local request {answer}. With {retry: why, may_have_acted} it
 * is given again soon, and with {defer} once the pillars before it are done. Meanwhile the handler may report
 * progress: a stage, or as text the id of the job that it makes, so that a repeat makes the same job.
 */
#pragma once

enum {
    /* Sign-ins, pings and requests for files are no larger, and never wait for room. */
    ROUTING_SMALL = 4096,
    /* Requests and replies of more bytes than this take turns. */
    ROUTING_LARGE = 64 * 1024,
    /* Deferred ones for each handler, which defers a new one at fewer than that, so that none jumps the line.
     */
    ROUTING_PILLARS = 16,
};

enum request_stage {
    STAGE_QUEUED, /* as it begins */
    STAGE_TASK_WAITS,
    STAGE_TASK_RUNS, /* the only one in which its sender's time-out runs */
    STAGE_LEFT_TASK_QUEUE,
    STAGE_UNREPEATABLE, /* what follows must not happen twice, so it fails if its handler dies */
};
