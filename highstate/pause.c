#include "highstate/pause.h"

#include <errno.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "store/jid.h"

static const struct timespec POLL_INTERVAL = {.tv_nsec = 100000000};

static const char *path_of(struct arena *arena, const struct config *config, const char *jid,
                           struct error *err)
{
    if (jid_valid(bytes_of(jid)))
        return arena_printf(arena, "%s/state_pause/%s", config->cachedir, jid);
    error_format(err, "%s is no job id", jid);
    return NULL;
}

struct value *pause_read(struct arena *arena, const struct config *config, const char *jid, struct error *err)
{
    const char *path = path_of(arena, config, jid, err);
    struct bytes packed;

    if (!path)
        return NULL;
    if (!file_read(arena, path, &packed, err))
        return err->code == ENOENT ? value_map(arena) : NULL;

    struct value *orders = msgpack_unpack(arena, packed, err);

    if (value_is(orders, VALUE_MAP))
        return orders;
    error_format(err, "%s holds no map of states", path);
    return NULL;
}

bool pause_write(const struct config *config, const char *jid, const struct value *orders, struct error *err)
{
    struct arena *arena = orders->arena;
    const char *path = path_of(arena, config, jid, err);

    if (!path)
        return false;
    if (!orders->count)
        return unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot remove %s", path);
    return dir_make(path_parent(arena, path), 0700, err) &&
           file_replace_unsynced(path, msgpack_pack(arena, orders), 0600, err);
}

/* For how many seconds the state is paused, in all; or a negative number if the run is to end. */
static double seconds_paused(const struct host *host, const char *jid, const char *id)
{
    struct arena *scratch = arena_new();
    struct error err;
    const struct value *orders = pause_read(scratch, host->config, jid, &err);
    const struct value *general = map_get(orders, PAUSE_EVERY_STATE);
    const struct value *order = map_get(orders, id) ? map_get(orders, id) : general;
    double seconds = order ? fmax(value_number(map_get(order, "duration"), INFINITY), 0) : 0;

    if (!orders)
        log_error("The state %s cannot be paused: %s", id, err.text);
    if (map_get(order, "kill") || map_get(general, "kill"))
        seconds = -1;
    arena_free(scratch);
    return seconds;
}

bool pause_wait(const struct host *host, const char *id)
{
    const char *jid = map_cstring(host->job, "jid");

    if (!jid)
        return true;

    double start = clock_steady();
    double seconds = seconds_paused(host, jid, id);

    if (seconds > 0)
        log_warning("The job %s is paused before the state %s", jid, id);
    while (clock_steady() - start < seconds) {
        nanosleep(&POLL_INTERVAL, NULL);
        seconds = seconds_paused(host, jid, id);
    }
    if (seconds < 0)
        log_warning("The job %s ends before the state %s, as state.soft_kill has asked", jid, id);
    return seconds >= 0;
}

void pause_forget(const struct host *host)
{
    const char *jid = map_cstring(host->job, "jid");
    struct error err;

    if (jid && !pause_write(host->config, jid, value_map(host->arena), &err))
        log_warning("%s", err.text);
}
