/* Packages on Fedora, RHEL and their kin, through dnf 4 or 5. */
#include "modules/exec/pkg/manager.h"

#define RPM_VERSION "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"

static const char *const ARCHITECTURES[] = {"i386",    "i686",    "x86_64", "aarch64",
                                            "armv7hl", "ppc64le", "s390x",  "riscv64"};

static void add_each(struct value *words, const char *flag, const struct value *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        list_append(words, value_printf(words->arena, "%s=%s", flag, word_at(settings, i)));
}

static struct value *repo_command(const struct call *call)
{
    struct value *words = WORDS(call->arena, "dnf", "-q", "-y");

    if (call_given(call, "fromrepo")) {
        add_each(WORDS_ADD(words, "--disablerepo=*"), "--enablerepo", call_names(call, "fromrepo"));
    } else {
        add_each(words, "--disablerepo", call_names(call, "disablerepo"));
        add_each(words, "--enablerepo", call_names(call, "enablerepo"));
    }
    add_each(words, "--setopt=disable_excludes", call_names(call, "disableexcludes"));
    add_each(words, "--setopt", call_names(call, "setopt"));
    return words;
}

static bool transact(struct call *call, struct value *words, const struct value *operands,
                     const struct value *env)
{
    list_extend(words, operands);
    return tool_output(call, &(struct tool){words, env, .outlives_minion = true});
}

/* {name: [version]}, from lines of a name, an architecture and a version. */
static struct value *read_versions(struct call *call, const struct value *words)
{
    const struct value *lines = tool_lines(call, &(struct tool){words});
    struct value *found = value_map(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const struct value *row = words_split(call->arena, word_at(lines, i));
        const char *architecture = word_at(row, 1);
        const char *version = word_at(row, 2);

        /* Signing keys are listed too, without an architecture. */
        if (row->count != 3 || str_is(architecture, "src") || str_is(architecture, "(none)"))
            continue;
        manager_add_version(
            &dnf_manager,
            list_within(found, manager_qualify(&dnf_manager, call, word_at(row, 0), architecture)),
            str_starts(version, "0:") ? version_without_epoch(version) : version);
    }
    return lines ? found : NULL;
}

static struct value *dnf_take_stock(struct call *call)
{
    const char *format = "%{NAME} %{ARCH} " RPM_VERSION "\n";
    struct value *stock = value_map(call->arena);
    const struct value *installed = read_versions(
        call, WORDS(call->arena, "rpm", "-qa", "--nodigest", "--nosignature", "--queryformat", format));

    if (!installed)
        return NULL;
    map_set(stock, "installed", installed);
    map_within(stock, "removed");
    return stock;
}

static struct value *dnf_holds(struct call *call)
{
    const struct value *lines = TOOL_LINES(call, "dnf", "-q", "versionlock", "list");
    struct value *names = value_list(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const char *line = word_at(lines, i);
        const char *epoch = memrchr(line, '-', strcspn(line, ":"));

        if (str_starts(line, "Package name: ")) /* dnf 5 */
            list_append_text(names, words_skip(line, 2));
        else if (epoch && !strpbrk(line, " !")) /* NAME-EPOCH:VERSION-RELEASE.* */
            list_append(names, value_string(call->arena, (struct bytes){line, (size_t)(epoch - line)}));
    }
    return lines ? names : NULL;
}

static struct value *query_command(const struct call *call)
{
    return WORDS_ADD(repo_command(call), "repoquery", "--queryformat",
                     "%{name} %{arch} %{epoch}:%{version}-%{release}\n");
}

static struct value *newest(const struct value *versions)
{
    return versions->items[versions->count - 1];
}

static struct value *dnf_offers(struct call *call, const struct value *names)
{
    struct value *words = query_command(call);

    list_extend(words, names);

    const struct value *found = read_versions(call, words);
    struct value *offers = value_map(call->arena);

    for (size_t i = 0; found && i < found->count; i++) {
        struct value *offer = map_within(offers, key_at(found, i));

        map_set(offer, "versions", found->entries[i].value);
        map_set(offer, "candidate", newest(found->entries[i].value));
    }
    return found ? offers : NULL;
}

static struct value *dnf_upgrades(struct call *call, UNUSED bool whole_distribution)
{
    struct value *found = read_versions(call, WORDS_ADD(query_command(call), "--upgrades"));

    for (size_t i = 0; found && i < found->count; i++)
        found->entries[i].value = newest(found->entries[i].value);
    return found;
}

static struct value *dnf_refresh(struct call *call)
{
    return true_or_failure(
        tool_output(call, &(struct tool){WORDS_ADD(repo_command(call), "--refresh", "makecache")}));
}

static const char *dnf_pin(struct call *call, const char *name, const char *version)
{
    const char *dot = strrchr(name, '.');

    for (size_t i = 0; dot && i < COUNT_OF(ARCHITECTURES); i++) {
        if (str_is(dot + 1, ARCHITECTURES[i]))
            return arena_printf(call->arena, "%.*s-%s%s", (int)(dot - name), name, version, dot);
    }
    return arena_printf(call->arena, "%s-%s", name, version);
}

static bool change(struct call *call, const char *verb, const struct value *operands)
{
    struct value *words =
        WORDS_ADD(repo_command(call), call_bool(call, "skip_verify") ? "--nogpgcheck" : NULL,
                  call_bool(call, "nobest") ? "--setopt=best=False" : NULL, verb,
                  call_bool(call, "allowerasing") ? "--allowerasing" : NULL,
                  call_bool(call, "downloadonly") ? "--downloadonly" : NULL);

    return transact(call, words, operands, call_value(call, "env"));
}

static bool dnf_install(struct call *call, const struct value *targets, bool again)
{
    return change(call, again ? "reinstall" : "install", targets);
}

static bool dnf_upgrade(struct call *call, const struct value *names, UNUSED bool whole_distribution)
{
    return change(call, "upgrade", names);
}

static bool dnf_remove(struct call *call, const struct value *targets, UNUSED bool purge)
{
    return transact(call, WORDS(call->arena, "dnf", "-q", "-y", "remove"), targets, NULL);
}

static bool dnf_autoremove(struct call *call, UNUSED bool purge)
{
    return transact(call, WORDS(call->arena, "dnf", "-q", "-y", "autoremove"), value_list(call->arena), NULL);
}

static bool dnf_set_held(struct call *call, const char *name, bool held)
{
    return TOOL_OUTPUT(call, "dnf", "-q", "versionlock", held ? "add" : "delete", name);
}

static const char *dnf_file_version(struct call *call, const char *path)
{
    return TOOL_OUTPUT(call, "rpm", "-qp", "--nosignature", "--queryformat", RPM_VERSION, "--", path);
}

static const char *dnf_owner(struct call *call, const char *path)
{
    const struct value *names = TOOL_LINES(call, "rpm", "-qf", "--queryformat", "%{NAME}\n", "--", path);

    return names ? word_at(names, 0) : "";
}

static struct value *dnf_files(struct call *call, const struct value *names)
{
    struct value *words = WORDS(call->arena, "rpm", "-ql");

    list_extend(words, names);
    return tool_lines(call, &(struct tool){words});
}

const struct package_manager dnf_manager = {
    .order = version_order_rpm,
    .architecture_mark = '.',
    .any_architecture = "noarch",
    .take_stock = dnf_take_stock,
    .holds = dnf_holds,
    .offers = dnf_offers,
    .upgrades = dnf_upgrades,
    .refresh = dnf_refresh,
    .pin = dnf_pin,
    .install = dnf_install,
    .remove = dnf_remove,
    .autoremove = dnf_autoremove,
    .upgrade = dnf_upgrade,
    .set_held = dnf_set_held,
    .file_suffix = ".rpm",
    .file_version = dnf_file_version,
    .owner = dnf_owner,
    .files = dnf_files,
};
