/* The state module http: checks of an HTTP response. */
#include "common/base/clock.h"
#include "common/pattern/regex.h"
#include "modules/states/common/report.h"

/* `param` is match or status. A pattern that does not compile is an error. */
static bool find(struct call *call, const char *param, const char *text, bool *found)
{
    bool is_status = str_is(param, "status");
    const char *type = call_cstring(call, is_status ? "status_type" : "match_type");
    const struct value *wanted = strlist_from(call->arena, call_value(call, param));

    if (!str_is(type, "string") && !str_is(type, "pcre") && !(is_status && str_is(type, "list")))
        return error_set(call->err, "%s_type cannot be '%s'", param, type);
    *found = !call_given(call, param);
    for (size_t i = 0; i < wanted->count; i++) {
        if (str_is(type, "pcre")) {
            struct regex *regex = regex_compile(call->arena, bytes_of(strlist_at(wanted, i)), 0, call->err);

            if (!regex)
                return false;
            *found |= regex_test(regex, bytes_of(text), REGEX_ANYWHERE);
        } else {
            *found |=
                is_status ? str_is(strlist_at(wanted, i), text) : strstr(text, strlist_at(wanted, i)) != NULL;
        }
    }
    return true;
}

static struct value *check_response(struct call *call, const struct value *answer)
{
    const char *status = map_get(answer, "status") ? value_str(call->arena, map_get(answer, "status")) : "";
    struct value *comments = value_list(call->arena);
    bool has_status;
    bool has_match;

    if (!find(call, "status", status, &has_status) ||
        !find(call, "match", value_content(map_get(answer, "text")).data, &has_match))
        return NULL;
    /* No answer is not an empty one. */
    has_match &= !call_given(call, "match") || !str_is(status, "0");
    if (call_given(call, "match"))
        COMMENT_ADD(comments, "Match %s \"%s\" was %sfound.",
                    str_is(call_cstring(call, "match_type"), "pcre") ? "pattern" : "text",
                    call_cstring(call, "match"), has_match ? "" : "not ");
    if (call_given(call, "status") && has_status)
        COMMENT_ADD(comments, "Status %s was found.", status);
    else if (call_given(call, "status"))
        COMMENT_ADD(comments, "Status %s was not found: it is %s.",
                    value_str(call->arena, call_value(call, "status")), status);
    if (!has_status || !has_match)
        STRLIST_ADD(comments, map_cstring(answer, "error"));

    struct value *result = result_new(call->arena, has_status && has_match ? RESULT_GOOD : RESULT_FAILED,
                                      "%s", strlist_join(comments, " "));

    map_set(result, "data", answer);
    return result;
}

static struct value *query(struct call *call)
{
    struct value *keywords = call_value(call, "kwargs");
    double deadline = clock_steady() + call_number(call, "wait_for");

    if (!call_given(call, "match") && !call_given(call, "status"))
        return call_fail(call, "match or status is required");
    if (call_is_test(call) && value_is_none(map_get(keywords, "test_url")))
        return state_pending(call, "The request would be made");
    map_set(keywords, "text", value_bool(true));
    map_set(keywords, "status", value_bool(true));
    if (call_is_test(call))
        map_set(keywords, "test", value_bool(true));
    for (;;) {
        const struct value *answer =
            call_other(call, "http.query", STRLIST(call->arena, call_cstring(call, "name")), keywords);
        struct value *result = answer ? check_response(call, answer) : NULL;

        if (result && call_is_test(call))
            result_set_kind(result, RESULT_PENDING);
        if (!result || result_kind(result) != RESULT_FAILED || clock_steady() >= deadline)
            return result;
        clock_sleep(call_number(call, "request_interval"));
    }
}

#define QUERY(seconds)                                                                                       \
    PARAMS(STATE_NAME, OPTIONAL("match", PARAM_CSTRING, "None"),                                             \
           OPTIONAL("match_type", PARAM_CSTRING, "'string'"), OPTIONAL("status", PARAM_ANY, "None"),         \
           OPTIONAL("status_type", PARAM_CSTRING, "'string'"), OPTIONAL("wait_for", PARAM_NUMBER, seconds),  \
           OPTIONAL("request_interval", PARAM_NUMBER, "1"), KWARGS("kwargs"))

static const struct function functions[] = {
    {"query", query, QUERY("0"),
     "Fail unless a URL answers with a status, or with some text. Further arguments go to http.query.",
     .calls = CALLS_REQUEST},
    {"wait_for_successful_query", query, QUERY("300"), "The same, again and again until it does.",
     .calls = CALLS_REQUEST},
    {0},
};

const struct module state_http = {"http", functions};
