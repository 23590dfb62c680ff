/*
 * The beacon diskusage: fires while a file system is fuller than its threshold. Each key is a regular
 * expression for mount points.
 */
#include <math.h>

#include "common/pattern/regex.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"
#include "system/proc/mounts.h"

static bool check(struct arena *arena, const struct value *settings, struct error *err)
{
    for (size_t i = 0; i < settings->count; i++) {
        const char *pattern = value_str(arena, settings->entries[i].key);

        if (isnan(beacon_number(settings->entries[i].value)))
            return error_set(err, "%s must have a percentage, such as 80%%", pattern);
        if (!regex_compile(arena, bytes_of(pattern), 0, err))
            return false;
    }
    return true;
}

static void measure(struct beacon_poll *poll, const struct value *point, double threshold)
{
    struct statvfs usage;

    if (statvfs(value_cstring(point), &usage) == -1)
        return;

    double percent = mounts_percent_used(&usage);

    if (percent < threshold)
        return;

    struct value *data = beacon_event(poll, "");

    map_set(data, "diskusage", value_float(poll->arena, percent));
    map_set(data, "mount", point);
}

static bool poll_disks(struct beacon_poll *poll)
{
    const struct value *points = mounts_by_point(poll->arena, poll->err);

    for (size_t i = 0; points && i < poll->settings->count; i++) {
        const struct entry *setting = &poll->settings->entries[i];
        struct regex *pattern =
            regex_compile(poll->arena, bytes_of(value_str(poll->arena, setting->key)), 0, poll->err);

        for (size_t at = 0; pattern && at < points->count; at++) {
            if (regex_test(pattern, points->entries[at].key->text, REGEX_WHOLE))
                measure(poll, points->entries[at].key, beacon_number(setting->value));
        }
    }
    return points;
}

const struct beacon_type beacon_diskusage = {"diskusage", NULL, check, poll_disks, .may_block = true};
