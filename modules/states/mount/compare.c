#include "modules/states/mount/compare.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/pattern/regex.h"
#include "highstate/result.h"
#include "system/file/path.h"
#include "system/fstab.h"
#include "system/mount.h"

enum {
    BITS_PER_UNIT = 10,
    OCTAL = 8,
    DECIMAL = 10,
    PERCENT = 100,
};

#define DIGITS "0123456789"

/* The options that every file system shows while they are in force, and those that take them back. */
static const char *const FLAGS[][2] = {
    {"ro", "rw"},
    {"nosuid", "suid"},
    {"nodev", "dev"},
    {"noexec", "exec"},
    {"noatime", "atime"},
    {"nodiratime", "diratime"},
    {"sync", "async"},
    {"lazytime", "nolazytime"},
    {"nosymfollow", "symfollow"},
    {"relatime", "strictatime"},
    {"dirsync", NULL},
};

static bool is_remote(const char *fstype)
{
    return str_is(fstype, "nfs") || str_is(fstype, "nfs4") || str_is(fstype, "cifs") ||
           str_is(fstype, "smb3");
}

/* The file behind a loop device, or else the device. */
static const char *backing_of(struct call *call, const char *device)
{
    struct bytes path;

    return str_starts(device, "/dev/loop") &&
                   file_read(
                       call->arena,
                       arena_printf(call->arena, "/sys/block/%s/loop/backing_file", path_last_part(device)),
                       &path, call->err)
               ? str_trimmed(call->arena, path)
               : device;
}

static bool is_same_disk(const char *device, const char *other)
{
    struct stat one;
    struct stat two;

    return stat(device, &one) == 0 && stat(other, &two) == 0 && S_ISBLK(two.st_mode) &&
           one.st_rdev == two.st_rdev;
}

static bool matches_ignored_device(struct call *call, const char *device, bool *ignored)
{
    const struct value *patterns = strlist_from(call->arena, call_value(call, "device_name_regex"));

    for (size_t i = 0; !*ignored && i < patterns->count; i++) {
        struct regex *regex = regex_compile(call->arena, value_content(patterns->items[i]), 0, call->err);

        if (!regex)
            return false;
        *ignored = regex_test(regex, bytes_of(device), REGEX_AT_START);
    }
    return true;
}

/* A name such as tmpfs is only a label, and one of several disks of btrfs is as good as another. */
static bool differs(struct call *call, const struct value *mount, const char *wanted, const char *wanted_type,
                    bool is_bind)
{
    const char *fstype = map_cstring(mount, "fstype");
    const char *now = mount_real_device(call, map_cstring(mount, "device"));
    bool is_disk = path_type(now, true) == S_IFBLK;
    struct stat source;
    struct stat target;

    if (str_is(fstype, "autofs"))
        return false;
    if (is_bind)
        return stat(wanted, &source) == -1 || stat(map_cstring(mount, "mountpoint"), &target) == -1 ||
               source.st_dev != target.st_dev || source.st_ino != target.st_ino;
    if (is_remote(wanted_type))
        return is_disk ||
               (is_remote(fstype) &&
                !str_is(path_normalized(call->arena, str_translated(call->arena, now, '\\', '/')),
                        path_normalized(call->arena, str_translated(call->arena, wanted, '\\', '/'))));
    if (!is_disk)
        return path_type(wanted, true) == S_IFBLK && (is_remote(fstype) || str_is(fstype, "tmpfs"));
    if (is_same_disk(now, wanted) || str_is(backing_of(call, now), wanted))
        return false;
    if (str_is(fstype, "btrfs"))
        return !str_is(mount_device_tag(call, now, "UUID"), mount_device_tag(call, wanted, "UUID"));
    return *wanted == '/' || mount_is_tag(wanted) || str_is(wanted_type, "tmpfs");
}

bool mount_is_of(struct call *call, const struct value *mount, const char *device)
{
    const char *wanted = mount_real_device(call, fstab_unescaped(call->arena, device));

    return !differs(call, mount, wanted, map_cstring(mount, "fstype"), *wanted == '/' && dir_exists(wanted));
}

bool mount_is_other(struct call *call, const struct value *mount, bool *is_other)
{
    const char *device = fstab_unescaped(call->arena, call_cstring(call, "device"));
    const char *wanted = mount_real_device(call, device);
    const char *fstype = call_cstring(call, "fstype");
    bool ignored = false;

    *is_other = differs(call, mount, wanted, fstype, mount_is_bind(call->arena, mount_options(call)));
    if (*is_other && !matches_ignored_device(call, map_cstring(mount, "device"), &ignored))
        return false;
    *is_other &= !ignored;
    return !*is_other || call_is_test(call) || is_remote(fstype) || str_is(fstype, "tmpfs") ||
           file_exists(wanted) ||
           error_set(call->err, "%s does not exist, so %s stays mounted", device,
                     map_cstring(mount, "device"));
}

/* What follows "KEY=" in the last option that has it, or NULL. */
static const char *setting_in(const struct value *options, const char *key)
{
    const char *setting = NULL;

    for (size_t i = 0; i < options->count; i++) {
        if (str_starts(strlist_at(options, i), key) && strlist_at(options, i)[strlen(key)] == '=')
            setting = strlist_at(options, i) + strlen(key) + 1;
    }
    return setting;
}

/* With tmpfs's units. */
static unsigned long long amount_in(const char *text)
{
    static const char units[] = "kmgtpe";
    char *end;
    unsigned long long number = strtoull(text, &end, 0);
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;

    return unit ? number << BITS_PER_UNIT * (unit - units + 1) : number;
}

/* As tmpfs rounds a size. */
static unsigned long long pages_in(const char *size)
{
    unsigned long long page = (unsigned long long)sysconf(_SC_PAGESIZE);

    return (amount_in(size) + page - 1) / page;
}

static bool is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

/* Only where their forms leave no doubt: the kernel spells many settings in its own way. */
static bool settings_differ(const char *key, const char *wanted, const char *now)
{
    bool is_octal = str_ends(key, "mode") || str_ends(key, "mask");

    if (is_made_of(wanted, DIGITS) && is_made_of(now, DIGITS))
        return strtoull(wanted, NULL, is_octal ? OCTAL : DECIMAL) !=
               strtoull(now, NULL, is_octal ? OCTAL : DECIMAL);
    return (str_is(key, "errors") || str_is(key, "data")) && !str_is(wanted, now);
}

static void add_settings_not_in_force(struct value *changed, const struct value *wanted,
                                      const struct value *now, const char *fstype)
{
    /* The kernel leaves these out. */
    const struct value *usual =
        strlist_split(changed->arena, str_is(fstype, "tmpfs") ? "mode=1777 uid=0 gid=0" : "");

    /* A server has a say in its clients' settings. */
    for (size_t i = 0; !is_remote(fstype) && !str_starts(fstype, "fuse") && i < wanted->count; i++) {
        const char *key = str_before(changed->arena, strlist_at(wanted, i), "=");
        const char *setting = setting_in(wanted, key);
        const char *shown = setting_in(now, key) ? setting_in(now, key) : setting_in(usual, key);

        if (setting && shown && settings_differ(key, setting, shown))
            list_append(changed, value_printf(changed->arena, "%s=%s", key, setting));
    }
}

/*
 * The kernel leaves out the size that is its default, which is half of memory. Memory may have grown since.
 */
static bool tmpfs_size_differs(const char *wanted, const char *shown)
{
    unsigned long long memory = (unsigned long long)sysconf(_SC_PHYS_PAGES);
    unsigned long long now = shown ? pages_in(shown) : memory / 2;
    unsigned long long share = memory * strtoull(wanted, NULL, DECIMAL) / PERCENT;

    if (!strchr(wanted, '%'))
        return pages_in(wanted) != now;
    return (now > share ? now - share : share - now) > memory / PERCENT / 2;
}

static void add_not_in_force(struct value *changed, const struct value *wanted, const struct value *mount)
{
    const struct value *now = strlist_split_at(changed->arena, map_cstring(mount, "opts"), ",");
    const char *size = setting_in(wanted, "size");

    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        const char *last = NULL;

        for (size_t j = 0; j < wanted->count; j++) {
            if (str_is(strlist_at(wanted, j), FLAGS[i][0]) || str_is(strlist_at(wanted, j), FLAGS[i][1]))
                last = strlist_at(wanted, j);
        }
        /* noatime overrules relatime. */
        if (last && str_is(last, FLAGS[i][0]) != strlist_has(now, FLAGS[i][0]) &&
            !(str_is(last, "relatime") && strlist_has(wanted, "noatime")))
            list_append_text(changed, last);
    }
    if (setting_in(wanted, "subvol") && setting_in(now, "subvol") &&
        !value_equal(strlist_split_at(changed->arena, setting_in(wanted, "subvol"), "/"),
                     strlist_split_at(changed->arena, setting_in(now, "subvol"), "/")))
        list_append(changed, value_printf(changed->arena, "subvol=%s", setting_in(wanted, "subvol")));
    if (size && str_is(map_cstring(mount, "fstype"), "tmpfs") &&
        tmpfs_size_differs(size, setting_in(now, "size")))
        list_append(changed, value_printf(changed->arena, "size=%s", size));
    add_settings_not_in_force(changed, wanted, now, map_cstring(mount, "fstype"));
}

/* The options that are for mount, systemd or the boot, and those that the state says to ignore. */
static bool is_ignored_option(const struct call *call, const char *option)
{
    struct value *names =
        strlist_split(call->arena, "defaults auto noauto nofail nobootwait _netdev comment user users "
                                   "nouser owner group loop bind rbind bg fg retry intr nointr");
    const char *key = str_before(call->arena, option, "=");

    list_extend(names, argument_strlist(call, "hidden_opts"));
    list_extend(names, argument_strlist(call, "extra_mount_invisible_options"));
    list_extend(names, argument_strlist(call, "extra_mount_invisible_keys"));
    list_extend(names, strlist_from(call->arena, map_get(call_value(call, "extra_mount_ignore_fs_keys"),
                                                         call_cstring(call, "fstype"))));
    return str_starts(option, "x-") || str_starts(option, "X-") || strlist_has(names, key) ||
           strlist_has(names, option);
}

/*
 * Each file system shows its own options in its own way, if at all. So those are compared with what fstab
 * had, by which an option that was taken away is noticed too.
 */
struct value *mount_changed_options(const struct call *call, const struct value *mount, const char *persisted)
{
    const struct value *wanted =
        strlist_split_at(call->arena, fstab_unescaped(call->arena, mount_options(call)), ",");
    const struct value *before = strlist_split_at(call->arena, persisted, ",");
    const struct value *now = strlist_split_at(call->arena, map_cstring(mount, "opts"), ",");
    const struct value *usual = STRLIST(call->arena, "rw", "relatime", "hard");
    const struct value *dropped = strlist_without(strlist_without(before, wanted), usual);
    struct value *changed = value_list(call->arena);

    if (str_is(map_cstring(mount, "fstype"), "autofs"))
        return changed;
    add_not_in_force(changed, wanted, mount);
    if (before->count)
        list_extend(changed, strlist_without(strlist_without(wanted, before), now));
    for (size_t i = 0; i < dropped->count; i++) {
        if (list_contains(now, dropped->items[i]) ||
            setting_in(now, str_before(call->arena, strlist_at(dropped, i), "=")))
            list_append(changed, dropped->items[i]);
    }
    for (size_t i = changed->count; i-- > 0;) {
        if (is_ignored_option(call, strlist_at(changed, i)))
            list_remove(changed, i);
    }
    return strlist_distinct(changed);
}
