#include "cli/common/login.h"

#include <errno.h>
#include <stdlib.h>

#include <bsd/readpassphrase.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "transport/client/gate.h"
#include "transport/client/publish.h"
#include "transport/ipc/endpoint.h"

/* In brine-key, -a has been taken by then. */
const struct flag login_flags[] = {
    {"-a --auth --eauth --external-auth", "NAME", "Log in with this backend of external_auth: pam or file."},
    {"--username", "NAME", "Whom to log in as. Otherwise it is asked for."},
    {"--password", "TEXT",
     "Their password, which others can then see in the list of processes. Otherwise it is asked for."},
    {"-T --make-token", NULL, "Keep a token in token_file, so that later commands need no password."},
    {0},
};

static const char *token_path(const struct command *command)
{
    const char *path = command->config->token_file;
    const char *home = getenv("HOME");

    if (!path || !bytes_starts_with(bytes_of(path), BYTES("~/")))
        return path;
    return home ? path_join(command->arena, home, path + strlen("~/")) : NULL;
}

static struct value *as_token(struct arena *arena, struct bytes token)
{
    struct value *credentials = value_map(arena);

    map_set(credentials, "token", value_string(arena, bytes_trim(token)));
    return credentials;
}

/* One that has expired is passed over. */
static bool enter_by_kept_token(const struct command *command)
{
    const char *path = token_path(command);
    struct bytes token;
    struct error err;

    if (!path || !command->config->external_auth->count || !file_read(command->arena, path, &token, &err))
        return false;
    if (gate_enter(command->config, as_token(command->arena, token), &err))
        return true;
    if (err.code != REFUSAL_NOT_AUTHENTICATED)
        command_fail(command, "%s", err.text);
    log_info("Not using %s: %s", path, err.text);
    return false;
}

static const char *given_or_asked(const struct command *command, const char *flag, int echo)
{
    char answer[1024];

    if (command_has(command, flag))
        return command_text(command, flag);
    if (!readpassphrase(arena_printf(command->arena, "%s: ", flag), answer, sizeof answer, echo))
        command_fail(command, "cannot read the %s: %s", flag, strerror(errno));

    const char *copy = arena_copy(command->arena, bytes_of(answer));

    explicit_bzero(answer, sizeof answer);
    return copy;
}

static const struct value *keep_token(const struct command *command, const struct value *credentials)
{
    const char *path = token_path(command);
    struct error err;

    if (!path)
        command_fail(command, "there is nowhere to keep a token: set token_file, or $HOME");

    const struct value *login =
        gate_ask_with(command->arena, command->config, "make_token", credentials, NULL, &err);
    struct bytes token = value_content(map_get(login, "token"));

    if (!login || !file_replace(path, token, 0600, &err))
        command_fail(command, "%s", err.text);
    return as_token(command->arena, token);
}

static const struct value *ask_credentials(const struct command *command)
{
    struct value *credentials = value_map(command->arena);
    const char *name = given_or_asked(command, "username", RPP_ECHO_ON);

    map_set_text(credentials, "eauth", command_text(command, "auth"));
    map_set_text(credentials, "username", *name ? name : operator_name(command->arena));
    map_set_text(credentials, "password", given_or_asked(command, "password", RPP_ECHO_OFF));
    return command_has(command, "make-token") ? keep_token(command, credentials) : credentials;
}

static bool is_guest(const struct command *command)
{
    const char *router = endpoint_path(command->arena, command->config, ENDPOINT_ROUTER);

    return command->config->publisher_acl->count && access(router, W_OK) == -1 && errno == EACCES;
}

bool login_if_wanted(const struct command *command, enum kept_token kept)
{
    bool logs_in = command_has(command, "auth");
    bool starts_afresh = command_has(command, "username") || command_has(command, "password") ||
                         command_has(command, "make-token");
    struct error err;

    if (starts_afresh && !logs_in)
        command_misused(command, "--username, --password and --make-token need --auth");
    if (!starts_afresh && (logs_in || kept == TOKEN_ALWAYS_USED) && enter_by_kept_token(command))
        return true;
    if (!logs_in && !is_guest(command))
        return false;
    if (!gate_enter(command->config, logs_in ? ask_credentials(command) : value_map(command->arena), &err))
        command_fail(command, "%s", err.text);
    return true;
}
