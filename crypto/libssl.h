/* libssl's functions, for tls.c and tls_context.c. Linking it would cost every daemon that has no TLS. */
#pragma once

#include <openssl/ssl.h>

#include "common/config/config.h"

/* clang-format off */
#define LIBSSL_FUNCTIONS(EACH) \
    EACH(TLS_method) EACH(SSL_CTX_new) EACH(SSL_CTX_free) EACH(SSL_CTX_ctrl) EACH(SSL_CTX_set_verify) \
    EACH(SSL_CTX_use_certificate_chain_file) EACH(SSL_CTX_use_PrivateKey_file) EACH(SSL_CTX_get_cert_store) \
    EACH(SSL_CTX_set_cipher_list) EACH(SSL_CTX_set_num_tickets) EACH(SSL_CTX_set_options) \
    EACH(SSL_new) EACH(SSL_free) EACH(SSL_ctrl) EACH(SSL_set_bio) EACH(SSL_set_accept_state) \
    EACH(SSL_set_connect_state) EACH(SSL_do_handshake) EACH(SSL_read) EACH(SSL_write) EACH(SSL_get_error) \
    EACH(SSL_get_verify_mode) EACH(SSL_get_verify_result) EACH(SSL_get0_peer_certificate)
/* clang-format on */

#define LIBSSL_FIELD(name) __typeof__(name) *(name);

extern struct libssl {
    LIBSSL_FUNCTIONS(LIBSSL_FIELD)
} libssl;

/* Made once for each reading of the configuration, so a reload takes up new certificates. */
SSL_CTX *tls_context(const struct config *config, struct error *err);
/* OpenSSL's words for its latest error. */
const char *libssl_reason(void);
