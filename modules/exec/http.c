/* Requests over HTTP. */
#include "transport/client/http.h"

#include <ctype.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/draft.h"
#include "common/base/file.h"
#include "common/format/json.h"
#include "common/format/url.h"
#include "common/format/yaml.h"
#include "common/registry/module.h"
#include "common/value/print.h"

static const char *url_of(struct call *call)
{
    const char *url = call_cstring(call, call_bool(call, "test") ? "test_url" : "url");
    const struct value *params = call_value(call, "params");

    if (!params->count)
        return url;
    return arena_printf(call->arena, "%s%c%s", url, strchr(url, '?') ? '&' : '?',
                        url_query(call->arena, params).data);
}

static bool read_body(struct call *call, struct bytes *body)
{
    const struct value *data = call_given(call, "data");

    if (call_given(call, "data_file"))
        return file_read(call->arena, call_cstring(call, "data_file"), body, call->err);
    if (value_is(data, VALUE_MAP))
        *body = url_query(call->arena, data);
    else if (data)
        *body = value_is_string(data) ? data->text : bytes_of(value_str(call->arena, data));
    return true;
}

static struct value *read_headers(struct call *call)
{
    struct value *headers = call_value(call, "header_dict");
    struct value *lines = call_value(call, "header_list");
    struct bytes name;
    struct bytes text;

    if (call_given(call, "header_file")) {
        if (!file_read(call->arena, call_cstring(call, "header_file"), &text, call->err))
            return NULL;
        lines = list_split(call->arena, bytes_without_bom(text), BYTES("\n"));
    }
    for (size_t i = 0; i < lines->count; i++) {
        if (bytes_cut(value_content(lines->items[i]), BYTES(":"), &name, &text))
            map_put(headers, value_string(call->arena, bytes_trim(name)),
                    value_string(call->arena, bytes_trim(text)));
    }
    if (call_given(call, "agent"))
        map_set(headers, "User-Agent", call_value(call, "agent"));
    return headers;
}

static const char *item_at(struct call *call, const char *param, size_t position, const char *fallback)
{
    const struct value *items = call_value(call, param);

    return position < items->count ? value_str(call->arena, items->items[position]) : fallback;
}

static bool describe_request(struct call *call, struct http_request *request)
{
    *request =
        (struct http_request){url_of(call),
                              call_cstring(call, "method"),
                              read_headers(call),
                              .unverified = call_given(call, "verify_ssl") && !call_bool(call, "verify_ssl"),
                              .user = item_at(call, "auth", 0, call_cstring(call, "username")),
                              .password = item_at(call, "auth", 1, call_cstring(call, "password")),
                              .ca_bundle = call_cstring(call, "ca_bundle"),
                              .certificate = item_at(call, "cert", 0, NULL),
                              .private_key = item_at(call, "cert", 1, NULL),
                              .timeout = call_number(call, "timeout")};
    return request->headers && read_body(call, &request->body);
}

/* As Content-Type. */
static struct value *capitalised_headers(struct arena *arena, const struct value *lowered)
{
    struct value *headers = value_map(arena);

    for (size_t i = 0; i < lowered->count; i++) {
        char *name = arena_copy(arena, lowered->entries[i].key->text);

        for (char *letter = name; *letter; letter++) {
            if (letter == name || letter[-1] == '-')
                *letter = (char)toupper((unsigned char)*letter);
        }
        map_set(headers, name, lowered->entries[i].value);
    }
    return headers;
}

static const char *format_of(struct call *call, const struct http_response *response)
{
    static const char *const formats[] = {"xml", "json", "yaml"};
    const char *type = map_cstring(response->headers, "content-type");

    if (strcmp(call_cstring(call, "decode_type"), "auto") != 0)
        return call_cstring(call, "decode_type");
    for (size_t i = 0; type && i < COUNT_OF(formats); i++) {
        if (strstr(type, formats[i]))
            return formats[i];
    }
    return type ? "plain" : "json";
}

static bool add_decoded(struct call *call, struct value *result, const struct http_response *response)
{
    const char *format = format_of(call, response);
    const struct value *decoded = NULL;

    if (strcmp(format, "plain") == 0) {
        map_set(result, "text", map_get(result, "body"));
        return true;
    }
    if (strcmp(format, "json") == 0)
        decoded = json_load(call->arena, response->body, "the reply", call->err);
    else if (strcmp(format, "yaml") == 0)
        decoded = yaml_load(call->arena, response->body, "the reply", call->err);
    else
        error_format(call->err, "Brine decodes json, yaml and plain, not %s", format);
    if (decoded)
        map_set(result, "dict", decoded);
    return decoded != NULL;
}

static bool save_to(struct call *call, const char *param, struct bytes content)
{
    return !call_given(call, param) || draft_write(call_cstring(call, param), content, call->err);
}

static struct value *describe_response(struct call *call, const struct http_response *response)
{
    struct value *result = value_map(call->arena);
    bool failed = !http_succeeded(response) && call_bool(call, "raise_error");

    map_set(result, "body",
            (call_bool(call, "decode_body") ? value_string : value_bytes)(call->arena, response->body));
    if (failed || call_bool(call, "status"))
        map_set_int(result, "status", response->status);
    if (failed) {
        map_set(result, "error",
                value_printf(call->arena, "HTTP %ld: %s", response->status, response->reason));
        return result;
    }
    if (call_bool(call, "headers"))
        map_set(result, "headers", capitalised_headers(call->arena, response->headers));
    if (call_bool(call, "text"))
        map_set(result, "text", map_get(result, "body"));
    if (call_bool(call, "decode") &&
        !(add_decoded(call, result, response) && save_to(call, "decode_out", response->body)))
        return NULL;
    return save_to(call, "text_out", response->body) ? result : NULL;
}

static struct value *http_query(struct call *call)
{
    struct value *result = value_map(call->arena);
    struct http_request request;
    struct http_response response;
    struct error err;

    if (call_bool(call, "test") && !call_given(call, "test_url"))
        return result;
    if (!describe_request(call, &request))
        return NULL;
    if (http_send(call->arena, call->host->config, &request, &response, &err))
        return describe_response(call, &response);
    if (call_bool(call, "status"))
        map_set_int(result, "status", 0);
    map_set_text(result, "error", err.text);
    return result;
}

static struct value *http_wait_for_successful_query(struct call *call)
{
    double deadline = clock_steady() + call_number(call, "wait_for");
    double interval = call_number(call, "request_interval");
    struct timespec rest = {(time_t)interval, (long)((interval - (double)(time_t)interval) * 1e9)};
    struct value *result = http_query(call);

    while (map_get(result, "error") && clock_steady() < deadline) {
        nanosleep(&rest, NULL);
        result = http_query(call);
    }
    return result;
}

#define TEXT(name) OPTIONAL(name, PARAM_CSTRING, "None")
#define SWITCH(name) OPTIONAL(name, PARAM_BOOL, "False")
/* Every backend is libcurl, and nothing is logged that hide_fields would hide. */
#define QUERY                                                                                                \
    KEYWORDS_ONLY, OPTIONAL("method", PARAM_CSTRING, "'GET'"), OPTIONAL("params", PARAM_MAP, "{}"),          \
        SECRET("data", PARAM_ANY, "None"), TEXT("data_file"), SECRET("header_dict", PARAM_MAP, "{}"),        \
        SECRET("header_list", PARAM_LIST, "[]"), TEXT("header_file"), TEXT("username"),                      \
        SECRET("password", PARAM_CSTRING, "None"), SECRET("auth", PARAM_LIST, "[]"), SWITCH("decode"),       \
        OPTIONAL("decode_type", PARAM_CSTRING, "'auto'"), SWITCH("status"), SWITCH("headers"),               \
        SWITCH("text"), SWITCH("test"), TEXT("test_url"), TEXT("backend"), TEXT("ca_bundle"),                \
        OPTIONAL("verify_ssl", PARAM_BOOL, "None"), OPTIONAL("cert", PARAM_LIST, "[]"), TEXT("text_out"),    \
        TEXT("decode_out"), TEXT("agent"), OPTIONAL("hide_fields", PARAM_LIST, "[]"),                        \
        OPTIONAL("raise_error", PARAM_BOOL, "True"), OPTIONAL("decode_body", PARAM_BOOL, "True"),            \
        OPTIONAL("timeout", PARAM_NUMBER, "None"), LACKING("cookies", "None"),                               \
        LACKING("persist_session", "False"), LACKING("data_render", "False"),                                \
        LACKING("header_render", "False"), LACKING("headers_out", "None"), LACKING("formdata", "False"),     \
        LACKING("opts", "None"), STRAY_KEYWORDS

static const struct function functions[] = {
    {"query", http_query, PARAMS(REQUIRED("url", PARAM_CSTRING), QUERY),
     "Make a request, and return its body or an error. status, headers, text and decode each add a key."},
    {"wait_for_successful_query", http_wait_for_successful_query,
     PARAMS(REQUIRED("url", PARAM_CSTRING), OPTIONAL("wait_for", PARAM_NUMBER, "300"),
            OPTIONAL("request_interval", PARAM_NUMBER, "0.5"), QUERY),
     "Repeat a request until it succeeds, for up to wait_for seconds."},
    {0},
};

const struct module exec_http = {"http", functions};
