/* The resource type `ssh`: a machine that needs only a shell. */
#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/utf8.h"
#include "common/format/shell.h"
#include "common/value/print.h"
#include "modules/grains/detect.h"
#include "modules/resources/resource.h"
#include "modules/resources/ssh_run.h"

static const double GRAINS_TIMEOUT = 60;

static struct value *discover(struct host *host, struct error *err UNUSED)
{
    const struct value *hosts = map_get(resource_settings(host), "hosts");

    return value_is(hosts, VALUE_MAP) ? map_keys(host->arena, hosts) : value_null();
}

/* The minion's own detector reads the files, so that the names agree. */
static bool detect_remote_os(struct host *host, struct value *grains, struct bytes os_release,
                             struct error *err)
{
    char *root = path_join(host->arena, host->config->cachedir, "ssh_grains.XXXXXX");
    struct error left;

    if (!mkdtemp(root))
        return error_errno(err, "cannot make %s", root);

    bool ok = dir_make(path_join(host->arena, root, "etc"), 0700, err) &&
              file_replace_unsynced(path_join(host->arena, root, "etc/os-release"), os_release, 0600, err);

    if (ok)
        detect_os(&(struct probe){host->arena, host->config, root, grains});
    dir_remove(root, &left);
    return ok;
}

/* An unreachable machine is still a resource, and keeps the grains that identify it. */
static struct value *grains_of(struct host *host, struct error *err)
{
    static const char *const grain_names[] = {"kernel", "kernelrelease", "nodename", "cpuarch", "num_cpus"};
    struct value *grains = MAP_PICK(host->arena, ssh_settings(host), "host");
    struct bytes rest;
    struct bytes line;

    map_set(grains, "id", map_get(host->resource, "id"));
    map_set(grains, "resource_id", map_get(host->resource, "id"));
    map_set(grains, "resource_type", map_get(host->resource, "type"));
    if (!ssh_output(host,
                    "uname -s; uname -r; uname -n; uname -m; getconf _NPROCESSORS_ONLN || echo 0; "
                    "cat /etc/os-release || cat /usr/lib/os-release || true",
                    GRAINS_TIMEOUT, &rest, err)) {
        log_warning("The resource %s has few grains: %s", map_cstring(host->resource, "id"), err->text);
        return grains;
    }
    for (size_t i = 0; i < COUNT_OF(grain_names); i++) {
        bytes_cut(rest, BYTES("\n"), &line, &rest);
        map_set(grains, grain_names[i], value_string(host->arena, bytes_trim(line)));
    }
    map_set_int(grains, "num_cpus", strtol(value_content(map_get(grains, "num_cpus")).data, NULL, 10));
    return detect_remote_os(host, grains, rest, err) ? grains : NULL;
}

static struct value *test_ping(struct call *call)
{
    struct bytes out;

    return ssh_output(call->host, "true", GRAINS_TIMEOUT, &out, call->err) ? value_bool(true) : NULL;
}

static struct value *cmd_run_all(struct call *call)
{
    struct process_result result;
    struct value *all = value_map(call->arena);

    if (!ssh_run(call->host, call_cstring(call, "cmd"), call_number(call, "timeout"), &result, call->err))
        return NULL;
    map_set(all, "stdout", value_string(call->arena, bytes_trim_right(result.out)));
    map_set(all, "stderr", value_string(call->arena, bytes_trim_right(result.err)));
    map_set_int(all, "retcode", result.status);
    call->retcode = result.status;
    return all;
}

static struct value *cmd_run(struct call *call)
{
    const struct value *all = cmd_run_all(call);

    if (all && call->retcode == SSH_FAILED && !value_truthy(map_get(all, "stdout")))
        return call_fail(call, "%s", value_content(map_get(all, "stderr")).data);
    return map_get(all, "stdout");
}

static struct value *cmd_retcode(struct call *call)
{
    return map_get(cmd_run_all(call), "retcode");
}

static struct value *pkg_list_pkgs(struct call *call)
{
    struct value *versions = value_map(call->arena);
    struct bytes rest;

    if (!ssh_output(
            call->host,
            "if command -v dpkg-query >/dev/null; then "
            "dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\\n' | sed -n 's/^installed //p'; "
            "else rpm -qa --queryformat '%{NAME} %{VERSION}-%{RELEASE}\\n'; fi",
            0, &rest, call->err))
        return NULL;
    for (struct bytes line; utf8_take_line(&rest, &line);) {
        struct bytes name;
        struct bytes version;

        if (bytes_cut(line, BYTES(" "), &name, &version))
            map_put(versions, value_string(call->arena, name), value_string(call->arena, version));
    }
    return versions;
}

static struct value *pkg_version(struct call *call)
{
    const struct value *names = call_value(call, "names");
    const struct value *installed = pkg_list_pkgs(call);
    struct value *versions = installed ? value_map(call->arena) : NULL;

    for (size_t i = 0; versions && i < names->count; i++) {
        const struct value *version = map_find(installed, names->items[i]);

        map_put(versions, names->items[i], version ? version : value_text(call->arena, ""));
    }
    return versions && names->count == 1 ? versions->entries[0].value : versions;
}

/* The row's data is the package manager's verb. */
static struct value *pkg_change(struct call *call)
{
    const struct value *names = call_names(call, call_given(call, "pkgs") ? "pkgs" : "name");
    struct value *outcome = value_map(call->arena);
    struct buffer script = {0};
    struct bytes out;

    if (!names->count)
        return call_refuse(call, "it needs name or pkgs");
    buffer_printf(
        &script,
        "DEBIAN_FRONTEND=noninteractive $(command -v apt-get || command -v dnf || echo yum) %s -y --",
        (const char *)call->function->data);
    for (size_t i = 0; i < names->count; i++) {
        buffer_add_char(&script, ' ');
        shell_quote(&script, bytes_of(value_str(call->arena, names->items[i])));
    }
    if (!ssh_output(call->host, buffer_finish(&script, call->arena).data, call_number(call, "timeout"), &out,
                    call->err))
        return NULL;
    map_set(outcome, "result", value_bool(true));
    map_set(outcome, "comment", value_string(call->arena, bytes_trim(out)));
    return outcome;
}

#define TIMEOUT OPTIONAL("timeout", PARAM_NUMBER, "None")
#define COMMAND PARAMS(REQUIRED("cmd", PARAM_CSTRING), TIMEOUT)
#define PACKAGES PARAMS(OPTIONAL("name", PARAM_ANY, "None"), OPTIONAL("pkgs", PARAM_ANY, "None"), TIMEOUT)

static const struct function test_functions[] = {
    {"ping", test_ping, NO_PARAMS, "Return True if a command can be run there."},
    {0},
};

static const struct function cmd_functions[] = {
    {"retcode", cmd_retcode, COMMAND, "Run a command in its shell, and return the status."},
    {"run", cmd_run, COMMAND, "Run a command in its shell, and return the output."},
    {"run_all", cmd_run_all, COMMAND, "Run a command in its shell, and return stdout, stderr and retcode."},
    {0},
};

static const struct function pkg_functions[] = {
    {"install", pkg_change, PACKAGES, "Install packages, with apt-get, dnf or yum.", .data = "install"},
    {"list_pkgs", pkg_list_pkgs, NO_PARAMS, "Return the installed packages and their versions."},
    {"remove", pkg_change, PACKAGES, "Remove packages.", .data = "remove"},
    {"version", pkg_version, PARAMS(VARARGS("names")),
     "Return the installed version of each package, or ''."},
    {0},
};

static const struct module *const modules[] = {
    &(const struct module){"cmd", cmd_functions},
    &(const struct module){"pkg", pkg_functions},
    &(const struct module){"test", test_functions},
    NULL,
};

const struct resource_type resource_ssh = {"ssh", discover, grains_of, {modules}};
