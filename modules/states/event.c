/* The state module event: events for the master. */
#include "modules/states/common/report.h"

static struct value *event_send(struct call *call)
{
    struct value *keywords = CALL_PICK(call, "data", "preload", "with_env", "with_grains", "with_pillar");
    struct value *result =
        state_changed(call, "%s", state_tense(call, "Event would have been fired", "Event fired"));

    map_update(keywords, call_value(call, "kwargs"));

    const struct value *sent =
        call_is_test(call)
            ? value_bool(true)
            : call_other(call, "event.send", STRLIST(call->arena, call_cstring(call, "name")), keywords);

    if (!value_truthy(sent))
        return sent ? call_fail(call, "The event was not sent") : NULL;
    return call_bool(call, "show_changed")
               ? state_change(state_change(result, "tag", call_value(call, "name")), "data",
                              call_value(call, "data"))
               : result;
}

static struct value *do_nothing(struct call *call)
{
    return state_good(call, "%s", "");
}

static const struct param params[] = {STATE_NAME,
                                      OPTIONAL("data", PARAM_ANY, "None"),
                                      OPTIONAL("preload", PARAM_ANY, "None"),
                                      OPTIONAL("with_env", PARAM_ANY, "False"),
                                      OPTIONAL("with_grains", PARAM_ANY, "False"),
                                      OPTIONAL("with_pillar", PARAM_ANY, "False"),
                                      OPTIONAL("show_changed", PARAM_BOOL, "True"),
                                      KWARGS("kwargs"),
                                      {0}};

static const struct function functions[] = {
    {"send", event_send, params, "Send the master an event."},
    ALIAS("fire_master", "send"),
    {"wait", do_nothing, params, "As send, but only when something that it watches has changed."},
    {"mod_watch", event_send, params, "React to a change in a watched state."},
    {0},
};

const struct module state_event = {"event", functions};
