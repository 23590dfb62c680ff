/* Packages on Debian and its kin. */
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "modules/exec/pkg/manager.h"

enum {
    LOCK_TRIES = 150,
    LOCK_PAUSE_SECONDS = 2,
};

/* Waits while another program, often unattended-upgrades, holds one of apt's locks. */
static const char *run_patiently(struct call *call, const struct value *words, const struct value *more_env)
{
    struct value *env = value_map(call->arena);
    struct tool tool = {words, env, .outlives_minion = true};

    map_set_text(env, "DEBIAN_FRONTEND", "noninteractive");
    map_set_text(env, "APT_LISTBUGS_FRONTEND", "none");
    map_set_text(env, "APT_LISTCHANGES_FRONTEND", "none");
    map_set_text(env, "UCF_FORCE_CONFFOLD", "1");
    if (more_env)
        map_update(env, more_env);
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
    return WORDS(call->arena, program, "-q", "-o", "APT::Cmd::Pattern-Only=true");
}

static struct value *with_operands(struct value *words, const char *verb, const struct value *operands)
{
    list_extend(WORDS_ADD(words, verb, "--"), operands);
    return words;
}

enum stock_column {
    COLUMN_WISH,
    COLUMN_STATUS,
    COLUMN_NAME,
    COLUMN_ARCHITECTURE,
    COLUMN_VERSION,
};

static struct value *apt_take_stock(struct call *call)
{
    const struct value *lines = TOOL_LINES(
        call, "dpkg-query", "--show",
        "--showformat=${db:Status-Want} ${db:Status-Status} ${Package} ${Architecture} ${Version}\n");
    struct value *stock = value_map(call->arena);
    struct value *installed = map_within(stock, "installed");
    struct value *removed = map_within(stock, "removed");

    for (size_t i = 0; lines && i < lines->count; i++) {
        const struct value *row = words_split(call->arena, word_at(lines, i));
        const char *status = word_at(row, COLUMN_STATUS);
        const char *name =
            manager_qualify(&apt_manager, call, word_at(row, COLUMN_NAME), word_at(row, COLUMN_ARCHITECTURE));
        bool works = str_is(status, "installed") || str_starts(status, "triggers-");

        if (!str_is(status, "not-installed"))
            list_append_text(list_within(works ? installed : removed, name), word_at(row, COLUMN_VERSION));
    }
    return lines ? stock : NULL;
}

static struct value *apt_holds(struct call *call)
{
    const struct value *lines = TOOL_LINES(call, "dpkg", "--get-selections");
    struct value *names = value_list(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const char *line = word_at(lines, i);

        if (str_ends(line, "\thold"))
            list_append_text(names,
                             manager_normalize(&apt_manager, call, str_before(call->arena, line, "\t")));
    }
    return lines ? names : NULL;
}

static struct value *apt_offers(struct call *call, const struct value *names)
{
    struct value *words = command(call, "apt-cache");

    words_add_option(words, "-t", call_cstring(call, "fromrepo"));

    const struct value *lines = tool_lines(call, &(struct tool){with_operands(words, "policy", names)});
    struct value *offers = value_map(call->arena);
    struct value *offer = value_map(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const char *line = word_at(lines, i);
        size_t indent = strspn(line, " *");

        if (indent == 0 && str_ends(line, ":"))
            offer = map_within(offers, arena_copy(call->arena, (struct bytes){line, strlen(line) - 1}));
        else if (str_starts(line, "  Candidate: ") && !str_ends(line, "(none)"))
            map_set_text(offer, "candidate", words_skip(line, 1));
        else if (indent == strlen(" *** "))
            manager_add_version(&apt_manager, list_within(offer, "versions"),
                                str_before(call->arena, line + indent, " "));
    }
    return lines ? offers : NULL;
}

static struct value *apt_upgrades(struct call *call, bool whole_distribution)
{
    struct value *words = command(call, "apt-get");

    words_add_option(words, "-t", call_cstring(call, "fromrepo"));
    WORDS_ADD(words, "--just-print", whole_distribution ? "dist-upgrade" : "upgrade");

    const struct value *lines = tool_lines(call, &(struct tool){words});
    struct value *upgrades = value_map(call->arena);

    for (size_t i = 0; lines && i < lines->count; i++) {
        const struct value *row = words_split_at(call->arena, word_at(lines, i), " (");

        if (str_is(word_at(row, 0), "Conf"))
            map_set_text(upgrades, word_at(row, 1), word_at(row, 2));
    }
    return lines ? upgrades : NULL;
}

static struct value *apt_refresh(struct call *call)
{
    struct value *fetched = value_map(call->arena);
    struct stat lists;

    if (stat("/var/lib/apt/lists", &lists) == 0 && call_number(call, "cache_valid_time") > 0 &&
        difftime(time(NULL), lists.st_mtime) < call_number(call, "cache_valid_time"))
        return fetched;

    const char *output = run_patiently(call, WORDS(call->arena, "apt-get", "-q", "update"), NULL);
    const struct value *lines = words_split_at(call->arena, output ? output : "", "\n");

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = word_at(lines, i);
        const char *rest = words_skip(line, 1);
        const char *size = str_ends(rest, "B]") ? strrchr(rest, '[') : NULL;
        const char *what =
            str_trimmed(call->arena, (struct bytes){rest, size ? (size_t)(size - rest) : strlen(rest)});

        if (str_starts(line, "Hit"))
            map_set(fetched, what, value_null());
        else if (str_starts(line, "Get") || str_starts(line, "Ign") || str_starts(line, "Err"))
            map_set(fetched, what, value_bool(*line == 'G'));
    }
    return output ? fetched : NULL;
}

static const char *apt_pin(struct call *call, const char *name, const char *version)
{
    return arena_printf(call->arena, "%s=%s", name, version);
}

static struct value *installing_command(const struct call *call)
{
    struct value *words = WORDS_ADD(command(call, "apt-get"), "-y");
    const struct value *recommends = call_given(call, "install_recommends");

    if (call_bool(call, "force_conf_new"))
        WORDS_ADD(words, "-o", "DPkg::Options::=--force-confnew");
    else
        WORDS_ADD(words, "-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef");
    if (recommends)
        WORDS_ADD(words, value_truthy(recommends) ? "--install-recommends" : "--no-install-recommends");
    words_add_option(words, "-t", call_cstring(call, "fromrepo"));
    return WORDS_ADD(words, call_bool(call, "skip_verify") ? "--allow-unauthenticated" : NULL,
                     call_bool(call, "force_yes") ? "--force-yes" : NULL,
                     call_bool(call, "only_upgrade") ? "--only-upgrade" : NULL,
                     call_bool(call, "downloadonly") ? "--download-only" : NULL);
}

static bool apt_install(struct call *call, const struct value *targets, bool again)
{
    struct value *words = WORDS_ADD(installing_command(call), again ? "--reinstall" : NULL);

    for (size_t i = 0; i < targets->count; i++) {
        const char *target = word_at(targets, i);

        if (str_ends(target, "-"))
            return error_set(call->err, "apt would take '%s' as an order to remove a package", target);
        if (strpbrk(target, "=/") && !words_have(words, "--allow-downgrades"))
            WORDS_ADD(words, "--allow-downgrades");
    }
    return run_patiently(call, with_operands(words, "install", targets), call_value(call, "env"));
}

static bool apt_remove(struct call *call, const struct value *targets, bool purge)
{
    struct value *words = WORDS_ADD(command(call, "apt-get"), "-y");

    return run_patiently(call, with_operands(words, purge ? "purge" : "remove", targets), NULL);
}

static bool apt_autoremove(struct call *call, bool purge)
{
    return run_patiently(
        call, WORDS_ADD(command(call, "apt-get"), "-y", purge ? "--purge" : NULL, "autoremove"), NULL);
}

static bool apt_upgrade(struct call *call, const struct value *names, bool whole_distribution)
{
    struct value *words = installing_command(call);

    if (names->count)
        with_operands(WORDS_ADD(words, "--only-upgrade"), "install", names);
    else
        WORDS_ADD(words, whole_distribution ? "dist-upgrade" : "upgrade");
    return run_patiently(call, words, call_value(call, "env"));
}

static bool apt_set_held(struct call *call, const char *name, bool held)
{
    return run_patiently(call, WORDS_ADD(command(call, "apt-mark"), held ? "hold" : "unhold", name), NULL);
}

static const char *apt_file_version(struct call *call, const char *path)
{
    return TOOL_OUTPUT(call, "dpkg-deb", "--show", "--showformat=${Version}", "--", path);
}

static const char *apt_owner(struct call *call, const char *path)
{
    const struct value *lines = TOOL_LINES(call, "dpkg-query", "--search", "--", path);

    /* Diversions come first. */
    return lines ? str_before(call->arena, word_at(lines, lines->count - 1), ":") : "";
}

static struct value *apt_files(struct call *call, const struct value *names)
{
    return tool_lines(call,
                      &(struct tool){with_operands(WORDS(call->arena, "dpkg-query"), "--listfiles", names)});
}

const struct package_manager apt_manager = {
    .order = version_order_dpkg,
    .architecture_mark = ':',
    .any_architecture = "all",
    .splits_purges = true,
    .lifts_holds = true,
    .take_stock = apt_take_stock,
    .holds = apt_holds,
    .offers = apt_offers,
    .upgrades = apt_upgrades,
    .refresh = apt_refresh,
    .pin = apt_pin,
    .install = apt_install,
    .remove = apt_remove,
    .autoremove = apt_autoremove,
    .upgrade = apt_upgrade,
    .set_held = apt_set_held,
    .file_suffix = ".deb",
    .file_version = apt_file_version,
    .owner = apt_owner,
    .files = apt_files,
};
