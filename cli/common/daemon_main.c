#include "cli/common/daemon_main.h"

#include <bsd/unistd.h>

static const struct flag own_flags[] = {
    {"-d --daemon", NULL,
     "Go into the background. The command returns once the daemon is ready, or has failed."},
    {"-u --user", "USER", "The user to become, once the sockets are open.", "user"},
    {"--pid-file", "FILE", "Where to write the supervisor's process id.", "pidfile"},
    {"--disable-keepalive", NULL,
     "Accepted for Salt's sake. It turns off a wrapper that restarts Salt's daemon, and Brine has none."},
    {0},
};

const struct flag *const daemon_flags[] = {common_flags, own_flags, NULL};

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
    return daemon_run(daemon, &source, command_has(command, "daemon"));
}
