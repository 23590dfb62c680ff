#include "store/database.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <sqlite3.h>

#include "common/base/file.h"
#include "common/base/library.h"
#include "common/config/cluster.h"
#include "common/format/msgpack.h"
#include "store/columns.h"

#define EMPTY_STAND_IN ":memory:"

/* Step N takes the schema from version N to N + 1. Add steps; never change one that has been released. */
static const char *const migrations[] = {
    "CREATE TABLE jobs (jid TEXT PRIMARY KEY, created INTEGER NOT NULL, job BLOB NOT NULL, minions BLOB NOT "
    "NULL);"
    "CREATE INDEX jobs_by_age ON jobs (created);"
    "CREATE TABLE returns (jid TEXT NOT NULL, minion TEXT NOT NULL, result BLOB NOT NULL, UNIQUE (jid, "
    "minion));"
    "CREATE TABLE minions (id TEXT PRIMARY KEY, grains BLOB NOT NULL, pillar BLOB NOT NULL);"
    "CREATE TABLE mine (minion TEXT NOT NULL, name TEXT NOT NULL, entry BLOB NOT NULL, UNIQUE (name, "
    "minion));",

    "ALTER TABLE minions ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;"
    "CREATE INDEX minions_by_revision ON minions (revision);"
    "CREATE TABLE minions_clock (revision INTEGER NOT NULL, removals INTEGER NOT NULL);"
    "INSERT INTO minions_clock VALUES (0, 0);",

    "CREATE TABLE stamps (minion TEXT NOT NULL, part TEXT NOT NULL, at INTEGER NOT NULL, UNIQUE (minion, "
    "part));",
    "CREATE TABLE resources (id TEXT PRIMARY KEY, minion TEXT NOT NULL, type TEXT NOT NULL, grains BLOB NOT "
    "NULL);"
    "CREATE INDEX resources_by_minion ON resources (minion);",

    "CREATE TABLE usual_environments (minion TEXT PRIMARY KEY, environments BLOB NOT NULL);"
    "CREATE TABLE other_pillars (minion TEXT PRIMARY KEY, environments BLOB NOT NULL, pillar BLOB NOT NULL, "
    "at INTEGER NOT NULL);",
};

/* A minion can call runners, but seldom does, and linking SQLite would cost every one of its processes. */
/* clang-format off */
#define SQLITE_FUNCTIONS(EACH) \
    EACH(bind_blob64) EACH(bind_int64) EACH(bind_text) EACH(busy_timeout) EACH(changes) \
    EACH(clear_bindings) EACH(close) EACH(column_blob) EACH(column_bytes) EACH(column_count) \
    EACH(column_int64) EACH(column_name) EACH(column_type) EACH(create_function) EACH(db_cacheflush) \
    EACH(db_config) EACH(errcode) EACH(errmsg) EACH(errstr) EACH(exec) EACH(finalize) EACH(open_v2) \
    EACH(prepare_v2) EACH(reset) EACH(result_blob64) EACH(step) EACH(total_changes) EACH(value_blob) \
    EACH(value_bytes) EACH(value_text) EACH(value_type) EACH(wal_checkpoint_v2)
/* clang-format on */

#define AS_FIELD(name) __typeof__(sqlite3_##name) *(name);
static struct {
    SQLITE_FUNCTIONS(AS_FIELD)
} sqlite;

static bool load_sqlite(struct error *err)
{
#define AS_ROW(name) {"sqlite3_" #name, (void **)&sqlite.name},
    static const struct library_symbol symbols[] = {SQLITE_FUNCTIONS(AS_ROW)};

    return library_load("libsqlite3.so.0", symbols, COUNT_OF(symbols), err) ||
           error_prefix(err, "the master's database needs SQLite");
}

struct prepared_statement {
    struct prepared_statement *next;
    const char *sql;
    sqlite3_stmt *prepared;
};

struct database {
    struct arena *arena;
    const char *path;
    sqlite3 *handle;
    size_t version; /* of the schema, when it was opened */
    struct prepared_statement *statements;
};

static int code_of(int status)
{
    switch (status) {
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:
        return 0;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return DATABASE_BAD_PAGE;
    case SQLITE_FULL:
        return ENOSPC;
    case SQLITE_BUSY:
        return EBUSY;
    default:
        return EIO;
    }
}

static bool fail_with(const struct database *database, int status, const char *cause, struct error *err)
{
    error_format(err, "%s: %s", database->path, cause);
    err->code = code_of(status);
    return false;
}

static bool fail(const struct database *database, struct error *err)
{
    return fail_with(database, sqlite.errcode(database->handle), sqlite.errmsg(database->handle), err);
}

void database_close(struct database *database)
{
    if (!database)
        return;
    for (struct prepared_statement *statement = database->statements; statement; statement = statement->next)
        sqlite.finalize(statement->prepared);
    sqlite.close(database->handle);
    arena_free(database->arena);
}

void database_disown_log(struct database *database)
{
    sqlite.db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

static sqlite3_stmt *prepare(struct database *database, const char *sql, struct error *err)
{
    struct prepared_statement *statement = database->statements;
    sqlite3_stmt *prepared;

    while (statement && statement->sql != sql)
        statement = statement->next;
    if (statement)
        return statement->prepared;
    if (sqlite.prepare_v2(database->handle, sql, -1, &prepared, NULL) != SQLITE_OK) {
        fail(database, err);
        return NULL;
    }
    statement = arena_alloc(database->arena, sizeof *statement);
    *statement = (struct prepared_statement){database->statements, sql, prepared};
    database->statements = statement;
    return prepared;
}

static int bind(sqlite3_stmt *prepared, int position, const struct column *parameter)
{
    struct buffer packed = {0};

    switch (parameter->type) {
    case COLUMN_TEXT:
        return sqlite.bind_text(prepared, position, parameter->text, -1, SQLITE_STATIC);
    case COLUMN_INT:
        return sqlite.bind_int64(prepared, position, parameter->integer);
    default:
        msgpack_write(&packed, parameter->packed);
        return sqlite.bind_blob64(prepared, position, packed.data, packed.len, free);
    }
}

static struct value *read_column(struct arena *arena, sqlite3_stmt *prepared, int column, struct error *err)
{
    int type = sqlite.column_type(prepared, column);

    if (type == SQLITE_NULL)
        return value_null();
    if (type == SQLITE_INTEGER)
        return value_int(arena, sqlite.column_int64(prepared, column));

    struct bytes content = {sqlite.column_blob(prepared, column)};

    content.len = (size_t)sqlite.column_bytes(prepared, column);
    content = bytes_from(content, 0); /* an empty blob is NULL */
    return type == SQLITE_BLOB ? msgpack_unpack(arena, content, err) : value_string(arena, content);
}

/* A row is known by the text that it was asked for with, and by the text that it starts with. */
static bool fail_as_damaged(const char *column, const struct column *parameters, const struct value *row,
                            struct error *err)
{
    struct buffer keys = {0};

    for (size_t i = 0; parameters && parameters[i].type != COLUMN_END; i++) {
        if (parameters[i].type == COLUMN_TEXT && parameters[i].text && *parameters[i].text)
            buffer_printf(&keys, "%s%.255s", keys.len ? ", " : " for ", parameters[i].text);
    }
    if (row->count && value_is(row->items[0], VALUE_TEXT))
        buffer_printf(&keys, "%s%.255s", keys.len ? ", " : " for ", row->items[0]->text.data);
    error_format_prefix(err, "the column '%s' is damaged in a row%.*s", column,
                        BYTES_ARGS(buffer_bytes(&keys)));
    err->code = DATABASE_BAD_ROW;
    buffer_free(&keys);
    return false;
}

static bool read_row(struct value *rows, sqlite3_stmt *prepared, const struct column *parameters,
                     struct error *err)
{
    struct value *row = value_list(rows->arena);

    for (int column = 0; column < sqlite.column_count(prepared); column++) {
        const char *name = sqlite.column_name(prepared, column);
        bool is_packed = sqlite.column_type(prepared, column) == SQLITE_BLOB;
        struct value *value = read_column(rows->arena, prepared, column, err);

        if (!value || !column_check(name, value, is_packed, err))
            return fail_as_damaged(name, parameters, row, err);
        list_append(row, value);
    }
    list_append(rows, row);
    return true;
}

static bool execute(struct database *database, const char *sql, const struct column *parameters,
                    struct value *rows, struct error *err)
{
    sqlite3_stmt *prepared = prepare(database, sql, err);
    if (!prepared)
        return false;

    bool ok = true;
    int status = SQLITE_DONE;

    for (int i = 0; ok && parameters && parameters[i].type != COLUMN_END; i++)
        ok = bind(prepared, i + 1, &parameters[i]) == SQLITE_OK || fail(database, err);
    while (ok && (status = sqlite.step(prepared)) == SQLITE_ROW)
        ok = !rows || read_row(rows, prepared, parameters, err) || error_prefix(err, "%s", database->path);
    ok = ok && (status == SQLITE_DONE || fail(database, err));
    sqlite.reset(prepared);
    sqlite.clear_bindings(prepared);
    return ok;
}

bool database_run(struct database *database, const char *sql, const struct column *parameters,
                  struct error *err)
{
    return execute(database, sql, parameters, NULL, err);
}

size_t database_changes(const struct database *database)
{
    return (size_t)sqlite.changes(database->handle);
}

size_t database_total_changes(const struct database *database)
{
    return (size_t)sqlite.total_changes(database->handle);
}

struct value *database_rows(struct database *database, struct arena *arena, const char *sql,
                            const struct column *parameters, struct error *err)
{
    struct value *rows = value_list(arena);

    return execute(database, sql, parameters, rows, err) ? rows : NULL;
}

struct value *database_map(struct database *database, struct arena *arena, const char *sql,
                           const struct column *parameters, struct error *err)
{
    const struct value *rows = database_rows(database, arena, sql, parameters, err);
    if (!rows)
        return NULL;

    struct value *map = value_map(arena);

    for (size_t i = 0; i < rows->count; i++)
        map_put(map, rows->items[i]->items[0], rows->items[i]->items[1]);
    return map;
}

bool database_number(struct database *database, const char *sql, const struct column *parameters,
                     int64_t *number, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *rows = database_rows(database, arena, sql, parameters, err);

    *number = rows && rows->count ? value_whole(rows->items[0]->items[0], 0) : 0;
    arena_free(arena);
    return rows != NULL;
}

bool database_flush(struct database *database, struct error *err)
{
    int status = sqlite.db_cacheflush(database->handle);

    return status == SQLITE_OK || fail_with(database, status, sqlite.errstr(status), err);
}

void database_set_timeout(struct database *database, double seconds)
{
    sqlite.busy_timeout(database->handle, (int)(seconds * 1000));
}

bool database_checkpoint(struct database *database, double timeout, struct error *err)
{
    database_set_timeout(database, timeout);

    int status = sqlite.wal_checkpoint_v2(database->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);

    return status == SQLITE_OK || fail(database, err);
}

bool database_run_script(struct database *database, const char *script, struct error *err)
{
    return sqlite.exec(database->handle, script, NULL, NULL, NULL) == SQLITE_OK || fail(database, err);
}

static bool read_version(struct database *database, struct error *err)
{
    int64_t version;

    if (!database_number(database, "PRAGMA user_version", NULL, &version, err))
        return false;
    database->version = (size_t)version;
    return database->version <= COUNT_OF(migrations) ||
           error_set(err,
                     "%s was written by a later Brine: its schema is version %zu, and this one knows %zu",
                     database->path, database->version, COUNT_OF(migrations));
}

/* In one transaction, so that no reader sees a schema that is half made. */
static bool migrate(struct database *database, struct error *err)
{
    if (database->version == COUNT_OF(migrations))
        return true;

    const char *commit =
        arena_printf(database->arena, "PRAGMA user_version = %zu; COMMIT", COUNT_OF(migrations));
    bool ok = database_run_script(database, "BEGIN IMMEDIATE", err);

    for (size_t step = database->version; ok && step < COUNT_OF(migrations); step++)
        ok = database_run_script(database, migrations[step], err);
    return ok && database_run_script(database, commit, err);
}

static bool is_packed_map_or_none(struct bytes packed)
{
    unsigned char mark = packed.len ? (unsigned char)packed.data[0] : 0;

    return (mark >> 4 == 0x8 || mark == 0xde || mark == 0xdf || mark == 0xc0) && msgpack_is_whole(packed);
}

/*
 * msgpack_field(MAP, KEY) in SQL: a packed list of the key's value alone, or NULL. A damaged map gives an
 * empty blob, which no reader can take for a missing key.
 */
static void select_field(sqlite3_context *context, UNUSED int count, sqlite3_value **arguments)
{
    bool is_blob = sqlite.value_type(arguments[0]) == SQLITE_BLOB;
    struct bytes map = {sqlite.value_blob(arguments[0])};
    struct buffer list = {0};
    struct bytes field;

    map.len = (size_t)sqlite.value_bytes(arguments[0]);
    if (!is_blob || !is_packed_map_or_none(map)) {
        sqlite.result_blob64(context, "", 0, SQLITE_STATIC);
        return;
    }
    if (!msgpack_field(map, (const char *)sqlite.value_text(arguments[1]), &field))
        return;
    buffer_add(&list, BYTES("\x91"));
    buffer_add(&list, field);
    sqlite.result_blob64(context, list.data, list.len, free);
}

/* Members may share a cachedir, but WAL does not work across hosts. */
static const char *path_of(struct arena *arena, const struct config *config, bool as_member)
{
    if (!as_member)
        return path_join(arena, config->cachedir, "brine.sqlite");
    return arena_printf(arena, "%s/brine-%s.sqlite", config->cachedir, config_member_name(arena, config->id));
}

const char *database_path(struct arena *arena, const struct config *config)
{
    return path_of(arena, config, config->cluster_id != NULL);
}

static struct database *open_database(const char *path, int flags, struct error *err)
{
    if (!load_sqlite(err))
        return NULL;

    struct arena *arena = arena_new();
    struct database *database = arena_alloc(arena, sizeof *database);

    database->arena = arena;
    database->path = arena_copy(arena, bytes_of(path));

    mode_t usual = umask(0077); /* results and pillars are secrets; the log files take the same mode */
    int status = sqlite.open_v2(path, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);

    umask(usual);
    database_set_timeout(database, DATABASE_TIMEOUT);
    if (status == SQLITE_OK)
        status = sqlite.create_function(database->handle, "msgpack_field", 2, SQLITE_UTF8, NULL, select_field,
                                        NULL, NULL);
    if ((status == SQLITE_OK || fail(database, err)) && read_version(database, err))
        return database;
    database_close(database);
    return NULL;
}

/*
 * Debian's SQLite would fill each deleted page with zeros, by way of the log, and so need as much room as it
 * frees. auto_vacuum can only be chosen for an empty file.
 */
static bool set_writer_pragmas(struct database *database, struct error *err)
{
    return (database->version || database_run_script(database, "PRAGMA auto_vacuum = INCREMENTAL", err)) &&
           database_run_script(
               database,
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; "
               "PRAGMA temp_store = MEMORY",
               err);
}

static struct database *open_writable(const char *path, struct error *err)
{
    struct database *database = open_database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err);

    if (database && set_writer_pragmas(database, err) && migrate(database, err))
        return database;
    database_close(database);
    return NULL;
}

static struct database *open_readable(const char *path, struct error *err)
{
    if (file_is_missing(path))
        return open_writable(EMPTY_STAND_IN, err);

    struct database *database = open_database(path, SQLITE_OPEN_READONLY, err);
    if (!database || database->version == COUNT_OF(migrations))
        return database;

    bool is_being_made = database->version == 0;

    database_close(database);
    if (is_being_made)
        return open_writable(EMPTY_STAND_IN, err);
    error_set(err, "%s was written by an earlier Brine: the master brings it up to date when it starts",
              path);
    return NULL;
}

/* A master that becomes a member keeps what it has stored. The log goes into the file first. */
static bool take_over_lone_database(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    const char *lone = path_of(arena, config, false);
    const char *own = path_of(arena, config, true);
    bool ok = true;

    if (file_is_missing(own) && file_exists(lone)) {
        struct database *database = open_writable(lone, err);

        ok = database && database_run_script(database, "PRAGMA journal_mode = DELETE", err);
        database_close(database);
        ok = ok && (rename(lone, own) == 0 || errno == ENOENT ||
                    error_errno(err, "cannot move %s to %s", lone, own));
    }
    arena_free(arena);
    return ok;
}

struct database *database_open_to_write(const struct config *config, struct error *err)
{
    bool as_member = config->cluster_id != NULL;

    if (as_member && !take_over_lone_database(config, err))
        return NULL;

    struct arena *arena = arena_new();
    struct database *database = open_writable(path_of(arena, config, as_member), err);

    arena_free(arena);
    return database;
}

struct database *database_open_to_read(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    struct database *database = open_readable(database_path(arena, config), err);

    arena_free(arena);
    return database;
}
