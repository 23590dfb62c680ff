/* The package manager apt, for Debian and its derivatives. */
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "system/line_file.h"
#include "system/pkg/manager.h"
#include "system/pkg/managers/apt/repos.h"

enum {
    LOCK_TRIES = 150,
    LOCK_PAUSE_SECONDS = 2,
};

extern const struct package_manager pkg_apt;

/* Waits while another program, often unattended-upgrades, holds one of apt's locks. */
static const char *run_with_lock_wait(struct call *call, const struct value *words, const struct value *env)
{
    struct tool tool = {words, env, .outlives_minion = true};

    for (int tries = 1;; tries++) {
        const char *output = tool_output(call, &tool);

        if (output || tries == LOCK_TRIES || !strstr(call->err->text, "Could not get lock"))
            return output;
        sleep(LOCK_PAUSE_SECONDS);
    }
}

/* Without Pattern-Only, a name that apt does not know is tried as a regular expression. */
static struct value *command(const struct call *call, const char *program)
{
    return STRLIST(call->arena, program, "-q", "-o", "APT::Cmd::Pattern-Only=true");
}

static struct value *with_operands(struct value *words, const char *verb, const struct value *operands)
{
    list_extend(STRLIST_ADD(words, verb, "--"), operands);
    return words;
}

enum pkg_db_column {
    COLUMN_SELECTION,
    COLUMN_STATUS,
    COLUMN_NAME,
    COLUMN_ARCHITECTURE,
    COLUMN_VERSION,
};

static struct value *apt_read_db(struct call *call)
{
    const struct value *lines = TOOL_LINES(
        call, "dpkg-query", "--show",
        "--showformat=${db:Status-Want} ${db:Status-Status} ${Package} ${Architecture} ${Version}\n");
    struct value *db = value_map(call->arena);
    struct value *installed = map_within(db, "installed");
    struct value *removed = map_within(db, "removed");
    struct value *to_purge = map_within(db, "to_purge");

    for (size_t i = 0; lines && i < lines->count; i++) {
        const struct value *row = strlist_split(call->arena, strlist_at(lines, i));
        const char *status = strlist_at(row, COLUMN_STATUS);
        const char *name = pkg_manager_qualify(&pkg_apt, call, strlist_at(row, COLUMN_NAME),
                                               strlist_at(row, COLUMN_ARCHITECTURE));
        bool works = str_is(status, "installed") || str_starts(status, "triggers-");

        if (!str_is(status, "not-installed"))
            list_append_text(list_within(works ? installed : removed, name), strlist_at(row, COLUMN_VERSION));
        if (works && str_is(strlist_at(row, COLUMN_SELECTION), "purge"))
            list_append_text(list_within(to_purge, name), strlist_at(row, COLUMN_VERSION));
    }
    return lines ? db : NULL;
}

static struct value *apt_holds(struct call *call)
{
    const struct value *lines = TOOL_LINES(call, "dpkg", "--get-selections");
    struct value *names = value_map(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const char *line = strlist_at(lines, i);
        const char *name = pkg_manager_normalize(&pkg_apt, call, str_before(call->arena, line, "\t"));

        if (str_ends(line, "\thold"))
            map_set_text(names, name, name);
    }
    return lines ? names : NULL;
}

/* `part` is "candidate" or "versions". */
static struct value *read_policy(struct call *call, const struct pkg_options *options,
                                 const struct value *names, const char *part)
{
    struct value *words = command(call, "apt-cache");

    strlist_add_option(words, "-t", options->fromrepo);

    const struct value *lines = tool_lines(call, &(struct tool){with_operands(words, "policy", names)});
    struct value *policy = value_map(call->arena);
    const char *name = "";

    for (size_t i = 0; lines && i < lines->count; i++) {
        const char *line = strlist_at(lines, i);
        size_t indent = strspn(line, " *");

        if (indent == 0 && str_ends(line, ":"))
            name = arena_copy(call->arena, (struct bytes){line, strlen(line) - 1});
        else if (str_starts(line, "  Candidate: ") && !str_ends(line, "(none)"))
            map_set_text(map_within(policy, "candidate"), name, str_skip_words(line, 1));
        else if (indent == strlen(" *** "))
            pkg_manager_add_version(&pkg_apt, list_within(map_within(policy, "versions"), name),
                                    str_before(call->arena, line + indent, " "));
    }
    return lines ? map_within(policy, part) : NULL;
}

static struct value *apt_candidates(struct call *call, const struct pkg_options *options,
                                    const struct value *names)
{
    return read_policy(call, options, names, "candidate");
}

static struct value *apt_versions(struct call *call, const struct pkg_options *options,
                                  const struct value *names, UNUSED bool by_repo)
{
    return read_policy(call, options, names, "versions");
}

static struct value *apt_upgrades(struct call *call, const struct pkg_options *options,
                                  bool whole_distribution)
{
    struct value *words = command(call, "apt-get");

    strlist_add_option(words, "-t", options->fromrepo);
    STRLIST_ADD(words, "--just-print", whole_distribution ? "dist-upgrade" : "upgrade");

    const struct value *lines = tool_lines(call, &(struct tool){words});
    struct value *upgrades = value_map(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const struct value *row = strlist_split_at(call->arena, strlist_at(lines, i), " (");

        if (str_is(strlist_at(row, 0), "Conf"))
            map_set_text(upgrades, strlist_at(row, 1), strlist_at(row, 2));
    }
    return lines ? upgrades : NULL;
}

static struct value *apt_refresh(struct call *call, const struct pkg_options *options)
{
    struct value *fetched = value_map(call->arena);
    struct value *failed = value_list(call->arena);
    struct stat lists;

    if (stat("/var/lib/apt/lists", &lists) == 0 && options->cache_valid_time > 0 &&
        difftime(time(NULL), lists.st_mtime) < options->cache_valid_time)
        return fetched;

    const char *output = run_with_lock_wait(call, STRLIST(call->arena, "apt-get", "-q", "update"), NULL);
    const struct value *lines = strlist_split_at(call->arena, output ? output : "", "\n");

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = strlist_at(lines, i);
        const char *rest = str_skip_words(line, 1);
        const char *size = str_ends(rest, "B]") ? strrchr(rest, '[') : NULL;
        const char *what =
            str_trimmed(call->arena, (struct bytes){rest, size ? (size_t)(size - rest) : strlen(rest)});

        if (str_starts(line, "Hit"))
            map_set(fetched, what, value_null());
        else if (str_starts(line, "Get") || str_starts(line, "Ign") || str_starts(line, "Err"))
            map_set(fetched, what, value_bool(*line == 'G'));
        STRLIST_ADD(failed, str_starts(line, "Err") ? what : NULL);
    }
    if (failed->count && options->failhard)
        return call_fail(call, "Error getting repos: %s", strlist_join(failed, ", "));
    return output ? fetched : NULL;
}

static const char *apt_pin(struct call *call, const char *name, const char *version)
{
    return arena_printf(call->arena, "%s=%s", name, version);
}

static struct value *installing_command(const struct call *call, const struct pkg_options *options)
{
    struct value *words = STRLIST_ADD(command(call, "apt-get"), "-y");
    const struct value *recommends = options->install_recommends;

    if (options->force_conf_new)
        STRLIST_ADD(words, "-o", "DPkg::Options::=--force-confnew");
    else
        STRLIST_ADD(words, "-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef");
    if (recommends)
        STRLIST_ADD(words, value_truthy(recommends) ? "--install-recommends" : "--no-install-recommends");
    strlist_add_option(words, "-t", options->fromrepo);
    return STRLIST_ADD(words, options->skip_verify ? "--allow-unauthenticated" : NULL,
                       options->force_yes ? "--force-yes" : NULL,
                       options->only_upgrade ? "--only-upgrade" : NULL,
                       options->download_only ? "--download-only" : NULL);
}

static bool apt_install(struct call *call, const struct pkg_options *options, const struct value *targets,
                        bool again)
{
    struct value *words = STRLIST_ADD(installing_command(call, options), again ? "--reinstall" : NULL);

    for (size_t i = 0; i < targets->count; i++) {
        const char *target = strlist_at(targets, i);

        if (str_ends(target, "-"))
            return error_set(call->err, "apt would take '%s' as an order to remove a package", target);
        if (strpbrk(target, "=/") && !strlist_has(words, "--allow-downgrades"))
            STRLIST_ADD(words, "--allow-downgrades");
    }
    if (options->debconf &&
        !call_other(call, "debconf.set_file", STRLIST(call->arena, options->debconf), NULL))
        return false;
    return run_with_lock_wait(call, with_operands(words, "install", targets), options->env);
}

static bool apt_remove(struct call *call, const struct value *targets, bool purge)
{
    struct value *words = STRLIST_ADD(command(call, "apt-get"), "-y");

    return run_with_lock_wait(call, with_operands(words, purge ? "purge" : "remove", targets), NULL);
}

static struct value *apt_unneeded(struct call *call)
{
    const struct value *lines = TOOL_LINES(call, "apt-get", "-q", "--just-print", "autoremove");
    struct value *names = value_list(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        if (str_starts(strlist_at(lines, i), "Remv "))
            list_append_text(names, str_before(call->arena, str_skip_words(strlist_at(lines, i), 1), " "));
    }
    return lines ? names : NULL;
}

static bool apt_autoremove(struct call *call, bool purge)
{
    return run_with_lock_wait(
        call, STRLIST_ADD(command(call, "apt-get"), "-y", purge ? "--purge" : NULL, "autoremove"), NULL);
}

static bool apt_upgrade(struct call *call, const struct pkg_options *options, const struct value *names,
                        bool whole_distribution)
{
    struct value *words = STRLIST_ADD(installing_command(call, options),
                                      options->allow_downgrades ? "--allow-downgrades" : NULL);

    if (names->count)
        with_operands(STRLIST_ADD(words, "--only-upgrade"), "install", names);
    else
        STRLIST_ADD(words, whole_distribution ? "dist-upgrade" : "upgrade");
    return run_with_lock_wait(call, words, options->env);
}

static bool apt_set_held(struct call *call, const char *name, bool held)
{
    return run_with_lock_wait(call, STRLIST_ADD(command(call, "apt-mark"), held ? "hold" : "unhold", name),
                              NULL);
}

static const char *apt_file_version(struct call *call, const char *path)
{
    return TOOL_OUTPUT(call, "dpkg-deb", "--show", "--showformat=${Version}", "--", path);
}

static const char *apt_owner(struct call *call, const char *path)
{
    const struct value *lines = TOOL_LINES(call, "dpkg-query", "--search", "--", path);

    /* Diversions come first. */
    return lines ? str_before(call->arena, strlist_at(lines, lines->count - 1), ":") : "";
}

static struct value *apt_files(struct call *call, const struct value *names)
{
    return tool_lines(
        call, &(struct tool){with_operands(STRLIST(call->arena, "dpkg-query"), "--listfiles", names)});
}

static const char *licenses_of(struct arena *arena, const char *name)
{
    const struct line_file *copyright =
        line_file_load(arena, arena_printf(arena, "/usr/share/doc/%s/copyright", name), &(struct error){0});
    struct value *licenses = value_list(arena);

    for (size_t i = 0; copyright && i < copyright->lines->count; i++) {
        if (str_starts(strlist_at(copyright->lines, i), "License:"))
            list_append_text(licenses, str_skip_words(line_file_line(copyright, i) + strlen("License:"), 0));
    }
    return strlist_join(strlist_distinct(licenses), ", ");
}

static struct value *apt_describe(struct call *call, const struct value *names)
{
    static const struct pkg_field fields[] = {
        {"name", "${Package}"},
        {"revision", "${binary:Revision}"},
        {"architecture", "${Architecture}"},
        {"packager", "${Maintainer}"},
        {"source", "${source:Package}"},
        {"version", "${Version}"},
        {"group", "${Section}"},
        {"vendor", "${Origin}"},
        {"url", "${Homepage}"},
        {"install_date", "${db-fsys:Last-Modified}"},
        {"description", "${Description}"},
        {0},
    };
    struct value *words =
        STRLIST(call->arena, "dpkg-query", "--showformat", pkg_fields_format(call->arena, fields));
    const char *printed = tool_output(call, &(struct tool){with_operands(words, "--show", names)});
    struct value *packages = printed ? pkg_fields_read(call->arena, fields, bytes_of(printed)) : NULL;

    for (size_t i = 0; packages && i < packages->count; i++) {
        const char *licenses = licenses_of(call->arena, map_cstring(packages->items[i], "name"));

        if (*licenses)
            map_set_text(packages->items[i], "license", licenses);
    }
    return packages;
}

static bool is_debian(const struct host *host)
{
    return value_is_text(map_get(host->grains, "os_family"), "Debian");
}

/* As in Salt, no later command asks questions either. */
static const char *const environment[] = {"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none",
                                          "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1", NULL};

const struct package_manager pkg_apt = {
    .name = "apt",
    .salt_module = "aptpkg",
    .detect = is_debian,
    .environment = environment,
    .repos = &apt_repos,
    .order = version_order_dpkg,
    .architecture_mark = ':',
    .any_architecture = "all",
    .unheld = "install",
    .splits_purges = true,
    .lifts_holds = true,
    .read_db = apt_read_db,
    .holds = apt_holds,
    .candidates = apt_candidates,
    .versions = apt_versions,
    .upgrades = apt_upgrades,
    .refresh = apt_refresh,
    .pin = apt_pin,
    .install = apt_install,
    .remove = apt_remove,
    .unneeded = apt_unneeded,
    .autoremove = apt_autoremove,
    .upgrade = apt_upgrade,
    .set_held = apt_set_held,
    .file_suffix = ".deb",
    .file_version = apt_file_version,
    .owner = apt_owner,
    .files = apt_files,
    .describe = apt_describe,
    .verify_command = "dpkg --verify",
};
