#include "common/base/clock.h"

#include <math.h>
#include <time.h>

enum {
    MICROS_PER_SECOND = 1000000,
};

double clock_steady(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int64_t clock_unix_micros(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * MICROS_PER_SECOND + now.tv_nsec / 1000;
}

void clock_sleep(double seconds)
{
    double bounded = fmin(fmax(seconds, 0), INT32_MAX);

    nanosleep(&(struct timespec){(time_t)bounded, (long)((bounded - floor(bounded)) * 1e9)}, NULL);
}

char *clock_format_utc(struct arena *arena, const char *format, int64_t micros)
{
    time_t seconds = (time_t)(micros / MICROS_PER_SECOND);
    struct tm parts;
    char text[64];

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    strftime(text, sizeof text, format, gmtime_r(&seconds, &parts));
#pragma GCC diagnostic pop
    return arena_printf(arena, "%s%06d", text, (int)(micros % MICROS_PER_SECOND));
}

char *clock_stamp(struct arena *arena)
{
    return clock_format_utc(arena, "%Y-%m-%dT%H:%M:%S.", clock_unix_micros());
}
