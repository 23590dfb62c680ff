#include "store/writer.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "store/minions.h"

enum {
    LOG_BOUND = 16 << 20,
    /* Allocated to an empty log, so that jobs can still expire once the disk is full. */
    LOG_RESERVE = 256 << 10,
    LEAST_ROOM = 64 << 10,
    AMPLE_ROOM = 256 << 20, /* for the largest transaction */
};

/* No reader of Brine's keeps a transaction open for nearly so long. */
static const double LONGEST_READ = 1.5;
static const double BRIEF_READ = 0.1;

static bool is_in_place(const struct writer *writer, enum writer_file file, struct stat *now)
{
    return stat(writer->paths[file], now) == 0 && now->st_dev == writer->seen[file].st_dev &&
           now->st_ino == writer->seen[file].st_ino;
}

enum verdict {
    FILES_UNCHANGED,
    FILES_WRITTEN, /* the main one, in place */
    FILES_LACK_LOG,
    FILES_REPLACED,
};

static enum verdict inspect(const struct writer *writer, struct stat *main_file)
{
    const struct stat *seen = &writer->seen[WRITER_MAIN];
    struct stat other;

    if (!is_in_place(writer, WRITER_MAIN, main_file) || main_file->st_size == 0)
        return FILES_REPLACED;
    if (!is_in_place(writer, WRITER_LOG, &other) || !is_in_place(writer, WRITER_LOG_INDEX, &other))
        return FILES_LACK_LOG;
    return file_same(seen, main_file) ? FILES_UNCHANGED : FILES_WRITTEN;
}

static void close_files(struct writer *writer)
{
    database_close(writer->database);
    if (writer->fd != -1)
        close(writer->fd);
    writer->database = NULL;
    writer->fd = -1;
}

static void reserve_log(const struct writer *writer)
{
    int fd = open(writer->paths[WRITER_LOG], O_WRONLY | O_CLOEXEC); /* SQLite holds no lock on this one */

    if (fd == -1)
        return;
    fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, LOG_RESERVE);
    close(fd);
}

static bool open_files(struct writer *writer, struct error *err)
{
    if (!folder_make(writer->config->cachedir, 0700, err))
        return false;
    writer->database = database_open_to_write(writer->config, err);

    /* The first read makes the log's files. */
    bool ok = writer->database && database_run(writer->database, "PRAGMA user_version", NULL, err);

    writer->fd = ok ? open(writer->paths[WRITER_MAIN], O_RDWR | O_CLOEXEC) : -1;
    ok = ok && (writer->fd != -1 || error_errno(err, "cannot open %s", writer->paths[WRITER_MAIN]));
    for (int file = 0; ok && file < WRITER_FILE_COUNT; file++)
        ok = stat(writer->paths[file], &writer->seen[file]) == 0 ||
             error_errno(err, "cannot find %s", writer->paths[file]);
    if (ok)
        reserve_log(writer);
    else
        close_files(writer);
    writer->is_newly_opened = true;
    writer->reserved = 0;
    writer->log_bound = LOG_BOUND;
    return ok;
}

/* SQLite would apply it to whichever file has the database's name. */
static void remove_own_log(const struct writer *writer)
{
    struct stat now;

    for (int file = WRITER_LOG; file < WRITER_FILE_COUNT; file++) {
        if (is_in_place(writer, file, &now))
            unlink(writer->paths[file]);
    }
}

static bool let_go(struct writer *writer, enum verdict verdict, struct error *err)
{
    const char *path = writer->paths[WRITER_MAIN];
    struct stat own;

    if (verdict == FILES_LACK_LOG) {
        if (!database_checkpoint(writer->database, LONGEST_READ, err))
            return error_prefix(err, "the database's log was deleted, and what it held is not yet saved");
        log_warning("The -wal or -shm file of %s was deleted or replaced. Nothing is lost", path);
    } else if (verdict == FILES_REPLACED) {
        /* One that was only moved away is then whole. */
        if (fstat(writer->fd, &own) == 0 && own.st_nlink && own.st_size)
            database_checkpoint(writer->database, 0, err);
        log_error("%s was deleted or replaced, and the jobs and minions' data in it are gone. Going on with "
                  "what is there now",
                  path);
    } else if (log_is_news(&writer->last_foreign_write)) {
        log_warning("Another program has changed %s", path);
    }
    if (verdict != FILES_WRITTEN) {
        database_disown_log(writer->database);
        remove_own_log(writer);
    }
    close_files(writer);
    writer->reopened++;
    return true;
}

static bool ensure_open(struct writer *writer, struct error *err)
{
    struct stat now;

    if (!writer->database)
        return open_files(writer, err);

    enum verdict verdict = inspect(writer, &now);

    return verdict == FILES_UNCHANGED || (let_go(writer, verdict, err) && open_files(writer, err));
}

struct writer *writer_new(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    struct writer *writer = arena_alloc(arena, sizeof *writer);
    const char *path = database_path(arena, config);

    *writer =
        (struct writer){arena,
                        config,
                        {path, arena_printf(arena, "%s-wal", path), arena_printf(arena, "%s-shm", path)},
                        .fd = -1};
    if (open_files(writer, err))
        return writer;
    arena_free(arena);
    return NULL;
}

void writer_free(struct writer *writer)
{
    struct stat now;
    struct error err;
    enum verdict verdict = writer && writer->database ? inspect(writer, &now) : FILES_UNCHANGED;

    if (!writer)
        return;
    if (verdict != FILES_UNCHANGED && !let_go(writer, verdict, &err))
        log_error("%s", err.text);
    close_files(writer);
    arena_free(writer->arena);
}

void writer_note_own_change(struct writer *writer)
{
    off_t former_size = writer->seen[WRITER_MAIN].st_size;

    fstat(writer->fd, &writer->seen[WRITER_MAIN]);
    if (writer->seen[WRITER_MAIN].st_size < former_size)
        writer->reserved = 0;
}

/* store/shrink.c makes them. */
static bool has_holes(const struct writer *writer)
{
    return writer->seen[WRITER_MAIN].st_blocks * S_BLKSIZE < writer->seen[WRITER_MAIN].st_size;
}

static bool begin(struct writer *writer, struct error *err)
{
    writer->free_pages = 0;
    return database_run(writer->database, "BEGIN IMMEDIATE", NULL, err) &&
           (!has_holes(writer) ||
            database_number(writer->database, "PRAGMA freelist_count", NULL, &writer->free_pages, err));
}

bool writer_begin(struct writer *writer, double timeout, struct error *err)
{
    struct error only_targets_suffer;

    if (!ensure_open(writer, err))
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
    const struct stat *seen = &writer->seen[WRITER_MAIN];
    off_t present = writer->reserved > seen->st_size ? writer->reserved : seen->st_size;
    int64_t pages;
    int64_t page_size;

    if (!database_number(writer->database, "PRAGMA page_count", NULL, &pages, err) ||
        !database_number(writer->database, "PRAGMA page_size", NULL, &page_size, err))
        return false;

    off_t growth = pages * page_size - present;

    if (growth <= 0)
        return true;
    /* An attempt that fails can keep what it has taken. */
    if (growth > writer_free_space(writer))
        return fail_as_full(writer, err);

    bool ok = fallocate(writer->fd, FALLOC_FL_KEEP_SIZE, present, growth) == 0 ||
              (errno != ENOSPC && errno != EDQUOT) || fail_as_full(writer, err);

    writer->reserved = ok ? present + growth : present;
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
    if (!secure_room(writer, err) || !database_run(writer->database, "COMMIT", NULL, err))
        return false;

    struct stat now;
    struct error tried_again_later;
    enum verdict verdict = inspect(writer, &now);

    writer->is_newly_opened = false;
    if (verdict == FILES_REPLACED) {
        errno = ESTALE;
        return error_errno(err, "%s was deleted or replaced", writer->paths[WRITER_MAIN]);
    }
    writer_note_own_change(writer); /* a commit may checkpoint */
    /* Before the next transaction can take the room that this one needs for holes. */
    if (writer->free_pages && writer_free_space(writer) < AMPLE_ROOM)
        writer_empty_log(writer, BRIEF_READ, &tried_again_later);
    return verdict != FILES_LACK_LOG || ensure_open(writer, err);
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
    if (!ensure_open(writer, err))
        return false;
    if (!writer_log_size(writer))
        return true;

    bool ok = database_checkpoint(writer->database, timeout, err);

    writer_note_own_change(writer);
    if (ok) {
        reserve_log(writer);
        writer->log_bound = LOG_BOUND;
    }
    return ok;
}

bool writer_settle(struct writer *writer, struct error *err)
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

    if (size <= writer->log_bound ||
        writer_empty_log(writer, writer->log_bound > LOG_BOUND ? 0 : LONGEST_READ, &err))
        return;
    /* Results go on, since a backup or a forgotten shell can read for hours. */
    writer->long_reads += writer->log_bound == LOG_BOUND;
    if (writer->log_bound == LOG_BOUND && log_is_news(&writer->last_long_read))
        log_warning("The database's log grows until it can be emptied: %s",
                    err.code == EBUSY ? "another process keeps a transaction open" : err.text);
    writer->log_bound = size + LOG_BOUND;
}
