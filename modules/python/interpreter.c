#include "modules/python/interpreter.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "modules/python/launch.h"
#include "modules/python/services.h"
#include "transport/ipc/ask.h"
#include "transport/ipc/frame.h"

enum update {
    UPDATE_CONFIGURATION,
    UPDATE_GRAINS,
    UPDATE_PILLAR,
    UPDATE_LOW,
    UPDATE_RESOURCE,
    UPDATE_COUNT,
};

struct interpreter {
    pid_t parent; /* 0 while there is no Python */
    pid_t pid;
    int fd;
    int64_t calls;
    struct buffer input;
    struct buffer output;
    struct buffer sent[UPDATE_COUNT];
    /*
     * By call number. With threads in Python, an outer call's reply can come while an inner one is awaited.
     */
    struct value *early_replies;
};

struct pending_call {
    struct host *host;
    struct arena *arena;
    pid_t asked;
    int64_t number;
    double deadline;
    struct error *err;
};

static struct interpreter python;

bool python_runs(void)
{
    return python.parent && python.parent == getpid();
}

static void release(void)
{
    buffer_free(&python.input);
    buffer_free(&python.output);
    for (size_t i = 0; i < UPDATE_COUNT; i++)
        buffer_free(&python.sent[i]);
    if (python.early_replies)
        arena_free(python.early_replies->arena);
    python = (struct interpreter){0};
}

static const char *stop(void)
{
    const char *how = python_kill(python.pid);

    close(python.fd);
    release();
    return how;
}

void python_stop(void)
{
    if (python_runs())
        stop();
}

static bool start(const struct config *config, struct error *err)
{
    release(); /* what a parent left in this process's memory */
    python.fd = python_launch(config, &python.pid, err);
    if (python.fd == -1)
        return false;
    python.parent = getpid();
    python.early_replies = value_map(arena_new());
    return true;
}

void python_forget(void)
{
    if (python_runs())
        frame_write_call(&python.output, "forget", value_map(python.early_replies->arena), 0);
}

static void send_if_changed(enum update update, const char *op, const struct value *body)
{
    struct buffer frame = {0};

    frame_write_call(&frame, op, body, 0);
    if (!bytes_equal(buffer_bytes(&frame), buffer_bytes(&python.sent[update])))
        buffer_add(&python.output, buffer_bytes(&frame));
    buffer_free(&python.sent[update]);
    python.sent[update] = frame;
}

static void send_updates(const struct host *host)
{
    struct arena *arena = arena_new();

    send_if_changed(UPDATE_CONFIGURATION, "configure", python_configuration(arena, host->config));
    send_if_changed(UPDATE_GRAINS, "grains", python_values(arena, host->grains));
    send_if_changed(UPDATE_PILLAR, "pillar", python_values(arena, host->pillar));
    send_if_changed(UPDATE_LOW, "low", python_values(arena, host->run.low));
    send_if_changed(UPDATE_RESOURCE, "resource", python_values(arena, host->resource));
    arena_free(arena);
}

static void serve(const struct pending_call *pending, const struct value *request)
{
    struct arena *arena = arena_new();
    const struct python_service_row *service =
        python_service_named(value_content(map_get(request, "op")).data);
    struct value *reply = MAP_PICK(arena, request, "call");
    struct error err = {.text = "Brine has no such service"};
    const struct value *result =
        service ? service->serve(pending->host, arena, map_get(request, "body"), &err) : NULL;

    if (python.pid == pending->asked && reply->count) {
        /* The function may have changed the grains, or called Python for another host. */
        if (service && service->may_block)
            send_updates(pending->host);
        map_set(reply, result ? "result" : "error", result ? result : value_text(arena, err.text));

        size_t begun = frame_begin(&python.output);

        msgpack_write(&python.output, reply);
        frame_end(&python.output, begun);
    }
    arena_free(arena);
}

static struct value *next_message(const struct pending_call *pending, struct arena *arena)
{
    struct bytes content;

    if (!ipc_write_frames(python.fd, buffer_bytes(&python.output), pending->deadline) ||
        !ipc_read_frame(python.fd, &python.input, pending->deadline, &content)) {
        int cause = errno;
        const char *how = stop();

        if (cause == ETIMEDOUT || cause == EMSGSIZE)
            how = cause == ETIMEDOUT ? "took too long, and was killed" : "gave more than 100 MiB";
        error_format(pending->err, "Python %s", how);
        return NULL;
    }

    struct value *message = msgpack_unpack(arena, content, pending->err);

    python.output.len = 0;
    buffer_drop_front(&python.input, FRAME_HEADER + content.len);
    if (!message)
        stop();
    return message;
}

static struct value *await_reply(const struct pending_call *pending)
{
    const struct value *number = value_int(pending->arena, pending->number);
    struct arena *scratch = arena_new();
    const struct value *reply = NULL;

    error_format(pending->err, "Python ended in a call that this one made");
    while (python.pid == pending->asked && !reply && !(reply = map_delete(python.early_replies, number))) {
        arena_reset(scratch);

        const struct value *message = next_message(pending, scratch);

        if (map_get(message, "op")) {
            serve(pending, message);
        } else if (message && value_equal(map_get(message, "call"), number)) {
            reply = message;
        } else if (message) {
            message = value_copy(python.early_replies->arena, message);
            map_put(python.early_replies, map_get(message, "call"), message);
        }
    }

    struct value *copy = reply ? value_copy(pending->arena, reply) : NULL;

    arena_free(scratch);
    return copy;
}

struct value *python_ask(struct host *host, struct arena *arena, const char *op, const struct value *body,
                         double timeout, struct error *err)
{
    if (!python_runs() && !start(host->config, err))
        return NULL;

    struct pending_call pending = {
        host, arena, python.pid, ++python.calls, timeout ? clock_steady() + timeout : INFINITY, err};

    send_updates(host);
    frame_write_call(&python.output, op, body, pending.number);

    const struct value *reply = await_reply(&pending);

    if (reply && !map_get(reply, "result"))
        error_format(err, "%s", value_content(map_get(reply, "error")).data);
    return map_get(reply, "result");
}
