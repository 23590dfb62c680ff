/* The state module timezone: the machine's time zone. */
#include "system/timezone.h"

#include "modules/states/common/report.h"

static struct value *timezone_system(struct call *call)
{
    const char *zone = call_cstring(call, "name");
    bool utc = call_bool(call, "utc");
    bool test = call_is_test(call);
    struct value *comments = value_list(call->arena);
    struct value *changes = value_map(call->arena);

    if (!timezone_is(call, zone)) {
        if (!test && !timezone_set(call, zone))
            return NULL;
        COMMENT_ADD(comments, test ? "Would set the time zone to %s" : "Set timezone %s", zone);
        map_set_text(changes, "timezone", zone);
    }
    if (utc && !timezone_clock_is_utc(call)) {
        if (!test && !timezone_set_clock(call, true))
            return state_changes(
                state_failed(call, "Failed to set the hardware clock to UTC: %s", call->err->text), changes);
        list_append_text(comments,
                         test ? "Would set the hardware clock to UTC" : "Set the hardware clock to UTC");
        map_set(changes, "utc", value_bool(true));
    }
    if (!changes->count) {
        COMMENT_ADD(comments, "Timezone %s already set", zone);
        if (utc)
            COMMENT_ADD(comments, "UTC already set to %s", zone);
    }
    return state_report(call, STRLIST(call->arena, strlist_join(comments, ", ")), changes);
}

static const struct function functions[] = {
    {"system", timezone_system, PARAMS(STATE_NAME, OPTIONAL("utc", PARAM_BOOL, "True")),
     "Set the time zone, and with utc have the hardware clock keep UTC."},
    {0},
};

const struct module state_timezone = {"timezone", functions};
