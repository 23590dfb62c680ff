/* The one client for http, https and ftp. It blocks, and loads libcurl on first use. */
#pragma once

#include "common/config/config.h"

/* Only `url` must be set. */
struct http_request {
    const char *url;             /* may hold a user and a password */
    const char *method;          /* NULL for GET, or for POST with a body */
    const struct value *headers; /* a map */
    struct bytes body;
    bool unverified; /* takes any certificate */
    /* Gets the body of a successful reply, piece by piece, in place of http_response. */
    bool (*receive)(void *argument, struct bytes piece, struct error *err);
    void *argument;
    const char *user; /* for basic authentication */
    const char *password;
    const char *ca_bundle;   /* in place of the option */
    const char *certificate; /* the client's, as a PEM file, which holds the key too unless that is named */
    const char *private_key;
    double timeout;         /* in place of http_request_timeout */
    const char *cookie_jar; /* a file in Netscape's format, which is read and then brought up to date */
    bool decompresses; /* a body with Content-Encoding: gzip. A file's hash is that of the bytes as sent */
};

struct http_response {
    long status;
    struct value *headers; /* by their names in lower case */
    struct bytes body;     /* with a NUL after it */
    const char *reason;    /* the words after the status */
};

/*
 * Follows redirects; credentials and headers go to the first site alone. It fails unless a whole reply came,
 * whatever its status. Errors show no credentials.
 */
bool http_send(struct arena *arena, const struct config *config, const struct http_request *request,
               struct http_response *response, struct error *err);
/* From 200 to 299, which FTP's successes are too. */
bool http_succeeded(const struct http_response *response);

/* The URL without its credentials. If it has none, `user` and `password` stay as they are. */
const char *url_take_credentials(struct arena *arena, const char *url, const char **user,
                                 const char **password);

/* Loads libcurl, as a request does by itself. */
bool http_load(struct error *err);
