/*
 * Results on their way up from the job cache of a Brine master below. Each master above has a cursor, which
 * moves only once that master has acknowledged, so none waits for another and nothing is queued.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "common/value/redact.h"
#include "store/jobs_arrivals.h"
#include "store/jobs_read.h"
#include "transport/client/job.h"
#include "transport/io/timer.h"
#include "transport/ipc/ipc.h"
#include "workers/syndic/syndic.h"

enum {
    FORMAT_VERSION = 1,
    ROWS_AT_ONCE = 500,
    LARGEST_RETURN = MSGPACK_MAX_STRING - (16 << 10), /* with room for what is wrapped around it */
};

static const double RETRY_SECONDS = 1;
static const double POLL_SECONDS = 10; /* in case an event was lost */

struct cursor {
    LIST_ENTRY(cursor) link;
    struct cursors *all;
    const char *master; /* "" for the results that any master may have */
    int64_t position;
    int64_t sent_until; /* 0 unless a batch is under way */
    size_t sent_count;
    bool has_failed; /* and waits to try again */
    struct timer next;
};

struct cursors {
    struct arena *arena;
    struct syndic *syndic;
    struct ipc *link;
    const char *database_path;
    const char *path; /* of the positions */
    LIST_HEAD(, cursor) list;
    double last_failure;
    double last_unsaved;
    size_t waits;
};

struct cursor_batch {
    struct cursor *cursor;
    struct database *database;
    struct value *returns;
    int64_t until;
    bool is_full;
};

static struct cursor *find_cursor(const struct cursors *cursors, const char *master)
{
    struct cursor *cursor;

    LIST_FOREACH(cursor, &cursors->list, link) {
        if (strcmp(cursor->master, master) == 0)
            return cursor;
    }
    return NULL;
}

static void save(struct cursors *cursors)
{
    struct arena *arena = arena_new();
    struct value *record = value_map(arena);
    const struct cursor *cursor;
    struct error err;

    map_set_int(record, "version", FORMAT_VERSION);
    LIST_FOREACH(cursor, &cursors->list, link) {
        map_set_int(map_within(record, "positions"), cursor->master, cursor->position);
    }
    if (!(dir_make(path_parent(arena, cursors->path), 0700, &err) &&
          file_replace(cursors->path, msgpack_pack(arena, record), 0600, &err)) &&
        log_limit_allows(&cursors->last_unsaved))
        log_error("After a restart, results would go up again: %s", err.text);
    arena_free(arena);
}

/* A runner's result is stored as a minion's is, but is no job's return. */
static bool is_for(const struct cursor *cursor, const struct value *job)
{
    const char *origin = map_cstring(job, JOB_MASTER_ABOVE);

    if (origin && find_cursor(cursor->all, origin))
        return strcmp(origin, cursor->master) == 0;
    if (!map_get(job, "ret") && bytes_starts_with(value_content(map_get(job, "fun")), BYTES("runner.")))
        return false;
    return !*cursor->master &&
           (origin || map_get(job, JOBS_DAMAGED) || syndic_passes_all(cursor->all->syndic));
}

/* As its event had it. */
static struct value *describe(struct arena *arena, const struct arrival *arrival, const struct value *job,
                              const struct value *result)
{
    struct value *data = MAP_PICK(arena, job, "fun", "master_id", "user", "metadata");

    map_set_text(data, "jid", arrival->jid);
    map_set_text(data, "id", arrival->minion);
    if (map_get(job, "arg"))
        map_set(data, "fun_args", redact_value_urls(arena, map_get(job, "arg")));
    map_update(data, result);
    if (arena_size(arena) > SYNDIC_FULL_BATCH && msgpack_size(data) > LARGEST_RETURN) {
        map_set_text(data, "return", "The result is too large for a syndic. The master below has it.");
        map_set_int(data, "retcode", EXIT_FAILURE);
        map_set(data, "success", value_bool(false));
    }
    return data;
}

static bool add(struct cursor_batch *batch, struct arena *scratch, const struct arrival *arrival,
                struct error *err)
{
    if (!arrival->jid) {
        log_error("The row %" PRId64 " of the results in %s is damaged, and does not go up",
                  arrival->position, batch->cursor->all->database_path);
        return true;
    }

    const struct value *job = jobs_job_of(batch->database, scratch, arrival, err);

    if (!job || !is_for(batch->cursor, job))
        return job != NULL;

    const struct value *result =
        jobs_read_result(batch->database, scratch, arrival->jid, arrival->minion, err);
    struct arena *arena = batch->returns->arena;

    batch->is_full = batch->returns->count && arena_size(arena) + arena_size(scratch) > SYNDIC_FULL_BATCH;
    if (!batch->is_full && value_is(result, VALUE_MAP))
        list_append(batch->returns, syndic_copy_return(batch->cursor->all->syndic, arena,
                                                       describe(scratch, arrival, job, result)));
    return result != NULL;
}

static bool fill(struct cursor_batch *batch, struct error *err)
{
    struct arena *arena = batch->returns->arena;
    struct arena *scratch = arena_new();
    size_t count = ROWS_AT_ONCE;
    struct arrival *arrivals = arena_array(arena, count, sizeof *arrivals);

    batch->database = database_open_to_read(batch->cursor->all->syndic->lower, err);

    bool ok = batch->database && database_run(batch->database, "BEGIN", NULL, err) &&
              jobs_arrivals_after(batch->database, arena, batch->until, arrivals, &count, err);

    for (size_t i = 0; ok && i < count && !batch->is_full; i++, arena_reset(scratch)) {
        ok = add(batch, scratch, &arrivals[i], err);
        if (!batch->is_full)
            batch->until = arrivals[i].position;
    }
    database_close(batch->database);
    arena_free(scratch);
    return ok;
}

static void wait_after_failure(struct cursor *cursor, const char *why)
{
    if (log_limit_allows(&cursor->all->last_failure))
        log_warning("Results wait in the job cache: %s", why);
    cursor->all->waits++;
    cursor->has_failed = true;
    timer_after(&cursor->next, RETRY_SECONDS);
}

static void on_sent(void *context, const struct value *result, const char *failure)
{
    struct cursor *cursor = context;

    if (result) {
        cursor->position = cursor->sent_until;
        cursor->all->syndic->returns += cursor->sent_count;
        save(cursor->all);
        timer_after(&cursor->next, 0);
    } else {
        wait_after_failure(cursor, failure);
    }
    cursor->sent_until = 0;
}

static void send_next(void *owner)
{
    struct cursor *cursor = owner;
    struct arena *arena = arena_new();
    struct cursor_batch batch = {cursor, .returns = value_list(arena), .until = cursor->position};
    struct error err;

    cursor->has_failed = false;
    if (file_exists(cursor->all->database_path) && !fill(&batch, &err)) {
        wait_after_failure(cursor, err.text);
    } else if (batch.returns->count) {
        struct link_request request =
            syndic_request_for(batch.returns, *cursor->master ? cursor->master : NULL);

        cursor->sent_until = batch.until;
        cursor->sent_count = batch.returns->count;
        link_request_send(cursor->all->link, &request, on_sent, cursor);
    } else {
        timer_after(&cursor->next, batch.until == cursor->position ? POLL_SECONDS : 0);
        cursor->position = batch.until;
    }
    arena_free(arena);
}

void cursors_wake(struct cursors *cursors)
{
    struct cursor *cursor;

    LIST_FOREACH(cursor, &cursors->list, link) {
        if (!cursor->sent_until && !cursor->has_failed)
            timer_after(&cursor->next, 0);
    }
}

bool cursors_will_take(struct cursors *cursors, const char *jid, const char *minion)
{
    struct error err;
    struct database *database =
        file_exists(cursors->database_path) ? database_open_to_read(cursors->syndic->lower, &err) : NULL;
    int64_t position = 0;
    bool is_stored = database && jobs_position_of(database, jid, minion, &position, &err) && position;

    database_close(database);
    if (is_stored)
        cursors_wake(cursors);
    return is_stored;
}

static void add_cursor(struct cursors *cursors, const char *master, int64_t position)
{
    struct cursor *cursor = arena_alloc(cursors->arena, sizeof *cursor);

    *cursor = (struct cursor){
        .all = cursors, .master = arena_copy(cursors->arena, bytes_of(master)), .position = position};
    timer_init(&cursor->next, cursors->syndic->worker->loop, send_next, cursor);
    timer_after(&cursor->next, 0);
    LIST_INSERT_HEAD(&cursors->list, cursor, link);
}

void cursors_add_master(struct cursors *cursors, const char *master)
{
    if (find_cursor(cursors, master))
        return;
    add_cursor(cursors, master, find_cursor(cursors, "")->position);
    save(cursors);
}

/* Results that are older than a new syndic do not go up. */
static int64_t first_position(const struct cursors *cursors)
{
    if (!file_exists(cursors->database_path))
        return 0;

    struct error err;
    struct database *database = database_open_to_read(cursors->syndic->lower, &err);
    int64_t position;

    if (!database || !jobs_latest_position(database, &position, &err))
        position = clock_unix_micros();
    database_close(database);
    return position;
}

static void load(struct cursors *cursors)
{
    struct bytes packed;
    struct error err;

    if (file_is_missing(cursors->path)) {
        add_cursor(cursors, "", first_position(cursors));
        save(cursors);
        return;
    }

    const struct value *record = file_read(cursors->arena, cursors->path, &packed, &err)
                                     ? msgpack_unpack(cursors->arena, packed, &err)
                                     : NULL;
    const struct value *positions = map_get(record, "positions");

    if (value_whole(map_get(record, "version"), 0) != FORMAT_VERSION || !map_get(positions, "")) {
        log_error("%s is damaged, or from a later Brine: all results in the job cache go up again",
                  cursors->path);
        add_cursor(cursors, "", 0);
        return;
    }
    for (size_t i = 0; i < positions->count; i++)
        add_cursor(cursors, value_content(positions->entries[i].key).data,
                   value_whole(positions->entries[i].value, 0));
}

struct cursors *cursors_new(struct syndic *syndic)
{
    struct arena *arena = arena_new();
    struct cursors *cursors = arena_alloc(arena, sizeof *cursors);

    *cursors = (struct cursors){
        arena, syndic, ipc_dial(syndic->worker->loop, syndic->config, ENDPOINT_LINK, NULL, NULL),
        database_path(arena, syndic->lower), path_join(arena, syndic->config->cachedir, "positions")};
    worker_report_total(syndic->worker, "waits", &cursors->waits);
    load(cursors);
    return cursors;
}

void cursors_free(struct cursors *cursors)
{
    struct cursor *cursor;

    ipc_read_now(cursors->link);
    ipc_free(cursors->link);
    LIST_FOREACH(cursor, &cursors->list, link) {
        timer_stop(&cursor->next);
    }
    arena_free(cursors->arena);
}
