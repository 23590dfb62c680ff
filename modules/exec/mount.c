/* The execution module mount: file systems and swap. */
#include "system/mount.h"
#include "system/fstab.h"
#include "system/proc/mounts.h"

/* The columns of /proc/self/mountinfo, and of what follows its dash. */
static const char *const OWN_COLUMNS[] = {"mountid", "parentid", "major", "root", "name", "opts"};
static const char *const SHARED_COLUMNS[] = {"fstype", "device", "superopts"};

static void set_columns(struct value *mount, const char *const *names, size_t count, struct bytes text)
{
    const struct value *words = list_split(mount->arena, text, BYTES(" "));

    for (size_t i = 0; i < count; i++) {
        const char *word = fstab_unescaped(mount->arena, strlist_at(words, i));

        map_set(mount, names[i],
                str_ends(names[i], "opts") ? strlist_split_at(mount->arena, word, ",")
                                           : value_text(mount->arena, word));
    }
}

static void set_tag(struct call *call, struct value *mount, const char *key, const char *tag)
{
    const char *device = map_cstring(mount, "device");
    const char *text = str_starts(device, "/dev/") ? mount_device_tag(call, device, tag) : NULL;

    map_set(mount, key, text ? value_text(call->arena, text) : value_null());
}

static struct value *extended(struct call *call)
{
    const struct line_file *table = line_file_load(call->arena, "/proc/self/mountinfo", call->err);
    struct value *mounts = value_map(call->arena);

    for (size_t i = 0; table && i < table->lines->count; i++) {
        struct value *mount = value_map(call->arena);
        struct bytes own;
        struct bytes shared = BYTES("");

        bytes_cut(value_content(table->lines->items[i]), BYTES(" - "), &own, &shared);
        set_columns(mount, OWN_COLUMNS, COUNT_OF(OWN_COLUMNS), own);
        set_columns(mount, SHARED_COLUMNS, COUNT_OF(SHARED_COLUMNS), shared);

        const struct value *numbers = strlist_split_at(call->arena, map_cstring(mount, "major"), ":");

        map_set_text(mount, "major", strlist_at(numbers, 0));
        map_set_text(mount, "minor", strlist_at(numbers, 1));
        map_set(mount, "alt_device", map_get(mount, "device"));
        set_tag(call, mount, "device_uuid", "UUID");
        set_tag(call, mount, "device_label", "LABEL");
        map_put(mounts, map_remove(mount, "name"), mount);
    }
    return table ? mounts : NULL;
}

static struct value *mount_active(struct call *call)
{
    if (call_bool(call, "extended"))
        return extended(call);

    struct value *mounts = mounts_by_point(call->arena, call->err);

    for (size_t i = 0; mounts && i < mounts->count; i++) {
        struct value *mount = mounts->entries[i].value;

        map_set(mount, "opts", strlist_split_at(call->arena, map_cstring(mount, "opts"), ","));
        map_remove(mount, "mountpoint");
    }
    return mounts;
}

static struct value *mount_is_mounted(struct call *call)
{
    const struct value *mounts = mounts_by_point(call->arena, call->err);

    return mounts ? value_bool(map_get(mounts, call_cstring(call, "name"))) : NULL;
}

static struct value *mount_fstab(struct call *call)
{
    static const char *const names[] = {"device", "name", "fstype", "opts", "dump", "pass"};
    const struct line_file *fstab = line_file_load(call->arena, call_cstring(call, "config"), call->err);
    struct value *rows = value_map(call->arena);

    for (size_t i = 0; fstab && i < fstab->lines->count; i++) {
        const struct value *row = fstab_row(fstab, i);
        const char *key = strlist_at(row, FSTAB_POINT);

        while (map_get(rows, key)) /* as for a second swap */
            key = arena_printf(call->arena, "%s_", key);
        for (size_t column = 0; row->count > FSTAB_PASS && column < COUNT_OF(names); column++) {
            if (column != FSTAB_POINT)
                map_set(map_within(rows, key), names[column],
                        column == FSTAB_OPTIONS ? strlist_split_at(call->arena, strlist_at(row, column), ",")
                                                : row->items[column]);
        }
    }
    return fstab ? rows : NULL;
}

static struct value *mount_set_fstab(struct call *call)
{
    const struct value *row = STRLIST(call->arena, call_cstring(call, "device"), call_cstring(call, "name"),
                                      call_cstring(call, "fstype"), mount_options(call),
                                      call_cstring(call, "dump"), call_cstring(call, "pass_num"));

    return text_or_failure(call, fstab_set(call, row, call_bool(call, "test")));
}

static struct value *mount_rm_fstab(struct call *call)
{
    return true_or_failure(
        fstab_remove(call, call_cstring(call, "name"), call_cstring(call, "device"), false));
}

/* To remount what is not mounted is to mount it. */
static struct value *mount_mount(struct call *call)
{
    bool again = str_is(call->function->name, "remount") && value_truthy(mount_is_mounted(call));

    return true_or_failure(mount_now(call, call_cstring(call, "name"), again));
}

static struct value *mount_umount(struct call *call)
{
    return true_or_failure(mount_undo(call, call_cstring(call, call_bool(call, "device") ? "device" : "name"),
                                      call_bool(call, "lazy")));
}

static struct value *mount_swapon(struct call *call)
{
    const char *device = mount_real_device(call, call_cstring(call, "name"));
    struct value *words = STRLIST(call->arena, "swapon");
    bool is_new = !map_get(mount_swaps(call), device);
    struct value *result = value_map(call->arena);

    strlist_add_option(words, "--priority", call_cstring(call, "priority"));
    if (is_new && !(tool_check_path(call, NULL, call_cstring(call, "name")) &&
                    tool_output(call, &(struct tool){STRLIST_ADD(words, "--", device)})))
        return NULL;

    struct value *swaps = mount_swaps(call);

    if (!swaps)
        return NULL;
    map_set(result, "stats", map_within(swaps, device));
    map_set(result, "new", value_bool(is_new));
    return result;
}

/* None if it was not in use. */
static struct value *mount_swapoff(struct call *call)
{
    const char *device = mount_real_device(call, call_cstring(call, "name"));
    const struct value *swaps = mount_swaps(call);

    if (swaps && !map_get(swaps, device))
        return value_null();
    return true_or_failure(swaps && TOOL_OUTPUT(call, "swapoff", "--", device));
}

static const struct param mount_params[] = {REQUIRED("name", PARAM_CSTRING),
                                            OPTIONAL("device", PARAM_CSTRING, "None"),
                                            OPTIONAL("mkmnt", PARAM_BOOL, "False"),
                                            OPTIONAL("fstype", PARAM_CSTRING, "None"),
                                            MOUNT_OPTIONS,
                                            OPTIONAL("user", PARAM_CSTRING, "None"),
                                            {0}};

static const struct function functions[] = {
    {"active", mount_active, PARAMS(OPTIONAL("extended", PARAM_BOOL, "False")), "Describe what is mounted."},
    {"fstab", mount_fstab, PARAMS(FSTAB_FILE), "Describe the rows of fstab."},
    {"is_mounted", mount_is_mounted, PARAMS(REQUIRED("name", PARAM_CSTRING)),
     "Say whether something is mounted at a path."},
    {"mount", mount_mount, mount_params, "Mount a file system."},
    {"remount", mount_mount, mount_params, "Give a mounted file system other options."},
    {"rm_fstab", mount_rm_fstab,
     PARAMS(REQUIRED("name", PARAM_CSTRING), REQUIRED("device", PARAM_CSTRING), FSTAB_FILE),
     "Remove a row of fstab."},
    {"set_fstab", mount_set_fstab,
     PARAMS(REQUIRED("name", PARAM_CSTRING), REQUIRED("device", PARAM_CSTRING),
            REQUIRED("fstype", PARAM_CSTRING), MOUNT_OPTIONS, FSTAB_NUMBERS, FSTAB_FILE,
            OPTIONAL("test", PARAM_BOOL, "False"), FSTAB_MATCH_ON,
            OPTIONAL("not_change", PARAM_BOOL, "False")),
     "Add or change a row of fstab."},
    {"swapoff", mount_swapoff, PARAMS(REQUIRED("name", PARAM_CSTRING)), "Stop swapping to a device or file."},
    {"swapon", mount_swapon,
     PARAMS(REQUIRED("name", PARAM_CSTRING), OPTIONAL("priority", PARAM_CSTRING, "None")),
     "Swap to a device or file."},
    {"swaps", mount_swaps, NO_PARAMS, "Describe the swap that is in use."},
    {"umount", mount_umount,
     PARAMS(REQUIRED("name", PARAM_CSTRING), OPTIONAL("device", PARAM_CSTRING, "None"),
            OPTIONAL("user", PARAM_CSTRING, "None"), KEYWORDS_ONLY, OPTIONAL("lazy", PARAM_BOOL, "False")),
     "Unmount a file system."},
    {0},
};

const struct module exec_mount = {"mount", functions};
