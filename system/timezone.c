#include "system/timezone.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "system/file/backup.h"
#include "system/line_file.h"
#include "system/systemd.h"

#define ZONES "/usr/share/zoneinfo/"
#define LOCALTIME "/etc/localtime"
#define DEBIAN_ZONE "/etc/timezone"
#define ADJTIME "/etc/adjtime"

enum {
    ADJTIME_CLOCK_LINE = 2,
};

static const char *path_of(struct call *call, const char *zone)
{
    return arena_printf(call->arena, ZONES "%s", zone);
}

/* NULL unless /etc/localtime is a link to a zone, or is missing. */
static const char *linked_zone(struct call *call)
{
    const char *target = path_link_target(call->arena, LOCALTIME);
    const char *dir = target ? strstr(target, ZONES) : NULL;

    if (dir)
        return dir + strlen(ZONES);
    return file_is_missing(LOCALTIME) ? "UTC" : NULL;
}

static bool has_rules_of(struct call *call, const char *zone)
{
    struct bytes in_force;
    struct bytes rules;

    return file_read(call->arena, path_of(call, zone), &rules, call->err) &&
           file_read(call->arena, LOCALTIME, &in_force, call->err) && bytes_equal(in_force, rules);
}

/* If /etc/localtime is a copy, the name in /etc/timezone counts only if the copy has that zone's rules. */
const char *timezone_current(struct call *call)
{
    const char *linked = linked_zone(call);
    struct bytes named;

    if (linked)
        return linked;
    if (file_read(call->arena, DEBIAN_ZONE, &named, call->err) &&
        has_rules_of(call, str_trimmed(call->arena, named)))
        return str_trimmed(call->arena, named);

    const struct value *paths = strlist_glob(call->arena, ZONES "[A-Z]*{,/*,/*/*}");
    const char *found = NULL;

    /* A link is another name for a zone, and so the second choice. */
    for (size_t i = 0; i < paths->count; i++) {
        struct stat status;

        if (!has_rules_of(call, strlist_at(paths, i) + strlen(ZONES)))
            continue;
        found = strlist_at(paths, i) + strlen(ZONES);
        if (lstat(strlist_at(paths, i), &status) == 0 && S_ISREG(status.st_mode))
            break;
    }
    return found;
}

static bool check_zone(struct call *call, const char *zone)
{
    struct bytes rules;

    return (!strstr(zone, "..") && file_read(call->arena, path_of(call, zone), &rules, call->err) &&
            bytes_starts_with(rules, BYTES("TZif"))) ||
           error_set(call->err, "Zone does not exist: %s", path_of(call, zone));
}

bool timezone_is(struct call *call, const char *zone)
{
    const char *linked = linked_zone(call);

    return linked ? str_is(linked, zone) : has_rules_of(call, zone);
}

bool timezone_set(struct call *call, const char *zone)
{
    const char *temp = arena_printf(call->arena, "/etc/.localtime.%d", (int)getpid());

    if (!check_zone(call, zone) || !backup_before_replacing(call, LOCALTIME) ||
        !backup_before_change(call, DEBIAN_ZONE))
        return false;
    if (symlink(path_of(call, zone), temp) == -1 || rename(temp, LOCALTIME) == -1) {
        error_format_errno(call->err, "cannot replace " LOCALTIME);
        unlink(temp);
        return false;
    }
    return !file_exists(DEBIAN_ZONE) ||
           atomic_file_write(DEBIAN_ZONE, bytes_of(arena_printf(call->arena, "%s\n", zone)), call->err);
}

bool timezone_clock_is_utc(struct call *call)
{
    const struct line_file *file = line_file_load(call->arena, ADJTIME, call->err);

    return !file || !str_is(line_file_line(file, ADJTIME_CLOCK_LINE), "LOCAL");
}

bool timezone_set_clock(struct call *call, bool utc)
{
    if (systemd_is_running())
        return TOOL_OUTPUT(call, "timedatectl", "set-local-rtc", utc ? "false" : "true");

    struct line_file *file = line_file_load(call->arena, ADJTIME, call->err);

    if (!file)
        return false;
    if (file->lines->count <= ADJTIME_CLOCK_LINE)
        file->lines = STRLIST(call->arena, "0.0 0 0.0", "0", "");
    line_file_set(file, ADJTIME_CLOCK_LINE, utc ? "UTC" : "LOCAL");
    return line_file_save(call, file);
}
