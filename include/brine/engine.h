/*
 * Writing an engine for Brine in C. Build it with
 *
 *     cc -shared -fPIC $(pkg-config --cflags brine-engine) -o NAME.so NAME.c
 *
 * An engine has a process to itself, with one thread and one event loop. Call these functions only from that
 * thread, and return from each callback promptly: an engine that stays in one for worker_hang_timeout is
 * killed.
 *
 * A value, and text that is read from one, lasts until the callback returns. The settings last for ever.
 */
#ifndef BRINE_ENGINE_H
#define BRINE_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes only if an engine that was built before would no longer work. */
#define BRINE_ENGINE_VERSION 1

struct brine_engine;
struct brine_value;
struct brine_watch;

struct brine_engine_entry {
    unsigned version;
    /* Returns the context for `stop`, which may be NULL. */
    void *(*start)(struct brine_engine *engine);
    void (*stop)(void *context);
};

extern __attribute__((visibility("default"))) const struct brine_engine_entry brine_engine_entry;

/* Once in each engine. `stop` may be NULL. */
#define BRINE_ENGINE(start, stop)                                                                            \
    const struct brine_engine_entry brine_engine_entry = {BRINE_ENGINE_VERSION, start, stop}

/* Values. A reader takes NULL or a value of another type, and then gives NULL, 0 or the fallback. */

enum brine_type {
    BRINE_NONE,
    BRINE_BOOL,
    BRINE_INTEGER,
    BRINE_FLOAT,
    BRINE_TEXT,
    BRINE_LIST,
    BRINE_MAP
};

enum brine_type brine_type(const struct brine_value *value);
bool brine_is_true(const struct brine_value *value);
int64_t brine_integer(const struct brine_value *value, int64_t fallback);
double brine_number(const struct brine_value *value, double fallback);
/* It ends with a NUL, and may hold others; brine_count is its length. */
const char *brine_text(const struct brine_value *value, const char *fallback);
/* The items of a list, the entries of a map, or the bytes of text. */
size_t brine_count(const struct brine_value *value);
/* An item of a list, or the value of a map's entry. */
const struct brine_value *brine_at(const struct brine_value *container, size_t position);
const struct brine_value *brine_key_at(const struct brine_value *map, size_t position);
const struct brine_value *brine_get(const struct brine_value *map, const char *key);
const char *brine_json(struct brine_engine *engine, const struct brine_value *value);

const struct brine_value *brine_new_bool(struct brine_engine *engine, bool truth);
const struct brine_value *brine_new_integer(struct brine_engine *engine, int64_t integer);
const struct brine_value *brine_new_number(struct brine_engine *engine, double number);
const struct brine_value *brine_new_text(struct brine_engine *engine, const char *text);
const struct brine_value *brine_new_bytes(struct brine_engine *engine, const void *bytes, size_t count);
struct brine_value *brine_new_list(struct brine_engine *engine);
struct brine_value *brine_new_map(struct brine_engine *engine);
/* NULL is None. */
void brine_append(struct brine_value *list, const struct brine_value *item);
void brine_set(struct brine_value *map, const char *key, const struct brine_value *value);

/* The engine and its daemon. */

/* A map of what the option `engines` says under the engine's name. */
const struct brine_value *brine_settings(struct brine_engine *engine);
/* A map of the daemon's options. Its "__role" is "master" or "minion". */
const struct brine_value *brine_options(struct brine_engine *engine);

enum brine_level {
    BRINE_DEBUG,
    BRINE_INFO,
    BRINE_WARNING,
    BRINE_ERROR
};

void brine_log(enum brine_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Ends the engine when the callback returns. brinectl status shows why, and it is started again. */
void brine_fail(struct brine_engine *engine, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Events. `data` is a map. Each logs why it returns false. */

/* On this daemon's bus. */
bool brine_fire(struct brine_engine *engine, const char *tag, const struct brine_value *data);
/* On the master's bus. A minion keeps it until a master can be reached. */
bool brine_send(struct brine_engine *engine, const char *tag, const struct brine_value *data);

/* Watches. Each lasts until it is cancelled, or the engine stops. */

typedef void brine_on_event(void *context, const char *tag, const struct brine_value *data);
typedef void brine_on_ready(void *context);

/* The events on this daemon's bus whose tags match a glob. */
struct brine_watch *brine_listen(struct brine_engine *engine, const char *glob, brine_on_event *heard,
                                 void *context);
struct brine_watch *brine_every(struct brine_engine *engine, double seconds, brine_on_ready *due,
                                void *context);
struct brine_watch *brine_when_readable(struct brine_engine *engine, int fd, brine_on_ready *ready,
                                        void *context);
struct brine_watch *brine_when_writable(struct brine_engine *engine, int fd, brine_on_ready *ready,
                                        void *context);
/* Also from its own callback. Takes NULL. */
void brine_cancel(struct brine_watch *watch);

/* Functions. Each call runs in a child process, so it may take long. `args` and `kwargs` may be NULL. */

/* Either `result` or `failure` is NULL. Without a callback, a failure is logged. */
typedef void brine_on_result(void *context, const struct brine_value *result, const char *failure);

void brine_call(struct brine_engine *engine, const char *function, const struct brine_value *args,
                const struct brine_value *kwargs, brine_on_result *done, void *context);
/* On a master. */
void brine_call_runner(struct brine_engine *engine, const char *function, const struct brine_value *args,
                       const struct brine_value *kwargs, brine_on_result *done, void *context);

#ifdef __cplusplus
}
#endif

#endif
