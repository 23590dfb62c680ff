/* Fires while a file system is fuller than its threshold. Each key is a regular expression for mount points.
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

static void measure(struct look *look, const struct value *point, double threshold)
{
    struct statvfs usage;

    if (statvfs(value_cstring(point), &usage) == -1)
        return;

    double percent = mounts_percent_used(&usage);

    if (percent < threshold)
        return;

    struct value *data = beacon_event(look, "");

    map_set(data, "diskusage", value_float(look->arena, percent));
    map_set(data, "mount", point);
}

static bool look_at_disks(struct look *look)
{
    const struct value *points = mounts_by_point(look->arena, look->err);

    for (size_t i = 0; points && i < look->settings->count; i++) {
        const struct entry *setting = &look->settings->entries[i];
        struct regex *pattern =
            regex_compile(look->arena, bytes_of(value_str(look->arena, setting->key)), 0, look->err);

        for (size_t at = 0; pattern && at < points->count; at++) {
            if (regex_test(pattern, points->entries[at].key->text, REGEX_WHOLE))
                measure(look, points->entries[at].key, beacon_number(setting->value));
        }
    }
    return points;
}

const struct beacon_kind beacon_diskusage = {"diskusage", NULL, check, look_at_disks, .may_block = true};
