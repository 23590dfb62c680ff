#include "workers/store/readiness.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "store/jid.h"
#include "workers/store/changes.h"

enum {
    SAMPLE_BYTES = 16 << 10,
};

/* Less than the supervisor waits for a report. */
static const double LOCK_TIMEOUT = 0.5;

struct readiness {
    struct writer *writer;
    struct value *failed; /* {op, body}, with an arena to itself; or NULL */
    char *why_not;        /* or NULL */
};

static void forget_failure(struct readiness *readiness)
{
    arena_free(readiness->failed ? readiness->failed->arena : NULL);
    readiness->failed = NULL;
}

void readiness_note_failure(struct readiness *readiness, const char *op, const struct value *body,
                            const struct error *err)
{
    if (!err->code || err->code == DATABASE_BAD_ROW ||
        (strcmp(op, "save_return") != 0 && strcmp(op, "save_job") != 0))
        return;
    forget_failure(readiness);
    readiness->failed = value_map(arena_new());
    map_set_text(readiness->failed, "op", op);
    map_set(readiness->failed, "body", value_copy(readiness->failed->arena, body));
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

static bool could_store(const struct readiness *readiness, struct error *err)
{
    struct writer *writer = readiness->writer;
    struct arena *arena = arena_new();
    const struct value *change = readiness->failed ? readiness->failed : sample_change(arena);
    bool ok =
        writer_begin(writer, LOCK_TIMEOUT, err) &&
        change_apply(writer->database, map_cstring(change, "op"), map_get(change, "body"), arena, err) &&
        writer_could_commit(writer, err);

    writer_rollback(writer);
    arena_free(arena);
    return ok;
}

/* After a failure it also commits, since only that shows whether fsync works. */
const char *readiness_check(struct readiness *readiness)
{
    struct error err;
    struct error same_cause;
    bool ok = (could_store(readiness, &err) ||
               (writer_recover(readiness->writer, &err) && could_store(readiness, &err))) &&
              (!readiness->failed || writer_sync(readiness->writer, LOCK_TIMEOUT, &err));

    if (ok && (readiness->failed || readiness->why_not))
        log_warning("Results can be stored again");
    if (ok)
        forget_failure(readiness);
    else if (err.code == ENOSPC) /* the trial may have filled the disk */
        writer_empty_log(readiness->writer, 0, &same_cause);
    free(readiness->why_not);
    readiness->why_not = ok ? NULL : xasprintf("results cannot be stored: %s", err.text);
    return readiness->why_not;
}

static void before_report(void *context)
{
    readiness_check(context);
}

struct readiness *readiness_new(struct worker *worker, struct writer *writer)
{
    struct readiness *readiness = xmalloc(sizeof *readiness);

    *readiness = (struct readiness){writer};
    worker_before_report(worker, before_report, readiness);
    worker_report_failure(worker, &readiness->why_not);
    return readiness;
}

void readiness_free(struct readiness *readiness)
{
    forget_failure(readiness);
    free(readiness->why_not);
    free(readiness);
}
