#include "supervisor/deadman.h"

#include <math.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

int deadman_new(struct error *err)
{
    int deadman = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

    if (deadman == -1)
        error_errno(err, "cannot make a timer");
    return deadman;
}

void deadman_start(int deadman, const struct config *config)
{
    double whole;
    double fraction = modf(fmin(config->worker_hang_timeout / 2, INT32_MAX), &whole);
    struct timespec interval = {(time_t)whole, (long)(fraction * 1e9)};

    timerfd_settime(deadman, 0, &(struct itimerspec){interval, interval}, NULL);
}

void deadman_stop(int deadman)
{
    timerfd_settime(deadman, 0, &(struct itimerspec){0}, NULL);
}

bool deadman_has_gone_off(int deadman)
{
    uint64_t times;

    return read(deadman, &times, sizeof times) == sizeof times;
}
