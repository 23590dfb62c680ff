/*
 * file.retention_schedule: thinning out backups. The latest stay, and the first of each hour, day, week,
 * month and year.
 */
#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#include "modules/states/file/file.h"
#include "system/file/tree.h"

enum {
    HOUR = 60 * 60,
    DAY = 24 * HOUR,
    DAYS_PER_WEEK = 7,
    MONTHS_PER_YEAR = 12,
    MICROS_PER_SECOND = 1000000,
    NANOS_PER_MICRO = 1000,
};

enum retention_rule {
    MOST_RECENT,
    FIRST_OF_HOUR,
    FIRST_OF_DAY,
    FIRST_OF_WEEK,
    FIRST_OF_MONTH,
    FIRST_OF_YEAR,
    RULES
};

static const char *const rule_names[] = {
    "most_recent", "first_of_hour", "first_of_day", "first_of_week", "first_of_month", "first_of_year", NULL};

struct backup {
    const char *name;
    int64_t periods[RULES]; /* a number for the period that it is in, under each rule */
    bool is_retained;
};

struct backup_scan {
    const struct call *call;
    struct buffer backups; /* of struct backup */
    struct value *ignored;
};

/* As strptime, with Python's %f. All of the name must fit, and be a date that exists. */
static bool parse_name(struct arena *arena, const char *name, const char *format, struct tm *parts,
                       int64_t *micros)
{
    struct bytes before;
    struct bytes after;
    bool has_fraction = bytes_cut(bytes_of(format), BYTES("%f"), &before, &after);

    *parts = (struct tm){.tm_mday = 1};
    *micros = 0;
    name = strptime(name, arena_copy(arena, before), parts);
    if (name && has_fraction) {
        if (!isdigit((unsigned char)*name))
            return false;
        for (int64_t unit = MICROS_PER_SECOND / 10; unit && isdigit((unsigned char)*name); unit /= 10)
            *micros += unit * (*name++ - '0');
        name = strptime(name, after.data, parts);
    }

    struct tm checked = *parts;

    timegm(&checked);
    return name && !*name && checked.tm_mday == parts->tm_mday;
}

static bool note(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    struct backup_scan *scan = argument;
    struct arena *arena = scan->call->arena;
    const char *format = argument_text(scan->call, "strptime_format");
    int64_t micros = node->status->st_mtim.tv_nsec / NANOS_PER_MICRO;
    struct tm parts;

    node->prune = node->depth > 0;
    if (!node->depth)
        return true;
    if (format ? !parse_name(arena, node->name, format, &parts, &micros)
               : !localtime_r(&node->status->st_mtime, &parts)) {
        list_append_text(scan->ignored, node->name);
        return true;
    }

    int64_t offset = parts.tm_gmtoff;
    int64_t on_the_wall = timegm(&parts);
    int64_t midnight = on_the_wall - ((on_the_wall % DAY) + DAY) % DAY;
    struct backup backup = {
        arena_copy(arena, bytes_of(node->name)),
        {[MOST_RECENT] = (on_the_wall - offset) * MICROS_PER_SECOND + micros,
         [FIRST_OF_HOUR] = midnight + (int64_t)parts.tm_hour * HOUR,
         [FIRST_OF_DAY] = midnight,
         [FIRST_OF_WEEK] = midnight - (int64_t)(parts.tm_wday + DAYS_PER_WEEK - 1) % DAYS_PER_WEEK * DAY,
         [FIRST_OF_MONTH] = (int64_t)parts.tm_year * MONTHS_PER_YEAR + parts.tm_mon,
         [FIRST_OF_YEAR] = parts.tm_year}};

    buffer_add(&scan->backups, (struct bytes){(const char *)&backup, sizeof backup});
    return true;
}

static bool scan_in_zone(struct backup_scan *scan, const char *root, struct error *err)
{
    struct arena *arena = scan->call->arena;
    const char *zone = argument_text(scan->call, "timezone");
    const char *own = getenv("TZ");

    if (zone && path_type(path_join(arena, "/usr/share/zoneinfo", zone), true) != S_IFREG)
        return error_set(err, "There is no timezone %s", zone);
    if (own)
        own = arena_copy(arena, bytes_of(own));
    if (zone)
        setenv("TZ", zone, true);
    tzset();

    bool ok = tree_walk(&(struct tree_walk){root, note, .argument = scan}, err);

    if (own)
        setenv("TZ", own, true);
    else
        unsetenv("TZ");
    tzset();
    return ok;
}

static int latest_first(const void *left, const void *right)
{
    int64_t one = ((const struct backup *)left)->periods[MOST_RECENT];
    int64_t other = ((const struct backup *)right)->periods[MOST_RECENT];

    return (one < other) - (one > other);
}

static bool read_count(struct call *call, enum retention_rule rule, int64_t *count)
{
    const struct value *rule_count = map_get(call_value(call, "retain"), rule_names[rule]);
    const char *given = rule_count ? value_str(call->arena, rule_count) : NULL;
    char *end = NULL;

    *count = !given ? 0 : str_is(given, "all") ? INT32_MAX : strtoll(given, &end, 10);
    if (end && (*end || end == given || *count < 0 || *count > INT32_MAX))
        return error_set(call->err, "%s must be a number or all, not '%s'", rule_names[rule], given);
    /* Salt keeps one week more than it is asked to. */
    *count += given && rule == FIRST_OF_WEEK;
    return true;
}

/* Backups of the same moment stay or go together. */
static void retain(struct backup *backups, size_t total, enum retention_rule rule, int64_t count)
{
    for (size_t i = 0; i < total && count > 0; i++) {
        if (i + 1 < total && backups[i + 1].periods[rule] == backups[i].periods[rule])
            continue;
        for (size_t j = i + 1; j-- > 0 && latest_first(&backups[j], &backups[i]) == 0;)
            backups[j].is_retained = true;
        count--;
    }
}

static struct value *reversed_order(struct value *names)
{
    struct value *reversed = value_list(names->arena);

    list_sort(names);
    for (size_t i = names->count; i-- > 0;)
        list_append(reversed, names->items[i]);
    return reversed;
}

static struct value *remove_the_rest(struct call *call, const char *root, const struct backup *backups,
                                     size_t total, struct value *ignored)
{
    struct value *retained = value_list(call->arena);
    struct value *deleted = value_list(call->arena);
    bool ok = true;

    for (size_t i = 0; ok && i < total; i++) {
        ok = backups[i].is_retained || call_is_test(call) ||
             tree_remove(path_join(call->arena, root, backups[i].name), call->err);
        if (ok)
            list_append_text(backups[i].is_retained ? retained : deleted, backups[i].name);
    }

    struct value *result =
        !ok ? state_failed(call, "%s", call->err->text)
            : result_new(call->arena, deleted->count && call_is_test(call) ? RESULT_PENDING : RESULT_GOOD,
                         "%u backups %s removed from %s.\n", deleted->count,
                         state_tense(call, "would have been", "were"), root);

    if (!deleted->count)
        return result;
    state_change(result, "retained", reversed_order(retained));
    state_change(result, "deleted", reversed_order(deleted));
    return state_change(result, "ignored", reversed_order(ignored));
}

struct value *file_retention_schedule(struct call *call)
{
    const char *root = path_absolute_argument(call, "name");
    struct backup_scan scan = {call, .ignored = STRLIST(call->arena, ".", "..")};

    if (!root)
        return NULL;
    if (!call_bool(call, "retain") || map_other_key(call_value(call, "retain"), rule_names))
        return call_fail(call, "retain needs one or more of most_recent and first_of_hour, _day, _week, "
                               "_month and _year, and takes nothing else");
    if (!dir_exists(root))
        return call_fail(call, "name is not a directory");

    bool ok = scan_in_zone(&scan, root, call->err);
    struct backup *backups = (struct backup *)scan.backups.data;
    size_t total = scan.backups.len / sizeof *backups;

    arena_defer(call->arena, free, backups);
    if (total)
        qsort(backups, total, sizeof *backups, latest_first);
    for (enum retention_rule rule = 0; ok && rule < RULES; rule++) {
        int64_t count;

        ok = read_count(call, rule, &count);
        retain(backups, total, rule, count);
    }
    return ok ? remove_the_rest(call, root, backups, total, scan.ignored) : NULL;
}
