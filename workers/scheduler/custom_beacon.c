#include "workers/scheduler/custom_beacon.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "workers/common/resident.h"

struct custom_beacon {
    struct worker *worker;
    const struct value *question;
    task_done *looked;
    void *context;

    struct viewpoint *viewpoint;
    struct resident *resident;
    bool has_ended;  /* its Python, which the next look replaces */
    double asked_at; /* 0 unless a look is under way */
    bool look_is_owed;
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
    beacon->looked(beacon->context, events, failure);
}

static void dismiss(struct custom_beacon *beacon)
{
    beacon->asked_at = 0;
    resident_free(beacon->resident);
    beacon->resident = NULL;
    beacon->has_ended = false;
}

static void ask(struct custom_beacon *beacon)
{
    struct error err;

    if (!beacon->resident)
        beacon->resident = resident_new(beacon->worker, beacon->viewpoint, on_ended, beacon, &err);
    if (!beacon->resident) {
        beacon->looked(beacon->context, NULL, err.text);
        return;
    }
    beacon->asked_at = clock_steady();
    ipc_call(resident_ipc(beacon->resident), "look", beacon->question, on_answer, beacon);
}

void custom_beacon_look(struct custom_beacon *beacon, double patience)
{
    if (beacon->asked_at && clock_steady() - beacon->asked_at > patience) {
        on_answer(beacon, NULL, "it took too long, and was killed");
        beacon->has_ended = true;
    }
    if (beacon->has_ended)
        dismiss(beacon);
    beacon->look_is_owed = !viewpoint_grains(beacon->viewpoint);
    if (!beacon->asked_at && !beacon->look_is_owed)
        ask(beacon);
}

static void on_refreshed(void *owner)
{
    struct custom_beacon *beacon = owner;

    if (beacon->resident)
        resident_update(beacon->resident);
    if (beacon->look_is_owed)
        ask(beacon);
    beacon->look_is_owed = false;
}

struct custom_beacon *custom_beacon_new(struct worker *worker, const struct value *question,
                                        task_done *looked, void *context)
{
    struct custom_beacon *beacon = xmalloc(sizeof *beacon);

    *beacon = (struct custom_beacon){worker, question, looked, context};
    beacon->viewpoint = viewpoint_new(worker, on_refreshed, beacon);
    return beacon;
}

void custom_beacon_free(struct custom_beacon *beacon)
{
    if (!beacon)
        return;
    dismiss(beacon);
    viewpoint_free(beacon->viewpoint);
    free(beacon);
}
