#include "system/mount.h"

#include <sys/statvfs.h>

#include "system/file/path.h"
#include "system/fstab.h"
#include "system/proc/mounts.h"

static const char *const TAGS[][2] = {
    {"UUID=", "uuid"}, {"LABEL=", "label"}, {"PARTUUID=", "partuuid"}, {"PARTLABEL=", "partlabel"}};

/* udev's link for a tag; NULL for another name. */
static const char *link_for(struct arena *arena, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TAGS); i++) {
        if (str_starts(name, TAGS[i][0]))
            return arena_printf(arena, "/dev/disk/by-%s/%s", TAGS[i][1], name + strlen(TAGS[i][0]));
    }
    return NULL;
}

bool mount_is_tag(const char *name)
{
    size_t i = 0;

    while (i < COUNT_OF(TAGS) && !str_starts(name, TAGS[i][0]))
        i++;
    return i < COUNT_OF(TAGS);
}

const char *mount_real_device(struct call *call, const char *name)
{
    const char *link = link_for(call->arena, name);
    /* findfs also reads quotes, and needs no udev. */
    const char *path = !link ? name : file_exists(link) ? link : TOOL_OUTPUT(call, "findfs", name);

    return path && *path == '/' ? path_canonical(call->arena, str_before(call->arena, path, "\n")) : name;
}

const char *mount_device_tag(struct call *call, const char *device, const char *tag)
{
    const char *printed = TOOL_OUTPUT(call, "blkid", "--output", "value", "--match-tag", tag, "--", device);

    return printed && *printed ? str_before(call->arena, printed, "\n") : NULL;
}

bool mount_is_bind(struct arena *arena, const char *options)
{
    const struct value *each = strlist_split_at(arena, options, ",");

    return strlist_has(each, "bind") || strlist_has(each, "rbind");
}

const char *mount_options(const struct call *call)
{
    return call_bool(call, "opts") ? strlist_join(strlist_from(call->arena, call_value(call, "opts")), ",")
                                   : "defaults";
}

/* Giving a bind mount any option would clear the restrictions that it has from its source. */
static const char *with_inherited(const struct call *call, const char *source, const char *options)
{
    const struct value *copies = call_if_declared(call, "bind_mount_copy_active_opts");
    struct statvfs volume;

    if (!source || !mount_is_bind(call->arena, options) || (copies && !value_truthy(copies)) ||
        statvfs(source, &volume) == -1)
        return options;
    return strlist_join(STRLIST(call->arena, volume.f_flag & ST_NOSUID ? "nosuid" : NULL,
                                volume.f_flag & ST_NODEV ? "nodev" : NULL,
                                volume.f_flag & ST_NOEXEC ? "noexec" : NULL, options),
                        ",");
}

bool mount_check_path(struct call *call, const char *user, const char *path)
{
    /* The kernel lists a mount point without links, and a look at it would hang on a server that has gone. */
    return !path || *path != '/' || map_get(mounts_by_point(call->arena, call->err), path) ||
           tool_check_path(call, user, path);
}

bool mount_now(struct call *call, const char *point, bool again)
{
    const char *device =
        call_bool(call, "device") ? fstab_unescaped(call->arena, call_cstring(call, "device")) : NULL;
    const char *options = with_inherited(call, device, fstab_unescaped(call->arena, mount_options(call)));
    struct value *words = STRLIST(call->arena, "mount");

    if (!mount_check_path(call, call_cstring(call, "user"), point) ||
        !mount_check_path(call, call_cstring(call, "user"), device))
        return false;
    if (call_bool(call, "mkmnt") && file_is_missing(point) && !dir_make(point, 0755, call->err))
        return false;
    /* What is mounted by its row in fstab gets the options of that row. */
    if (again || device || !str_is(options, "defaults"))
        STRLIST_ADD(words, "-o", arena_printf(call->arena, "%s%s", again ? "remount," : "", options));
    strlist_add_option(words, "-t", argument_text(call, "fstype"));
    return tool_output(
        call, &(struct tool){STRLIST_ADD(words, "--", device, point), .user = call_cstring(call, "user")});
}

bool mount_undo(struct call *call, const char *point, bool lazy)
{
    return mount_check_path(call, call_cstring(call, "user"), point) &&
           tool_output(call,
                       &(struct tool){STRLIST(call->arena, "umount", lazy ? "--lazy" : NULL, "--", point),
                                      .user = call_cstring(call, "user")});
}

struct value *mount_swaps(struct call *call)
{
    static const char *const columns[] = {"type", "size", "used", "priority"};
    const struct line_file *table = line_file_load(call->arena, "/proc/swaps", call->err);
    struct value *swaps = value_map(call->arena);

    for (size_t i = 1; table && i < table->lines->count; i++) {
        const struct value *row = fstab_row(table, i);

        for (size_t column = 0; column < COUNT_OF(columns); column++)
            map_set_text(map_within(swaps, strlist_at(row, 0)), columns[column], strlist_at(row, column + 1));
    }
    return table ? swaps : NULL;
}
