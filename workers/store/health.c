#include "workers/store/health.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "store/jid.h"
#include "workers/store/changes.h"

enum {
    SAMPLE_BYTES = 16 << 10,
};

/* Less than the supervisor waits for a report. */
static const double LOCK_TIMEOUT = 0.5;

struct health {
    struct writer *writer;
    struct value *failed; /* {op, body}, with an arena to itself; or NULL */
    char *why_not;        /* or NULL */
};

static void forget_failure(struct health *health)
{
    arena_free(health->failed ? health->failed->arena : NULL);
    health->failed = NULL;
}

void health_note_failure(struct health *health, const char *op, const struct value *body,
                         const struct error *err)
{
    if (!err->code || err->code == DATABASE_BAD_ROW ||
        (strcmp(op, "save_return") != 0 && strcmp(op, "save_job") != 0))
        return;
    forget_failure(health);
    health->failed = value_map(arena_new());
    map_set_text(health->failed, "op", op);
    map_set(health->failed, "body", value_copy(health->failed->arena, body));
}

static struct value *sample_change(struct arena *arena)
{
    struct value *change = value_map(arena);
    struct value *load = map_within(change, "body");

    map_set_text(change, "op", "save_return");
    map_set_text(load, "jid", jid_new(arena, 0));
    map_set_text(load, "id", "health");
    map_set(load, "return", value_printf(arena, "%*s", SAMPLE_BYTES, ""));
    return change;
}

static bool could_store(const struct health *health, struct error *err)
{
    struct writer *writer = health->writer;
    struct arena *arena = arena_new();
    const struct value *change = health->failed ? health->failed : sample_change(arena);
    bool ok =
        writer_begin(writer, LOCK_TIMEOUT, err) &&
        change_apply(writer->database, map_cstring(change, "op"), map_get(change, "body"), arena, err) &&
        writer_could_commit(writer, err);

    writer_rollback(writer);
    arena_free(arena);
    return ok;
}

/* Only a real commit shows whether fsync works. This one writes a page as it was. */
static bool can_commit(struct writer *writer, struct error *err)
{
    bool ok = writer_begin(writer, LOCK_TIMEOUT, err) &&
              database_run_script(writer->database, "PRAGMA application_id = 0", err) &&
              writer_commit(writer, err);

    writer_rollback(writer);
    return ok;
}

static void check(void *context)
{
    struct health *health = context;
    struct error err;
    struct error same_cause;
    bool ok =
        (could_store(health, &err) || (writer_recover(health->writer, &err) && could_store(health, &err))) &&
        (!health->failed || can_commit(health->writer, &err));

    if (ok && (health->failed || health->why_not))
        log_warning("Results can be stored again");
    if (ok)
        forget_failure(health);
    else if (err.code == ENOSPC) /* the trial may have filled the disk */
        writer_empty_log(health->writer, 0, &same_cause);
    free(health->why_not);
    health->why_not = ok ? NULL : xasprintf("results cannot be stored: %s", err.text);
}

struct health *health_new(struct worker *worker, struct writer *writer)
{
    struct health *health = xmalloc(sizeof *health);

    *health = (struct health){writer};
    worker_before_report(worker, check, health);
    worker_report_failure(worker, &health->why_not);
    return health;
}

void health_free(struct health *health)
{
    forget_failure(health);
    free(health->why_not);
    free(health);
}
