#include "system/pkg/managers/dnf/repos.h"

#include <strings.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/change.h"
#include "system/ini.h"

#define DEFAULT_DIRS "/etc/yum.repos.d /etc/yum/repos.d /etc/distro.repos.d"
#define COPR "copr:"

static const char *const LINKS[] = {"baseurl", "mirrorlist", "metalink"};

static bool open_file(struct call *call, const char *path, struct ini *ini)
{
    *ini = (struct ini){line_file_load(call->arena, path, call->err), "=", .no_spaces = true,
                        .indent_continues = true};
    return ini->file;
}

/* `basedir`, or else those that dnf reads. */
static const struct value *repo_dirs(struct call *call, const struct repo_options *given)
{
    struct ini ini;

    if (given->basedir)
        return given->basedir;
    if (!open_file(call, "/etc/dnf/dnf.conf", &ini))
        return NULL;

    const char *dirs = map_cstring(map_get(ini_read(&ini), "main"), "reposdir");

    return strlist_split_at(call->arena, dirs && *dirs ? dirs : DEFAULT_DIRS, ", \t\n");
}

static const char *new_file(struct call *call, const struct repo_options *given, const char *section)
{
    const struct value *dirs = repo_dirs(call, given);
    size_t first = 0;

    if (!dirs)
        return NULL;
    while (first < dirs->count && !dir_exists(strlist_at(dirs, first)))
        first++;
    return arena_printf(call->arena, "%s/%s.repo", strlist_at(dirs, first < dirs->count ? first : 0),
                        section);
}

static struct value *dnf_list(struct call *call, const struct repo_options *given)
{
    const struct value *dirs = repo_dirs(call, given);
    struct value *paths = value_list(call->arena);
    struct value *repos = value_map(call->arena);
    struct ini ini;

    if (!dirs)
        return NULL;
    for (size_t i = 0; i < dirs->count; i++)
        list_extend(paths, strlist_glob(call->arena, path_join(call->arena, strlist_at(dirs, i), "*.repo")));
    for (size_t i = 0; i < paths->count; i++) {
        if (!open_file(call, strlist_at(paths, i), &ini))
            return NULL;

        const struct value *sections = ini_read(&ini);

        for (size_t j = 0; j < sections->count; j++) {
            /* Of two repositories with one id, dnf takes the first. */
            if (sections->entries[j].value->type != VALUE_MAP || map_find(repos, sections->entries[j].key))
                continue;
            map_set(sections->entries[j].value, "file", paths->items[i]);
            map_put(repos, sections->entries[j].key, sections->entries[j].value);
        }
    }
    return repos;
}

static bool is_copr(const char *repo)
{
    return str_starts(repo, COPR) && strchr(repo, '/');
}

static const char *section_of(struct arena *arena, const char *repo)
{
    if (!is_copr(repo))
        return repo;

    const char *project = str_translated(arena, repo + strlen(COPR), '/', ':');
    bool of_group = *project == '@';

    return arena_printf(arena, COPR "copr.fedorainfracloud.org:%s%s", of_group ? "group_" : "",
                        project + of_group);
}

static struct value *dnf_get(struct call *call, const struct repo_options *given, const char *repo)
{
    struct value *repos = dnf_list(call, given);

    return repos ? map_within(repos, section_of(call->arena, repo)) : NULL;
}

static bool is_on(const char *setting)
{
    return str_is(setting, "1") || strcasecmp(setting, "yes") == 0 || strcasecmp(setting, "on") == 0 ||
           strcasecmp(setting, "true") == 0;
}

/* A switch that is right keeps its spelling. NULL removes the option. */
static const char *spelling(struct arena *arena, const struct value *wanted, const char *present)
{
    if (wanted->type != VALUE_BOOL) {
        const char *text = strlist_join(strlist_from(arena, wanted), "\n");

        return *text ? str_trimmed(arena, bytes_of(text)) : NULL;
    }
    if (present && is_on(present) == wanted->boolean)
        return present;
    return wanted->boolean ? "1" : "0";
}

static struct value *wanted_settings(struct call *call, const struct repo_options *given, const char *repo,
                                     const struct value *old)
{
    struct value *wanted = value_map(call->arena);
    bool enabled =
        repo_is_to_be_enabled(given, !map_get(old, "enabled") || is_on(map_cstring(old, "enabled")));
    size_t links = 0;

    if (given->humanname || !map_get(old, "name"))
        map_set_text(wanted, "name", given->humanname ? given->humanname : repo);
    map_update(wanted, given->settings);
    if (!enabled || !old->count || map_get(old, "enabled"))
        map_set(wanted, "enabled", value_bool(enabled));
    for (size_t i = 0; i < COUNT_OF(LINKS); i++)
        links += value_truthy(map_get(wanted, LINKS[i]));
    if (links > 1 || (!links && !old->count))
        return call_fail(call, "One and only one of baseurl, mirrorlist, metalink can be used");
    for (size_t i = 0; links && i < COUNT_OF(LINKS); i++) {
        if (!map_get(wanted, LINKS[i]))
            map_set(wanted, LINKS[i], value_null());
    }
    return wanted;
}

static void add_comments(struct call *call, const struct repo_options *given, struct line_file *file,
                         const char *section, struct value *changes)
{
    const struct value *comments = strlist_from(call->arena, given->comments);
    const char *heading = arena_printf(call->arena, "[%s]", section);
    size_t place = 0;

    while (place < file->lines->count && !str_is(line_file_line(file, place++), heading))
        continue;
    for (size_t i = 0; i < comments->count; i++) {
        const char *text = strlist_at(comments, i);
        const char *line =
            arena_printf(call->arena, "# %s", str_trimmed(call->arena, bytes_of(text + strspn(text, "# "))));

        if (strlist_has(file->lines, line))
            continue;
        line_file_insert(file, place++, line);
        if (!map_get(changes, "repo"))
            map_set(changes, "comments", change_old_new(call->arena, NULL, comments));
    }
}

static struct value *ensure_section(struct call *call, const struct repo_options *given, const char *section,
                                    struct value *old, bool apply)
{
    const char *path = str_of(call->arena, map_remove(old, "file"));
    const struct value *wanted = wanted_settings(call, given, section, old);
    struct ini ini;

    if (wanted && !path)
        path = new_file(call, given, section);
    if (!wanted || !path || !open_file(call, path, &ini) ||
        !field_check_value(call->arena, "comments", given->comments, FIELD_LINE, call->err) ||
        !field_check_value(call->arena, "humanname",
                           given->humanname ? value_text(call->arena, given->humanname) : NULL, FIELD_LINE,
                           call->err))
        return NULL;
    for (size_t i = 0; i < wanted->count; i++) {
        const char *option = map_key_text(wanted, i);
        const char *setting = spelling(call->arena, wanted->entries[i].value, map_cstring(old, option));

        if (setting && !ini_check(&ini, option, value_text(call->arena, setting), call->err))
            return NULL;
        if (!setting)
            ini_remove(&ini, section, option);
        else if (!str_is(setting, map_cstring(old, option)))
            ini_set(&ini, section, option, setting);
    }

    struct value *changes = repo_changes(section, old, map_within(ini_read(&ini), section));

    add_comments(call, given, ini.file, section, changes);
    return !apply || !changes->count || line_file_save(call, ini.file) ? changes : NULL;
}

static struct value *dnf_ensure(struct call *call, const struct repo_options *given, const char *repo,
                                bool apply)
{
    struct value *old = tool_check_name(call, repo) ? dnf_get(call, given, repo) : NULL;

    if (!old)
        return NULL;
    if (is_copr(repo) && !old->count)
        return !apply || TOOL_OUTPUT(call, "dnf", "-q", "-y", "copr", "enable", repo + strlen(COPR))
                   ? repo_changes(repo, old, old)
                   : NULL;
    if (!is_copr(repo) && strpbrk(repo, "/[]"))
        return call_fail(call, "'%s' is not the id of a repository", repo);
    return ensure_section(call, given, section_of(call->arena, repo), old, apply);
}

static struct value *dnf_remove(struct call *call, const struct repo_options *given, const char *repo,
                                bool apply)
{
    const struct value *old = dnf_get(call, given, repo);
    const char *path = map_cstring(old, "file");
    struct ini ini;

    if (!old || (path && !open_file(call, path, &ini)))
        return NULL;
    if (!path || !apply)
        return STRLIST(call->arena, path);
    ini_remove_section(&ini, section_of(call->arena, repo));

    bool ok = ini_read(&ini)->count ? line_file_save(call, ini.file) : file_remove(path, call->err);

    return ok ? STRLIST(call->arena, path) : NULL;
}

const struct repo_backend dnf_repos = {"copr", false, dnf_list, dnf_get, dnf_ensure, dnf_remove};
