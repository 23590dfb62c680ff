/*
 * What the router and a handler tell each other of a request.
 *
 * The router calls `remote` with {message, address, arrived, challenge?}, or `local` with {load}:
 *   arrived   when the request began to arrive, by clock_steady
 *   repeat    it has been with a handler before, and may have had its effect
 *   last_try  it will not be given again
 *   jid       as an earlier handler has reported it
 *
 * The result is {reply, from_minion}, for a local request {answer}, or {retry: why, may_have_acted} to have
 * it given again. Meanwhile the handler may report progress: a stage, or as text the id of the job that it
 * makes, so that a repeat makes the same job.
 */
#pragma once

enum {
    /* Requests and replies of more bytes than this take turns. */
    ROUTING_LARGE = 64 * 1024,
};

enum request_stage {
    STAGE_QUEUED, /* as it begins */
    STAGE_WAITS_IN_LANE,
    STAGE_RUNS_IN_LANE, /* the only one in which its sender's time-out runs */
    STAGE_LEFT_LANE,
    STAGE_UNREPEATABLE, /* what follows must not happen twice, so it fails if its handler dies */
};
