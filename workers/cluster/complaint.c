#include "workers/cluster/complaint.h"

#include "common/base/clock.h"
#include "common/base/log.h"

static const double QUIET_SECONDS = 60;

void complain(struct cluster *cluster, const char *format, ...)
{
    struct error words;
    va_list arguments;

    va_start(arguments, format);
    error_vformat(&words, format, arguments);
    va_end(arguments);

    struct complaint fresh = {bytes_hash(bytes_of(words.text)), clock_steady()};
    struct complaint *oldest = cluster->complaints;

    for (struct complaint *each = oldest; each < cluster->complaints + REMEMBERED_COMPLAINTS; each++) {
        if (each->hash == fresh.hash && fresh.at < each->at + QUIET_SECONDS)
            return;
        oldest = each->at < oldest->at ? each : oldest;
    }
    *oldest = fresh;
    log_warning("%.1000s", words.text);
}
