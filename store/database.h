/*
 * The master's SQLite database. The store worker alone writes; anyone else opens it to read, after forking.
 */
#pragma once

#include <errno.h>

#include "common/config/config.h"

struct database;

enum {
    DATABASE_TIMEOUT = 10, /* seconds to wait for another process's lock, at first */
};

/* An error's code is one of these, ENOSPC, EBUSY or EIO; or 0 if the statement's own values were at fault. */
enum {
    DATABASE_BAD_ROW = EBADMSG, /* it does not hold what store/columns.h asks */
    DATABASE_BAD_PAGE = EUCLEAN,
};

static inline bool database_met_damage(const struct error *err)
{
    return err->code == DATABASE_BAD_ROW || err->code == DATABASE_BAD_PAGE;
}

NEVER_NULL const char *database_path(struct arena *arena, const struct config *config);

/* Creates the database, or brings an older one up to date. */
struct database *database_open_to_write(const struct config *config, struct error *err);
/* A master that has never run reads as empty. */
struct database *database_open_to_read(const struct config *config, struct error *err);
void database_close(struct database *database);
/* Closing it will then neither apply its log nor delete that. */
void database_disown_log(struct database *database);

/* A parameter of a statement: text, a whole number, or a value to be packed. */
struct column {
    enum {
        COLUMN_END,
        COLUMN_TEXT,
        COLUMN_INT,
        COLUMN_PACKED,
    } type;
    union {
        const char *text;
        int64_t integer;
        const struct value *packed;
    };
};

/* clang-format off */
#define AS_TEXT(it) {COLUMN_TEXT, .text = (it)}
#define AS_INT(it) {COLUMN_INT, .integer = (it)}
#define AS_PACKED(it) {COLUMN_PACKED, .packed = (it)}
#define COLUMNS(...) ((const struct column[]){__VA_ARGS__, {COLUMN_END}})
/* clang-format on */

/* `sql` must be a literal: its prepared form is kept under its address. `parameters` may be NULL. */
bool database_run(struct database *database, const char *sql, const struct column *parameters,
                  struct error *err);
/* For statements that are not literals, or are several. */
bool database_run_script(struct database *database, const char *script, struct error *err);
/* How many rows the last statement changed, and how many all have. */
size_t database_changes(const struct database *database);
size_t database_total_changes(const struct database *database);

/* The rows as a list of lists. Blobs are unpacked, and a damaged row fails it by name. */
struct value *database_rows(struct database *database, struct arena *arena, const char *sql,
                            const struct column *parameters, struct error *err);
/* Rows of two columns, as a map. */
struct value *database_map(struct database *database, struct arena *arena, const char *sql,
                           const struct column *parameters, struct error *err);
/* The first column of the first row; 0 if there is none. */
bool database_number(struct database *database, const char *sql, const struct column *parameters,
                     int64_t *number, struct error *err);

/* Writes an open transaction's pages to the log, without committing them. */
bool database_flush(struct database *database, struct error *err);
void database_set_timeout(struct database *database, double seconds);
/* Moves all of the log into the database, and truncates it. It sets the timeout, which is for readers too. */
bool database_checkpoint(struct database *database, double timeout, struct error *err);
