#include "transport/io/stream.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define CLOSED_BY_PEER "the other end closed the connection"

enum {
    READ_SIZE = 64 * 1024,
    CHUNKS_PER_WRITE = 64,
    /* A chunk is freed only once all of it is written, so a longer one is not added to. */
    FULL_CHUNK = 64 * 1024,
};

struct output_chunk {
    TAILQ_ENTRY(output_chunk) link;
    struct blob *blob;
    bool shared;
};

struct stream {
    struct ev_loop *loop;
    ev_io reader;
    ev_io writer;
    const struct stream_events *events;
    void *owner;

    struct buffer input; /* the start of a message; empty and unallocated between messages */
    size_t input_limit;
    TAILQ_HEAD(chunks, output_chunk) queue;
    size_t before_last; /* bytes in all chunks but the last, which may still grow */
    size_t written;     /* of the first chunk */

    uint64_t signs_of_life;
    const struct stream_cipher *cipher; /* NULL for a plain connection */
    struct tls *tls;
    const char *failure;
    bool tls_has_failed;
    bool delivering;
    bool freed; /* while delivering: the memory goes when the owner returns */
};

struct blob *blob_new(void)
{
    struct blob *blob = xcalloc(1, sizeof *blob);

    blob->holders = 1;
    return blob;
}

void blob_release(struct blob *blob)
{
    if (!blob || --blob->holders)
        return;
    buffer_free(&blob->content);
    free(blob);
}

static void drop_first_chunk(struct stream *stream)
{
    struct output_chunk *chunk = TAILQ_FIRST(&stream->queue);

    if (TAILQ_NEXT(chunk, link))
        stream->before_last -= chunk->blob->content.len;
    TAILQ_REMOVE(&stream->queue, chunk, link);
    blob_release(chunk->blob);
    free(chunk);
}

static void stop_watching(struct stream *stream)
{
    ev_io_stop(stream->loop, &stream->reader);
    ev_io_stop(stream->loop, &stream->writer);
}

static void release(struct stream *stream)
{
    while (!TAILQ_EMPTY(&stream->queue))
        drop_first_chunk(stream);
    if (stream->cipher)
        stream->cipher->release(stream->tls);
    buffer_free(&stream->input);
    free(stream);
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    stop_watching(stream);
    close(stream->reader.fd);
    stream->freed = true;
    if (!stream->delivering)
        release(stream);
}

static void report_closed(struct stream *stream, const char *why)
{
    stop_watching(stream);
    stream->failure = why;
    stream->events->closed(stream->owner, why);
}

void stream_abort(struct stream *stream, const char *why)
{
    if (stream->failure)
        return;
    stop_watching(stream);
    stream->failure = why;
    ev_feed_event(stream->loop, &stream->writer, EV_CUSTOM);
}

/* Returns how much the owner has used. */
static size_t deliver(struct stream *stream, struct bytes input)
{
    size_t used = 0;
    size_t more = 1;

    stream->delivering = true;
    while (more && used < input.len && stream->input_limit && !stream->freed && !stream->failure) {
        more = stream->events->data(stream->owner, bytes_from(input, used));
        used += more;
    }
    stream->delivering = false;
    return used;
}

static void read_if_room(struct stream *stream)
{
    if (!stream->failure && stream->input.len < stream->input_limit)
        ev_io_start(stream->loop, &stream->reader);
    else if (stream->input.len >= stream->input_limit)
        ev_io_stop(stream->loop, &stream->reader);
}

/* False if the owner has freed the stream. */
static bool deliver_held(struct stream *stream)
{
    struct buffer *held = &stream->input;
    size_t used = deliver(stream, buffer_bytes(held));

    if (stream->freed) {
        release(stream);
        return false;
    }
    if (used == held->len)
        buffer_free(held);
    else
        buffer_drop_front(held, used);
    read_if_room(stream);
    return true;
}

static bool write_queue(struct stream *stream);

static void report_tls_failure(struct stream *stream)
{
    const char *failure = stream->cipher->failure(stream->tls);
    char *why = xstrdup(failure ? failure : CLOSED_BY_PEER); /* the owner frees the stream meanwhile */

    write_queue(stream); /* the alert that tells the peer */
    stop_watching(stream);
    stream->failure = "TLS has ended";
    stream->tls_has_failed = failure != NULL;
    stream->events->closed(stream->owner, why);
    free(why);
}

static void take_sealed(struct stream *stream, struct bytes sealed)
{
    bool ok = stream->cipher->receive(stream->tls, sealed, &stream->input);

    if (!deliver_held(stream) || stream->failure)
        return;
    if (ok)
        ev_feed_event(stream->loop, &stream->writer,
                      EV_CUSTOM); /* the handshake may have more to say, or be over */
    else
        report_tls_failure(stream);
}

static void take_fresh(struct stream *stream, struct bytes input)
{
    size_t used = deliver(stream, input);

    if (stream->freed) {
        release(stream);
        return;
    }
    buffer_add(&stream->input, bytes_from(input, used));
    read_if_room(stream);
}

static void on_readable(struct ev_loop *loop UNUSED, ev_io *watcher, int events)
{
    static char common_room[READ_SIZE]; /* so that an idle connection holds no buffer */
    struct stream *stream = watcher->data;
    struct buffer *held = &stream->input;

    if (events & EV_CUSTOM || held->len >= stream->input_limit) {
        deliver_held(stream);
        return;
    }

    bool continues = held->len != 0 && !stream->cipher;
    size_t allowed = stream->input_limit - held->len;
    /* A limit tells how much is coming, which spares the copies of a growing buffer. */
    char *room =
        continues ? buffer_reserve(held, stream->input_limit == SIZE_MAX ? READ_SIZE : allowed) : common_room;
    ssize_t got = read(watcher->fd, room, MIN(allowed, continues ? held->capacity - held->len : READ_SIZE));

    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            report_closed(stream, got == 0 ? CLOSED_BY_PEER : strerror(errno));
        return;
    }
    stream->signs_of_life++;
    if (stream->cipher) {
        take_sealed(stream, (struct bytes){room, (size_t)got});
    } else if (continues) {
        held->len += (size_t)got;
        deliver_held(stream);
    } else {
        take_fresh(stream, (struct bytes){room, (size_t)got});
    }
}

void stream_limit_input(struct stream *stream, size_t most)
{
    bool has_undelivered = !stream->input_limit && stream->input.len;

    stream->input_limit = most;
    if (stream->delivering || stream->failure)
        return;
    if (has_undelivered && most)
        ev_feed_event(stream->loop, &stream->reader, EV_CUSTOM);
    else if (!ev_is_pending(&stream->reader)) /* stopping it would lose that event */
        read_if_room(stream);
}

bool stream_is_reading(const struct stream *stream)
{
    return stream->input.len < stream->input_limit;
}

static void count_as_written(struct stream *stream, size_t count)
{
    stream->written += count;
    while (!TAILQ_EMPTY(&stream->queue) &&
           stream->written >= TAILQ_FIRST(&stream->queue)->blob->content.len) {
        stream->written -= TAILQ_FIRST(&stream->queue)->blob->content.len;
        drop_first_chunk(stream);
    }
}

static bool write_some(struct stream *stream)
{
    struct iovec parts[CHUNKS_PER_WRITE];
    struct msghdr message = {.msg_iov = parts};
    size_t skip = stream->written;

    for (struct output_chunk *chunk = TAILQ_FIRST(&stream->queue);
         chunk && message.msg_iovlen < CHUNKS_PER_WRITE; chunk = TAILQ_NEXT(chunk, link)) {
        struct bytes rest = bytes_from(buffer_bytes(&chunk->blob->content), skip);

        parts[message.msg_iovlen++] = (struct iovec){(void *)rest.data, rest.len};
        skip = 0;
    }

    ssize_t put = sendmsg(stream->writer.fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (put == -1)
        return false;

    count_as_written(stream, (size_t)put);
    return true;
}

static bool write_some_sealed(struct stream *stream)
{
    struct buffer *output = stream->cipher->output(stream->tls);

    if (!output->len) {
        struct bytes first = buffer_bytes(&TAILQ_FIRST(&stream->queue)->blob->content);
        struct bytes part = bytes_slice(first, stream->written, stream->written + FULL_CHUNK);

        stream->cipher->send(stream->tls, part);
        count_as_written(stream, part.len);
        return true;
    }

    ssize_t put = send(stream->writer.fd, output->data, output->len, MSG_NOSIGNAL | MSG_DONTWAIT);

    if (put != -1)
        buffer_drop_front(output, (size_t)put);
    return put != -1;
}

static bool can_write(const struct stream *stream)
{
    if (!stream->cipher)
        return !TAILQ_EMPTY(&stream->queue);
    return stream->cipher->output(stream->tls)->len ||
           (!TAILQ_EMPTY(&stream->queue) && stream->cipher->is_established(stream->tls));
}

/* False, with errno, if the connection is broken. */
static bool write_queue(struct stream *stream)
{
    while (can_write(stream)) {
        if (!(stream->cipher ? write_some_sealed(stream) : write_some(stream)))
            return errno == EAGAIN || errno == EINTR;
    }
    return true;
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct stream *stream = watcher->data;

    if (stream->failure) {
        report_closed(stream, stream->failure);
        return;
    }
    stream->signs_of_life += (events & EV_WRITE) != 0;
    if (!write_queue(stream)) {
        report_closed(stream, strerror(errno));
    } else if (can_write(stream)) {
        ev_io_start(loop, watcher);
    } else {
        ev_io_stop(loop, watcher);
        if (stream->events->drained && TAILQ_EMPTY(&stream->queue))
            stream->events->drained(stream->owner);
    }
}

struct stream *stream_new(struct ev_loop *loop, int fd, const struct stream_events *events, void *owner)
{
    struct stream *stream = xcalloc(1, sizeof *stream);

    stream->loop = loop;
    stream->events = events;
    stream->owner = owner;
    stream->input_limit = SIZE_MAX;
    TAILQ_INIT(&stream->queue);
    ev_io_init(&stream->reader, on_readable, fd, EV_READ);
    ev_io_init(&stream->writer, on_writable, fd, EV_WRITE);
    ev_set_priority(&stream->writer, EV_MINPRI); /* after every reader, so that one write serves them all */
    stream->reader.data = stream;
    stream->writer.data = stream;
    ev_io_start(loop, &stream->reader);
    return stream;
}

void stream_read_now(struct stream *stream)
{
    if (ev_is_active(&stream->reader))
        ev_invoke(stream->loop, &stream->reader, EV_READ);
}

void stream_encrypt(struct stream *stream, const struct stream_cipher *cipher, struct tls *tls)
{
    stream->cipher = cipher;
    stream->tls = tls;
    ev_feed_event(stream->loop, &stream->writer, EV_CUSTOM);
}

static void enqueue(struct stream *stream, struct blob *blob, bool shared)
{
    struct output_chunk *last = TAILQ_LAST(&stream->queue, chunks);
    struct output_chunk *chunk = xmalloc(sizeof *chunk);

    *chunk = (struct output_chunk){.blob = blob, .shared = shared};
    stream->before_last += last ? last->blob->content.len : 0;
    TAILQ_INSERT_TAIL(&stream->queue, chunk, link);
    if (!last && !stream->failure)
        ev_feed_event(stream->loop, &stream->writer, EV_CUSTOM);
}

struct buffer *stream_output(struct stream *stream)
{
    struct output_chunk *last = TAILQ_LAST(&stream->queue, chunks);

    if (!last || last->shared || last->blob->content.len >= FULL_CHUNK)
        enqueue(stream, blob_new(), false);
    return &TAILQ_LAST(&stream->queue, chunks)->blob->content;
}

void stream_share(struct stream *stream, struct blob *blob)
{
    blob->holders++;
    enqueue(stream, blob, true);
}

void stream_flush(struct stream *stream)
{
    if (!stream->failure)
        write_queue(stream);
}

size_t stream_queued(const struct stream *stream)
{
    const struct output_chunk *last = TAILQ_LAST(&stream->queue, chunks);

    return last ? stream->before_last + last->blob->content.len - stream->written : 0;
}

bool stream_tls_has_failed(const struct stream *stream)
{
    return stream->tls_has_failed;
}

bool stream_is_connected(const struct stream *stream)
{
    struct sockaddr_storage peer;
    socklen_t len = sizeof peer;

    return getpeername(stream->reader.fd, (struct sockaddr *)&peer, &len) == 0;
}

uint64_t stream_signs_of_life(const struct stream *stream)
{
    return stream->signs_of_life;
}
