/* Runs one function on this machine. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/call.h"
#include "cli/common/report.h"
#include "cli/common/steps.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/identity.h"
#include "common/format/msgpack.h"
#include "common/value/redact.h"
#include "modules/grains/grains.h"
#include "modules/minion_host.h"
#include "modules/modules.h"
#include "modules/returner.h"
#include "store/jid.h"
#include "store/running.h"
#include "transport/client/uplink.h"

enum {
    EXIT_UNKNOWN_FUNCTION = 255,
};

static const struct flag own_flags[] = {
    {"--local", NULL, "Use no master: files and pillar come from this machine."},
    {"--master", "HOST", "The master to use.", "master"},
    {"--id", "ID", "The id to go by.", "id"},
    {"-t --timeout", "SECONDS", "How long one attempt to reach the master may take.", "auth_timeout"},
    {"--cachedir", "DIR", "Where to keep cached files.", "cachedir"},
    {"--priv", "USER", "The user to run as.", "user"},
    {"--file-root", "DIR", "The directory of the base environment's files."},
    {"--pillar-root", "DIR", "The directory of the base environment's pillar."},
    {"-g --grains", NULL, "Print the grains."},
    {"--skip-grains", NULL, "Detect no grains."},
    {"--refresh-grains-cache", NULL, "Accepted for Salt's sake: Brine always detects the grains afresh."},
    {"-d --doc --documentation", NULL, "Show the documentation of the function or module named, or of all."},
    {"--retcode-passthrough", NULL, "Exit with the function's own code, rather than 1 for any failure."},
    {"--metadata", NULL, "Print the job's id and exit code with its result."},
    {"--set-metadata", "YAML", "Data to send to the master with the result."},
    {"--no-return-event", NULL, "Do not send the result to the master."},
    {"-m --module-dirs", "DIR", "The directories of custom modules, with commas between them."},
    {"--states-dir", "DIR", "The directory of custom state modules."},
    {"--return", "NAMES", "The returners to which the result is also sent."},
    {"--module-executors", "LIST"},
    {"--executor-opts", "YAML"},
    {"--proxyid", "ID"},
    {"-r --resources"},
    {"--tgt", "TARGET"},
    {"--tgt-type", "TYPE"},
    {"--enable-profiling"},
    {"--profiling-path", "DIR"},
    {0},
};

static const struct program program = {
    "brine-call", "salt-call", "[FLAGS] FUNCTION [ARGUMENT...] [NAME=VALUE...]",
    "Run a function on this machine, with its master's files and pillar or, with --local, its own.",
    (const struct flag *const[]){common_flags, own_flags, argument_flags, output_flags, NULL}};

static void override_root(struct command *command, const char *flag, const char *option)
{
    const char *given = command_text(command, flag);
    if (!given)
        return;

    struct value *roots = value_map(command->arena);
    struct value *dirs = value_list(command->arena);
    char *here = getcwd(NULL, 0);

    list_append_text(dirs, *given == '/' || !here ? given : path_join(command->arena, here, given));
    map_set(roots, "base", dirs);
    map_set(command->overrides, option, roots);
    free(here);
}

static void override_dirs(struct command *command, const char *flag, const char *option)
{
    const char *given = command_text(command, flag);

    if (given)
        map_set(command->overrides, option, list_split(command->arena, bytes_of(given), BYTES(",")));
}

static const struct config *configure(struct command *command)
{
    struct error err;

    if (command_has(command, "local")) {
        map_set_text(command->overrides, "file_client", "local");
        map_set(command->overrides, "use_master_when_local", value_bool(false));
    }
    map_set_text(command->overrides, "__cli", "salt-call");
    override_root(command, "file-root", "file_roots");
    override_root(command, "pillar-root", "pillar_roots");
    override_dirs(command, "module-dirs", "module_dirs");
    override_dirs(command, "states-dir", "states_dirs");
    command_load_config(command, ROLE_MINION, true);
    if (!identity_keep(command->config, &err))
        log_info("The id is not kept for next time: %s", err.text);
    call_become_daemon_user(command);
    return command->config;
}

/* A running minion's link saves a sign-in, and cannot be connected differently from the minion. */
static struct uplink *reach_master(const struct command *command, const struct value *grains)
{
    const struct config *config = command->config;
    struct error err;

    if (minion_is_masterless(config))
        return NULL;
    if (uplink_minion_is_connected(config))
        return uplink_through_minion(config, NULL);

    const struct value *offered =
        config->autosign_grains->count ? map_subset(command->arena, grains, config->autosign_grains) : NULL;
    struct uplink *uplink = uplink_direct(config, offered, &err);

    if (!uplink)
        command_fail(command, "%s", err.text);
    return uplink;
}

static struct value *describe_job(const struct command *command, const struct value *words)
{
    struct value *job = value_map(command->arena);
    const struct value *metadata = call_flag_value(command, "set-metadata");

    map_set_text(job, "jid", jid_new(command->arena, 0));
    map_set(job, "fun", command->words->items[0]);
    map_set(job, "arg", words);
    map_set_text(job, "tgt", "salt-call");
    map_set(job, "ret", command_has(command, "return") ? map_get(command->given, "return") : value_null());
    if (metadata)
        map_set(job, "metadata", metadata);
    return job;
}

static struct value *describe_return(const struct host *host, const struct outcome *outcome)
{
    struct value *load = value_map(host->arena);

    map_set(load, "jid", map_get(host->job, "jid"));
    map_set(load, "return", outcome->value);
    map_set_int(load, "retcode", outcome->retcode);
    map_set(load, "success", value_bool(outcome->success));
    map_set_text(load, "id", host->config->id);
    map_set(load, "fun", map_get(host->job, "fun"));
    map_set(load, "fun_args", redact_value_urls(load->arena, map_get(host->job, "arg")));
    if (outcome->outputter)
        map_set_text(load, "out", outcome->outputter);
    if (map_get(host->job, "metadata"))
        map_set(load, "metadata", map_get(host->job, "metadata"));
    return load;
}

static void tell_master(const struct host *host, const struct outcome *outcome)
{
    struct value *load = describe_return(host, outcome);
    struct error err;

    map_set_text(load, "cmd", "_return");
    map_set_text(load, "jid", "req");
    if (msgpack_size(load) > MSGPACK_MAX_STRING)
        log_warning("The master has not stored this result: it is larger than a message, which holds 50 MiB");
    else if (!uplink_request(host->uplink, host->arena, load, &err))
        log_warning("The master has not stored this result: %s", err.text);
}

static int run_function(const struct command *command, const struct report *report, struct host *host)
{
    const struct value *words = call_words(command, 1);
    const char *name = value_cstring(command->words->items[0]);
    struct error err;

    host->job = describe_job(command, words);
    if (!running_record(host->config, host->job, RUNNING_BY_COMMAND, &err))
        log_debug("saltutil.running will not list this call: %s", err.text);

    struct outcome outcome =
        registry_run(host->functions, host, host->arena, name, call_arguments(command, words));

    running_forget(host->config, map_cstring(host->job, "jid"));
    if (outcome.kind == OUTCOME_FAILED)
        fprintf(stderr, "Error running '%s': %s\n", name, outcome.cause);
    else if (outcome.kind != OUTCOME_RETURNED)
        fprintf(stderr, "%s\n", value_content(outcome.value).data);
    else if (command_has(command, "metadata"))
        report_print_under(report, NULL, "local", describe_return(host, &outcome), outcome.retcode);
    else
        report_print_under(report, outcome.outputter, "local", outcome.value, outcome.retcode);
    if (outcome.kind == OUTCOME_UNKNOWN_FUNCTION)
        return EXIT_UNKNOWN_FUNCTION;
    if (host->uplink && !command_has(command, "no-return-event"))
        tell_master(host, &outcome);
    returner_send_result(host, describe_return(host, &outcome));
    /* Only the low byte of a status survives, and a failure must not become 0. */
    return command_has(command, "retcode-passthrough") && outcome.retcode % 256 ? outcome.retcode
                                                                                : outcome.retcode != 0;
}

static int show_docs(const struct command *command, const struct report *report, struct host *host)
{
    struct error err;
    const struct value *docs =
        registry_call(host->functions, host, host->arena, "sys.doc", command->words, NULL, &err);

    if (!value_truthy(docs))
        command_fail(command, "%s", docs ? "there is no such function or module" : err.text);
    report_print_docs(report, docs);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);
    struct arena *arena = command->arena;
    struct error err;

    if (!command->words->count && !command_has(command, "grains") && !command_has(command, "doc"))
        command_misused(command, "it needs a function");

    struct host host = host_init(
        (struct host_spec){.arena = arena, .config = configure(command), .functions = &exec_registry});
    struct report report = report_open(command);

    if (command_has(command, "doc"))
        command_exit(command, show_docs(command, &report, &host));
    if (!command_has(command, "skip-grains") && !(host.grains = grains_load(arena, host.config, &err)))
        command_fail(command, "%s", err.text);
    if (command_has(command, "grains")) {
        report_print_under(&report, NULL, "local", host.grains, 0);
        command_exit(command, EXIT_SUCCESS);
    }
    host.show_step = steps_are_wanted() ? steps_show : NULL;
    host.uplink = reach_master(command, host.grains);
    host.pillar = minion_fetch_pillar(&host, arena, &err);
    if (!host.pillar)
        command_fail(command, "cannot get the pillar: %s", err.text);

    int status = run_function(command, &report, &host);

    uplink_free(host.uplink);
    command_exit(command, status);
}
