#include "workers/router/throttle.h"

#include <math.h>

#include "common/base/bytes.h"

static const double SAVED_SECONDS = 10;

bool throttle_allows(struct throttle *throttle, const char *address, double rate, double now)
{
    double *spent_until = &throttle->spent_until[bytes_hash(bytes_of(address)) % THROTTLE_SLOTS];

    if (*spent_until >= now + SAVED_SECONDS)
        return false;
    *spent_until = fmax(*spent_until, now) + 1 / rate;
    return true;
}
