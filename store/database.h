/* The master's SQLite database. The store worker alone writes; anyone else opens it to read, after forking.
 */
#pragma once

#include "common/config/config.h"

struct database;

/* Creates the database, or brings an older one up to date. */
struct database *database_open_to_write(const struct config *config, struct error *err);
/* A master that has never run reads as empty. */
struct database *database_open_to_read(const struct config *config, struct error *err);
void database_close(struct database *database);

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
/* How many rows the last statement changed. */
size_t database_changes(const struct database *database);

/* The rows as a list of lists. Blobs are unpacked. */
struct value *database_rows(struct database *database, struct arena *arena, const char *sql,
                            const struct column *parameters, struct error *err);
/* Rows of two columns, as a map. */
struct value *database_map(struct database *database, struct arena *arena, const char *sql,
                           const struct column *parameters, struct error *err);
