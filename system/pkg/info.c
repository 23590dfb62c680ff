#include "system/pkg/info.h"

/* A line of rpm --verify has the marks of the tests that failed, a letter for the type, and the path. */
enum {
    TYPE_COLUMN = 10,
};

static const struct {
    char mark;
    const char *name;
} TESTS[] = {{'S', "size"},          {'M', "mode"}, {'5', "md5sum"}, {'D', "device major/minor number"},
             {'L', "readlink path"}, {'U', "user"}, {'G', "group"},  {'T', "mtime"},
             {'P', "capabilities"}},
  TYPES[] = {{'c', "config"}, {'d', "doc"}, {'g', "ghost"}, {'l', "license"}, {'r', "readme"}};

static struct value *listed(struct arena *arena, const struct value *given)
{
    return strlist_split_at(arena, strlist_join(strlist_from(arena, given), ","), ", ");
}

static void add_altered(struct value *files, const char *line, const struct value *ignored)
{
    const char *path = strchr(line, '/');
    struct value *file = value_map(files->arena);

    if (!path || path - line <= TYPE_COLUMN)
        return;
    if (str_starts(line, "missing"))
        map_set(file, "missing", value_bool(true));
    for (size_t i = 0; i < COUNT_OF(TESTS); i++) {
        if (line[i] == TESTS[i].mark)
            list_append_text(list_within(file, "mismatch"), TESTS[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (*str_skip_words(line + TYPE_COLUMN, 0) == TYPES[i].mark)
            map_set_text(file, "type", TYPES[i].name);
    }
    if (!strlist_has(ignored, map_cstring(file, "type")))
        map_set(files, path, file);
}

struct value *pkg_altered_files(const struct pkg_db *db, const struct value *names,
                                const struct value *options)
{
    struct call *call = db->call;

    if (!PKG_MANAGER_HAS(db->manager, call, verify_command))
        return NULL;

    const struct value *flags = listed(call->arena, map_get(options, "verify_options"));
    struct value *words = strlist_split(call->arena, db->manager->verify_command);
    struct value *files = value_map(call->arena);
    struct process_result result;

    for (size_t i = 0; i < flags->count; i++)
        list_append(words, value_printf(call->arena, "--%s", strlist_at(flags, i)));
    list_extend(words, names);
    if (!tool_check_names(call, names) || !tool_run(call, &(struct tool){words}, &result))
        return NULL;
    if (result.status != 0 && !strchr(result.out.data, '/'))
        return call_fail(call, "Failed to verify package(s): %s",
                         str_trimmed(call->arena, result.err.len ? result.err : result.out));

    const struct value *lines = strlist_split_at(call->arena, result.out.data, "\n");

    for (size_t i = 0; i < lines->count; i++)
        add_altered(files, strlist_at(lines, i), listed(call->arena, map_get(options, "ignore_types")));
    return files;
}

struct value *pkg_verify(struct call *call)
{
    const struct pkg_db *db = pkg_db_open(call);

    if (!db)
        return NULL;
    return pkg_altered_files(
        db, call_bool(call, "names") ? call_value(call, "names") : map_keys(call->arena, db->installed),
        CALL_PICK(call, "ignore_types", "verify_options"));
}

static const char *name_of(const struct pkg_db *db, const struct value *package)
{
    const struct value *architecture = map_get(package, map_get(package, "arch") ? "arch" : "architecture");

    return pkg_manager_qualify(db->manager, db->call, value_content(map_get(package, "name")).data,
                               value_content(architecture).data);
}

/* dpkg also knows of removed packages, and rpm of keys. */
static struct value *describe_installed(const struct pkg_db *db, const struct value *names)
{
    struct value *packages =
        tool_check_names(db->call, names) ? PKG_MANAGER_CALL(db->manager, describe, db->call, names) : NULL;

    for (size_t i = packages ? packages->count : 0; i-- > 0;) {
        if (!map_get(db->installed, name_of(db, packages->items[i])))
            list_remove(packages, i);
    }
    return packages;
}

static const char *full_version(struct arena *arena, const struct value *package)
{
    const char *epoch = map_cstring(package, "epoch");

    return arena_printf(arena, "%s:%s-%s", epoch ? epoch : "0",
                        value_content(map_get(package, "version")).data,
                        value_content(map_get(package, "release")).data);
}

struct value *pkg_info_installed(struct call *call)
{
    const struct pkg_db *db = pkg_db_open(call);
    const struct value *names = call_value(call, "names");
    struct value *found = value_map(call->arena);
    struct value *chosen = value_map(call->arena);

    if (!db)
        return NULL;
    if (names->count && !call_bool(call, "failhard")) {
        names = map_keys(call->arena, map_subset(call->arena, db->installed, names));
        if (!names->count)
            return found;
    }

    const struct value *packages = describe_installed(db, names);

    for (size_t i = 0; packages && i < packages->count; i++) {
        struct value *package = packages->items[i];
        const char *name = map_cstring(package, "name");
        const char *version = full_version(call->arena, package);

        if (call_bool(call, "attr"))
            package = map_subset(call->arena, package, argument_strlist(call, "attr"));
        if (call_bool(call, "all_versions")) {
            list_append(list_within(found, name), package);
        } else if (!map_get(chosen, name) ||
                   db->manager->order(call->arena, version, map_cstring(chosen, name)) > 0) {
            map_set(found, name, package);
            map_set_text(chosen, name, version);
        }
    }
    return packages ? found : NULL;
}

struct value *pkg_list_attributes(const struct pkg_db *db)
{
    struct arena *arena = db->call->arena;
    const struct value *packages = describe_installed(db, value_list(arena));
    const struct value *all =
        strlist_split(arena, "epoch version release arch install_date install_date_time_t");
    struct value *asked = STRLIST_ADD(argument_strlist(db->call, "attr"), "version", "arch");
    const struct value *keys =
        strlist_has(asked, "all") ? all : strlist_without(all, strlist_without(all, asked));
    struct value *found = value_map(arena);

    for (size_t i = 0; packages && i < packages->count; i++) {
        struct value *package = packages->items[i];

        if (!map_get(package, "epoch"))
            map_set(package, "epoch", value_null());
        list_append(list_within(found, map_cstring(package, "name")), map_subset(arena, package, keys));
    }
    return packages ? map_sorted(arena, found) : NULL;
}
