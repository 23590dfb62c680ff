#include "transport/ipc/ask.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "transport/io/socket.h"
#include "transport/ipc/frame.h"

enum {
    READ_SIZE = 16 * 1024,
    PAUSE_MILLISECONDS = 100,
    /* The call itself may be what ends the other process. */
    MOST_CUT_OFFS = 5,
};

static volatile sig_atomic_t is_interrupted;

/* After a call that failed: waits if that is all it needs. Otherwise false, with errno. */
static bool wait_to_retry(int fd, short wanted, double deadline)
{
    if (errno != EAGAIN && errno != EINTR)
        return false;

    double left = deadline - clock_steady();

    if (is_interrupted && isinf(left)) {
        errno = EINTR;
        return false;
    }
    if (left > 0 && poll(&(struct pollfd){fd, wanted}, 1, (int)fmin(ceil(left * 1000), INT_MAX)) != 0)
        return true;
    errno = ETIMEDOUT;
    return false;
}

bool ipc_write_frames(int fd, struct bytes frames, double deadline)
{
    while (frames.len) {
        ssize_t put = send(fd, frames.data, frames.len, MSG_NOSIGNAL);

        if (put >= 0)
            frames = bytes_from(frames, (size_t)put);
        else if (!wait_to_retry(fd, POLLOUT, deadline))
            return false;
    }
    return true;
}

int ipc_send_frames(const char *path, struct bytes frames, double timeout, struct error *err)
{
    int fd = socket_connect_unix(path, err);

    if (fd == -1 || ipc_write_frames(fd, frames, clock_steady() + timeout))
        return fd;
    error_errno(err, "cannot send to %s", path);
    close(fd);
    return -1;
}

bool ipc_read_frame(int fd, struct buffer *input, double deadline, struct bytes *content)
{
    enum scan_result scanned;

    while ((scanned = frame_read(buffer_bytes(input), content)) == SCAN_PARTIAL) {
        char *room = buffer_reserve(input, READ_SIZE);
        ssize_t got = read(fd, room, input->capacity - input->len);

        if (got == 0)
            errno = ECONNRESET;
        if (got > 0)
            input->len += (size_t)got;
        else if (!wait_to_retry(fd, POLLIN, deadline))
            return false;
    }
    errno = EMSGSIZE;
    return scanned == SCAN_WHOLE;
}

struct ipc_question {
    struct arena *arena;
    const char *path;
    double time_left; /* what sending left of the timeout */
    int fd;           /* -1 once it is answered */
};

static void hang_up(void *context)
{
    struct ipc_question *question = context;

    if (question->fd != -1)
        close(question->fd);
    question->fd = -1;
}

struct ipc_question *ipc_ask_begin(struct arena *arena, const struct config *config, enum endpoint endpoint,
                                   const char *op, const struct value *body, double timeout,
                                   struct error *err)
{
    double deadline = clock_steady() + timeout;
    struct ipc_question *question = arena_alloc(arena, sizeof *question);
    struct buffer frames = {0};

    *question = (struct ipc_question){arena, endpoint_path(arena, config, endpoint)};
    frame_write_call(&frames, op, body, 1);
    question->fd = ipc_send_frames(question->path, buffer_bytes(&frames), timeout, err);
    question->time_left = deadline - clock_steady();
    buffer_free(&frames);
    arena_defer(arena, hang_up, question);
    return question->fd == -1 ? NULL : question;
}

struct value *ipc_ask_hold(struct ipc_question *question, struct error *err)
{
    struct buffer frames = {0};
    struct bytes content;
    struct value *reply = NULL;

    if (ipc_read_frame(question->fd, &frames, clock_steady() + question->time_left, &content))
        reply = msgpack_unpack(question->arena, content, err);
    else
        error_errno(err, "no answer from %s", question->path);
    buffer_free(&frames);
    if (reply && !map_get(reply, "result")) {
        error_format(err, "%.*s", BYTES_ARGS(value_content(map_get(reply, "error"))));
        err->code = refusal_from_name(map_cstring(reply, "code"));
    }
    return map_get(reply, "result");
}

bool ipc_has_hung_up(const struct ipc_question *question)
{
    return poll(&(struct pollfd){question->fd, POLLRDHUP}, 1, 0) == 1;
}

struct value *ipc_ask_finish(struct ipc_question *question, struct error *err)
{
    struct value *result = ipc_ask_hold(question, err);

    hang_up(question);
    return result;
}

struct value *ipc_ask(struct arena *arena, const struct config *config, enum endpoint endpoint,
                      const char *op, const struct value *body, double timeout, struct error *err)
{
    struct ipc_question *question = ipc_ask_begin(arena, config, endpoint, op, body, timeout, err);

    return question ? ipc_ask_finish(question, err) : NULL;
}

void ipc_connection_close(struct ipc_connection *connection)
{
    if (connection->owner == getpid())
        close(connection->fd);
    connection->owner = 0;
}

/* If the other process has gone meanwhile, the write fails, and so nothing is asked twice. */
static bool send_on(struct ipc_connection *connection, const char *path, struct bytes frames, double deadline,
                    struct error *err)
{
    if (connection->owner == getpid() && ipc_write_frames(connection->fd, frames, deadline))
        return true;
    ipc_connection_close(connection);
    connection->fd = ipc_send_frames(path, frames, deadline - clock_steady(), err);
    connection->owner = connection->fd == -1 ? 0 : getpid();
    return connection->fd != -1;
}

struct value *ipc_ask_on(struct ipc_connection *connection, struct arena *arena, const struct config *config,
                         enum endpoint endpoint, const char *op, const struct value *body, double timeout,
                         struct error *err)
{
    const char *path = endpoint_path(arena, config, endpoint);
    double deadline = clock_steady() + timeout;
    struct buffer frames = {0};
    struct value *result = NULL;

    frame_write_call(&frames, op, body, 1);
    if (send_on(connection, path, buffer_bytes(&frames), deadline, err))
        result =
            ipc_ask_hold(&(struct ipc_question){arena, path, deadline - clock_steady(), connection->fd}, err);
    buffer_free(&frames);
    if (!result)
        ipc_connection_close(connection); /* a late answer must not be taken for the next */
    return result;
}

bool ipc_nobody_listens(const struct error *err)
{
    return err->code == ENOENT || err->code == ECONNREFUSED;
}

bool ipc_was_refused(const struct error *err)
{
    return err->code == 0 || refusal_name(err->code);
}

bool ipc_was_cut_off(const struct error *err)
{
    return err->code == ECONNRESET || err->code == EPIPE;
}

bool ipc_wait_for_restart(struct ipc_outage *outage, double timeout, const struct error *err)
{
    bool is_cut_off = ipc_was_cut_off(err);

    if (is_cut_off || outage->since == 0)
        outage->since = clock_steady();
    if (is_cut_off ? ++outage->cut_offs > MOST_CUT_OFFS
                   : !ipc_nobody_listens(err) || clock_steady() - outage->since >= timeout)
        return false;
    poll(NULL, 0, PAUSE_MILLISECONDS);
    return !is_interrupted;
}

void ipc_interrupt(void)
{
    is_interrupted = true;
}

bool ipc_is_interrupted(void)
{
    return is_interrupted;
}
