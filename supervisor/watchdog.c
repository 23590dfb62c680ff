#include "supervisor/watchdog.h"

#include <math.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

int watchdog_new(struct error *err)
{
    int watchdog = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);

    if (watchdog == -1)
        error_errno(err, "cannot make a timer");
    return watchdog;
}

void watchdog_start(int watchdog, const struct config *config)
{
    double whole;
    double fraction = modf(fmin(config->worker_hang_timeout / 2, INT32_MAX), &whole);
    struct timespec interval = {(time_t)whole, (long)(fraction * 1e9)};

    timerfd_settime(watchdog, 0, &(struct itimerspec){interval, interval}, NULL);
}

void watchdog_stop(int watchdog)
{
    timerfd_settime(watchdog, 0, &(struct itimerspec){0}, NULL);
}

bool watchdog_has_gone_off(int watchdog)
{
    uint64_t times;

    return read(watchdog, &times, sizeof times) == sizeof times;
}
