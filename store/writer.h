/*
 * The database's one writing connection. It keeps the log bounded, and makes sure that what it commits is in
 * the files that readers open: the files can be deleted or replaced under it.
 */
#pragma once

#include <sys/stat.h>

#include "store/database.h"

enum writer_file {
    WRITER_MAIN,
    WRITER_LOG,
    WRITER_LOG_INDEX,
    WRITER_FILE_COUNT,
};

struct writer {
    struct arena *arena;
    const struct config *config;
    const char *paths[WRITER_FILE_COUNT];

    /* These change whenever it opens the files again, which any call below may do. */
    struct database *database; /* NULL after that has failed */
    int fd;                    /* of the main file. Closing it would drop SQLite's locks */
    struct stat seen[WRITER_FILE_COUNT];
    int64_t seen_stamp;
    bool log_has_stamp;
    bool is_newly_opened;
    off_t stuck_log_size;   /* when it last could not be emptied; or 0 */
    size_t earlier_changes; /* rows changed before the transaction */
    int64_t free_pages;     /* when the transaction began, if they may be holes; otherwise 0 */

    double last_long_read;
    double last_foreign_write;
    size_t reopened;
    size_t long_reads;
};

struct writer *writer_new(const struct config *config, struct error *err);
void writer_free(struct writer *writer);

/*
 * It waits up to `timeout` seconds for another writer. Unless writer_commit succeeds, end with
 * writer_rollback.
 */
bool writer_begin(struct writer *writer, double timeout, struct error *err);
/* The code is ESTALE if the database was replaced meanwhile, so that the changes must be made again. */
bool writer_commit(struct writer *writer, struct error *err);
/* Makes and commits a transaction that changes nothing, but has to write and sync. */
bool writer_sync(struct writer *writer, double timeout, struct error *err);
/* Whether there is room to commit, and some to spare. */
bool writer_could_commit(struct writer *writer, struct error *err);
void writer_rollback(struct writer *writer);

/* Between transactions. Waits up to `timeout` seconds for readers. */
bool writer_empty_log(struct writer *writer, double timeout, struct error *err);
/* The same, without waiting. It also has readers forget what they know, if the database is another. */
bool writer_try_empty_log(struct writer *writer, struct error *err);
/* After a rollback: whether another try could succeed, as when emptying the log has made room. */
bool writer_recover(struct writer *writer, const struct error *failure);
/* Empties the log if it has grown past its bound. */
void writer_bound_log(struct writer *writer);
off_t writer_log_size(const struct writer *writer);
/* On its file system. */
off_t writer_free_space(const struct writer *writer);
/* After a change to the main file other than by these functions. */
void writer_note_own_change(struct writer *writer);
