#include "system/proc/logins.h"

#include <utmpx.h>

#define FIELD_TEXT(arena, field) value_string(arena, (struct bytes){field, strnlen(field, sizeof(field))})

struct value *logins_list(struct arena *arena)
{
    struct value *logins = value_list(arena);

    setutxent();
    for (const struct utmpx *entry; (entry = getutxent());) {
        if (entry->ut_type != USER_PROCESS)
            continue;

        struct value *login = value_map(arena);

        map_set(login, "name", FIELD_TEXT(arena, entry->ut_user));
        map_set(login, "terminal", FIELD_TEXT(arena, entry->ut_line));
        map_set(login, "host", FIELD_TEXT(arena, entry->ut_host));
        map_set(login, "started", value_float(arena, entry->ut_tv.tv_sec));
        map_set_int(login, "pid", entry->ut_pid);
        list_append(logins, login);
    }
    endutxent();
    return logins;
}
