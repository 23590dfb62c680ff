/* The execution module http: requests over HTTP. */
#include "transport/http/client.h"

#include <ctype.h>
#include <errno.h>

#include "common/base/atomic_file.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/format/json.h"
#include "common/format/url.h"
#include "common/format/yaml.h"
#include "crypto/digest.h"
#include "render/renderer.h"
#include "system/tool.h"

static const char *url_of(struct call *call)
{
    const char *url = call_cstring(call, call_bool(call, "test") ? "test_url" : "url");
    const struct value *params = call_value(call, "params");

    if (!params->count)
        return url;
    return arena_printf(call->arena, "%s%c%s", url, strchr(url, '?') ? '&' : '?',
                        url_query(call->arena, params).data);
}

/* data_file or header_file: its text, or what its renderers make of it. */
static const struct value *read_file_argument(struct call *call, const char *kind)
{
    struct arena *arena = call->arena;
    struct render_source source = {call->host,
                                   .name = call_cstring(call, arena_printf(arena, "%s_file", kind)),
                                   .context = call_value(call, "template_dict")};

    if (!file_read_guarded(arena, source.name, &source.text, call->err))
        return NULL;
    if (!call_bool(call, arena_printf(arena, "%s_render", kind)))
        return value_string(arena, source.text);
    return renderer_run(arena, &source, call_cstring(call, arena_printf(arena, "%s_renderer", kind)),
                        call->err);
}

static const char *as_form_name(struct call *call, const char *param)
{
    struct buffer out = {0};

    for (const char *at = call_cstring(call, param); *at; at++)
        buffer_printf(&out, strchr("\"\r\n", *at) ? "%%%02X" : "%c", *at);
    return buffer_finish(&out, call->arena).data;
}

/* The body becomes the one part of a form. No content holds its own hash, so that will do for a boundary. */
static bool wrap_in_form(struct call *call, struct value *headers, struct bytes *body)
{
    struct bytes content = bytes_from(*body, 0);
    const char *boundary = digest_sha256_hex(call->arena, content);
    struct buffer out = {0};

    if (!argument_text(call, "formdata_fieldname"))
        return error_set(call->err, "formdata needs formdata_fieldname");
    buffer_printf(&out, "--%s\r\nContent-Disposition: form-data; name=\"%s\"", boundary,
                  as_form_name(call, "formdata_fieldname"));
    if (call_given(call, "formdata_filename"))
        buffer_printf(&out, "; filename=\"%s\"", as_form_name(call, "formdata_filename"));
    buffer_add_text(&out, "\r\n\r\n");
    buffer_add(&out, content);
    buffer_printf(&out, "\r\n--%s--\r\n", boundary);
    *body = buffer_finish(&out, call->arena);
    map_set(headers, "Content-Type", value_printf(call->arena, "multipart/form-data; boundary=%s", boundary));
    return true;
}

static bool read_body(struct call *call, struct value *headers, struct bytes *body)
{
    const struct value *data = call_given(call, "data");

    if (call_given(call, "data_file")) {
        data = read_file_argument(call, "data");
        if (!data)
            return false;
    }
    if (value_is(data, VALUE_MAP))
        *body = url_query(call->arena, data);
    else if (data)
        *body = value_is_string(data) ? data->text : bytes_of(value_str(call->arena, data));
    return !call_bool(call, "formdata") || wrap_in_form(call, headers, body);
}

static struct value *read_headers(struct call *call)
{
    struct value *headers = value_copy(call->arena, call_value(call, "header_dict"));
    const struct value *lines = call_value(call, "header_list");
    struct bytes name;
    struct bytes text;

    if (call_given(call, "header_file")) {
        const struct value *read = read_file_argument(call, "header");

        if (!read)
            return NULL;
        if (read->type == VALUE_MAP)
            map_update(headers, read);
        else
            lines = list_split(call->arena, bytes_without_bom(value_content(read)), BYTES("\n"));
    }
    for (size_t i = 0; i < lines->count; i++) {
        /* YAML makes a map of "- Name: text". */
        if (lines->items[i]->type == VALUE_MAP)
            map_update(headers, lines->items[i]);
        else if (bytes_cut(value_content(lines->items[i]), BYTES(":"), &name, &text))
            map_put(headers, value_string(call->arena, bytes_trim(name)),
                    value_string(call->arena, bytes_trim(text)));
    }
    if (call_given(call, "agent"))
        map_set(headers, "User-Agent", call_value(call, "agent"));
    return headers;
}

/* libcurl would make the jar readable by all, and would write over a file that is in another format. */
static bool open_cookie_jar(struct call *call, const char **jar)
{
    const char *given = call_cstring(call, call_given(call, "cookies") ? "cookie_jar" : "session_cookie_jar");
    struct bytes content;

    if (!call_given(call, "cookies") && !call_bool(call, "persist_session"))
        return true;
    *jar = given ? given : path_join(call->arena, call->host->config->cachedir, "cookies.jar");
    if (!file_read_guarded(call->arena, *jar, &content, call->err))
        return call->err->code == ENOENT && dir_make(path_parent(call->arena, *jar), 0700, call->err) &&
               file_replace(*jar, BYTES(""), 0600, call->err);
    return !content.len || strstr(str_before(call->arena, content.data, "\n"), "HTTP Cookie File") ||
           error_set(call->err, "%s is not a file of cookies in Netscape's format", *jar);
}

static void free_config(void *config)
{
    config_free(config);
}

/* The minion's options, under `opts` and `verify_ssl`. */
static const struct config *config_for(struct call *call)
{
    const struct config *own = call->host->config;
    struct value *changes = value_copy(call->arena, call_value(call, "opts"));

    if (value_truthy(call_value(call, "verify_ssl")) && !own->verify_ssl)
        map_set(changes, "verify_ssl", value_bool(true));
    if (!changes->count)
        return own;

    struct value *values = value_copy(call->arena, own->values);

    map_update(values, changes);

    struct config *config = config_from_values(own->role, values, call->err);

    if (config)
        arena_defer(call->arena, free_config, config);
    return config;
}

static const char *item_at(struct call *call, const char *param, size_t position, const char *fallback)
{
    const struct value *items = call_value(call, param);

    return position < items->count ? value_str(call->arena, items->items[position]) : fallback;
}

static bool describe_request(struct call *call, struct http_request *request)
{
    const struct value *verify = call_given(call, "verify_ssl");
    struct value *headers = read_headers(call);

    *request = (struct http_request){
        .url = url_of(call),
        .method = call_cstring(call, "method"),
        .headers = headers,
        .unverified = verify && !value_truthy(verify),
        .user = item_at(call, "auth", 0, call_cstring(call, "username")),
        .password = item_at(call, "auth", 1, call_cstring(call, "password")),
        .ca_bundle =
            value_content(verify).data[0] == '/' ? value_cstring(verify) : call_cstring(call, "ca_bundle"),
        .certificate = item_at(call, "cert", 0, NULL),
        .private_key = item_at(call, "cert", 1, NULL),
        .timeout = call_number(call, "timeout"),
        .decompresses = true,
    };
    return headers && read_body(call, headers, &request->body) && open_cookie_jar(call, &request->cookie_jar);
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
    return !call_given(call, param) || atomic_file_write(call_cstring(call, param), content, call->err);
}

static bool save_headers(struct call *call, const struct value *headers)
{
    struct buffer lines = {0};

    for (size_t i = 0; i < headers->count; i++)
        buffer_printf(&lines, "%s: %s\n", map_key_text(headers, i),
                      value_content(headers->entries[i].value).data);
    return save_to(call, "headers_out", buffer_finish(&lines, call->arena));
}

static struct value *describe_response(struct call *call, const struct http_response *response)
{
    struct value *result = value_map(call->arena);
    bool failed = !http_succeeded(response) && call_bool(call, "raise_error");

    map_set(result, "body",
            (call_bool(call, "decode_body") ? value_string : value_bytes)(call->arena, response->body));
    if (failed || call_bool(call, "status"))
        map_set_int(result, "status", response->status);
    call->retcode = failed;
    if (failed) {
        map_set(result, "error",
                value_printf(call->arena, "HTTP %ld: %s", response->status, response->reason));
        return result;
    }

    const struct value *headers = capitalised_headers(call->arena, response->headers);

    if (call_bool(call, "test"))
        map_set(result, "test", value_bool(true));
    if (call_bool(call, "headers"))
        map_set(result, "headers", headers);
    if (call_bool(call, "text"))
        map_set(result, "text", map_get(result, "body"));
    if (call_bool(call, "decode") &&
        !(add_decoded(call, result, response) && save_to(call, "decode_out", response->body)))
        return NULL;
    return save_to(call, "text_out", response->body) && save_headers(call, headers) ? result : NULL;
}

static struct value *http_query(struct call *call)
{
    struct value *result = value_map(call->arena);
    struct http_request request;
    struct http_response response;
    struct error err;

    if (call_bool(call, "test") && !call_given(call, "test_url"))
        return result;

    const struct config *config = config_for(call);

    if (!config || !describe_request(call, &request))
        return NULL;
    if (http_send(call->arena, config, &request, &response, &err))
        return describe_response(call, &response);
    if (call_bool(call, "status"))
        map_set_int(result, "status", 0);
    map_set_text(result, "error", err.text);
    call->retcode = 1;
    return result;
}

static struct value *http_wait_for_successful_query(struct call *call)
{
    double deadline = clock_steady() + call_number(call, "wait_for");
    struct value *result = http_query(call);

    while (map_get(result, "error") && clock_steady() < deadline) {
        clock_sleep(call_number(call, "request_interval"));
        result = http_query(call);
    }
    return result;
}

/* clang-format off */
/* Every backend is libcurl with one format of cookies, and nothing is logged that hide_fields would hide. */
#define QUERY                                               \
    KEYWORDS_ONLY,                                          \
    OPTIONAL("method", PARAM_CSTRING, "'GET'"),             \
    OPTIONAL("params", PARAM_MAP, "{}"),                    \
    SECRET("data", PARAM_ANY, "None"),                      \
    OPTIONAL("data_file", PARAM_CSTRING, "None"),           \
    SECRET("header_dict", PARAM_MAP, "{}"),                 \
    SECRET("header_list", PARAM_LIST, "[]"),                \
    OPTIONAL("header_file", PARAM_CSTRING, "None"),         \
    OPTIONAL("username", PARAM_CSTRING, "None"),            \
    SECRET("password", PARAM_CSTRING, "None"),              \
    SECRET("auth", PARAM_LIST, "[]"),                       \
    OPTIONAL("decode", PARAM_BOOL, "False"),                \
    OPTIONAL("decode_type", PARAM_CSTRING, "'auto'"),       \
    OPTIONAL("status", PARAM_BOOL, "False"),                \
    OPTIONAL("headers", PARAM_BOOL, "False"),               \
    OPTIONAL("text", PARAM_BOOL, "False"),                  \
    OPTIONAL("test", PARAM_BOOL, "False"),                  \
    OPTIONAL("test_url", PARAM_CSTRING, "None"),            \
    OPTIONAL("backend", PARAM_CSTRING, "None"),             \
    OPTIONAL("ca_bundle", PARAM_CSTRING, "None"),           \
    OPTIONAL("verify_ssl", PARAM_ANY, "None"),              \
    OPTIONAL("cert", PARAM_LIST, "[]"),                     \
    OPTIONAL("text_out", PARAM_CSTRING, "None"),            \
    OPTIONAL("headers_out", PARAM_CSTRING, "None"),         \
    OPTIONAL("decode_out", PARAM_CSTRING, "None"),          \
    OPTIONAL("agent", PARAM_CSTRING, "None"),               \
    OPTIONAL("hide_fields", PARAM_LIST, "[]"),              \
    OPTIONAL("raise_error", PARAM_BOOL, "True"),            \
    OPTIONAL("decode_body", PARAM_BOOL, "True"),            \
    OPTIONAL("timeout", PARAM_NUMBER, "None"),              \
    OPTIONAL("cookies", PARAM_ANY, "None"),                 \
    OPTIONAL("cookie_jar", PARAM_CSTRING, "None"),          \
    OPTIONAL("cookie_format", PARAM_CSTRING, "None"),       \
    OPTIONAL("persist_session", PARAM_BOOL, "False"),       \
    OPTIONAL("session_cookie_jar", PARAM_CSTRING, "None"),  \
    OPTIONAL("data_render", PARAM_BOOL, "False"),           \
    OPTIONAL("data_renderer", PARAM_CSTRING, "None"),       \
    OPTIONAL("header_render", PARAM_BOOL, "False"),         \
    OPTIONAL("header_renderer", PARAM_CSTRING, "None"),     \
    SECRET("template_dict", PARAM_MAP, "{}"),               \
    OPTIONAL("formdata", PARAM_BOOL, "False"),              \
    OPTIONAL("formdata_fieldname", PARAM_CSTRING, "None"),  \
    OPTIONAL("formdata_filename", PARAM_CSTRING, "None"),   \
    SECRET("opts", PARAM_MAP, "{}"),                        \
    OPTIONAL("node", PARAM_CSTRING, "None"),                \
    OPTIONAL("port", PARAM_ANY, "None"),                    \
    LACKING("stream", "False"),                             \
    LACKING("handle", "False"),                             \
    STRAY_KEYWORDS
/* clang-format on */

static const struct function functions[] = {
    {"query", http_query, PARAMS(REQUIRED("url", PARAM_CSTRING), QUERY),
     "Make a request, and return its body or an error. status, headers, text and decode each add a key.",
     .calls = CALLS_REQUEST},
    {"wait_for_successful_query", http_wait_for_successful_query,
     PARAMS(REQUIRED("url", PARAM_CSTRING), OPTIONAL("wait_for", PARAM_NUMBER, "300"),
            OPTIONAL("request_interval", PARAM_NUMBER, "0.5"), QUERY),
     "Repeat a request until it succeeds, for up to wait_for seconds.", .calls = CALLS_REQUEST},
    {0},
};

const struct module exec_http = {"http", functions};
