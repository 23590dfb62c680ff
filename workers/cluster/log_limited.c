#include "workers/cluster/log_limited.h"

#include "common/base/clock.h"
#include "common/base/log.h"

static const double QUIET_SECONDS = 60;

void log_limited(struct cluster *cluster, const char *format, ...)
{
    struct error words;
    va_list arguments;

    va_start(arguments, format);
    error_vformat(&words, format, arguments);
    va_end(arguments);

    struct logged_warning fresh = {bytes_hash(bytes_of(words.text)), clock_steady()};
    struct logged_warning *oldest = cluster->warnings;

    for (struct logged_warning *each = oldest; each < cluster->warnings + REMEMBERED_WARNINGS; each++) {
        if (each->hash == fresh.hash && fresh.at < each->at + QUIET_SECONDS)
            return;
        oldest = each->at < oldest->at ? each : oldest;
    }
    *oldest = fresh;
    log_warning("%.1000s", words.text);
}
