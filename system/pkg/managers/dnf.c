/* The package manager dnf (4 or 5), for Fedora, RHEL and their derivatives. */
#include "system/pkg/manager.h"
#include "system/pkg/managers/dnf/repos.h"

#define RPM_VERSION "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"

enum {
    UPDATES_AVAILABLE = 100, /* the status of check-update */
};

extern const struct package_manager pkg_dnf;

static void add_each(struct value *words, const char *flag, const struct value *settings)
{
    for (size_t i = 0; settings && i < settings->count; i++)
        list_append(words, value_printf(words->arena, "%s=%s", flag, strlist_at(settings, i)));
}

static struct value *repo_command(const struct call *call, const struct pkg_options *options)
{
    struct value *words = STRLIST(call->arena, "dnf", "-q", "-y");

    if (options->fromrepo) {
        add_each(STRLIST_ADD(words, "--disablerepo=*"), "--enablerepo",
                 strlist_split_at(call->arena, options->fromrepo, ", "));
    } else {
        add_each(words, "--disablerepo", options->disablerepo);
        add_each(words, "--enablerepo", options->enablerepo);
    }
    add_each(words, "--setopt=disable_excludes", options->disableexcludes);
    add_each(words, "--setopt", options->setopt);
    return words;
}

static bool transact(struct call *call, struct value *words, const struct value *operands,
                     const struct value *env)
{
    list_extend(words, operands);
    return tool_output(call, &(struct tool){words, env, .outlives_minion = true});
}

static void add_version(const struct call *call, struct value *found, const char *name,
                        const char *architecture, const char *version)
{
    /* Signing keys are listed too, without an architecture. */
    if (!str_is(architecture, "src") && !str_is(architecture, "(none)"))
        pkg_manager_add_version(&pkg_dnf,
                                list_within(found, pkg_manager_qualify(&pkg_dnf, call, name, architecture)),
                                str_starts(version, "0:") ? version_without_epoch(version) : version);
}

/* {name: [version]}, from lines of a name, an architecture, a version and a repository. */
static struct value *read_versions(struct call *call, const struct value *words, bool by_repo)
{
    const struct value *lines = tool_lines(call, &(struct tool){words});
    struct value *found = value_map(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const struct value *row = strlist_split(call->arena, strlist_at(lines, i));

        /* Plugins print sentences among them. */
        if (row->count == 4 && strchr(strlist_at(row, 2), '-'))
            add_version(call, by_repo ? map_within(found, strlist_at(row, 3)) : found, strlist_at(row, 0),
                        strlist_at(row, 1), strlist_at(row, 2));
    }
    return lines ? found : NULL;
}

/* {name: version}, from rows of NAME.ARCHITECTURE, a version and a repository. A long row may be broken. */
static struct value *read_table(const struct call *call, struct bytes printed)
{
    struct bytes table;
    struct bytes replaced;
    struct value *found = value_map(call->arena);

    bytes_cut(printed, BYTES("Obsoleting "), &table, &replaced);

    const struct value *words = strlist_split(call->arena, arena_copy(call->arena, table));

    for (size_t i = 0; i + 2 < words->count; i++) {
        const char *word = strlist_at(words, i);
        const char *name = pkg_manager_bare_name(&pkg_dnf, call->arena, word);

        if (!str_is(name, word) && strchr(strlist_at(words, i + 1), '-')) {
            add_version(call, found, name, word + strlen(name) + 1, strlist_at(words, i + 1));
            i += 2;
        }
    }
    for (size_t i = 0; i < found->count; i++)
        found->entries[i].value = found->entries[i].value->items[found->entries[i].value->count - 1];
    return found;
}

static struct value *dnf_read_db(struct call *call)
{
    const char *format = "%{NAME} %{ARCH} " RPM_VERSION " installed\n";
    struct value *db = value_map(call->arena);
    const struct value *installed = read_versions(
        call, STRLIST(call->arena, "rpm", "-qa", "--nodigest", "--nosignature", "--queryformat", format),
        false);

    if (!installed)
        return NULL;
    map_set(db, "installed", installed);
    return db;
}

static bool lacks_versionlock(const struct call *call)
{
    return strstr(call->err->text, "No such command: versionlock");
}

static struct value *dnf_holds(struct call *call)
{
    const struct value *lines = TOOL_LINES(call, "dnf", "-q", "versionlock", "list");
    struct value *holds = value_map(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const char *line = strlist_at(lines, i);
        const char *epoch = strchr(line, ':') ? memrchr(line, '-', strcspn(line, ":")) : NULL;

        if (str_starts(line, "Package name: ")) /* dnf 5 */
            map_set_text(holds, str_skip_words(line, 2), str_skip_words(line, 2));
        else if (epoch && !strpbrk(line, " !")) /* NAME-EPOCH:VERSION-RELEASE.* */
            map_set_text(holds, arena_copy(call->arena, (struct bytes){line, (size_t)(epoch - line)}), line);
    }
    return lines || lacks_versionlock(call) ? holds : NULL;
}

/* Unlike repoquery, `list` honours the repositories' priorities. */
static struct value *dnf_candidates(struct call *call, const struct pkg_options *options,
                                    const struct value *names)
{
    struct value *words = STRLIST_ADD(repo_command(call, options), "list", "--available");

    list_extend(words, names);

    const char *printed = tool_output(call, &(struct tool){words});

    if (!printed && !strcasestr(call->err->text, "No matching packages"))
        return NULL;
    return read_table(call, bytes_of(printed ? printed : ""));
}

static struct value *query_command(struct value *words)
{
    return STRLIST_ADD(words, "repoquery", "--queryformat",
                       "%{name} %{arch} %{epoch}:%{version}-%{release} %{repoid}\n");
}

static struct value *dnf_versions(struct call *call, const struct pkg_options *options,
                                  const struct value *names, bool by_repo)
{
    struct value *words = query_command(repo_command(call, options));

    list_extend(words, names);
    return read_versions(call, words, by_repo);
}

static struct value *dnf_unneeded(struct call *call)
{
    const struct value *found = read_versions(
        call, STRLIST_ADD(query_command(STRLIST(call->arena, "dnf", "-q")), "--unneeded"), false);

    return found ? map_keys(call->arena, found) : NULL;
}

static struct value *with_filters(const struct pkg_options *options, struct value *words)
{
    add_each(words, "--exclude", options->exclude);
    add_each(words, "--advisory", options->advisory);
    return STRLIST_ADD(words, options->security ? "--security" : NULL, options->bugfix ? "--bugfix" : NULL,
                       options->no_obsoletes ? "--setopt=obsoletes=False" : NULL);
}

/* Unlike `list --upgrades`, check-update honours holds. */
static struct value *check_update(struct call *call, const struct value *words)
{
    struct process_result result;

    if (!tool_run(call, &(struct tool){words}, &result))
        return NULL;
    if (result.status != 0 && result.status != UPDATES_AVAILABLE &&
        !strstr(result.err.data, "no enabled repositories"))
        return call_fail(call, "dnf check-update: %s", str_trimmed(call->arena, result.err));
    return read_table(call, result.out);
}

static struct value *dnf_upgrades(struct call *call, const struct pkg_options *options,
                                  UNUSED bool whole_distribution)
{
    return check_update(call,
                        with_filters(options, STRLIST_ADD(repo_command(call, options), "check-update")));
}

/* True if there are upgrades, and otherwise None. */
static struct value *dnf_refresh(struct call *call, const struct pkg_options *options)
{
    const struct value *upgrades =
        check_update(call, STRLIST_ADD(repo_command(call, options), "--refresh", "check-update"));

    if (!upgrades)
        return NULL;
    return upgrades->count ? value_bool(true) : value_null();
}

static const char *dnf_pin(struct call *call, const char *name, const char *version)
{
    const char *bare = pkg_manager_bare_name(&pkg_dnf, call->arena, name);

    return arena_printf(call->arena, "%s-%s%s", bare, version, name + strlen(bare));
}

/* Unless told to, dnf checks no signature on a file. As in Salt, an installation removes what conflicts. */
static struct value *changing_command(const struct call *call, const struct pkg_options *options,
                                      const char *verb)
{
    bool installs = str_is(verb, "install");
    bool erases = options->allowerasing ? value_truthy(options->allowerasing) : installs;

    return STRLIST_ADD(repo_command(call, options),
                       options->skip_verify ? "--nogpgcheck" : "--setopt=localpkg_gpgcheck=True",
                       options->nobest ? "--setopt=best=False"
                       : installs      ? "--best"
                                       : NULL,
                       verb, erases ? "--allowerasing" : NULL,
                       options->download_only ? "--downloadonly" : NULL);
}

static bool dnf_install(struct call *call, const struct pkg_options *options, const struct value *targets,
                        bool again)
{
    if (transact(call, changing_command(call, options, again ? "reinstall" : "install"), targets,
                 options->env))
        return true;
    return strstr(call->err->text, "GPG check FAILED")
               ? error_prefix(call->err,
                              "a package has no valid signature (import its key, or set skip_verify)")
               : false;
}

static bool dnf_upgrade(struct call *call, const struct pkg_options *options, const struct value *names,
                        UNUSED bool whole_distribution)
{
    struct value *words = changing_command(call, options, options->minimal ? "upgrade-minimal" : "upgrade");

    return transact(call, with_filters(options, words), names, options->env);
}

static bool dnf_remove(struct call *call, const struct value *targets, UNUSED bool purge)
{
    return transact(call, STRLIST(call->arena, "dnf", "-q", "-y", "remove"), targets, NULL);
}

static bool dnf_autoremove(struct call *call, UNUSED bool purge)
{
    return transact(call, STRLIST(call->arena, "dnf", "-q", "-y", "autoremove"), value_list(call->arena),
                    NULL);
}

static bool dnf_set_held(struct call *call, const char *name, bool held)
{
    if (TOOL_OUTPUT(call, "dnf", "-q", "versionlock", held ? "add" : "delete", name))
        return true;
    return lacks_versionlock(call)
               ? error_set(call->err, "a hold needs dnf's versionlock plugin: python3-dnf-plugin-versionlock")
               : false;
}

static const char *dnf_file_version(struct call *call, const char *path)
{
    return TOOL_OUTPUT(call, "rpm", "-qp", "--nosignature", "--queryformat", RPM_VERSION, "--", path);
}

static const char *dnf_owner(struct call *call, const char *path)
{
    const struct value *names = TOOL_LINES(call, "rpm", "-qf", "--queryformat", "%{NAME}\n", "--", path);

    return names ? strlist_at(names, 0) : "";
}

static struct value *dnf_files(struct call *call, const struct value *names)
{
    struct value *words =
        STRLIST(call->arena, "rpm", names->count ? "-q" : "-qa", "--queryformat", "[%{FILENAMES}\n]");

    list_extend(words, names);
    return tool_lines(call, &(struct tool){words});
}

static struct value *dnf_describe(struct call *call, const struct value *names)
{
    static const struct pkg_field fields[] = {
        {"name", "%{NAME}"},
        {"epoch", "%|EPOCH?{%{EPOCH}}|"},
        {"version", "%{VERSION}"},
        {"release", "%{RELEASE}"},
        {"arch", "%{ARCH}"},
        {"relocations", "%|PREFIXES?{[%{PREFIXES} ]}:{(not relocatable)}|"},
        {"vendor", "%{VENDOR}"},
        {"build_date", "%{BUILDTIME}"},
        {"build_date_time_t", "%{BUILDTIME}"},
        {"install_date", "%{INSTALLTIME}"},
        {"install_date_time_t", "%{INSTALLTIME}"},
        {"build_host", "%{BUILDHOST}"},
        {"group", "%{GROUP}"},
        {"source", "%{SOURCERPM}"},
        {"size", "%{LONGSIZE}"},
        {"license", "%|LICENSE?{%{LICENSE}}|"},
        {"signature", "%|DSAHEADER?{%{DSAHEADER:pgpsig}}:{%{RSAHEADER:pgpsig}}|"},
        {"packager", "%|PACKAGER?{%{PACKAGER}}|"},
        {"url", "%|URL?{%{URL}}|"},
        {"summary", "%{SUMMARY}"},
        {"description", "%{DESCRIPTION}"},
        {0},
    };
    struct value *words = STRLIST(call->arena, "rpm", names->count ? "-q" : "-qa", "--queryformat",
                                  pkg_fields_format(call->arena, fields));

    list_extend(words, names);

    const char *printed = tool_output(call, &(struct tool){words});

    return printed ? pkg_fields_read(call->arena, fields, bytes_of(printed)) : NULL;
}

static bool is_red_hat(const struct host *host)
{
    return value_is_text(map_get(host->grains, "os_family"), "RedHat");
}

const struct package_manager pkg_dnf = {
    .name = "dnf",
    .salt_module = "yumpkg",
    .detect = is_red_hat,
    .repos = &dnf_repos,
    .order = version_order_rpm,
    .architecture_mark = '.',
    .any_architecture = "noarch",
    .unheld = "",
    .lists_attributes = true,
    .bare_name_is_any = true,
    .read_db = dnf_read_db,
    .holds = dnf_holds,
    .candidates = dnf_candidates,
    .versions = dnf_versions,
    .upgrades = dnf_upgrades,
    .refresh = dnf_refresh,
    .pin = dnf_pin,
    .install = dnf_install,
    .remove = dnf_remove,
    .unneeded = dnf_unneeded,
    .autoremove = dnf_autoremove,
    .upgrade = dnf_upgrade,
    .set_held = dnf_set_held,
    .file_suffix = ".rpm",
    .file_version = dnf_file_version,
    .owner = dnf_owner,
    .files = dnf_files,
    .describe = dnf_describe,
    .verify_command = "rpm --verify --nodeps",
};
