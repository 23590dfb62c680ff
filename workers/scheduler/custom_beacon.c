#include "workers/scheduler/custom_beacon.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "workers/common/python_child.h"

struct custom_beacon {
    struct worker *worker;
    const struct value *question;
    task_done *polled;
    void *context;

    struct grains_pillar_copy *copy;
    struct python_child *python_child;
    bool has_ended;  /* its Python, which the next poll replaces */
    double asked_at; /* 0 unless a poll is under way */
    bool poll_is_due;
};

static void on_ended(void *owner, const char *how UNUSED)
{
    struct custom_beacon *beacon = owner;

    beacon->has_ended = true;
}

static void on_answer(void *context, const struct value *events, const char *failure)
{
    struct custom_beacon *beacon = context;

    if (!beacon->asked_at)
        return;
    beacon->asked_at = 0;
    beacon->polled(beacon->context, events, failure);
}

static void stop_python(struct custom_beacon *beacon)
{
    beacon->asked_at = 0;
    python_child_free(beacon->python_child);
    beacon->python_child = NULL;
    beacon->has_ended = false;
}

static void ask(struct custom_beacon *beacon)
{
    struct error err;

    if (!beacon->python_child)
        beacon->python_child = python_child_new(beacon->worker, beacon->copy, on_ended, beacon, &err);
    if (!beacon->python_child) {
        beacon->polled(beacon->context, NULL, err.text);
        return;
    }
    beacon->asked_at = clock_steady();
    ipc_call(python_child_ipc(beacon->python_child), "look", beacon->question, on_answer, beacon);
}

void custom_beacon_poll(struct custom_beacon *beacon, double timeout)
{
    if (beacon->asked_at && clock_steady() - beacon->asked_at > timeout) {
        on_answer(beacon, NULL, "it took too long, and was killed");
        beacon->has_ended = true;
    }
    if (beacon->has_ended)
        stop_python(beacon);
    beacon->poll_is_due = !grains_pillar_copy_grains(beacon->copy);
    if (!beacon->asked_at && !beacon->poll_is_due)
        ask(beacon);
}

static void on_refreshed(void *owner)
{
    struct custom_beacon *beacon = owner;

    if (beacon->python_child)
        python_child_update(beacon->python_child);
    if (beacon->poll_is_due)
        ask(beacon);
    beacon->poll_is_due = false;
}

struct custom_beacon *custom_beacon_new(struct worker *worker, const struct value *question,
                                        task_done *polled, void *context)
{
    struct custom_beacon *beacon = xmalloc(sizeof *beacon);

    *beacon = (struct custom_beacon){worker, question, polled, context};
    beacon->copy = grains_pillar_copy_new(worker, on_refreshed, beacon);
    return beacon;
}

void custom_beacon_free(struct custom_beacon *beacon)
{
    if (!beacon)
        return;
    stop_python(beacon);
    grains_pillar_copy_free(beacon->copy);
    free(beacon);
}
