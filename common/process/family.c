#include "common/process/family.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/value.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_START_TIME = 22,
};

static const char *stat_field(struct arena *arena, long pid, int wanted)
{
    struct bytes stat;
    struct error ended;

    if (!file_read(arena, arena_printf(arena, "/proc/%ld/stat", pid), &stat, &ended))
        return NULL;

    /* The second field is the program's name in brackets, and may hold anything. */
    char *rest = strrchr(stat.data, ')');
    const char *field = NULL;

    for (int number = FIELD_STATE - 1; number <= wanted; number++)
        field = strsep(&rest, " ");
    return field;
}

const char *family_birthmark(struct arena *arena, pid_t pid)
{
    const char *state = stat_field(arena, pid, FIELD_STATE);
    const char *start = stat_field(arena, pid, FIELD_START_TIME);
    struct bytes boot;
    struct error hidden;

    if (!state || !start || *state == 'Z')
        return NULL;
    if (!file_read(arena, "/proc/sys/kernel/random/boot_id", &boot, &hidden))
        boot = BYTES("");
    return arena_printf(arena, "%.*s/%s", BYTES_ARGS(bytes_trim(boot)), start);
}

/* For each parent's pid, a list of its children's. */
static struct value *children_by_parent(struct arena *arena)
{
    struct value *families = value_map(arena);
    DIR *proc = opendir("/proc");

    if (!proc)
        return families;
    for (const struct dirent *entry = readdir(proc); entry; entry = readdir(proc)) {
        long pid = strtol(entry->d_name, NULL, 10);
        const char *field = pid > 0 ? stat_field(arena, pid, FIELD_PARENT) : NULL;

        if (!field)
            continue;

        const struct value *parent = value_int(arena, strtol(field, NULL, 10));

        if (!map_find(families, parent))
            map_put(families, parent, value_list(arena));
        list_append(map_find(families, parent), value_int(arena, pid));
    }
    closedir(proc);
    return families;
}

/* The process, then its descendants. */
static struct value *list_family(struct arena *arena, pid_t pid)
{
    struct value *families = children_by_parent(arena);
    struct value *family = value_list(arena);

    list_append(family, value_int(arena, pid));
    for (size_t i = 0; i < family->count; i++) {
        const struct value *children = map_delete(families, family->items[i]);

        if (children)
            list_extend(family, children);
    }
    return family;
}

/* What to give kill() so that each gets the signal once: its group, if one of the family leads that. */
static struct value *list_targets(struct arena *arena, const struct value *family)
{
    struct value *targets = value_list(arena);

    for (size_t i = 0; i < family->count; i++) {
        pid_t member = (pid_t)family->items[i]->integer;
        pid_t group = getpgid(member);
        bool is_theirs = group != getpgrp() && list_contains(family, value_int(arena, group));
        struct value *target = value_int(arena, is_theirs ? -group : member);

        if (!list_contains(targets, target))
            list_append(targets, target);
    }
    return targets;
}

bool family_signal(pid_t pid, int number)
{
    if (pid <= 1)
        return false;

    /* All are listed before any is signalled: a group outlives its leader, who may die with its parent. */
    struct arena *arena = arena_new();
    const struct value *targets = list_targets(arena, list_family(arena, pid));
    bool found = kill((pid_t)targets->items[0]->integer, number) == 0;

    for (size_t i = 1; found && i < targets->count; i++)
        kill((pid_t)targets->items[i]->integer, number);
    arena_free(arena);
    return found;
}
