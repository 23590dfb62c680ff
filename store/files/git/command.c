/* The URL and the credentials reach git through its environment: never on a command line or a disk. */
#include "store/files/git/command.h"

#include <unistd.h>

#include "common/process/process.h"

struct setup {
    struct arena *arena;
    struct value *variables;
    size_t setting_count;
};

static void set_variable(struct setup *setup, const char *name, const char *text)
{
    list_append(setup->variables, value_printf(setup->arena, "%s=%s", name, text));
}

static void configure(struct setup *setup, const char *key, const char *text)
{
    set_variable(setup, arena_printf(setup->arena, "GIT_CONFIG_KEY_%zu", setup->setting_count), key);
    set_variable(setup, arena_printf(setup->arena, "GIT_CONFIG_VALUE_%zu", setup->setting_count), text);
    setup->setting_count++;
}

/* Called from a git hook, this process has variables that would point git at another repository. */
static void inherit_variables(struct setup *setup)
{
    for (char **variable = environ; *variable; variable++) {
        struct bytes text = bytes_of(*variable);

        if (!bytes_starts_with(text, BYTES("GIT_")) || bytes_starts_with(text, BYTES("GIT_SS")))
            list_append_text(setup->variables, *variable);
    }
}

static void configure_access(struct setup *setup, const struct git_remote *remote)
{
    const struct git_credentials *credentials = &remote->credentials;

    if (!git_remote_flag(remote, "ssl_verify"))
        configure(setup, "http.sslVerify", "false");
    if (git_remote_flag(remote, "proxy"))
        configure(setup, "http.proxy", git_remote_text(remote, "proxy"));
    if (credentials->user) {
        set_variable(setup, GIT_USER_VARIABLE, credentials->user);
        set_variable(setup, GIT_PASSWORD_VARIABLE, credentials->password);
        configure(setup, credentials->helper_key, "");
        configure(setup, credentials->helper_key, GIT_CREDENTIAL_HELPER);
    }
    if (git_remote_flag(remote, "privkey")) {
        set_variable(setup, "BRINE_GIT_KEY", git_remote_text(remote, "privkey"));
        configure(setup, "core.sshCommand",
                  "ssh -o BatchMode=yes -o IdentitiesOnly=yes -i \"$BRINE_GIT_KEY\"");
    }
}

static const char *const *environment_for(const struct git_remote *remote, struct arena *arena,
                                          const char *index)
{
    const struct value *refspecs = map_get(remote->settings, "refspecs");
    struct setup setup = {arena, value_list(arena)};

    inherit_variables(&setup);
    configure(&setup, "remote.origin.url", remote->credentials.url);
    for (size_t i = 0; i < refspecs->count; i++)
        configure(&setup, "remote.origin.fetch", refspecs->items[i]->text.data);
    configure(&setup, "gc.autoDetach", "false");
    configure(&setup, "http.lowSpeedLimit", "1");
    configure(&setup, "http.lowSpeedTime", "60");
    configure_access(&setup, remote);
    set_variable(&setup, "GIT_CONFIG_COUNT", arena_printf(arena, "%zu", setup.setting_count));
    set_variable(&setup, "GIT_DIR", arena_printf(arena, "%s/" GIT_REPOSITORY, remote->folder));
    set_variable(&setup, "GIT_TERMINAL_PROMPT", "0");
    if (index)
        set_variable(&setup, "GIT_INDEX_FILE", index);

    const char **variables = arena_array(arena, setup.variables->count + 1, sizeof *variables);

    for (size_t i = 0; i < setup.variables->count; i++)
        variables[i] = setup.variables->items[i]->text.data;
    return variables;
}

bool git_command(const struct git_remote *remote, struct arena *arena, const char *const *arguments,
                 const char *index, struct bytes *output, struct error *err)
{
    struct process_spec spec = {
        .argv = arguments,
        .env = environment_for(remote, arena, index),
        .timeout = GIT_TIMEOUT_SECONDS,
        .sets_umask = true,
        .umask = 022, /* minions may keep a file's mode; the remote's folder is what keeps others out */
    };
    struct bytes unused;

    if (process_output(arena, &spec, output ? output : &unused, err))
        return true;
    err->code = 0; /* a missing git must not pass for a missing file */
    return false;
}
