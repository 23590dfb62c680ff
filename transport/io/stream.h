/*
 * A buffered connection on a libev loop. Writes are queued and go out together before the loop next sleeps.
 * The owner is called only from the loop, never from inside a write, and may free the stream in any callback.
 */
#pragma once

#include <ev.h>

#include "common/base/buffer.h"

struct stream;

struct stream_events {
    /* Returns how many bytes it has used. It is called again while it uses some; the rest wait for more. */
    size_t (*data)(void *owner, struct bytes input);
    /* The last call. The owner still frees the stream. */
    void (*closed)(void *owner, const char *why);
    /* All that was queued has been written. May be NULL. */
    void (*drained)(void *owner);
};

/* Bytes that wait in many queues at once. */
struct blob {
    size_t holders;
    struct buffer content;
};

NEVER_NULL struct blob *blob_new(void);
void blob_release(struct blob *blob);

/* Takes the descriptor. */
NEVER_NULL struct stream *stream_new(struct ev_loop *loop, int fd, const struct stream_events *events,
                                     void *owner);
void stream_free(struct stream *stream);

/* TLS, as crypto/tls.h has it. A table of its functions keeps OpenSSL out of the programs that need none. */
struct tls;

struct stream_cipher {
    bool (*receive)(struct tls *tls, struct bytes sealed, struct buffer *plain);
    const char *(*failure)(const struct tls *tls); /* NULL after an orderly close */
    bool (*is_established)(const struct tls *tls);
    void (*send)(struct tls *tls, struct bytes plain);
    struct buffer *(*output)(struct tls *tls);
    void (*release)(struct tls *tls);
};

/* For a new stream, which then owns `tls`. */
void stream_encrypt(struct stream *stream, const struct stream_cipher *cipher, struct tls *tls);

/* The end of the queue, to append to. Valid until the next call on this stream. */
NEVER_NULL struct buffer *stream_output(struct stream *stream);
void stream_share(struct stream *stream, struct blob *blob);
/* Writes what it can now, for a process that is about to end or to be busy. */
void stream_flush(struct stream *stream);
/* Delivers what has arrived, without waiting for the loop. */
void stream_read_now(struct stream *stream);
size_t stream_queued(const struct stream *stream);

/*
 * It reads only while it holds fewer unused bytes than this, so that the peer has to wait, and with 0 it
 * delivers none of them. Meanwhile it does not notice the peer's end. SIZE_MAX, as at first, is no limit.
 */
void stream_limit_input(struct stream *stream, size_t most);
bool stream_is_reading(const struct stream *stream);

/* Stops reading and writing, and has the loop report it as closed. `why` must outlive the stream. */
void stream_abort(struct stream *stream, const char *why);

/* In `closed`: whether TLS was the cause, as by a certificate that is not trusted. */
bool stream_tls_has_failed(const struct stream *stream);
/* False while a connection that this end began is still being made. */
bool stream_is_connected(const struct stream *stream);

/* Rises whenever the peer sends something, or takes data that had to wait for it. */
uint64_t stream_signs_of_life(const struct stream *stream);
