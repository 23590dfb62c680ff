/* Fires while a file system is fuller than its threshold. Each key is a regular expression for mount points.
 */
#include <math.h>
#include <mntent.h>
#include <sys/statvfs.h>

#include "common/pattern/regex.h"
#include "common/value/print.h"
#include "modules/beacons/beacon.h"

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

static struct value *mount_points(struct look *look)
{
    struct value *points = value_map(look->arena);
    FILE *mounts = setmntent("/proc/self/mounts", "re");

    if (!mounts) {
        error_format_errno(look->err, "cannot read /proc/self/mounts");
        return NULL;
    }
    for (const struct mntent *mount; (mount = getmntent(mounts));)
        map_set(points, mount->mnt_dir, value_null());
    endmntent(mounts);
    return map_keys(look->arena, points);
}

/* As df counts, without the blocks that are reserved for root. */
static void measure(struct look *look, const struct value *point, double threshold)
{
    struct statvfs usage;

    if (statvfs(value_cstring(point), &usage) == -1)
        return;

    double used = (double)(usage.f_blocks - usage.f_bfree);
    double percent = beacon_percent(used, used + (double)usage.f_bavail);

    if (percent < threshold)
        return;

    struct value *data = beacon_event(look, "");

    map_set(data, "diskusage", value_float(look->arena, percent));
    map_set(data, "mount", point);
}

static bool look_at_disks(struct look *look)
{
    const struct value *points = mount_points(look);

    for (size_t i = 0; points && i < look->settings->count; i++) {
        const struct entry *setting = &look->settings->entries[i];
        struct regex *pattern =
            regex_compile(look->arena, bytes_of(value_str(look->arena, setting->key)), 0, look->err);

        for (size_t at = 0; pattern && at < points->count; at++) {
            if (regex_test(pattern, points->items[at]->text, REGEX_WHOLE))
                measure(look, points->items[at], beacon_number(setting->value));
        }
    }
    return points;
}

const struct beacon_kind beacon_diskusage = {"diskusage", NULL, check, look_at_disks, .may_block = true};
