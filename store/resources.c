#include "store/resources.h"

#include <stdlib.h>

#include "store/pki/keys.h"

enum {
    AT_ID,
    AT_TYPE,
    AT_MINION,
    AT_GRAINS,
};

bool resources_leave_to_manager(const struct value *fun)
{
    static const char *const functions[] = {"state.apply", "state.highstate", "state.single", "state.sls",
                                            "state.sls_id"};

    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (value_is_text(fun, functions[i]))
            return true;
    }
    return false;
}

bool resources_replace(struct database *database, const struct value *change, struct value *refused,
                       struct error *err)
{
    const char *minion = value_content(map_get(change, "id")).data;
    const struct value *resources = map_get(change, "resources");
    bool ok = database_run(database, "DELETE FROM resources WHERE minion = ?", COLUMNS(AS_TEXT(minion)), err);

    for (size_t i = 0; ok && value_is(resources, VALUE_MAP) && i < resources->count; i++) {
        struct entry resource = resources->entries[i];

        ok = database_run(database, "INSERT OR IGNORE INTO resources VALUES (?, ?, ?, ?)",
                          COLUMNS(AS_TEXT(value_content(resource.key).data), AS_TEXT(minion),
                                  AS_TEXT(value_content(map_get(resource.value, "type")).data),
                                  AS_PACKED(map_get(resource.value, "grains"))),
                          err);
        if (ok && refused && !database_changes(database))
            list_append(refused, resource.key);
    }
    return ok;
}

static struct value *describe(struct arena *arena, struct value *const *row)
{
    struct value *resource = value_map(arena);

    map_set(resource, "type", row[AT_TYPE]);
    map_set(resource, "minion", row[AT_MINION]);
    map_set(resource, "grains", row[AT_GRAINS]);
    return resource;
}

struct value *resources_of(struct database *database, struct arena *arena, const char *minion,
                           struct error *err)
{
    const struct value *rows =
        database_rows(database, arena, "SELECT id, type, minion, grains FROM resources WHERE minion = ?",
                      COLUMNS(AS_TEXT(minion)), err);
    struct value *resources = rows ? value_map(arena) : NULL;

    for (size_t i = 0; rows && i < rows->count; i++)
        map_put(resources, rows->items[i]->items[AT_ID], describe(arena, rows->items[i]->items));
    return resources;
}

static int compare_ids(const void *left, const void *right)
{
    return value_compare(*(struct value *const *)left, *(struct value *const *)right);
}

static bool is_accepted(const struct value *accepted, const struct value *id)
{
    return accepted->count &&
           bsearch(&id, accepted->items, accepted->count, sizeof *accepted->items, compare_ids);
}

/* A minion's id is never a resource's, even if its key came later. */
static bool stands(const struct value *accepted, struct value *const *row)
{
    return is_accepted(accepted, row[AT_MINION]) && !is_accepted(accepted, row[AT_ID]);
}

static const struct value *read_rows(struct arena *arena, const struct config *config, const char *sql,
                                     const struct column *parameters, struct error *err)
{
    struct database *database = database_open_to_read(config, err);
    const struct value *rows = database ? database_rows(database, arena, sql, parameters, err) : NULL;

    database_close(database);
    return rows;
}

struct value *resources_matching(struct arena *arena, const struct config *config,
                                 const struct target *target, struct error *err)
{
    const struct value *rows = read_rows(
        arena, config, "SELECT id, type, minion, iif(?, grains, x'c0') AS grains FROM resources ORDER BY id",
        COLUMNS(AS_INT(!target || target_needs_grains(target))), err);
    const struct value *accepted = rows && rows->count ? keys_accepted(config, err) : rows;
    struct value *matched = accepted ? value_map(arena) : NULL;

    for (size_t i = 0; matched && i < rows->count; i++) {
        struct value *const *row = rows->items[i]->items;
        struct target_subject subject = {row[AT_ID]->text.data, row[AT_GRAINS], NULL, row[AT_TYPE]->text.data,
                                         row[AT_MINION]->text.data};

        if (stands(accepted, row) && (!target || target_matches(target, &subject)))
            map_put(matched, row[AT_ID], describe(arena, row));
    }
    return matched;
}

struct value *resources_manager(struct arena *arena, const struct config *config, const char *id,
                                struct error *err)
{
    const struct value *rows = read_rows(arena, config, "SELECT id, type, minion FROM resources WHERE id = ?",
                                         COLUMNS(AS_TEXT(id)), err);
    const struct value *accepted = rows ? keys_accepted(config, err) : NULL;

    if (!accepted)
        return NULL;
    return rows->count && stands(accepted, rows->items[0]->items) ? rows->items[0]->items[AT_MINION]
                                                                  : value_null();
}
