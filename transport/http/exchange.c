/* Linking libcurl would add 9 ms to the start of every program, so it is loaded when it is needed. */
#include "transport/http/exchange.h"

#include <stdlib.h>
#include <strings.h>

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "common/base/library.h"
#include "common/base/utf8.h"
#include "common/base/version.h"
#include "common/format/msgpack.h"
#include "common/value/print.h"

enum {
    FTP_DONE = 226,
    RECEIVE_BUFFER = 256 * 1024,
};

#define CURL_FUNCTIONS(EACH)                                                                                 \
    EACH(easy_init)                                                                                          \
    EACH(easy_setopt)                                                                                        \
    EACH(easy_perform)                                                                                       \
    EACH(easy_getinfo) EACH(easy_strerror) EACH(easy_cleanup) EACH(slist_append) EACH(slist_free_all)

#define AS_FIELD(name) __typeof__(curl_##name) *(name);
static struct {
    CURL_FUNCTIONS(AS_FIELD)
} curl;

struct http_transfer {
    CURL *handle;
    struct arena *arena;
    const struct config *config;
    const struct http_request *request;
    struct http_response *response;
    struct curl_slist *headers;
    struct buffer body;
    int64_t received;
    bool is_ftp;
    bool refused; /* by a callback, which has filled `err` */
    struct error *err;
};

bool http_load(struct error *err)
{
#define AS_ROW(name) {"curl_" #name, (void **)&curl.name},
    static const struct library_symbol symbols[] = {CURL_FUNCTIONS(AS_ROW)};

    return library_load("libcurl.so.4", symbols, COUNT_OF(symbols), err) ||
           error_prefix(err, "URLs need libcurl");
}

static bool take_piece(struct http_transfer *exchange, struct bytes piece)
{
    const struct http_request *request = exchange->request;

    exchange->received += (int64_t)piece.len;
    if (exchange->received > exchange->config->http_max_body)
        return error_set(exchange->err, "the reply is longer than http_max_body");
    curl.easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &exchange->response->status);
    if (request->receive && (exchange->is_ftp || http_succeeded(exchange->response)))
        return request->receive(request->argument, piece, exchange->err);
    if (exchange->received > MSGPACK_MAX_STRING)
        return error_set(exchange->err, "the reply is longer than %d MiB", MSGPACK_MAX_STRING >> 20);
    buffer_add(&exchange->body, piece);
    return true;
}

static size_t on_body(const char *data, UNUSED size_t one, size_t len, void *argument)
{
    struct http_transfer *exchange = argument;

    exchange->refused = !take_piece(exchange, (struct bytes){data, len});
    return exchange->refused ? 0 : len;
}

static size_t on_header(const char *data, UNUSED size_t one, size_t len, void *argument)
{
    struct http_transfer *exchange = argument;
    struct bytes line = {data, len};
    struct bytes name;
    struct bytes text;

    if (bytes_starts_with(line, BYTES("HTTP/"))) {
        exchange->response->headers = value_map(exchange->arena); /* those so far were a proxy's */
        bytes_cut(line, BYTES(" "), &name, &text);
        exchange->response->reason = arena_copy(exchange->arena, bytes_trim(bytes_from(text, strlen("200"))));
    } else if (bytes_cut(line, BYTES(":"), &name, &text)) {
        const struct value *key = value_string(exchange->arena, utf8_lowered(exchange->arena, name));
        const struct value *before = map_find(exchange->response->headers, key);

        text = bytes_trim(text);
        map_put(exchange->response->headers, key,
                before ? value_printf(exchange->arena, "%s,%.*s", before->text.data, BYTES_ARGS(text))
                       : value_string(exchange->arena, text));
    }
    return len;
}

/* To libcurl, 0 would be no limit. */
static long milliseconds(double seconds)
{
    return seconds < 0.001 ? 1 : seconds > INT32_MAX / 1000.0 ? INT32_MAX : (long)(seconds * 1000);
}

/* FTP has no limit on the whole, only on each silence. libcurl tries a host's other family after 200 ms. */
static void set_timeouts(const struct http_transfer *exchange)
{
    const struct config *config = exchange->config;
    long silence = (long)config->fileserver_ftp_timeout + 1;

    if (!exchange->is_ftp) {
        curl.easy_setopt(exchange->handle, CURLOPT_CONNECTTIMEOUT_MS,
                         milliseconds(config->http_connect_timeout));
        curl.easy_setopt(exchange->handle, CURLOPT_TIMEOUT_MS, milliseconds(exchange->request->timeout));
        return;
    }
    curl.easy_setopt(exchange->handle, CURLOPT_CONNECTTIMEOUT_MS,
                     milliseconds(config->fileserver_ftp_timeout));
    curl.easy_setopt(exchange->handle, CURLOPT_SERVER_RESPONSE_TIMEOUT, silence);
    curl.easy_setopt(exchange->handle, CURLOPT_LOW_SPEED_TIME, silence);
    curl.easy_setopt(exchange->handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
}

static void set_trust(const struct http_transfer *exchange)
{
    const struct config *config = exchange->config;
    const struct http_request *request = exchange->request;
    const char *ca_bundle = request->ca_bundle ? request->ca_bundle : config->ca_bundle;

    curl.easy_setopt(exchange->handle, CURLOPT_USERNAME, request->user);
    curl.easy_setopt(exchange->handle, CURLOPT_PASSWORD, request->password);
    curl.easy_setopt(exchange->handle, CURLOPT_COOKIEFILE, request->cookie_jar);
    curl.easy_setopt(exchange->handle, CURLOPT_COOKIEJAR, request->cookie_jar);
    curl.easy_setopt(exchange->handle, CURLOPT_SSLCERT, request->certificate);
    curl.easy_setopt(exchange->handle, CURLOPT_SSLKEY, request->private_key);
    if (request->unverified || !config->verify_ssl) {
        curl.easy_setopt(exchange->handle, CURLOPT_SSL_VERIFYPEER, 0L);
        curl.easy_setopt(exchange->handle, CURLOPT_SSL_VERIFYHOST, 0L);
    } else if (ca_bundle) {
        curl.easy_setopt(exchange->handle, CURLOPT_CAINFO, ca_bundle);
        curl.easy_setopt(exchange->handle, CURLOPT_CAPATH, NULL);
    }
}

static void set_proxy(const struct http_transfer *exchange)
{
    const struct config *config = exchange->config;
    bool is_configured = config->proxy_host && !exchange->is_ftp;
    const char *inherited = getenv("no_proxy") ? getenv("no_proxy") : getenv("NO_PROXY");
    bool is_direct = false; /* libcurl knows * only by itself */
    struct buffer direct = {0};

    /* The option holds for the environment's proxy too. */
    if (inherited && !is_configured) {
        buffer_add_text(&direct, inherited);
        is_direct = strcmp(inherited, "*") == 0;
    }
    for (size_t i = 0; i < config->no_proxy->count; i++) {
        buffer_printf(&direct, ",%s", value_str(exchange->arena, config->no_proxy->items[i]));
        is_direct |= value_is_text(config->no_proxy->items[i], "*");
    }

    const char *hosts = buffer_finish(&direct, exchange->arena).data;

    curl.easy_setopt(exchange->handle, CURLOPT_NOPROXY, is_direct ? "*" : hosts + (*hosts == ','));
    if (!is_configured)
        return;
    curl.easy_setopt(exchange->handle, CURLOPT_PROXY, config->proxy_host);
    curl.easy_setopt(exchange->handle, CURLOPT_PROXYPORT, (long)config->proxy_port);
    curl.easy_setopt(exchange->handle, CURLOPT_PROXYUSERNAME, config->proxy_username);
    curl.easy_setopt(exchange->handle, CURLOPT_PROXYPASSWORD, config->proxy_password);
}

static bool set_headers(struct http_transfer *exchange)
{
    const struct http_request *request = exchange->request;
    bool has_type = false;

    for (size_t i = 0; request->headers && i < request->headers->count; i++) {
        const char *name = value_str(exchange->arena, request->headers->entries[i].key);
        const char *text = value_str(exchange->arena, request->headers->entries[i].value);
        /* To libcurl, a colon with nothing after it takes a header away. */
        const char *line = arena_printf(exchange->arena, "%s%s%s", name, *text ? ": " : ";", text);

        if (strpbrk(line, "\r\n"))
            return error_set(exchange->err, "the header %s holds a line break", name);
        exchange->headers = curl.slist_append(exchange->headers, line);
        has_type |= strcasecmp(name, "Content-Type") == 0;
    }
    /* Only a POST is taken for a form. */
    if (!has_type && strcmp(request->method, "POST") != 0)
        exchange->headers = curl.slist_append(exchange->headers, "Content-Type:");
    curl.easy_setopt(exchange->handle, CURLOPT_HTTPHEADER, exchange->headers);
    return true;
}

static bool set_message(struct http_transfer *exchange)
{
    const char *method = exchange->request->method;
    struct bytes body = exchange->request->body;

    if (bytes_has_any(bytes_of(method), "\r\n "))
        return error_set(exchange->err, "the method must be one word");
    /* Servers want a length for these, even if it is 0. */
    if (body.data || strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0 ||
        strcmp(method, "PATCH") == 0) {
        curl.easy_setopt(exchange->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len);
        curl.easy_setopt(exchange->handle, CURLOPT_POSTFIELDS, body.data ? body.data : "");
    }
    if (strcmp(method, "HEAD") == 0)
        curl.easy_setopt(exchange->handle, CURLOPT_NOBODY, 1L);
    else if (!exchange->is_ftp)
        curl.easy_setopt(exchange->handle, CURLOPT_CUSTOMREQUEST, method);
    return set_headers(exchange);
}

static bool set_route(struct http_transfer *exchange)
{
    CURL *handle = exchange->handle;

    curl.easy_setopt(handle, CURLOPT_URL, exchange->request->url);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "Salt/" SALT_VERSION " Brine/" BRINE_VERSION);
    /* As Salt speaks it. HTTP/2 has no words after a status, and trees match on them. */
    curl.easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl.easy_setopt(handle, CURLOPT_FTP_FILEMETHOD, (long)CURLFTPMETHOD_NOCWD);
    curl.easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, exchange);
    curl.easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl.easy_setopt(handle, CURLOPT_HEADERDATA, exchange);
    return curl.easy_setopt(handle, CURLOPT_PROTOCOLS_STR, exchange->is_ftp ? "ftp" : "http,https") ==
               CURLE_OK ||
           error_set(exchange->err, "URLs need libcurl 7.85 or later");
}

static bool perform(struct http_transfer *exchange)
{
    char *words = arena_alloc(exchange->arena, CURL_ERROR_SIZE);

    if (!set_route(exchange) || !set_message(exchange))
        return false;
    set_timeouts(exchange);
    set_trust(exchange);
    set_proxy(exchange);
    curl.easy_setopt(exchange->handle, CURLOPT_ERRORBUFFER, words);

    CURLcode code = curl.easy_perform(exchange->handle);

    curl.easy_getinfo(exchange->handle, CURLINFO_RESPONSE_CODE, &exchange->response->status);
    if (code == CURLE_OK && exchange->is_ftp) /* whose last reply may be to any command */
        exchange->response->status = FTP_DONE;
    if (code != CURLE_OK && !exchange->refused)
        error_format(exchange->err, "%s", *words ? words : curl.easy_strerror(code));
    return code == CURLE_OK;
}

bool http_exchange(struct arena *arena, const struct config *config, const struct http_request *request,
                   struct http_response *response, const char **location, struct error *err)
{
    if (!http_load(err))
        return false;

    struct http_transfer exchange = {curl.easy_init(), arena, config, request, response, .err = err};

    if (!exchange.handle)
        return error_set(err, "libcurl could not start");
    exchange.is_ftp = strncasecmp(request->url, "ftp://", strlen("ftp://")) == 0;
    *response = (struct http_response){.headers = value_map(arena), .reason = ""};

    bool ok = perform(&exchange);
    const char *next = NULL;

    curl.easy_getinfo(exchange.handle, CURLINFO_REDIRECT_URL, &next);
    *location = next ? arena_copy(arena, bytes_of(next)) : NULL;
    curl.easy_cleanup(exchange.handle);
    curl.slist_free_all(exchange.headers);
    response->body = buffer_finish(&exchange.body, arena);
    return ok;
}
