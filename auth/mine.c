#include "auth/mine.h"

#include "auth/rules.h"
#include "common/value/print.h"
#include "store/minions.h"

struct mine_reader {
    struct arena *arena;
    const struct config *config;
    const char *reader;
    struct database *database;
    struct target_subject subject; /* the reader, for allow_tgt */
};

/* NULL if the reader may not see it. A guard that cannot be read lets no one in. */
static const struct value *unguard(const struct mine_reader *reading, const struct value *entry)
{
    const char *type = map_cstring(entry, "allow_tgt_type");
    struct target_source source = {type ? type : "glob", map_get(entry, "allow_tgt"), NULL,
                                   reading->config->nodegroups};
    struct error unreadable;

    if (!map_get(entry, MINE_GUARD))
        return entry;
    if (reading->reader && source.expression) {
        const struct target *allowed = target_parse(reading->arena, &source, &unreadable);

        if (!allowed || !target_matches(allowed, &reading->subject))
            return NULL;
    }
    return map_get(entry, MINE_GUARDED_DATA);
}

static bool may_ask_for(const struct mine_reader *reading, const char *name)
{
    if (!reading->reader || value_is_none(reading->config->mine_get))
        return true;
    return rules_name(rules_of_minion(reading->arena, reading->config->mine_get, reading->reader), name);
}

static struct value *read_one_name(const struct mine_reader *reading, const char *name,
                                   const struct value *minions, struct error *err)
{
    struct value *found = value_map(reading->arena);

    if (!may_ask_for(reading, name))
        return found;

    const struct value *entries =
        database_map(reading->database, reading->arena, "SELECT minion, entry FROM mine WHERE name = ?",
                     COLUMNS(AS_TEXT(name)), err);

    for (size_t i = 0; entries && i < minions->count; i++) {
        const struct value *data = unguard(reading, map_find(entries, minions->items[i]));

        if (data)
            map_put(found, minions->items[i], data);
    }
    return entries ? found : NULL;
}

static struct value *read_names(const struct mine_reader *reading, const struct value *given,
                                const struct value *minions, struct error *err)
{
    struct arena *arena = reading->arena;
    const struct value *names =
        value_is(given, VALUE_LIST) ? given : list_split(arena, value_content(given), BYTES(","));
    struct value *by_name = value_map(arena);

    for (size_t i = 0; i < names->count; i++) {
        struct value *found = read_one_name(reading, value_str(arena, names->items[i]), minions, err);

        if (!found || (names != given && names->count == 1))
            return found;
        if (found->count)
            map_put(by_name, names->items[i], found);
    }
    return by_name;
}

struct value *mine_read(struct arena *arena, const struct config *config, const struct mine_query *query,
                        struct error *err)
{
    const char *type = query->reader ? rules_target_type(query->tgt_type, err) : query->tgt_type;
    const struct target *target =
        type ? target_parse(arena, &(struct target_source){type, query->tgt, NULL, config->nodegroups}, err)
             : NULL;
    const struct value *minions =
        target ? minions_matching(arena, config, target, UNKNOWN_DATA_FAILS, err) : NULL;
    struct mine_reader reading = {arena, config, query->reader,
                                  minions ? database_open_to_read(config, err) : NULL};
    struct value *found = NULL;

    if (reading.database &&
        (!query->reader || minions_subject(reading.database, arena, query->reader, &reading.subject, err)))
        found = read_names(&reading, query->names, minions, err);
    database_close(reading.database);
    return found;
}
