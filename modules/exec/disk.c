/* The execution module disk: file systems, as df shows them, and block devices. */
#include <math.h>
#include <stdlib.h>

#include "common/format/shell.h"
#include "system/proc/mounts.h"
#include "system/tool.h"

/* A row of df: its names for the total, the used, the available and the percentage. */
struct usage_columns {
    const char *names[4];
    bool counts_inodes;
};

static const struct usage_columns BLOCKS = {{"1K-blocks", "used", "available", "capacity"}};
static const struct usage_columns INODES = {{"inodes", "used", "free", "use"}, true};

static struct value *row_of(const struct value *mount, const struct statvfs *space,
                            const struct usage_columns *columns)
{
    struct arena *arena = mount->arena;
    struct value *row = value_map(arena);
    double kibibytes = (double)space->f_frsize / 1024;
    double blocks[] = {(double)space->f_blocks * kibibytes,
                       (double)(space->f_blocks - space->f_bfree) * kibibytes,
                       (double)space->f_bavail * kibibytes};
    double inodes[] = {(double)space->f_files, (double)(space->f_files - space->f_ffree),
                       (double)space->f_ffree};
    const double *amounts = columns->counts_inodes ? inodes : blocks;
    double usable = amounts[1] + amounts[2];

    map_set(row, "filesystem", map_get(mount, "device"));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        map_set(row, columns->names[i], value_printf(arena, "%.0f", ceil(amounts[i])));
    map_set(row, columns->names[3],
            usable > 0 ? value_printf(arena, "%.0f%%", ceil(100 * amounts[1] / usable))
                       : value_text(arena, "-"));
    return row;
}

static bool is_remote(const struct value *mount)
{
    return strchr(map_cstring(mount, "device"), ':') || str_starts(map_cstring(mount, "device"), "//");
}

/* Looking at an automount point would mount it. */
static struct value *measure(struct call *call, const char *flags, const struct usage_columns *columns)
{
    const struct value *mounts = mounts_by_point(call->arena, call->err);
    struct value *rows = value_map(call->arena);
    struct statvfs space;

    if (flags[strspn(flags, "alkPv")])
        return call_refuse(call, "of df's flags, Brine takes a and l, and not %c",
                           flags[strspn(flags, "alkPv")]);
    for (size_t i = 0; mounts && i < mounts->count; i++) {
        const struct value *mount = mounts->entries[i].value;

        if (value_is_text(map_get(mount, "fstype"), "autofs") || (strchr(flags, 'l') && is_remote(mount)))
            continue;
        if (statvfs(map_key_text(mounts, i), &space) == 0 && (space.f_blocks || strchr(flags, 'a')))
            map_put(rows, mounts->entries[i].key, row_of(mount, &space, columns));
    }
    return mounts ? rows : NULL;
}

static struct value *disk_usage(struct call *call)
{
    return measure(call, call_bytes(call, "args").data, call->function->data);
}

static struct value *disk_percent(struct call *call)
{
    struct value *rows = measure(call, "", &BLOCKS);
    const char *wanted = call_cstring(call, "args");

    for (size_t i = 0; rows && i < rows->count; i++)
        rows->entries[i].value = map_get(rows->entries[i].value, "capacity");
    if (!rows || !wanted)
        return rows;
    return map_get(rows, wanted) ? map_get(rows, wanted)
                                 : call_fail(call, "nothing is mounted at %s", wanted);
}

static bool add_device(struct call *call, struct value *devices, const char *line)
{
    struct bytes device;
    struct bytes rest;

    bytes_cut(bytes_of(line), BYTES(": "), &device, &rest);

    const struct value *pairs = shell_split(call->arena, rest, call->err);
    struct value *tags = map_within(devices, arena_copy(call->arena, device));

    for (size_t i = 0; pairs && i < pairs->count; i++) {
        struct bytes key;

        bytes_cut(pairs->items[i]->text, BYTES("="), &key, &rest);
        map_put(tags, value_string(call->arena, key), value_string(call->arena, rest));
    }
    return pairs;
}

static struct value *probe_devices(struct call *call, const char *device, const char *token)
{
    enum {
        NOTHING_FOUND = 2
    };
    struct value *words = STRLIST(call->arena, "blkid");
    struct value *devices = value_map(call->arena);
    struct process_result result;

    strlist_add_option(words, "-t", device ? NULL : token);
    strlist_add_option(words, "--", device);
    if (!tool_run(call, &(struct tool){words}, &result))
        return NULL;
    if (result.status != 0 && result.status != NOTHING_FOUND)
        return call_fail(call, "blkid failed: %s", str_trimmed(call->arena, result.err));

    const struct value *lines = strlist_split_at(call->arena, result.out.data, "\n");

    for (size_t i = 0; i < lines->count; i++) {
        if (!add_device(call, devices, strlist_at(lines, i)))
            return NULL;
    }
    return devices;
}

static struct value *disk_blkid(struct call *call)
{
    return probe_devices(call, call_cstring(call, "device"), call_cstring(call, "token"));
}

static struct value *disk_fstype(struct call *call)
{
    const struct value *devices = probe_devices(call, call_cstring(call, "device"), NULL);
    struct value *type = value_truthy(devices) ? map_get(devices->entries[0].value, "TYPE") : NULL;

    return type || !devices ? type : value_text(call->arena, "");
}

static struct value *disk_get_fstype_from_path(struct call *call)
{
    const struct value *mounts = mounts_by_point(call->arena, call->err);
    char *path = realpath(call_cstring(call, "path"), NULL);

    if (!path || !mounts) {
        free(path);
        return mounts ? call_fail(call, "there is no %s", call_cstring(call, "path")) : NULL;
    }
    for (char *slash; !map_get(mounts, path) && (slash = strrchr(path, '/'));)
        *slash = '\0';

    struct value *type = map_get(map_get(mounts, *path ? path : "/"), "fstype");

    free(path);
    return type ? type : value_text(call->arena, "");
}

static const struct function functions[] = {
    {"blkid", disk_blkid,
     PARAMS(OPTIONAL("device", PARAM_CSTRING, "None"), OPTIONAL("token", PARAM_CSTRING, "None")),
     "Return the type, label and UUID of block devices."},
    {"fstype", disk_fstype, PARAMS(REQUIRED("device", PARAM_CSTRING)), "Name the file system on a device."},
    {"get_fstype_from_path", disk_get_fstype_from_path, PARAMS(REQUIRED("path", PARAM_CSTRING)),
     "Name the file system that holds a path."},
    {"inodeusage", disk_usage, PARAMS(OPTIONAL("args", PARAM_CSTRING, "''")),
     "Count each file system's inodes. With args=a, all of them; with l, only local ones.", .data = &INODES},
    {"percent", disk_percent, PARAMS(OPTIONAL("args", PARAM_CSTRING, "None")),
     "Say how full each file system is, or the one that is mounted at args."},
    {"usage", disk_usage, PARAMS(OPTIONAL("args", PARAM_CSTRING, "''")),
     "Count each file system's KiB. With args=a, all of them; with l, only local ones.", .data = &BLOCKS},
    {0},
};

const struct module exec_disk = {"disk", functions};
