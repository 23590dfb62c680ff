/*
 * The notes by which a busy Brine master has a Brine minion wait, on a request connection.
 *
 * A master that has them says so with its challenge. A minion asks it for room before it sends a large
 * request, so that the bytes wait on the minion and heartbeats pass meanwhile.
 */
#pragma once

/* From the minion, about the request's size. From the master, True: send it now; False: it is too large. */
#define FLOW_ROOM "room"
/* From the master. True: the request is waiting its turn, so let no timeout run. False: work on it begins. */
#define FLOW_HELD "held"
/* In the note with the challenge. */
#define FLOW_IS_KNOWN "flow"

enum {
    /* This much fits in the kernel's buffers, so it is not worth a round trip. */
    FLOW_LARGEST_UNASKED = 32 * 1024,
};
