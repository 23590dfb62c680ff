#include "system/pip.h"

#include <ctype.h>

#include "common/base/file.h"
#include "common/format/json.h"
#include "system/file/fetch.h"

/* `bin_env` is a virtual environment, a pip, or a Python. */
static struct value *command_of(const struct call *call)
{
    const char *place =
        argument_text(call, "bin_env") ? argument_text(call, "bin_env") : argument_text(call, "pip_bin");

    if (place && !dir_exists(place) && !str_starts(basename(place), "python"))
        return STRLIST(call->arena, place);
    if (place && dir_exists(place))
        place = path_join(call->arena, place, "bin/python");
    return STRLIST(call->arena, place ? place : call->host->config->python_executable, "-m", "pip");
}

static const char *run_with(struct call *call, const struct value *words, const struct value *env)
{
    struct value *command = STRLIST_ADD(command_of(call), "--disable-pip-version-check", "--no-input");

    for (size_t i = 0; i + 1 < words->count; i++) {
        if (strlist_has(STRLIST(call->arena, "--target", "--log", "--root", "--src", "--cache-dir"),
                        strlist_at(words, i)) &&
            !tool_check_path(call, call_cstring(call, "user"), strlist_at(words, i + 1)))
            return NULL;
    }
    list_extend(command, words);
    return tool_output(call,
                       &(struct tool){command, env, call_cstring(call, "user"), call_cstring(call, "cwd")});
}

/* On a Python that the system manages (PEP 668), pip refuses even to say that there is nothing to do. */
const char *pip_run(struct call *call, const struct value *words)
{
    const char *output = run_with(call, words, call_given(call, "env_vars"));

    if (output || !strstr(call->err->text, "externally-managed-environment"))
        return output;
    if (str_is(strlist_at(words, 0), "install")) {
        struct value *trial = strlist_from(call->arena, words);
        struct value *env = call_given(call, "env_vars")
                                ? value_copy(call->arena, call_value(call, "env_vars"))
                                : value_map(call->arena);

        list_insert(trial, 1, value_text(call->arena, "--dry-run"));
        map_set_text(env, "PIP_BREAK_SYSTEM_PACKAGES", "1");
        output = run_with(call, trial, env);
    }
    if (output && !strstr(output, PIP_PLAN))
        return output;
    error_format(call->err,
                 "%s is externally managed: its packages are the system's, and pip will not change them. "
                 "Make a virtual environment with virtualenv.managed and name it in bin_env, or use the "
                 "system's package with pkg.installed. To overrule pip, "
                 "set env_vars: {PIP_BREAK_SYSTEM_PACKAGES: '1'}",
                 strlist_at(command_of(call), 0));
    return NULL;
}

const char *pip_canonical(struct arena *arena, const char *requirement)
{
    const char *egg = strstr(requirement, "#egg=");
    char *name = arena_copy(
        arena, bytes_of(str_before(arena, egg ? egg + strlen("#egg=") : requirement, " <>=!~[;@&")));

    for (char *letter = name; *letter; letter++)
        *letter = (char)(strchr("._", *letter) ? '-' : tolower((unsigned char)*letter));
    return name;
}

struct value *pip_list_versions(struct call *call)
{
    const char *output = pip_run(call, STRLIST(call->arena, "list", "--format=json"));
    const struct value *rows =
        output ? json_load(call->arena, bytes_of(output), "pip's list", call->err) : NULL;
    struct value *versions = value_map(call->arena);

    for (size_t i = 0; value_is(rows, VALUE_LIST) && i < rows->count; i++)
        map_set_text(versions, value_content(map_get(rows->items[i], "name")).data,
                     value_content(map_get(rows->items[i], "version")).data);
    return rows ? versions : NULL;
}

static const char *cache_key(const struct call *call)
{
    return arena_printf(call->arena, "pip %s %s", strlist_join(command_of(call), " "),
                        call_bytes(call, "user").data);
}

struct value *pip_installed(struct call *call)
{
    struct value *cache = call->host->run.cache;
    struct value *versions = map_get(cache, cache_key(call));

    if (versions)
        return versions;
    versions = pip_list_versions(call);
    if (!versions)
        return NULL;

    struct value *canonical = value_map(cache ? cache->arena : call->arena);

    for (size_t i = 0; i < versions->count; i++)
        map_set(canonical, pip_canonical(call->arena, map_key_text(versions, i)),
                value_copy(canonical->arena, versions->entries[i].value));
    if (cache)
        map_set(cache, cache_key(call), canonical);
    return canonical;
}

/*
 * Commas separate Salt's packages, so it writes "a>=1;<2" for "a>=1,<2". A semicolon before a marker is
 * pip's.
 */
static const char *with_commas(struct arena *arena, const char *requirement)
{
    char *copy = arena_copy(arena, bytes_of(requirement));

    for (char *at = copy; (at = strchr(at, ';')); at++) {
        if (strspn(str_skip_words(at + 1, 0), "<>=!~"))
            *at = ',';
    }
    return copy;
}

struct value *pip_requirement_files(struct call *call)
{
    struct value *files = strlist_from(call->arena, call_names(call, "requirements"));

    for (size_t i = 0; i < files->count; i++) {
        const char *path = strstr(strlist_at(files, i), "://")
                               ? fetch_file(call, &(struct download){strlist_at(files, i)})
                               : strlist_at(files, i);

        if (!path)
            return NULL;
        files->items[i] = value_text(call->arena, path);
    }
    return files;
}

static const char *change(struct call *call, struct value *words, const struct value *packages, bool test)
{
    const struct value *files = pip_requirement_files(call);
    const struct value *extras = call_value(call, "extra_args");

    if (!files)
        return NULL;
    for (size_t i = 0; i < files->count; i++)
        STRLIST_ADD(words, "--requirement", strlist_at(files, i));
    for (size_t i = 0; i < extras->count; i++) {
        const struct value *extra = extras->items[i];

        if (extra->type != VALUE_MAP)
            list_append_text(words, value_str(call->arena, extra));
        for (size_t at = 0; extra->type == VALUE_MAP && at < extra->count; at++)
            STRLIST_ADD(words, map_key_text(extra, at), value_str(call->arena, extra->entries[at].value));
    }
    /*
     * To learn what a source or a dependency holds, pip would build it. Last, so that nothing overrules it.
     */
    if (test)
        STRLIST_ADD(words, "--dry-run", "--no-deps", "--only-binary=:all:");
    STRLIST_ADD(words, "--");
    for (size_t i = 0; i < packages->count; i++)
        list_append_text(words, with_commas(call->arena, strlist_at(packages, i)));
    if (call->host->run.cache)
        map_remove(call->host->run.cache, cache_key(call));
    return pip_run(call, words);
}

static void add_settings(const struct call *call, struct value *words, const char *name, const char *flag)
{
    /* Trees write False for none. */
    const struct value *given =
        call_bool(call, name) ? argument_strlist(call, name) : value_list(call->arena);

    for (size_t i = 0; i < given->count; i++)
        STRLIST_ADD(words, flag, strlist_at(given, i));
}

const char *pip_install(struct call *call, const struct value *packages, bool test)
{
    struct value *words = STRLIST(call->arena, "install");

#define ADD_SWITCH(name, flag) STRLIST_ADD(words, call_bool(call, #name) ? (flag) : NULL);
#define ADD_SETTINGS(name, flag) add_settings(call, words, #name, flag);
    PIP_SWITCHES(ADD_SWITCH)
    PIP_SETTINGS(ADD_SETTINGS)
    return change(call, words, packages, test);
}

const char *pip_uninstall(struct call *call, const struct value *packages)
{
    struct value *words = STRLIST(call->arena, "uninstall", "--yes");

    add_settings(call, words, "log", "--log");
    add_settings(call, words, "proxy", "--proxy");
    add_settings(call, words, "timeout", "--timeout");
    return change(call, words, packages, false);
}
