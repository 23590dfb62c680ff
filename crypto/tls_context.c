/* From the option `ssl`, whose keys are those of Python's ssl module, to OpenSSL's settings. */
#include <openssl/err.h>
#include <openssl/pem.h>

#include "common/base/library.h"
#include "crypto/libssl.h"
#include "crypto/start.h"
#include "crypto/tls.h"

struct libssl libssl;

struct named {
    const char *name;
    long number;
};

static const struct named demands[] = {
    {"CERT_NONE", SSL_VERIFY_NONE},
    {"CERT_OPTIONAL", SSL_VERIFY_PEER},
    {"CERT_REQUIRED", SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT},
    {0},
};

/* The highest version, or 0 for any. Nothing below 1.2 is spoken. */
static const struct named versions[] = {
    {"PROTOCOL_TLS", 0},    {"PROTOCOL_TLS_CLIENT", 0},           {"PROTOCOL_TLS_SERVER", 0},
    {"PROTOCOL_SSLv23", 0}, {"PROTOCOL_TLSv1_2", TLS1_2_VERSION}, {0},
};

static const struct named verify_flags[] = {
    {"VERIFY_DEFAULT", 0},
    {"VERIFY_CRL_CHECK_LEAF", X509_V_FLAG_CRL_CHECK},
    {"VERIFY_CRL_CHECK_CHAIN", X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL},
    {"VERIFY_X509_STRICT", X509_V_FLAG_X509_STRICT},
    {"VERIFY_X509_TRUSTED_FIRST", X509_V_FLAG_TRUSTED_FIRST},
    {"VERIFY_X509_PARTIAL_CHAIN", X509_V_FLAG_PARTIAL_CHAIN},
    {0},
};

const char *libssl_reason(void)
{
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);

    ERR_clear_error();
    return reason ? reason : "OpenSSL gives no reason";
}

/* `number` stays as it is if nothing is given. */
static bool look_up(const struct named *names, const char *key, const struct value *given, long *number,
                    struct error *err)
{
    for (; !value_is_none(given) && names->name; names++) {
        if (strcasecmp(names->name, value_content(given).data) == 0) {
            *number = names->number;
            return true;
        }
    }
    return value_is_none(given) || error_set(err, "%s cannot be '%s'", key, value_content(given).data);
}

static bool use_certificate(SSL_CTX *context, const struct value *settings, bool is_server, struct error *err)
{
    const char *certificate = map_cstring(settings, "certfile");
    const char *key = map_cstring(settings, "keyfile") ? map_cstring(settings, "keyfile") : certificate;

    if (!certificate)
        return !is_server || error_set(err, "a master needs certfile");
    if (libssl.SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return error_set(err, "cannot use the certificate %s: %s", certificate, libssl_reason());
    return libssl.SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) == 1 ||
           error_set(err, "cannot use the key %s: %s", key, libssl_reason());
}

static bool trust_text(X509_STORE *store, const char *pem)
{
    BIO *text = BIO_new_mem_buf(pem, -1);
    size_t count = 0;

    for (X509 *certificate; (certificate = PEM_read_bio_X509(text, NULL, NULL, NULL)); X509_free(certificate))
        count += X509_STORE_add_cert(store, certificate) == 1;
    BIO_free(text);
    return count != 0;
}

/* A file, or a map with one of cafile, capath and cadata. */
static bool trust(X509_STORE *store, const struct value *location, struct error *err)
{
    const char *file = value_cstring(location) ? value_cstring(location) : map_cstring(location, "cafile");
    const char *dir = map_cstring(location, "capath");
    const char *pem = map_cstring(location, "cadata");

    if (file && X509_STORE_load_file(store, file) != 1)
        return error_set(err, "cannot use the authorities in %s: %s", file, libssl_reason());
    if (dir && X509_STORE_load_path(store, dir) != 1)
        return error_set(err, "cannot use the authorities in %s: %s", dir, libssl_reason());
    if (pem && !trust_text(store, pem))
        return error_set(err, "cadata holds no certificate");
    return file || dir || pem ||
           error_set(err, "an authority is a file, or one of cafile, capath and cadata");
}

static const struct value *list_in(const struct value *settings, const char *key, struct arena *arena)
{
    const struct value *given = map_get(settings, key);
    struct value *list = value_list(arena);

    if (value_is(given, VALUE_LIST))
        list_extend(list, given);
    else if (!value_is_none(given))
        list_append(list, given);
    return list;
}

/* The system's authorities count only for a minion that names none. */
static bool use_authorities(SSL_CTX *context, const struct value *settings, bool is_server, struct error *err)
{
    struct arena *arena = arena_new();
    X509_STORE *store = libssl.SSL_CTX_get_cert_store(context);
    const struct value *flags = list_in(settings, "verify_flags", arena);
    struct value *locations = value_list(arena);
    bool ok = true;

    list_extend(locations, list_in(settings, "ca_certs", arena));
    list_extend(locations, list_in(settings, "verify_locations", arena));
    if (!locations->count && !is_server)
        X509_STORE_set_default_paths(store);
    for (size_t i = 0; ok && i < locations->count; i++)
        ok = trust(store, locations->items[i], err);
    for (size_t i = 0; ok && i < flags->count; i++) {
        long flag = 0;

        ok = look_up(verify_flags, "verify_flags", flags->items[i], &flag, err);
        X509_STORE_set_flags(store, (unsigned long)flag);
    }
    arena_free(arena);
    return ok;
}

static bool configure(SSL_CTX *context, const struct value *settings, bool is_server, struct error *err)
{
    static const char *const keys[] = {"certfile",     "keyfile",     "ca_certs",
                                       "cert_reqs",    "ssl_version", "verify_locations",
                                       "verify_flags", "ciphers",     NULL};
    const struct value *unknown = value_is(settings, VALUE_MAP) ? map_other_key(settings, keys) : NULL;
    const char *ciphers = map_cstring(settings, "ciphers");
    long demand = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    long highest = 0;

    if (unknown)
        return error_set(err, "there is no setting '%s'", value_content(unknown).data);
    if (!look_up(demands, "cert_reqs", map_get(settings, "cert_reqs"), &demand, err) ||
        !look_up(versions, "ssl_version", map_get(settings, "ssl_version"), &highest, err))
        return false;
    libssl.SSL_CTX_set_verify(context, (int)demand, NULL);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MAX_PROTO_VERSION, highest, NULL);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    libssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    libssl.SSL_CTX_set_num_tickets(context, 0);
    if (ciphers && libssl.SSL_CTX_set_cipher_list(context, ciphers) != 1)
        return error_set(err, "ciphers cannot be '%s': %s", ciphers, libssl_reason());
    return use_certificate(context, settings, is_server, err) &&
           use_authorities(context, settings, is_server, err);
}

static SSL_CTX *make(const struct config *config, struct error *err)
{
#define AS_ROW(name) {#name, (void **)&libssl.name},
    static const struct library_symbol symbols[] = {LIBSSL_FUNCTIONS(AS_ROW)};

    if (!library_load("libssl.so.3", symbols, COUNT_OF(symbols), err))
        return NULL;
    crypto_start();

    SSL_CTX *context = libssl.SSL_CTX_new(libssl.TLS_method());

    crypto_must(context != NULL, "start TLS");
    if (configure(context, config->ssl, config->role == ROLE_MASTER, err))
        return context;
    libssl.SSL_CTX_free(context);
    error_format_prefix(err, "%s: ssl", config->conf_file);
    return NULL;
}

SSL_CTX *tls_context(const struct config *config, struct error *err)
{
    static uint64_t made_for;
    static SSL_CTX *made;

    if (made && made_for == config->serial)
        return made;

    SSL_CTX *fresh = make(config, err);

    if (fresh) {
        libssl.SSL_CTX_free(made);
        made = fresh;
        made_for = config->serial;
    }
    return fresh;
}

bool tls_is_wanted(const struct config *config)
{
    return value_truthy(config->ssl) || value_is(config->ssl, VALUE_MAP);
}

bool tls_check(const struct config *config, struct error *err)
{
    if (!tls_is_wanted(config))
        return true;
    if (strcmp(config->transport, "tcp") != 0)
        return error_set(err, "%s: ssl needs `transport: tcp`, since zeromq has no TLS", config->conf_file);
    return tls_context(config, err) != NULL;
}
