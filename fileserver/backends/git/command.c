/* The URL and the credentials reach git through its environment: never on a command line or a disk. */
#include "fileserver/backends/git/command.h"

#include <unistd.h>

#include "common/base/file.h"
#include "common/process/process.h"

/* ssh takes a passphrase only from a terminal or such a program. Any other question is left unanswered. */
#define ASKPASS "askpass"
#define ASKPASS_SCRIPT                                                                                       \
    "#!/bin/sh\n"                                                                                            \
    "case $1 in\n"                                                                                           \
    "'Enter passphrase'*) printf '%s\\n' \"$BRINE_GIT_PASSPHRASE\" ;;\n"                                     \
    "*) exit 1 ;;\n"                                                                                         \
    "esac\n"

#define SSH_WITH_KEY "ssh -o IdentitiesOnly=yes -i \"$BRINE_GIT_KEY\""

struct setup {
    struct arena *arena;
    struct value *variables; /* {name: text} */
    size_t setting_count;
};

static void set_variable(struct setup *setup, const char *name, const char *text)
{
    map_set_text(setup->variables, name, text);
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
        struct bytes name;
        struct bytes text;

        if (bytes_cut(bytes_of(*variable), BYTES("="), &name, &text) &&
            (!bytes_starts_with(name, BYTES("GIT_")) || bytes_starts_with(name, BYTES("GIT_SS"))))
            set_variable(setup, arena_copy(setup->arena, name), text.data);
    }
}

static bool needs_askpass(const struct git_remote *remote)
{
    return git_remote_flag(remote, "privkey") && git_remote_flag(remote, "passphrase");
}

/* In the variable, since one that was inherited would win over core.sshCommand. */
static void configure_key(struct setup *setup, const struct git_remote *remote)
{
    set_variable(setup, "BRINE_GIT_KEY", git_remote_text(remote, "privkey"));
    if (!needs_askpass(remote)) {
        set_variable(setup, "GIT_SSH_COMMAND", SSH_WITH_KEY " -o BatchMode=yes");
        return;
    }
    set_variable(setup, "GIT_SSH_COMMAND",
                 SSH_WITH_KEY " -o BatchMode=no -o PreferredAuthentications=publickey");
    set_variable(setup, "BRINE_GIT_PASSPHRASE", git_remote_text(remote, "passphrase"));
    set_variable(setup, "SSH_ASKPASS", git_remote_path(remote, setup->arena, ASKPASS));
    set_variable(setup, "SSH_ASKPASS_REQUIRE", "force");
}

static bool ensure_askpass(const struct git_remote *remote, struct arena *arena, struct error *err)
{
    const char *path = git_remote_path(remote, arena, ASKPASS);

    return !needs_askpass(remote) || file_exists(path) ||
           file_replace(path, BYTES(ASKPASS_SCRIPT), 0700, err);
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
    if (git_remote_flag(remote, "privkey"))
        configure_key(setup, remote);
}

static const char *const *environment_for(const struct git_remote *remote, struct arena *arena,
                                          const char *index)
{
    const struct value *refspecs = map_get(remote->settings, "refspecs");
    struct setup setup = {arena, value_map(arena)};

    inherit_variables(&setup);
    configure(&setup, "remote.origin.url", remote->credentials.url);
    for (size_t i = 0; i < refspecs->count; i++)
        configure(&setup, "remote.origin.fetch", refspecs->items[i]->text.data);
    configure(&setup, "gc.autoDetach", "false");
    configure(&setup, "http.lowSpeedLimit", "1");
    configure(&setup, "http.lowSpeedTime", "60");
    configure_access(&setup, remote);
    set_variable(&setup, "GIT_CONFIG_COUNT", arena_printf(arena, "%zu", setup.setting_count));
    set_variable(&setup, "GIT_DIR", git_remote_path(remote, arena, GIT_REPOSITORY));
    set_variable(&setup, "GIT_TERMINAL_PROMPT", "0");
    if (index)
        set_variable(&setup, "GIT_INDEX_FILE", index);

    const char **variables = arena_array(arena, setup.variables->count + 1, sizeof *variables);

    for (size_t i = 0; i < setup.variables->count; i++)
        variables[i] = arena_printf(arena, "%s=%s", setup.variables->entries[i].key->text.data,
                                    setup.variables->entries[i].value->text.data);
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
        .umask = 022, /* minions may keep a file's mode; the remote's directory is what keeps others out */
    };
    struct bytes unused;

    if (ensure_askpass(remote, arena, err) && process_output(arena, &spec, output ? output : &unused, err))
        return true;
    err->code = 0; /* a missing git must not pass for a missing file */
    return false;
}

bool git_has_commit(const struct git_remote *remote, struct arena *arena, const char *id, bool *has,
                    struct error *err)
{
    struct bytes found;

    if (!git_command(
            remote, arena,
            GIT("rev-list", "--no-walk", "--ignore-missing", arena_printf(arena, "%s^{commit}", id), "--"),
            NULL, &found, err))
        return error_prefix(err, "cannot look for %s in %s", id, remote->shown);
    *has = found.len != 0;
    return true;
}
