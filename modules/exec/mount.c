/* File systems and swap. */
#include "modules/exec/admin/fstab.h"
#include "modules/machine/mounts.h"

static struct value *mount_active(struct call *call)
{
    struct value *mounts = mounts_by_point(call->arena, call->err);

    for (size_t i = 0; mounts && i < mounts->count; i++) {
        struct value *mount = mounts->entries[i].value;

        map_set(mount, "opts", words_split_at(call->arena, map_cstring(mount, "opts"), ","));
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
    const struct sheet *fstab = sheet_load(call->arena, call_cstring(call, "config"), call->err);
    struct value *rows = value_map(call->arena);

    for (size_t i = 0; fstab && i < fstab->lines->count; i++) {
        const struct value *row = fstab_row(fstab, i);

        for (size_t column = 0; row->count > FSTAB_PASS && column < COUNT_OF(names); column++) {
            if (column != FSTAB_POINT)
                map_set(map_within(rows, word_at(row, FSTAB_POINT)), names[column],
                        column == FSTAB_OPTIONS ? words_split_at(call->arena, word_at(row, column), ",")
                                                : row->items[column]);
        }
    }
    return fstab ? rows : NULL;
}

static struct value *mount_set_fstab(struct call *call)
{
    const struct value *row = WORDS(call->arena, call_cstring(call, "device"), call_cstring(call, "name"),
                                    call_cstring(call, "fstype"), mount_options(call),
                                    call_cstring(call, "dump"), call_cstring(call, "pass_num"));

    return text_or_failure(call, fstab_set(call, row, call_bool(call, "test")));
}

static struct value *mount_rm_fstab(struct call *call)
{
    return true_or_failure(
        fstab_remove(call, call_cstring(call, "name"), call_cstring(call, "device"), false));
}

static struct value *mount_mount(struct call *call)
{
    return true_or_failure(
        mount_now(call, call_cstring(call, "name"), str_is(call->function->name, "remount")));
}

/* umount, swapon and swapoff. */
static struct value *mount_run_namesake(struct call *call)
{
    return true_or_failure(TOOL_OUTPUT(call, call->function->name, "--", call_cstring(call, "name")));
}

static const struct param mount_params[] = {NEEDS_TEXT("name"),
                                            MAYBE_TEXT("device"),
                                            SWITCH_OFF("mkmnt"),
                                            MAYBE_TEXT("fstype"),
                                            MOUNT_OPTIONS,
                                            MAYBE_TEXT("user"),
                                            {0}};

static const struct function functions[] = {
    {"active", mount_active, PARAMS(LACKING("extended", "False")), "Describe what is mounted."},
    {"fstab", mount_fstab, PARAMS(FSTAB_FILE), "Describe the rows of fstab."},
    {"is_mounted", mount_is_mounted, PARAMS(NEEDS_TEXT("name")),
     "Say whether something is mounted at a path."},
    {"mount", mount_mount, mount_params, "Mount a file system."},
    {"remount", mount_mount, mount_params, "Give a mounted file system other options."},
    {"rm_fstab", mount_rm_fstab, PARAMS(NEEDS_TEXT("name"), NEEDS_TEXT("device"), FSTAB_FILE),
     "Remove a row of fstab."},
    {"set_fstab", mount_set_fstab,
     PARAMS(NEEDS_TEXT("name"), NEEDS_TEXT("device"), NEEDS_TEXT("fstype"), MOUNT_OPTIONS, FSTAB_NUMBERS,
            FSTAB_FILE, SWITCH_OFF("test")),
     "Add or change a row of fstab."},
    {"swapoff", mount_run_namesake, PARAMS(NEEDS_TEXT("name")), "Stop swapping to a device or file."},
    {"swapon", mount_run_namesake, PARAMS(NEEDS_TEXT("name"), LACKING("priority", "None")),
     "Swap to a device or file."},
    {"swaps", mount_swaps, NO_PARAMS, "Describe the swap that is in use."},
    {"umount", mount_run_namesake, PARAMS(NEEDS_TEXT("name")), "Unmount a file system."},
    {0},
};

const struct module exec_mount = {"mount", functions};
