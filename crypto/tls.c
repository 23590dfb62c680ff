#include "crypto/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "crypto/libssl.h"
#include "crypto/start.h"

enum {
    LARGEST_RECORD = 16 * 1024,
};

struct tls {
    SSL *session;
    BIO *incoming; /* these two are the session's */
    BIO *outgoing;
    struct buffer output;
    char *name; /* these two are NULL on a master */
    char *address;
    bool is_established;
    char *failure;
    bool is_closed; /* by the other end, in good order */
};

static struct tls *make(const struct config *config, struct error *err)
{
    SSL_CTX *context = tls_context(config, err);

    if (!context)
        return NULL;

    struct tls *tls = xmalloc(sizeof *tls);

    *tls = (struct tls){libssl.SSL_new(context), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem())};
    crypto_must(tls->session && tls->incoming && tls->outgoing, "start a TLS session");
    libssl.SSL_set_bio(tls->session, tls->incoming, tls->outgoing);
    return tls;
}

struct tls *tls_accept(const struct config *config, struct error *err)
{
    struct tls *tls = make(config, err);

    if (tls)
        libssl.SSL_set_accept_state(tls->session);
    return tls;
}

struct tls *tls_connect(const struct config *config, const char *name, const char *address, struct error *err)
{
    struct tls *tls = make(config, err);

    if (!tls)
        return NULL;
    tls->name = xstrdup(name);
    tls->address = xstrdup(address);
    if (strcmp(name, address) != 0)
        libssl.SSL_ctrl(tls->session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, tls->name);
    libssl.SSL_set_connect_state(tls->session);
    libssl.SSL_do_handshake(tls->session);
    return tls;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    libssl.SSL_free(tls->session);
    buffer_free(&tls->output);
    free(tls->name);
    free(tls->address);
    free(tls->failure);
    free(tls);
}

/* After a call that made no progress: true if it only needs more from the peer. */
static bool can_go_on(struct tls *tls, int result)
{
    int cause = libssl.SSL_get_error(tls->session, result);
    long verify_result = libssl.SSL_get_verify_result(tls->session);

    if (cause == SSL_ERROR_WANT_READ)
        return true;
    if (cause == SSL_ERROR_ZERO_RETURN)
        tls->is_closed = true;
    else if (verify_result != X509_V_OK && !tls->is_established)
        tls->failure = xasprintf(TLS_FAILED ": its certificate is not trusted: %s",
                                 X509_verify_cert_error_string(verify_result));
    else
        tls->failure = xasprintf(TLS_FAILED ": %s", libssl_reason());
    return false;
}

static bool check_name(struct tls *tls)
{
    X509 *certificate = libssl.SSL_get0_peer_certificate(tls->session);

    if (!tls->name || libssl.SSL_get_verify_mode(tls->session) == SSL_VERIFY_NONE)
        return true;
    if (certificate &&
        (X509_check_ip_asc(certificate, tls->address, 0) == 1 ||
         (strcmp(tls->name, tls->address) != 0 && X509_check_host(certificate, tls->name, 0, 0, NULL) == 1)))
        return true;
    tls->failure = xasprintf(TLS_FAILED ": its certificate is for neither the name %s nor the address %s",
                             tls->name, tls->address);
    return false;
}

bool tls_receive(struct tls *tls, struct bytes sealed, struct buffer *plain)
{
    int result;

    ERR_clear_error();
    crypto_must(BIO_write(tls->incoming, sealed.data, (int)sealed.len) > 0, "keep what a peer has sent");
    if (!tls->is_established && (result = libssl.SSL_do_handshake(tls->session)) != 1)
        return can_go_on(tls, result);
    if (!tls->is_established && !check_name(tls))
        return false;
    tls->is_established = true;
    while ((result = libssl.SSL_read(tls->session, buffer_reserve(plain, LARGEST_RECORD), LARGEST_RECORD)) >
           0)
        plain->len += (size_t)result;
    return can_go_on(tls, result);
}

const char *tls_failure(const struct tls *tls)
{
    return tls->failure;
}

bool tls_is_established(const struct tls *tls)
{
    return tls->is_established && !tls->failure && !tls->is_closed;
}

void tls_send(struct tls *tls, struct bytes plain)
{
    crypto_must(!plain.len || libssl.SSL_write(tls->session, plain.data, (int)plain.len) > 0,
                "encrypt for TLS");
}

struct buffer *tls_output(struct tls *tls)
{
    size_t pending = BIO_ctrl_pending(tls->outgoing);

    if (pending)
        tls->output.len +=
            (size_t)BIO_read(tls->outgoing, buffer_reserve(&tls->output, pending), (int)pending);
    else if (!tls->output.len)
        buffer_free(&tls->output);
    return &tls->output;
}
