#include "cli/common/daemon_main.h"

#include <bsd/unistd.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/config/advice.h"

static const struct flag own_flags[] = {
    {"-d --daemon", NULL,
     "Go into the background. The command returns once the daemon is ready, or has failed."},
    {"--check-config", NULL,
     "Read the configuration; name all of its errors, the pillars, returners and the like that Brine lacks, "
     "and the options that are unknown or ignored; and exit: with 1 for any but the last."},
    {"-u --user", "USER", "The user to become, once the sockets are open.", "user"},
    {"--pid-file", "FILE", "Where to write the supervisor's process id.", "pidfile"},
    {"--disable-keepalive", NULL,
     "Accepted for Salt's sake. It turns off a wrapper that restarts Salt's daemon, and Brine has none."},
    {0},
};

const struct flag *const daemon_flags[] = {common_flags, own_flags, NULL};

static _Noreturn void check_config(struct command *command, const struct daemon *daemon, enum role role)
{
    /* Without the id, since finding one would write the file minion_id. */
    struct config_source source = command_source(command, role, false);
    struct error err;

    source.problems = value_list(command->arena);
    command->config = config_load(&source, &err);

    const struct config *config = command->config;
    const struct value *advice = config ? config_advice(command->arena, config) : value_list(command->arena);

    for (size_t i = 0; i < advice->count; i++)
        puts(value_cstring(advice->items[i]));
    if (config)
        daemon_check_config(daemon, config, source.problems);
    else
        config_note_problem(source.problems, &err);
    fflush(stdout);
    for (size_t i = 0; i < source.problems->count; i++)
        fprintf(stderr, "%s: %s\n", program_invocation_short_name,
                value_content(source.problems->items[i]).data);
    if (config && !source.problems->count)
        printf("%s has no errors.\n", config->conf_file);
    command_exit(command, source.problems->count ? EXIT_FAILURE : EXIT_SUCCESS);
}

int daemon_main(const struct program *program, const struct daemon *daemon, enum role role, int argc,
                char **argv)
{
    setproctitle_init(argc, argv, environ);

    struct command *command = command_parse(program, argc, argv);

    map_set_text(command->overrides, "__cli", program->salt_name);
    command->companion = daemon->companion;

    struct config_source source = command_source(command, role, role == ROLE_MINION);

    if (command->words->count)
        command_misused(command, "unexpected argument: %s", value_cstring(command->words->items[0]));
    if (command_has(command, "check-config"))
        check_config(command, daemon, role);
    return daemon_run(daemon, &source, command_has(command, "daemon"));
}
