/* The state module pip: Python's packages. */
#include "system/pip.h"

#include "common/base/file.h"
#include "common/pattern/regex.h"
#include "modules/states/common/report.h"

static struct value *packages_of(const struct call *call)
{
    if (call_bool(call, "pkgs"))
        return strlist_from(call->arena, call_value(call, "pkgs"));
    return STRLIST(call->arena, call_bool(call, "requirements") || call_bool(call, "editable")
                                    ? NULL
                                    : call_cstring(call, "name"));
}

/* Only a bare name or one exact version is compared here. What else a requirement means is for pip to say. */
static bool is_known_satisfied(struct arena *arena, const struct value *installed, const char *requirement)
{
    const char *version = map_cstring(installed, pip_canonical(arena, requirement));
    const char *rest =
        strlist_join(strlist_split(arena, requirement + strcspn(requirement, "<>=!~[;@/")), "");

    return version && (!*rest || (str_starts(rest, "==") && str_is(rest + strlen("=="), version)));
}

static bool is_satisfied(const struct call *call, const struct value *installed, const struct value *packages)
{
    for (size_t i = 0; i < packages->count; i++) {
        if (!is_known_satisfied(call->arena, installed, strlist_at(packages, i)))
            return false;
    }
    return !call_bool(call, "requirements") && !call_bool(call, "editable") && !call_bool(call, "upgrade") &&
           !call_bool(call, "force_reinstall") && !call_bool(call, "target");
}

/* A name with extras, versions, a marker and hashes; and no path, URL or archive. */
#define BY_NAME "(?i)(?![^;#]*\\.(?:zip|whl|t[gbx]z|tlz|tar(?:\\.\\w+)?)\\b)[a-z0-9][^/@#]*(?:\\s#.*)?$"
/* What else a file of requirements may hold without naming a source. */
#define HARMLESS_LINE                                                                                        \
    "$|#|(?:--hash|-i|--index-url|--extra-index-url|--trusted-host|--no-index|--pre|-f|--find-links)(?:[ "   \
    "=]+\\S+)?\\s*\\\\?$"

static bool fits(struct call *call, const char *pattern, const char *text)
{
    return regex_test(regex_compile(call->arena, bytes_of(pattern), 0, call->err), bytes_of(text),
                      REGEX_AT_START);
}

static bool has_only_names(struct call *call, const char *path)
{
    const char *cwd = call_cstring(call, "cwd");
    struct bytes text;

    if (!file_read(call->arena, cwd && *path != '/' ? path_join(call->arena, cwd, path) : path, &text,
                   call->err) ||
        bytes_has_nul(text))
        return false;

    const struct value *lines = strlist_split_at(call->arena, text.data, "\n\r\f\v");

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = str_trimmed(call->arena, lines->items[i]->text);

        if (!fits(call, BY_NAME, line) && !fits(call, HARMLESS_LINE, line))
            return false;
    }
    return true;
}

/* To learn anything of a package that is given by its path or URL, pip runs its code. */
static bool names_a_source(struct call *call, const struct value *packages)
{
    const struct value *files = pip_requirement_files(call);
    const struct value *extras = strlist_from(call->arena, call_value(call, "extra_args"));
    bool found = !files || call_bool(call, "editable") ||
                 MAP_PICK(call->arena, call_given(call, "env_vars"), "PIP_CONFIG_FILE", "PIP_CONSTRAINT",
                          "PIP_EDITABLE", "PIP_REQUIREMENT")
                     ->count;

    for (size_t i = 0; !found && i < packages->count; i++)
        found = !fits(call, BY_NAME, strlist_at(packages, i));
    for (size_t i = 0; !found && i < files->count; i++)
        found = !has_only_names(call, strlist_at(files, i));
    for (size_t i = 0; !found && i < extras->count; i++)
        found = !fits(call, "--(?!ed|req|con|gro)[a-z-]+(?:=|$)", strlist_at(extras, i));
    return found;
}

/* Whether each is given as NAME @ URL or with #egg=NAME, and that is installed. */
static bool sources_are_installed(struct call *call, const struct value *installed,
                                  const struct value *packages)
{
    struct value *sources = argument_strlist(call, "editable");

    list_extend(sources, packages);
    for (size_t i = 0; i < sources->count; i++) {
        const char *source = strlist_at(sources, i);

        if (fits(call, BY_NAME, source) ? !is_known_satisfied(call->arena, installed, source)
                                        : !map_get(installed, pip_canonical(call->arena, source)))
            return false;
    }
    return !call_bool(call, "requirements") && !call_bool(call, "upgrade") &&
           !call_bool(call, "force_reinstall") && !call_bool(call, "target");
}

static struct value *predict(struct call *call, const struct value *installed, const struct value *packages)
{
    if (names_a_source(call, packages))
        return sources_are_installed(call, installed, packages)
                   ? state_good(call, "The packages are already installed")
                   : state_pending(call, "The packages would be installed. pip could tell more only by "
                                         "running their code");

    const char *output = pip_install(call, packages, true);
    const char *plan = output ? strstr(output, PIP_PLAN) : NULL;

    if (output && !plan)
        return state_good(call, "The packages are already installed");
    /* An earlier state may bring what pip now lacks. */
    return plan ? state_pending(call, "%s", str_trimmed(call->arena, bytes_of(plan)))
                : state_pending(call, "The packages would be installed. For now, pip fails: %s",
                                call->err->text);
}

/* The names in pip's last line, which lists NAME-VERSION. */
static struct value *reinstalled(struct arena *arena, const char *output)
{
    const char *line = strstr(output, "Successfully installed ");
    struct value *names = strlist_split(arena, line ? str_before(arena, str_skip_words(line, 2), "\n") : "");

    for (size_t i = 0; i < names->count; i++) {
        const char *word = strlist_at(names, i);
        const char *dash = strrchr(word, '-');
        const char *name = dash ? arena_copy(arena, (struct bytes){word, (size_t)(dash - word)}) : word;

        names->items[i] = value_text(arena, pip_canonical(arena, name));
    }
    return names;
}

static struct value *pip_installed_state(struct call *call)
{
    if (call_leaves_none(call, "pkgs") && !call_bool(call, "requirements") && !call_bool(call, "editable"))
        return state_good(call, "No package is named");

    const struct value *packages = packages_of(call);
    const struct value *before = pip_installed(call);
    struct value *changes = value_map(call->arena);

    if (before && is_satisfied(call, before, packages))
        return state_good(call, "The packages are already installed");
    if (call_is_test(call))
        return predict(call, before, packages);

    const char *output = before ? pip_install(call, packages, false) : NULL;
    const struct value *after = output ? pip_installed(call) : NULL;
    const struct value *again = output && call_bool(call, "force_reinstall")
                                    ? reinstalled(call->arena, output)
                                    : value_list(call->arena);

    for (size_t i = 0; after && i < after->count; i++) {
        if (!str_is(map_cstring(before, map_key_text(after, i)),
                    map_cstring(after, map_key_text(after, i))) ||
            strlist_has(again, map_key_text(after, i)))
            map_set_text(changes,
                         arena_printf(call->arena, "%s==%s", map_key_text(after, i),
                                      map_cstring(after, map_key_text(after, i))),
                         "Installed");
    }
    return after ? state_changes(state_good(call, changes->count ? "All packages were successfully installed"
                                                                 : "The packages are already installed"),
                                 changes)
                 : NULL;
}

static struct value *pip_removed(struct call *call)
{
    const char *name = call_cstring(call, "name");
    const struct value *installed = pip_installed(call);

    if (!installed || !map_get(installed, pip_canonical(call->arena, name)))
        return installed ? state_good(call, "Package is not installed.") : NULL;
    if (!call_is_test(call) && !pip_uninstall(call, STRLIST(call->arena, name)))
        return NULL;
    /* pip ignores, with success, what lies outside its environment. */
    if (!call_is_test(call) && map_get(pip_installed(call), pip_canonical(call->arena, name)))
        return call_fail(call, "pip succeeded, but %s is still installed", name);
    return state_change_text(
        state_changed(call, "Package %s %s removed", name, state_tense(call, "would be", "was")), name,
        "Removed");
}

static const struct function functions[] = {
    {"installed", pip_installed_state, PARAMS(STATE_NAME, PIP_INSTALL_PARAMS, STRAY_KEYWORDS),
     "Have packages installed."},
    {"removed", pip_removed,
     PARAMS(STATE_NAME, OPTIONAL("requirements", PARAM_ANY, "None"), PIP_ENV_PARAMS, PIP_REMOVAL_PARAMS),
     "Have a package removed.", DELETES("")},
    {0},
};

const struct module state_pip = {"pip", functions, MODULE_INSTALLS_PACKAGES};
