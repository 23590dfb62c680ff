#include "common/process/proc.h"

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
    FIELD_COUNT,
};

/* Sets each of `fields` from FIELD_STATE on; those that are missing stay NULL. */
static void read_stat(struct arena *arena, long pid, const char *fields[FIELD_COUNT])
{
    struct bytes stat;
    struct error ended;

    if (!file_read(arena, arena_printf(arena, "/proc/%ld/stat", pid), &stat, &ended))
        return;

    /* The second field is the program's name in brackets, and may hold anything. */
    char *rest = strrchr(stat.data, ')');

    for (int number = FIELD_STATE - 1; number < FIELD_COUNT; number++)
        fields[number] = strsep(&rest, " ");
}

static const char *parent_of(struct arena *arena, long pid)
{
    const char *fields[FIELD_COUNT] = {0};

    read_stat(arena, pid, fields);
    return fields[FIELD_PARENT];
}

const char *proc_boot_id(struct arena *arena)
{
    struct bytes boot;
    struct error hidden;

    return file_read(arena, "/proc/sys/kernel/random/boot_id", &boot, &hidden)
               ? arena_copy(arena, bytes_trim(boot))
               : "";
}

const char *proc_start_time(struct arena *arena, pid_t pid)
{
    const char *fields[FIELD_COUNT] = {0};

    read_stat(arena, pid, fields);
    if (!fields[FIELD_START_TIME] || *fields[FIELD_STATE] == 'Z')
        return NULL;
    return arena_printf(arena, "%s/%s", proc_boot_id(arena), fields[FIELD_START_TIME]);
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
        const char *field = pid > 0 ? parent_of(arena, pid) : NULL;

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
static struct value *list_tree(struct arena *arena, pid_t pid)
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

/*
 * What to give kill() so that each process gets the signal once: its group, if a process of the tree leads
 * that.
 */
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

bool proc_signal_tree(pid_t pid, int number)
{
    if (pid <= 1)
        return false;

    /* All are listed before any is signalled: a group outlives its leader, who may die with its parent. */
    struct arena *arena = arena_new();
    const struct value *targets = list_targets(arena, list_tree(arena, pid));
    bool found = kill((pid_t)targets->items[0]->integer, number) == 0;

    for (size_t i = 1; found && i < targets->count; i++)
        kill((pid_t)targets->items[i]->integer, number);
    arena_free(arena);
    return found;
}
