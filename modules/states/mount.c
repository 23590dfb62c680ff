/* The state module mount: mounted file systems and swap, now and in fstab. */
#include <ctype.h>

#include "common/base/redact.h"
#include "modules/states/common/report.h"
#include "modules/states/mount/compare.h"
#include "system/file/path.h"
#include "system/fstab.h"
#include "system/mount.h"
#include "system/proc/mounts.h"

static const char *point_named(const struct call *call, const char *argument)
{
    return path_without_last_slash(call->arena, fstab_unescaped(call->arena, call_cstring(call, argument)));
}

/* None if nothing is mounted there. */
static const struct value *mount_at(struct call *call, const char *point)
{
    const struct value *mounts = mounts_by_point(call->arena, call->err);
    /* Looking for links would hang on a server that has gone. */
    const struct value *mount =
        map_get(mounts, point) ? map_get(mounts, point) : map_get(mounts, path_canonical(call->arena, point));

    return mounts && !mount ? value_null() : mount;
}

/* With commas, and without a share's password. */
static const char *shown_options(const struct value *options)
{
    struct arena *arena = options->arena;
    struct value *shown = value_list(arena);

    for (size_t i = 0; i < options->count; i++) {
        struct bytes key;
        struct bytes setting;
        bool hides =
            bytes_cut(options->items[i]->text, BYTES("="), &key, &setting) && is_named_like_a_secret(key);

        list_append(shown,
                    hides ? value_printf(arena, "%.*s=" REDACTED, BYTES_ARGS(key)) : options->items[i]);
    }
    return strlist_join(shown, ",");
}

/* A remount gives NFS and FUSE no new options, and btrfs no other subvolume. */
static bool ensure_options(struct call *call, const struct value *row, const struct value *mount,
                           struct value *changes)
{
    const char *point = strlist_at(row, FSTAB_POINT);
    const struct value *old = call_bool(call, "persist") ? fstab_find(call, row) : value_list(call->arena);
    const char *fstype = call_cstring(call, "fstype");

    if (!old)
        return false;

    const struct value *changed = mount_changed_options(call, mount, strlist_at(old, FSTAB_OPTIONS));
    bool starts_over = str_starts(fstype, "nfs") || str_starts(fstype, "fuse") || str_is(fstype, "cvfs") ||
                       strstr(strlist_join(changed, ","), "subvol");

    if (!changed->count)
        return true;
    if (!call_is_test(call) && starts_over && !mount_undo(call, point, false))
        return false;
    if (!call_is_test(call) && !starts_over && !mount_now(call, point, true))
        return false;
    map_set(changes, "umount",
            value_printf(call->arena, "Forced %s because options (%s) changed",
                         starts_over ? "unmount and mount" : "remount", shown_options(changed)));
    return call_is_test(call) || !starts_over || mount_now(call, point, false);
}

static bool ensure_now(struct call *call, const struct value *row, struct value *comments,
                       struct value *changes)
{
    const char *point = strlist_at(row, FSTAB_POINT);
    const struct value *mount = mount_at(call, point);
    bool test = call_is_test(call);
    bool is_other = false;

    if (!mount || (value_truthy(mount) && !mount_is_other(call, mount, &is_other)))
        return false;
    if (value_truthy(mount) && !is_other) {
        COMMENT_ADD(comments, "Target was already mounted");
        return ensure_options(call, row, mount, changes);
    }
    if (is_other && !test && !mount_undo(call, point, false))
        return false;
    if (is_other)
        map_set(changes, "umount",
                value_printf(call->arena,
                             "Forced unmount because devices don't match. Wanted: %s, current: %s",
                             call_cstring(call, "device"), map_cstring(mount, "device")));
    if (!test && !mount_now(call, point, false))
        return false;
    /* With nofail, mount succeeds where there is no device. */
    if (!test && !value_truthy(mount_at(call, point)))
        return error_set(call->err, "mount succeeded, but nothing is mounted at %s", point);
    COMMENT_ADD(comments, "%s",
                state_tense(call, "Target would be mounted", "Target was successfully mounted"));
    map_set(changes, "mount", value_bool(true));
    return true;
}

/* mount succeeds where a file system ignores an option, as tmpfs does with a new mode. */
static bool check_options(struct call *call, const char *point)
{
    const struct value *mount = mount_at(call, point);
    const struct value *missing = mount ? mount_changed_options(call, mount, "") : NULL;

    return missing &&
           (!missing->count ||
            error_set(call->err, "%s is mounted with %s, so %s did not take effect. It may after an unmount",
                      point, map_cstring(mount, "opts"), shown_options(missing)));
}

static bool make_point(struct call *call, const char *point, struct value *comments, struct value *changes)
{
    if (!call_bool(call, "mkmnt") || *point != '/' || !file_is_missing(point))
        return true;
    if (!call_is_test(call) && !dir_make(point, 0755, call->err))
        return false;
    COMMENT_ADD(comments, "%s %s created, not mounted", point, state_tense(call, "would be", "was"));
    map_set_text(changes, "mkmnt", point);
    return true;
}

/* `done` is what fstab_set or fstab_remove returned. */
static bool note_persisted(const struct call *call, const char *done, struct value *comments,
                           struct value *changes)
{
    if (!done || str_is(done, "present") || str_is(done, "absent"))
        return done != NULL;
    COMMENT_ADD(comments, "%s %s", call_cstring(call, "config"),
                state_tense(call, "would be updated", "was updated"));
    map_set_text(changes, "persist",
                 str_is(done, "new")      ? "new"
                 : str_is(done, "change") ? "update"
                                          : "purged");
    return true;
}

static struct value *conclude(struct call *call, bool ok, struct value *comments, const struct value *changes)
{
    if (!ok)
        return state_changes(state_failed(call, "%s", call->err->text), changes);
    if (!comments->count)
        COMMENT_ADD(comments, "Nothing needed to be changed");
    return state_report(call, comments, changes);
}

static struct value *mount_mounted(struct call *call)
{
    const char *point = point_named(call, "name");
    const struct value *row =
        STRLIST(call->arena, call_cstring(call, "device"), point, call_cstring(call, "fstype"),
                mount_options(call), call_cstring(call, "dump"), call_cstring(call, "pass_num"));
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);
    bool ok = (call_bool(call, "mount") ? ensure_now(call, row, comments, changes)
                                        : make_point(call, point, comments, changes)) &&
              (!call_bool(call, "persist") ||
               note_persisted(call, fstab_set(call, row, call_is_test(call)), comments, changes));
    bool has_mounted = !call_is_test(call) && (map_get(changes, "mount") || map_get(changes, "umount"));

    return conclude(call, ok && (!has_mounted || check_options(call, point)), comments, changes);
}

static struct value *mount_unmounted(struct call *call)
{
    const char *point = point_named(call, "name");
    const char *device = argument_text(call, "device");
    const struct value *mount = mount_at(call, point);
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);

    if (device && value_truthy(mount) && !mount_is_of(call, mount, device))
        return call_fail(call, "%s holds %s, not %s, so it stays mounted", point,
                         map_cstring(mount, "device"), device);
    if (!mount || (value_truthy(mount) && !call_is_test(call) && !mount_undo(call, point, false)))
        return NULL;
    COMMENT_ADD(comments, "Target %s unmounted",
                value_truthy(mount) ? state_tense(call, "would be", "was successfully") : "was already");
    if (value_truthy(mount))
        map_set(changes, "umount", value_bool(true));

    bool ok = !call_bool(call, "persist") ||
              note_persisted(call, fstab_remove(call, point, device, call_is_test(call)), comments, changes);

    return conclude(call, ok, comments, changes);
}

/* A row that the swap has already is left as it is, and its options, such as pri and discard, are used. */
static struct value *mount_swap(struct call *call)
{
    const char *name = fstab_unescaped(call->arena, call_cstring(call, "name"));
    const struct value *row = STRLIST(call->arena, name, "none", "swap", "defaults", "0", "0");
    const struct value *swaps = mount_swaps(call);
    const struct value *old = swaps ? fstab_find(call, row) : NULL;
    const char *device = mount_real_device(call, name);
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);

    if (!old || !tool_check_path(call, NULL, name))
        return NULL;

    bool is_listed = str_is(strlist_at(old, FSTAB_TYPE), "swap");

    if (map_get(swaps, device)) {
        COMMENT_ADD(comments, "Swap %s already active", name);
    } else if (call_is_test(call)) {
        COMMENT_ADD(comments, "Would activate the swap %s", name);
        map_set(changes, "swapon", value_bool(true));
    } else {
        swaps =
            TOOL_OUTPUT(call, "swapon",
                        is_listed ? arena_printf(call->arena, "--options=%s", strlist_at(old, FSTAB_OPTIONS))
                                  : NULL,
                        "--", name)
                ? mount_swaps(call)
                : NULL;
        if (!map_get(swaps, device))
            return swaps ? state_failed(call, "Swap %s failed to activate", name) : NULL;
        COMMENT_ADD(comments, "Swap %s activated", name);
        map_update(changes, map_get(swaps, device));
    }

    bool ok = !call_bool(call, "persist") || is_listed ||
              note_persisted(call, fstab_set(call, row, call_is_test(call)), comments, changes);

    return conclude(call, ok, comments, changes);
}

/* The state's name, in the form that `mount_by` asks for. */
static const char *device_named(struct call *call)
{
    const char *name = call_cstring(call, "name");
    char *form = arena_copy(call->arena, call_bytes(call, "mount_by"));

    for (char *at = form; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    if (!*form || str_starts(name, str_is(form, "DEVICE") ? "/" : arena_printf(call->arena, "%s=", form)))
        return name;

    const char *device = mount_real_device(call, name);
    const char *tag = *device == '/' && !str_is(form, "DEVICE") ? mount_device_tag(call, device, form) : NULL;

    if (tag)
        return arena_printf(call->arena, "%s=%s", form, tag);
    if (*device == '/' && str_is(form, "DEVICE"))
        return device;
    error_format(call->err, "Device %s cannot be converted to %s", name, call_cstring(call, "mount_by"));
    return NULL;
}

static struct value *mount_fstab_present(struct call *call)
{
    const char *device = device_named(call);
    const char *point = point_named(call, "fs_file");
    const char *options = strlist_join(strlist_from(call->arena, call_value(call, "fs_mntops")), ",");
    const struct value *row = STRLIST(call->arena, device, point, call_cstring(call, "fs_vfstype"), options,
                                      call_cstring(call, "fs_freq"), call_cstring(call, "fs_passno"));
    const char *done = device ? fstab_set(call, row, call_is_test(call)) : NULL;
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);
    bool mounts = call_bool(call, "mount") && !call_is_test(call) && *point == '/' && str_is(done, "new");
    bool ok = note_persisted(call, done, comments, changes) &&
              (!mounts || value_truthy(mount_at(call, point)) ||
               TOOL_OUTPUT(call, "mount", "--fstab", call_cstring(call, "config"), "--", point));

    return conclude(call, ok, comments, changes);
}

static struct value *mount_fstab_absent(struct call *call)
{
    const char *device = device_named(call);
    const char *done =
        device ? fstab_remove(call, point_named(call, "fs_file"), device, call_is_test(call)) : NULL;
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);
    bool ok = note_persisted(call, done, comments, changes);

    if (changes->count)
        map_set_text(changes, "persist", done);
    return conclude(call, ok, comments, changes);
}

static struct value *mount_mod_watch(struct call *call)
{
    const char *point = point_named(call, "name");

    if (!value_is_text(map_get(call->host->run.low, "sfun"), "mounted"))
        return state_good(call, "mount.%s does nothing on a watch", map_cstring(call->host->run.low, "sfun"));
    if (!call_is_test(call) && !mount_now(call, point, value_truthy(mount_at(call, point))))
        return NULL;
    return state_change(
        state_changed(call, "%s %s", point, state_tense(call, "would be remounted", "remounted")), "remount",
        value_bool(true));
}

/*
 * extra_mount_translate_options helps Salt to compare options with the kernel's spelling, which Brine does
 * not need.
 */
static const struct param mounted_params[] = {STATE_NAME,
                                              REQUIRED("device", PARAM_CSTRING),
                                              REQUIRED("fstype", PARAM_CSTRING),
                                              OPTIONAL("mkmnt", PARAM_BOOL, "False"),
                                              MOUNT_OPTIONS,
                                              FSTAB_NUMBERS,
                                              FSTAB_FILE,
                                              OPTIONAL("persist", PARAM_BOOL, "True"),
                                              OPTIONAL("mount", PARAM_BOOL, "True"),
                                              OPTIONAL("user", PARAM_CSTRING, "None"),
                                              FSTAB_MATCH_ON,
                                              OPTIONAL("device_name_regex", PARAM_ANY, "None"),
                                              OPTIONAL("hidden_opts", PARAM_ANY, "None"),
                                              OPTIONAL("extra_mount_invisible_options", PARAM_ANY, "None"),
                                              OPTIONAL("extra_mount_invisible_keys", PARAM_ANY, "None"),
                                              OPTIONAL("extra_mount_ignore_fs_keys", PARAM_ANY, "None"),
                                              OPTIONAL("extra_mount_translate_options", PARAM_ANY, "None"),
                                              OPTIONAL("bind_mount_copy_active_opts", PARAM_ANY, "None"),
                                              STRAY_KEYWORDS,
                                              {0}};

static const struct function functions[] = {
    {"mounted", mount_mounted, mounted_params, "Have a file system mounted, and in fstab."},
    {"unmounted", mount_unmounted,
     PARAMS(STATE_NAME, OPTIONAL("device", PARAM_CSTRING, "None"), FSTAB_FILE,
            OPTIONAL("persist", PARAM_BOOL, "False"), OPTIONAL("user", PARAM_CSTRING, "None"),
            STRAY_KEYWORDS),
     "Have nothing mounted at a path; with persist, not in fstab either.",
     DELETES("fstype opts mkmnt dump pass_num")},
    {"swap", mount_swap, PARAMS(STATE_NAME, OPTIONAL("persist", PARAM_BOOL, "True"), FSTAB_FILE),
     "Swap to a device or file."},
    {"fstab_present", mount_fstab_present,
     PARAMS(STATE_NAME, REQUIRED("fs_file", PARAM_CSTRING), REQUIRED("fs_vfstype", PARAM_CSTRING),
            OPTIONAL("fs_mntops", PARAM_ANY, "'defaults'"), OPTIONAL("fs_freq", PARAM_CSTRING, "'0'"),
            OPTIONAL("fs_passno", PARAM_CSTRING, "'0'"), FSTAB_FILE, OPTIONAL("mount", PARAM_BOOL, "True"),
            OPTIONAL("fs_mount", PARAM_BOOL, "True"), OPTIONAL("mount_by", PARAM_CSTRING, "None"),
            FSTAB_MATCH_ON, OPTIONAL("not_change", PARAM_BOOL, "False")),
     "Have a row in fstab."},
    {"fstab_absent", mount_fstab_absent,
     PARAMS(STATE_NAME, REQUIRED("fs_file", PARAM_CSTRING), FSTAB_FILE,
            OPTIONAL("mount_by", PARAM_CSTRING, "None")),
     "Remove a row from fstab."},
    {"mod_watch", mount_mod_watch,
     PARAMS(STATE_NAME, OPTIONAL("device", PARAM_CSTRING, "None"), OPTIONAL("fstype", PARAM_CSTRING, "None"),
            OPTIONAL("mkmnt", PARAM_BOOL, "False"), MOUNT_OPTIONS, OPTIONAL("user", PARAM_CSTRING, "None"),
            KWARGS("kwargs")),
     "React to a change in a watched state."},
    {0},
};

const struct module state_mount = {"mount", functions};
