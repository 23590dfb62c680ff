/* Does what the events puppet/do/WHAT say, and answers with puppet/did. */
#include <brine/engine.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct brine_engine *self;
static struct brine_watch *reading;
static struct brine_watch *writing;
static int pipe_ends[2];

static void answer(void *context, const struct brine_value *result, const char *failure)
{
    struct brine_value *data = brine_new_map(self);

    (void)context;
    brine_set(data, "result", result);
    brine_set(data, "failure", failure ? brine_new_text(self, failure) : NULL);
    brine_send(self, "puppet/did", data);
}

static const struct brine_value *rebuilt(const struct brine_value *value)
{
    struct brine_value *list = brine_new_list(self);
    struct brine_value *map = brine_new_map(self);

    switch (brine_type(value)) {
    case BRINE_BOOL:
        return brine_new_bool(self, brine_is_true(value));
    case BRINE_INTEGER:
        return brine_new_integer(self, brine_integer(value, 0));
    case BRINE_FLOAT:
        return brine_new_number(self, brine_number(value, 0));
    case BRINE_TEXT:
        return brine_new_bytes(self, brine_text(value, ""), brine_count(value));
    case BRINE_LIST:
        for (size_t i = 0; i < brine_count(value); i++)
            brine_append(list, rebuilt(brine_at(value, i)));
        return list;
    case BRINE_MAP:
        for (size_t i = 0; i < brine_count(value); i++)
            brine_set(map, brine_text(brine_key_at(value, i), ""), rebuilt(brine_at(value, i)));
        return map;
    default:
        return NULL;
    }
}

static void on_readable(void *context)
{
    char letters[8];
    ssize_t count = read(pipe_ends[0], letters, sizeof letters);

    brine_cancel(reading);
    answer(context, brine_new_bytes(self, letters, count > 0 ? (size_t)count : 0), NULL);
}

static void on_writable(void *context)
{
    brine_cancel(writing);
    if (write(pipe_ends[1], "ping", 4) != 4)
        answer(context, NULL, "the pipe takes nothing");
}

static void on_order(void *context, const char *tag, const struct brine_value *data)
{
    const char *what = strrchr(tag, '/') + 1;
    const char *function = brine_text(brine_get(data, "fun"), "");

    if (strcmp(what, "copy") == 0) {
        answer(context, rebuilt(brine_get(data, "value")), NULL);
    } else if (strcmp(what, "call") == 0) {
        brine_call(self, function, brine_get(data, "args"), brine_get(data, "kwargs"), answer, context);
    } else if (strcmp(what, "runner") == 0) {
        brine_call_runner(self, function, brine_get(data, "args"), brine_get(data, "kwargs"), answer,
                          context);
    } else if (strcmp(what, "pipe") == 0 && pipe(pipe_ends) == 0) {
        reading = brine_when_readable(self, pipe_ends[0], on_readable, context);
        writing = brine_when_writable(self, pipe_ends[1], on_writable, context);
    } else if (strcmp(what, "crash") == 0) {
        abort();
    }
    while (strcmp(what, "hang") == 0)
        pause();
}

static void *start(struct brine_engine *engine)
{
    self = engine;
    brine_listen(engine, "puppet/do/*", on_order, NULL);
    brine_log(BRINE_WARNING, "puppet on a %s", brine_text(brine_get(brine_options(engine), "__role"), "?"));
    return NULL;
}

static void stop(void *context)
{
    (void)context;
    brine_log(BRINE_WARNING, "puppet stops");
}

BRINE_ENGINE(start, stop);
