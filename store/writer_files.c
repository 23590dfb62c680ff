#include "store/writer_files.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"

enum {
    LOG_RESERVE = 256 << 10,
    STAMP_OFFSET = 68, /* of application_id, in the main file */
};

static bool is_in_place(const struct writer *writer, enum writer_file file, struct stat *now)
{
    return stat(writer->paths[file], now) == 0 && now->st_dev == writer->seen[file].st_dev &&
           now->st_ino == writer->seen[file].st_ino;
}

static int64_t stamp_in_main_file(const struct writer *writer)
{
    uint32_t stamp;

    return pread(writer->fd, &stamp, sizeof stamp, STAMP_OFFSET) == sizeof stamp ? (int32_t)be32toh(stamp)
                                                                                 : -1;
}

bool writer_stamp(struct writer *writer, struct error *err)
{
    int64_t stamp = clock_unix_micros() & INT32_MAX;
    char script[64];

    if (writer->log_has_stamp &&
        !database_number(writer->database, "PRAGMA application_id", NULL, &stamp, err))
        return false;
    snprintf(script, sizeof script, "PRAGMA application_id = %" PRId64, stamp);
    return database_run_script(writer->database, script, err);
}

/* Another program's checkpoint leaves the stamp that the file had, or gives it the log's. */
static bool is_written_over(const struct writer *writer)
{
    int64_t found = stamp_in_main_file(writer);
    int64_t in_log;
    struct error unreadable;

    return found != writer->seen_stamp &&
           database_number(writer->database, "PRAGMA application_id", NULL, &in_log, &unreadable) &&
           found != in_log;
}

enum files_state writer_inspect(const struct writer *writer)
{
    const struct stat *seen = &writer->seen[WRITER_MAIN];
    struct stat main_file;
    struct stat other;

    if (!is_in_place(writer, WRITER_MAIN, &main_file) || main_file.st_size == 0)
        return FILES_REPLACED;
    if (!file_same(seen, &main_file) && is_written_over(writer))
        return FILES_REPLACED;
    if (!is_in_place(writer, WRITER_LOG, &other) || !is_in_place(writer, WRITER_LOG_INDEX, &other))
        return FILES_LACK_LOG;
    return file_same(seen, &main_file) ? FILES_UNCHANGED : FILES_WRITTEN;
}

static void close_files(struct writer *writer)
{
    database_close(writer->database);
    if (writer->fd != -1)
        close(writer->fd);
    writer->database = NULL;
    writer->fd = -1;
}

void writer_reserve_log(const struct writer *writer)
{
    int fd = open(writer->paths[WRITER_LOG], O_WRONLY | O_CLOEXEC); /* SQLite holds no lock on this one */

    if (fd == -1)
        return;
    fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, LOG_RESERVE);
    close(fd);
}

static bool open_files(struct writer *writer, struct error *err)
{
    if (!dir_make(writer->config->cachedir, 0700, err))
        return false;
    writer->database = database_open_to_write(writer->config, err);

    /* The first read makes the log's files. */
    int64_t stamp = 0;
    bool ok =
        writer->database && database_number(writer->database, "PRAGMA application_id", NULL, &stamp, err);

    writer->fd = ok ? open(writer->paths[WRITER_MAIN], O_RDWR | O_CLOEXEC) : -1;
    ok = ok && (writer->fd != -1 || error_errno(err, "cannot open %s", writer->paths[WRITER_MAIN]));
    for (int file = 0; ok && file < WRITER_FILE_COUNT; file++)
        ok = stat(writer->paths[file], &writer->seen[file]) == 0 ||
             error_errno(err, "cannot find %s", writer->paths[file]);
    if (!ok) {
        close_files(writer);
        return false;
    }
    writer_reserve_log(writer);
    writer_note_own_change(writer);
    writer->log_has_stamp = stamp != writer->seen_stamp;
    writer->is_newly_opened = true;
    writer->stuck_log_size = 0;
    return true;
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

static bool let_go(struct writer *writer, enum files_state state, struct error *err)
{
    const char *path = writer->paths[WRITER_MAIN];
    struct stat own;

    if (state == FILES_LACK_LOG) {
        if (!database_checkpoint(writer->database, WRITER_LONGEST_READ, err))
            return error_prefix(err, "the database's log was deleted, and what it held is not yet saved");
        log_warning("The -wal or -shm file of %s was deleted or replaced. Nothing is lost", path);
    } else if (state == FILES_REPLACED) {
        /* One that was only moved away is then whole. */
        if (!is_in_place(writer, WRITER_MAIN, &own) && fstat(writer->fd, &own) == 0 && own.st_nlink)
            database_checkpoint(writer->database, 0, err);
        log_error("%s was deleted or replaced, and the jobs and minions' data in it are gone. Going on with "
                  "what is there now",
                  path);
    } else if (log_limit_allows(&writer->last_foreign_write)) {
        log_warning("Another program has changed %s", path);
    }
    if (state != FILES_WRITTEN) {
        database_disown_log(writer->database);
        remove_own_log(writer);
    }
    close_files(writer);
    writer->reopened++;
    return true;
}

bool writer_ensure_open(struct writer *writer, struct error *err)
{
    if (!writer->database)
        return open_files(writer, err);

    enum files_state state = writer_inspect(writer);

    return state == FILES_UNCHANGED || (let_go(writer, state, err) && open_files(writer, err));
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
    struct error err;
    enum files_state state = writer && writer->database ? writer_inspect(writer) : FILES_UNCHANGED;

    if (!writer)
        return;
    if (state != FILES_UNCHANGED && !let_go(writer, state, &err))
        log_error("%s", err.text);
    close_files(writer);
    arena_free(writer->arena);
}

void writer_note_own_change(struct writer *writer)
{
    fstat(writer->fd, &writer->seen[WRITER_MAIN]);
    writer->seen_stamp = stamp_in_main_file(writer);
}
