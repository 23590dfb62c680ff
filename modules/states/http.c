/* Checks of what a URL answers. */
#include "common/base/clock.h"
#include "common/pattern/regex.h"
#include "modules/states/admin/report.h"

static bool matches(struct call *call, const char *wanted, const char *type, const char *text, bool wholly)
{
    struct regex *regex =
        str_is(type, "pcre") ? regex_compile(call->arena, bytes_of(wanted), 0, call->err) : NULL;

    if (regex)
        return regex_test(regex, bytes_of(text), REGEX_ANYWHERE);
    return wholly ? str_is(wanted, text) : strstr(text, wanted) != NULL;
}

static struct value *judge(struct call *call, const struct value *answer)
{
    const char *match = call_cstring(call, "match");
    const char *status =
        map_get(answer, "status") ? value_str(call->arena, map_get(answer, "status")) : "none";
    const struct value *statuses = words_from(call->arena, call_names(call, "status"));
    bool has_status = !statuses->count;

    for (size_t i = 0; i < statuses->count; i++)
        has_status |= matches(call, word_at(statuses, i), call_cstring(call, "status_type"), status, true);
    if (!has_status)
        return state_failed(call, "Status %s was not found: it is %s. %s", words_join(statuses, ", "), status,
                            value_content(map_get(answer, "error")).data);
    if (match && !matches(call, match, call_cstring(call, "match_type"),
                          value_content(map_get(answer, "text")).data, false))
        return state_failed(call, "Match text \"%s\" was not found.", match);
    return match ? state_good(call, "Match text \"%s\" was found.", match)
                 : state_good(call, "Status %s was found.", status);
}

static struct value *query(struct call *call)
{
    struct value *keywords = call_value(call, "kwargs");
    double deadline = clock_steady() + call_number(call, "wait_for");

    if (!call_given(call, "match") && !call_given(call, "status"))
        return call_fail(call, "Either match text (match) or a status code (status) is required.");
    if (call_is_dry(call))
        return state_pending(call, "The request would be made");
    map_set(keywords, "text", value_bool(true));
    map_set(keywords, "status", value_bool(true));
    for (;;) {
        const struct value *answer =
            call_other(call, "http.query", WORDS(call->arena, call_cstring(call, "name")), keywords);
        struct value *result = answer ? judge(call, answer) : NULL;

        if (!result || result_kind(result) == RESULT_GOOD || clock_steady() >= deadline)
            return result;
        pause_for(call_number(call, "request_interval"));
    }
}

#define QUERY(seconds)                                                                                       \
    PARAMS(STATE_NAME, MAYBE_TEXT("match"), MAYBE_TEXT("match_type"), MAYBE_ANY("status"),                   \
           MAYBE_TEXT("status_type"), OPTIONAL("wait_for", PARAM_NUMBER, seconds),                           \
           OPTIONAL("request_interval", PARAM_NUMBER, "1"), KWARGS("kwargs"))

static const struct function functions[] = {
    {"query", query, QUERY("0"),
     "Fail unless a URL answers with a status, or with some text. Further arguments go to http.query."},
    {"wait_for_successful_query", query, QUERY("300"), "The same, again and again until it does."},
    {0},
};

const struct module state_http = {"http", functions};
