/* Mounted file systems and swap, now and in fstab. */
#include <stdlib.h>

#include "modules/exec/admin/fstab.h"
#include "modules/exec/file/path.h"
#include "modules/machine/mounts.h"
#include "modules/states/admin/report.h"

/* As the kernel names it: without links, and for UUID=… and its kin the device itself. */
static const char *real_path(struct arena *arena, const char *name)
{
    static const char *const tags[][2] = {
        {"UUID=", "uuid"}, {"LABEL=", "label"}, {"PARTUUID=", "partuuid"}, {"PARTLABEL=", "partlabel"}};
    const char *path = name;

    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (str_starts(name, tags[i][0]))
            path = arena_printf(arena, "/dev/disk/by-%s/%s", tags[i][1], name + strlen(tags[i][0]));
    }

    char *real = *path == '/' ? realpath(path, NULL) : NULL;

    arena_defer(arena, free, real);
    return real ? real : name;
}

static bool has_option(const struct call *call, const char *option)
{
    return words_have(words_split_at(call->arena, mount_options(call), ","), option);
}

/* Only block devices can be compared: a bind, a loop or a name such as tmpfs shows as something else. */
static bool is_other_device(const struct call *call, const struct value *mount)
{
    const char *wanted = real_path(call->arena, call_cstring(call, "device"));
    const char *now = real_path(call->arena, map_cstring(mount, "device"));

    return path_type(wanted, true) == S_IFBLK && path_type(now, true) == S_IFBLK && !str_is(wanted, now);
}

/* Of the options that every file system shows while they are in force. The rest are its own affair. */
static const char *missing_option(const struct call *call, const struct value *mount)
{
    static const char *const shown[] = {"ro",     "rw",      "nosuid",      "nodev",
                                        "noexec", "noatime", "nodiratime",  "relatime",
                                        "sync",   "dirsync", "nosymfollow", "lazytime"};
    const struct value *now = words_split_at(call->arena, map_cstring(mount, "opts"), ",");

    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (has_option(call, shown[i]) && !words_have(now, shown[i]))
            return shown[i];
    }
    return NULL;
}

static bool settle_now(struct call *call, const char *point, struct value *comments, struct value *changes)
{
    const struct value *mounts = mounts_by_point(call->arena, call->err);
    const struct value *mount = map_get(mounts, real_path(call->arena, point));
    bool dry = call_is_dry(call);

    if (!mounts)
        return false;
    if (mount && is_other_device(call, mount)) {
        map_set(changes, "umount",
                value_printf(call->arena,
                             "Forced unmount because devices don't match. Wanted: %s, current: %s",
                             call_cstring(call, "device"), map_cstring(mount, "device")));
        if (!dry && !TOOL_OUTPUT(call, "umount", "--", point))
            return false;
        mount = NULL;
    }
    if (!mount) {
        COMMENT_ADD(comments, "%s",
                    state_tense(call, "Target would be mounted", "Target was successfully mounted"));
        map_set(changes, "mount", value_bool(true));
        return dry || mount_now(call, point, false);
    }
    COMMENT_ADD(comments, "Target was already mounted");
    if (!missing_option(call, mount))
        return true;
    map_set(changes, "umount",
            value_printf(call->arena, "Forced remount because options (%s) changed",
                         missing_option(call, mount)));
    return dry || mount_now(call, point, true);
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
        return NULL;
    if (!comments->count)
        COMMENT_ADD(comments, "Nothing needed to be changed");
    return state_report(call, comments, changes);
}

static struct value *mount_mounted(struct call *call)
{
    const char *point = path_without_last_slash(call->arena, call_cstring(call, "name"));
    const struct value *row =
        WORDS(call->arena, call_cstring(call, "device"), point, call_cstring(call, "fstype"),
              mount_options(call), call_cstring(call, "dump"), call_cstring(call, "pass_num"));
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);
    bool ok = (!call_bool(call, "mount") || settle_now(call, point, comments, changes)) &&
              (!call_bool(call, "persist") ||
               note_persisted(call, fstab_set(call, row, call_is_dry(call)), comments, changes));

    return conclude(call, ok, comments, changes);
}

static struct value *mount_unmounted(struct call *call)
{
    const char *point = call_cstring(call, "name");
    const struct value *mounts = mounts_by_point(call->arena, call->err);
    bool is_mounted = map_get(mounts, real_path(call->arena, point));
    struct value *comments =
        WORDS(call->arena, !is_mounted ? "Target was already unmounted"
                                       : state_tense(call, "Target would be unmounted",
                                                     "Target was successfully unmounted"));
    struct value *changes = value_map(call->arena);

    if (is_mounted)
        map_set(changes, "umount", value_bool(true));

    bool ok =
        mounts &&
        (!is_mounted || call_is_dry(call) ||
         tool_output(call, &(struct tool){WORDS(call->arena, "umount", "--", point),
                                          .user = call_cstring(call, "user")})) &&
        (!call_bool(call, "persist") ||
         note_persisted(call, fstab_remove(call, point, call_cstring(call, "device"), call_is_dry(call)),
                        comments, changes));

    return conclude(call, ok, comments, changes);
}

static struct value *mount_swap(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *swaps = mount_swaps(call);
    bool is_active = map_get(swaps, real_path(call->arena, name));
    struct value *comments = WORDS(
        call->arena, arena_printf(call->arena, "Swap %s %s", name,
                                  is_active ? "already active"
                                            : state_tense(call, "is set to be activated", "activated")));
    struct value *changes = value_map(call->arena);

    if (!is_active)
        map_set(changes, "swapon", value_bool(true));

    bool ok = swaps && (is_active || call_is_dry(call) || TOOL_OUTPUT(call, "swapon", "--", name)) &&
              (!call_bool(call, "persist") ||
               note_persisted(call,
                              fstab_set(call, WORDS(call->arena, name, "none", "swap", "defaults", "0", "0"),
                                        call_is_dry(call)),
                              comments, changes));

    return conclude(call, ok, comments, changes);
}

static struct value *mount_fstab_present(struct call *call)
{
    const char *options = words_join(words_from(call->arena, call_value(call, "fs_mntops")), ",");
    const struct value *row = WORDS(call->arena, call_cstring(call, "name"), call_cstring(call, "fs_file"),
                                    call_cstring(call, "fs_vfstype"), options, call_cstring(call, "fs_freq"),
                                    call_cstring(call, "fs_passno"));
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);
    bool mounts = call_bool(call, "mount") && call_bool(call, "fs_mount") && !call_is_dry(call) &&
                  *word_at(row, FSTAB_POINT) == '/';
    bool ok = note_persisted(call, fstab_set(call, row, call_is_dry(call)), comments, changes) &&
              (!changes->count || !mounts ||
               map_get(mounts_by_point(call->arena, call->err), word_at(row, FSTAB_POINT)) ||
               TOOL_OUTPUT(call, "mount", "--fstab", call_cstring(call, "config"), "--",
                           word_at(row, FSTAB_POINT)));

    return conclude(call, ok, comments, changes);
}

static struct value *mount_fstab_absent(struct call *call)
{
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);

    return conclude(call,
                    note_persisted(call,
                                   fstab_remove(call, call_cstring(call, "fs_file"),
                                                call_cstring(call, "name"), call_is_dry(call)),
                                   comments, changes),
                    comments, changes);
}

static struct value *mount_mod_watch(struct call *call)
{
    const char *point = call_cstring(call, "name");

    if (!value_is_text(map_get(call->host->state, "sfun"), "mounted"))
        return state_good(call, "Watch not supported in %s at this time",
                          map_cstring(call->host->state, "sfun"));
    if (!call_is_dry(call) && !mount_now(call, point, true))
        return NULL;
    return state_change(
        state_changed(call, "%s %s", point, state_tense(call, "would be remounted", "remounted")), "remount",
        value_bool(true));
}

/* The last five tell Salt which options to overlook, and Brine overlooks all that are not the kernel's own.
 */
static const struct param mounted_params[] = {STATE_NAME,
                                              NEEDS_TEXT("device"),
                                              NEEDS_TEXT("fstype"),
                                              SWITCH_OFF("mkmnt"),
                                              MOUNT_OPTIONS,
                                              FSTAB_NUMBERS,
                                              FSTAB_FILE,
                                              SWITCH_ON("persist"),
                                              SWITCH_ON("mount"),
                                              MAYBE_TEXT("user"),
                                              LACKING("match_on", "'auto'"),
                                              MAYBE_ANY("hidden_opts"),
                                              MAYBE_ANY("extra_mount_invisible_options"),
                                              MAYBE_ANY("extra_mount_invisible_keys"),
                                              MAYBE_ANY("extra_mount_ignore_fs_keys"),
                                              MAYBE_ANY("extra_mount_translate_options"),
                                              STRAY_KEYWORDS,
                                              {0}};

static const struct function functions[] = {
    {"mounted", mount_mounted, mounted_params, "Have a file system mounted, and in fstab."},
    {"unmounted", mount_unmounted,
     PARAMS(STATE_NAME, MAYBE_TEXT("device"), FSTAB_FILE, SWITCH_OFF("persist"), MAYBE_TEXT("user"),
            STRAY_KEYWORDS),
     "Have nothing mounted at a path; with persist, not in fstab either."},
    {"swap", mount_swap, PARAMS(STATE_NAME, SWITCH_ON("persist"), FSTAB_FILE), "Swap to a device or file."},
    {"fstab_present", mount_fstab_present,
     PARAMS(STATE_NAME, NEEDS_TEXT("fs_file"), NEEDS_TEXT("fs_vfstype"),
            OPTIONAL("fs_mntops", PARAM_ANY, "'defaults'"), OPTIONAL("fs_freq", PARAM_CSTRING, "'0'"),
            OPTIONAL("fs_passno", PARAM_CSTRING, "'0'"), FSTAB_FILE, SWITCH_ON("mount"),
            SWITCH_ON("fs_mount"), LACKING("mount_by", "None"), LACKING("match_on", "'auto'"),
            LACKING("not_change", "False")),
     "Have a row in fstab."},
    {"fstab_absent", mount_fstab_absent,
     PARAMS(STATE_NAME, NEEDS_TEXT("fs_file"), FSTAB_FILE, LACKING("mount_by", "None")),
     "Remove a row from fstab."},
    {"mod_watch", mount_mod_watch,
     PARAMS(STATE_NAME, MAYBE_TEXT("device"), MAYBE_TEXT("fstype"), SWITCH_OFF("mkmnt"), MOUNT_OPTIONS,
            MAYBE_TEXT("user"), KWARGS("kwargs")),
     "React to a change in a watched state."},
    {0},
};

const struct module state_mount = {"mount", functions};
