#include "system/proc/mounts.h"

#include <mntent.h>

#include "system/proc/stats.h"

struct value *mounts_list(struct arena *arena, struct error *err)
{
    struct value *mounts = value_list(arena);
    FILE *table = setmntent("/proc/self/mounts", "re");

    if (!table) {
        error_format_errno(err, "cannot read /proc/self/mounts");
        return NULL;
    }
    for (const struct mntent *entry; (entry = getmntent(table));) {
        struct value *mount = value_map(arena);

        map_set_text(mount, "device", entry->mnt_fsname);
        map_set_text(mount, "mountpoint", entry->mnt_dir);
        map_set_text(mount, "fstype", entry->mnt_type);
        map_set_text(mount, "opts", entry->mnt_opts);
        list_append(mounts, mount);
    }
    endmntent(table);
    return mounts;
}

struct value *mounts_by_point(struct arena *arena, struct error *err)
{
    const struct value *mounts = mounts_list(arena, err);
    struct value *by_point = value_map(arena);

    for (size_t i = 0; mounts && i < mounts->count; i++)
        map_put(by_point, map_get(mounts->items[i], "mountpoint"), mounts->items[i]);
    return mounts ? by_point : NULL;
}

double mounts_percent_used(const struct statvfs *space)
{
    double used = (double)(space->f_blocks - space->f_bfree);

    return proc_stats_percent(used, used + (double)space->f_bavail);
}
