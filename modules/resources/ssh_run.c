#include "modules/resources/ssh_run.h"

#include "common/base/file.h"
#include "common/format/shell.h"
#include "common/process/environment.h"
#include "common/registry/bind.h"
#include "common/value/print.h"
#include "modules/resources/resource.h"

/*
 * ssh takes a secret only from a terminal or such a program. In its environment, other users cannot see one.
 */
static const char askpass[] = "#!/bin/sh\n"
                              "case $1 in\n"
                              "*passphrase*) printf '%s\\n' \"$BRINE_SSH_PASSPHRASE\" ;;\n"
                              "*) printf '%s\\n' \"$BRINE_SSH_PASSWORD\" ;;\n"
                              "esac\n";

static const struct function entry = {
    "an ssh host", NULL,
    PARAMS(REQUIRED("host", PARAM_CSTRING), OPTIONAL("user", PARAM_CSTRING, "'root'"),
           OPTIONAL("port", PARAM_INT, "22"), OPTIONAL("priv", PARAM_CSTRING, "None"),
           SECRET("passwd", PARAM_CSTRING, "None"), SECRET("priv_passwd", PARAM_CSTRING, "None"),
           OPTIONAL("sudo", PARAM_BOOL, "False"), OPTIONAL("tty", PARAM_BOOL, "False"),
           OPTIONAL("timeout", PARAM_INT, "30"), OPTIONAL("identities_only", PARAM_BOOL, "False"),
           OPTIONAL("no_host_keys", PARAM_BOOL, "False"), OPTIONAL("ignore_host_keys", PARAM_BOOL, "False"),
           OPTIONAL("known_hosts_file", PARAM_CSTRING, "None"), OPTIONAL("ssh_options", PARAM_LIST, "[]"),
           OPTIONAL("keepalive", PARAM_BOOL, "True"), OPTIONAL("keepalive_interval", PARAM_INT, "60"),
           OPTIONAL("keepalive_count_max", PARAM_INT, "3"), LACKING("thin_dir", "None"))};

const struct value *ssh_settings(const struct host *host)
{
    const struct value *hosts = map_get(resource_settings(host), "hosts");
    const char *id = map_cstring(host->resource, "id");

    /* An id such as 42 is a number there. */
    for (size_t i = 0; !map_get(hosts, id) && value_is(hosts, VALUE_MAP) && i < hosts->count; i++) {
        if (strcmp(value_str(host->arena, hosts->entries[i].key), id) == 0)
            return hosts->entries[i].value;
    }
    return map_get(hosts, id);
}

static void add_option(struct value *words, const char *format, ...) PRINTF_LIKE(2, 3);

static void add_option(struct value *words, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    list_append_text(words, "-o");
    list_append_text(words, arena_vprintf(words->arena, format, arguments));
    va_end(arguments);
}

static bool has_secret(const struct call *settings)
{
    return call_given(settings, "passwd") || call_given(settings, "priv_passwd");
}

/* Of two settings of one option ssh takes the first, so the operator's own come first. */
static void add_options(struct value *words, const struct call *settings)
{
    const struct value *own = call_value(settings, "ssh_options");
    bool forgets_keys = call_bool(settings, "no_host_keys");

    for (size_t i = 0; i < own->count; i++)
        add_option(words, "%s", value_str(words->arena, own->items[i]));
    add_option(words, "StrictHostKeyChecking=%s",
               forgets_keys || call_bool(settings, "ignore_host_keys") ? "no" : "yes");
    if (forgets_keys || call_given(settings, "known_hosts_file"))
        add_option(words, "UserKnownHostsFile=\"%s\"",
                   forgets_keys ? "/dev/null" : call_cstring(settings, "known_hosts_file"));
    add_option(words, "%s", has_secret(settings) ? "NumberOfPasswordPrompts=1" : "BatchMode=yes");
    add_option(words, "ConnectTimeout=%lld", (long long)call_int(settings, "timeout"));
    add_option(words, "Port=%lld", (long long)call_int(settings, "port"));
    add_option(words, "LogLevel=ERROR");
    if (call_bool(settings, "identities_only"))
        add_option(words, "IdentitiesOnly=yes");
    if (call_bool(settings, "keepalive")) {
        add_option(words, "ServerAliveInterval=%lld", (long long)call_int(settings, "keepalive_interval"));
        add_option(words, "ServerAliveCountMax=%lld", (long long)call_int(settings, "keepalive_count_max"));
    }
}

static const char *const *as_vector(const struct value *words)
{
    const char **vector = arena_array(words->arena, words->count + 1, sizeof *vector);

    for (size_t i = 0; i < words->count; i++)
        vector[i] = words->items[i]->text.data;
    return vector;
}

static const char *const *command_of(const struct call *settings, const char *script)
{
    struct value *words = value_list(settings->arena);
    struct buffer remote = {0};

    list_append_text(words, "ssh");
    list_append_text(words, call_bool(settings, "tty") ? "-tt" : "-T");
    add_options(words, settings);
    if (call_given(settings, "priv")) {
        list_append_text(words, "-i");
        list_append(words, call_value(settings, "priv"));
    }
    list_append_text(words, "-l");
    list_append(words, call_value(settings, "user"));
    list_append_text(words, "--");
    list_append(words, call_value(settings, "host"));
    /* The user's login shell may be any. */
    buffer_add_text(&remote, call_bool(settings, "sudo") ? "sudo -n -- /bin/sh -c " : "/bin/sh -c ");
    shell_quote(&remote, bytes_of(script));
    list_append(words, value_from_buffer(settings->arena, &remote));
    return as_vector(words);
}

static const char *const *environment_with_secrets(const struct host *host, const struct call *settings,
                                                   struct error *err)
{
    struct arena *arena = host->arena;
    const char *program = path_join(arena, host->config->cachedir, "ssh_askpass");
    struct value *variables = environment_items(arena);
    struct value *lines = value_list(arena);

    if (!file_exists(program) && !file_replace(program, bytes_of(askpass), 0700, err))
        return NULL;
    map_set_text(variables, "SSH_ASKPASS", program);
    map_set_text(variables, "SSH_ASKPASS_REQUIRE", "force");
    map_set(variables, "BRINE_SSH_PASSWORD", call_value(settings, "passwd"));
    map_set(variables, "BRINE_SSH_PASSPHRASE", call_value(settings, "priv_passwd"));
    for (size_t i = 0; i < variables->count; i++)
        list_append(lines, value_printf(arena, "%s=%s", variables->entries[i].key->text.data,
                                        value_content(variables->entries[i].value).data));
    return as_vector(lines);
}

bool ssh_run(const struct host *host, const char *script, double timeout, struct process_result *result,
             struct error *err)
{
    const struct value *given = ssh_settings(host);
    struct call settings = {host->arena, .name = entry.name, .function = &entry, .err = err};

    if (!value_is(given, VALUE_MAP))
        return error_set(err, "the pillar has no settings for this ssh host");
    if (bind_arguments(&settings, NULL, value_copy(host->arena, given)) != BIND_DONE)
        return error_prefix(err, "the pillar's settings for this ssh host");

    struct process_spec spec = {command_of(&settings, script), .timeout = timeout};

    spec.env = has_secret(&settings) ? environment_with_secrets(host, &settings, err) : NULL;
    return (spec.env || !has_secret(&settings)) && process_run(host->arena, &spec, result, err) &&
           (!result->timed_out || error_set(err, "the command took longer than %g seconds", timeout));
}

bool ssh_output(const struct host *host, const char *script, double timeout, struct bytes *out,
                struct error *err)
{
    struct process_result result;

    if (!ssh_run(host, script, timeout, &result, err))
        return false;
    *out = result.out;
    return result.status == 0 ||
           error_set(err, "%.*s", BYTES_ARGS(bytes_trim(result.err.len ? result.err : result.out)));
}
