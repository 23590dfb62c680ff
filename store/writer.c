#include "store/writer.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/log.h"
#include "store/minions.h"
#include "store/writer_files.h"

enum {
    LOG_BOUND = 16 << 20,
    LEAST_ROOM = 64 << 10,
    AMPLE_ROOM = 256 << 20, /* for the largest transaction */
};

static const double BRIEF_READ = 0.1;

static off_t allocated(const struct writer *writer)
{
    return writer->seen[WRITER_MAIN].st_blocks * S_BLKSIZE;
}

/* store/vacuum.c makes them. */
static bool has_holes(const struct writer *writer)
{
    return allocated(writer) < writer->seen[WRITER_MAIN].st_size;
}

static bool begin(struct writer *writer, struct error *err)
{
    writer->free_pages = 0;
    writer->earlier_changes = database_total_changes(writer->database);
    return database_run(writer->database, "BEGIN IMMEDIATE", NULL, err) &&
           (!has_holes(writer) ||
            database_number(writer->database, "PRAGMA freelist_count", NULL, &writer->free_pages, err));
}

bool writer_begin(struct writer *writer, double timeout, struct error *err)
{
    struct error only_targets_suffer;

    if (!writer_ensure_open(writer, err))
        return false;
    database_set_timeout(writer->database, timeout);
    if (!begin(writer, err))
        return false;
    /* Damage to the minions' tables must not stop results. */
    if (!writer->is_newly_opened || minions_invalidate_indexes(writer->database, &only_targets_suffer))
        return true;
    writer_rollback(writer);
    writer->is_newly_opened = false;
    return begin(writer, err);
}

off_t writer_free_space(const struct writer *writer)
{
    struct statvfs disk;

    if (fstatvfs(writer->fd, &disk) == -1 || disk.f_blocks == 0)
        return INT64_MAX;
    return (off_t)((geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize);
}

static bool fail_as_full(const struct writer *writer, struct error *err)
{
    errno = ENOSPC;
    return error_errno(err, "%s cannot grow", writer->paths[WRITER_MAIN]);
}

static bool reserve_growth(struct writer *writer, struct error *err)
{
    off_t present = writer->seen[WRITER_MAIN].st_size;
    int64_t pages;
    int64_t page_size;

    if (!database_number(writer->database, "PRAGMA page_count", NULL, &pages, err) ||
        !database_number(writer->database, "PRAGMA page_size", NULL, &page_size, err))
        return false;

    off_t growth = pages * page_size - present;

    if (growth <= 0)
        return true;
    /* An attempt that fails can keep what it has taken. Blocks past the end are from earlier ones. */
    if (growth - (has_holes(writer) ? 0 : allocated(writer) - present) > writer_free_space(writer))
        return fail_as_full(writer, err);

    bool ok = fallocate(writer->fd, FALLOC_FL_KEEP_SIZE, present, growth) == 0 ||
              (errno != ENOSPC && errno != EDQUOT) || fail_as_full(writer, err);

    writer_note_own_change(writer);
    return ok;
}

static bool check_room_for_holes(struct writer *writer, struct error *err)
{
    int64_t still_free;

    if (!writer->free_pages)
        return true;
    if (!database_number(writer->database, "PRAGMA freelist_count", NULL, &still_free, err))
        return false;
    return still_free >= writer->free_pages ||
           (database_flush(writer->database, err) &&
            (writer_log_size(writer) <= writer_free_space(writer) || fail_as_full(writer, err)));
}

/* A log whose pages have no room in the main file could never be emptied, not even for expiry. */
static bool secure_room(struct writer *writer, struct error *err)
{
    return reserve_growth(writer, err) && check_room_for_holes(writer, err);
}

bool writer_could_commit(struct writer *writer, struct error *err)
{
    return (writer_free_space(writer) >= LEAST_ROOM || fail_as_full(writer, err)) &&
           secure_room(writer, err) && database_flush(writer->database, err);
}

bool writer_commit(struct writer *writer, struct error *err)
{
    bool stamps =
        !writer->log_has_stamp && database_total_changes(writer->database) != writer->earlier_changes;

    if ((stamps && !writer_stamp(writer, err)) || !secure_room(writer, err) ||
        !database_run(writer->database, "COMMIT", NULL, err))
        return false;
    writer->log_has_stamp |= stamps;

    struct error tried_again_later;
    enum files_state state = writer_inspect(writer);

    writer->is_newly_opened = false;
    if (state == FILES_REPLACED) {
        errno = ESTALE;
        return error_errno(err, "%s was deleted or replaced", writer->paths[WRITER_MAIN]);
    }
    writer_note_own_change(writer); /* a commit may checkpoint */
    /* Before the next transaction can take the room that this one needs for holes. */
    if (writer->free_pages && writer_free_space(writer) < AMPLE_ROOM)
        writer_empty_log(writer, BRIEF_READ, &tried_again_later);
    return state != FILES_LACK_LOG || writer_ensure_open(writer, err);
}

bool writer_sync(struct writer *writer, double timeout, struct error *err)
{
    bool ok = writer_begin(writer, timeout, err) && writer_stamp(writer, err) && writer_commit(writer, err);

    writer->log_has_stamp |= ok && writer_log_size(writer);
    writer_rollback(writer);
    return ok;
}

void writer_rollback(struct writer *writer)
{
    struct error already_over;

    if (writer->database)
        database_run(writer->database, "ROLLBACK", NULL, &already_over);
}

off_t writer_log_size(const struct writer *writer)
{
    struct stat status;

    return stat(writer->paths[WRITER_LOG], &status) == 0 ? status.st_size : 0;
}

bool writer_empty_log(struct writer *writer, double timeout, struct error *err)
{
    if (!writer_ensure_open(writer, err))
        return false;
    if (!writer_log_size(writer))
        return true;

    bool ok = database_checkpoint(writer->database, timeout, err);

    writer_note_own_change(writer);
    if (ok) {
        writer_reserve_log(writer);
        writer->stuck_log_size = 0;
        writer->log_has_stamp = false;
    }
    return ok;
}

bool writer_try_empty_log(struct writer *writer, struct error *err)
{
    bool ok = writer_begin(writer, 0, err) && writer_commit(writer, err);

    writer_rollback(writer);
    return ok && writer_empty_log(writer, 0, err);
}

bool writer_recover(struct writer *writer, const struct error *failure)
{
    struct error same_cause;

    return failure->code == ESTALE || (failure->code == ENOSPC && writer_log_size(writer) &&
                                       writer_empty_log(writer, BRIEF_READ, &same_cause));
}

/* SQLite reuses its log only at a moment when nobody reads, and on a busy master there is none. */
void writer_bound_log(struct writer *writer)
{
    off_t size = writer_log_size(writer);
    struct error err;

    if (size <= writer->stuck_log_size + LOG_BOUND ||
        writer_empty_log(writer, writer->stuck_log_size ? 0 : WRITER_LONGEST_READ, &err))
        return;
    /* Results go on, since a backup or a forgotten shell can read for hours. */
    writer->long_reads += !writer->stuck_log_size;
    writer->stuck_log_size = size;
    if (log_limit_allows(&writer->last_long_read))
        log_warning("The database's log grows until it can be emptied: %s",
                    err.code == EBUSY ? "another process keeps a transaction open" : err.text);
}
