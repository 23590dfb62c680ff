#include "system/git.h"

#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/encoding.h"
#include "common/format/shell.h"
#include "fileserver/backends/git/credentials.h"
#include "fileserver/client.h"
#include "system/file/path.h"
#include "transport/http/client.h"

enum {
    CONFIG_NOT_FOUND = 1,
};

struct git git_at(struct call *call, const char *dir)
{
    struct git git = {call, dir, .command = STRLIST(call->arena, "git"), .env = value_map(call->arena)};

    map_set_text(git.env, "GIT_TERMINAL_PROMPT", "0");
    /* Or a look at the status would rewrite the index, even under test=True. */
    map_set_text(git.env, "GIT_OPTIONAL_LOCKS", "0");
    return git;
}

static bool read_identities(struct git *git, const char *saltenv)
{
    struct call *call = git->call;
    struct value *keys = strlist_from(call->arena, call_value(call, "identity"));

    for (size_t i = 0; i < keys->count; i++) {
        const char *key = strlist_at(keys, i);
        struct bytes content;

        if (!salt_url_is(key))
            keys->items[i] = value_text(call->arena, path_with_home(call->arena, key));
        else if (fileclient_read(call->host, call->arena, salt_url_parse(call->arena, key, saltenv), &content,
                                 call->err))
            keys->items[i] = value_bytes(call->arena, content);
        else
            return error_prefix(call->err, "identity");
    }
    git->identities = keys;
    return true;
}

/* Its path is added to `copies`, even if it then cannot be written. The cache is closed to other users. */
static const char *private_copy(struct call *call, struct bytes key, struct value *copies)
{
    const struct passwd *user = call_given(call, "user") ? getpwnam(call_cstring(call, "user")) : NULL;
    uid_t uid = user ? user->pw_uid : (uid_t)-1;
    char *path = arena_printf(call->arena, "/tmp/brine-identity.XXXXXX");
    int fd = mkstemp(path);
    bool ok = (fd != -1 && write_all(fd, key) && fchown(fd, uid, (gid_t)-1) == 0) ||
              error_errno(call->err, "cannot make a copy of the identity");

    if (fd != -1) {
        list_append_text(copies, path);
        close(fd);
    }
    return ok ? path : NULL;
}

static bool offer_identities(const struct git *git, struct value *copies)
{
    struct buffer command = {0};

    /* Salt takes any host's key here. One that has changed is refused. */
    buffer_add_text(&command,
                    "ssh -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=accept-new");
    for (size_t i = 0; i < git->identities->count; i++) {
        const struct value *key = git->identities->items[i];
        const char *path =
            key->type == VALUE_BYTES ? private_copy(git->call, key->text, copies) : key->text.data;

        if (!path) {
            buffer_free(&command);
            return false;
        }
        buffer_add_text(&command, " -i ");
        shell_quote(&command, bytes_of(path));
    }
    map_set(git->env, "GIT_SSH_COMMAND", value_from_buffer(git->call->arena, &command));
    return true;
}

/* A name without a password may be a token. git puts it back at each use, so that no file holds it. */
static void pass_url_user(struct git *git)
{
    struct arena *arena = git->call->arena;
    const char *name = NULL;
    const char *password;
    const char *bare = strncasecmp(git->url, "http", strlen("http")) == 0 && strstr(git->url, "://")
                           ? url_take_credentials(arena, git->url, &name, &password)
                           : NULL;

    if (!name)
        return;

    const char *host = strstr(bare, "://") + strlen("://");
    int scheme_len = (int)(host - bare);
    int site_len = scheme_len + (int)strcspn(host, "/") + (strchr(host, '/') != NULL);
    struct buffer setting = {0};

    git->url_user = arena_copy(arena, (struct bytes){git->url + scheme_len, strlen(git->url) - strlen(bare)});
    buffer_printf(&setting, "'url.%.*s", scheme_len, bare);
    for (const char *at = git->url_user; *at; at++)
        buffer_printf(&setting, strchr("='", *at) ? "%%%02X" : "%c", *at);
    buffer_printf(&setting, "%.*s.insteadOf=%.*s'", site_len - scheme_len, host, site_len, bare);
    map_set(git->env, "GIT_CONFIG_PARAMETERS", value_from_buffer(arena, &setting));
    git->url = bare;
}

/* When a token is refused, git names it as it asks for a password. */
static struct bytes without_name(const struct git *git, struct bytes said)
{
    struct buffer out = {0};
    struct bytes before;

    while (bytes_cut(said, bytes_of(git->url_user), &before, &said))
        buffer_add(&out, before);
    buffer_add(&out, before);
    return buffer_finish(&out, git->call->arena);
}

bool git_connect(struct git *git, const char *url, const char *saltenv)
{
    struct call *call = git->call;
    const char *user = argument_text(call, "https_user");
    struct git_credentials credentials;

    if (user && strncasecmp(url, "https://", strlen("https://")) != 0)
        return error_set(call->err, "https_user and https_pass need an https:// URL");
    if (!git_credentials_for(call->arena, url, user, call_cstring(call, "https_pass"), &credentials,
                             call->err))
        return false;
    git->url = credentials.url;
    if (credentials.user) {
        map_set_text(git->env, GIT_USER_VARIABLE, credentials.user);
        map_set_text(git->env, GIT_PASSWORD_VARIABLE, credentials.password);
        STRLIST_ADD(git->command, "-c", arena_printf(call->arena, "%s=", credentials.helper_key), "-c",
                    arena_printf(call->arena, "%s=%s", credentials.helper_key, GIT_CREDENTIAL_HELPER));
    } else {
        pass_url_user(git);
    }
    return read_identities(git, saltenv);
}

bool git_try(const struct git *git, const struct value *words, struct process_result *result)
{
    struct call *call = git->call;
    struct value *command = value_copy(call->arena, git->command);
    const char *encoding = argument_text(call, "output_encoding");
    struct value *copies = value_list(call->arena);

    list_extend(command, words);

    bool ok =
        (!value_truthy(git->identities) || offer_identities(git, copies)) &&
        tool_run(call, &(struct tool){command, git->env, argument_text(call, "user"), git->dir}, result);

    for (size_t i = 0; i < copies->count; i++)
        file_remove(strlist_at(copies, i), &(struct error){0});
    if (ok && git->url_user)
        result->err = without_name(git, result->err);
    return ok && (!encoding || (encoding_decode(call->arena, &result->out, encoding, "replace", call->err) &&
                                encoding_decode(call->arena, &result->err, encoding, "replace", call->err)));
}

static bool has_succeeded(const struct git *git, const struct value *words,
                          const struct process_result *result)
{
    struct bytes said = bytes_trim(bytes_trim(result->err).len ? result->err : result->out);

    return result->status == 0 ||
           error_set(git->call->err, "git %s failed: %.*s", strlist_at(words, 0), BYTES_ARGS(said));
}

const char *git_run(const struct git *git, const struct value *words)
{
    struct process_result result;

    if (!git_try(git, words, &result) || !has_succeeded(git, words, &result))
        return NULL;
    return arena_copy(git->call->arena, bytes_trim_right(result.out));
}

struct value *git_remote_refs(const struct git *git, const struct value *flags, const char *filter)
{
    struct arena *arena = git->call->arena;
    struct value *words = STRLIST(arena, "ls-remote");
    struct git outside = *git;

    outside.dir = NULL;
    list_extend(words, flags);

    const char *listed = git_run(&outside, STRLIST_ADD(words, "--", git->url, filter));
    const struct value *lines = strlist_split_at(arena, listed ? listed : "", "\n");
    struct value *refs = value_map(arena);

    for (size_t i = 0; i < lines->count; i++) {
        const struct value *fields = strlist_split(arena, strlist_at(lines, i));

        if (!str_is(strlist_at(fields, 0), "ref:"))
            map_set_text(refs, strlist_at(fields, 1), strlist_at(fields, 0));
        else if (str_is(strlist_at(fields, 2), "HEAD"))
            map_set_text(refs, "ref:", strlist_at(fields, 1));
    }
    return listed ? refs : NULL;
}

static struct value *config_command(const struct git *git, const struct value *words)
{
    struct value *command = STRLIST(git->call->arena, "config", git->dir ? "--local" : "--global");

    list_extend(command, words);
    return command;
}

const char *git_config(const struct git *git, const struct value *words)
{
    return git_run(git, config_command(git, words));
}

struct value *git_config_find(const struct git *git, const char *action, const char *key,
                              const char *value_regex)
{
    struct arena *arena = git->call->arena;
    const struct value *words = config_command(git, STRLIST(arena, "--null", action, "--", key, value_regex));
    struct value *found = value_map(arena);
    struct process_result result;

    if (!git_try(git, words, &result) ||
        (result.status != CONFIG_NOT_FOUND && !has_succeeded(git, words, &result)))
        return NULL;
    for (struct bytes text; bytes_cut(result.out, BYTES("\0"), &text, &result.out);) {
        struct bytes name = bytes_of(key);

        if (str_is(action, "--get-regexp"))
            bytes_cut(text, BYTES("\n"), &name, &text);
        list_append(list_within(found, arena_copy(arena, name)), value_string(arena, text));
    }
    return found;
}

bool git_config_replace(const struct git *git, const char *key, const struct value *values)
{
    for (size_t i = 0; i < values->count; i++) {
        if (!git_config(git, STRLIST(git->call->arena, i ? "--add" : "--replace-all", "--", key,
                                     strlist_at(values, i))))
            return false;
    }
    return true;
}

struct value *git_config_values(struct call *call)
{
    struct value *values = call_given(call, "value") ? STRLIST(call->arena, call_cstring(call, "value"))
                                                     : argument_strlist(call, "multivar");

    if (!values->count || (call_given(call, "value") && call_given(call, "multivar")))
        return call_refuse(call, "Give either value or multivar");
    return values;
}
