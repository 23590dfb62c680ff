#include "cli/common/flags.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "cli/common/completion.h"
#include "cli/common/help.h"
#include "cli/common/saltfile.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/nearest.h"
#include "common/process/process.h"
#include "common/value/print.h"

enum {
    MOST_NAMES = 256,
    /* What getopt returns for the long name at place 0. */
    FIRST_LONG = 1000,
};

const struct flag common_flags[] = {
    {"-h --help", NULL, "Show the usage and the flags."},
    {"--version", NULL, "Show Brine's version."},
    {"-V --versions-report", NULL, "Show the versions of Brine and of the system."},
    {"-c --config-dir", "DIR",
     "The directory of the configuration. Default: $SALT_CONFIG_DIR, or else /etc/salt."},
    {"--saltfile", "FILE",
     "A file of defaults for the flags. Default: ./Saltfile, or else ~/.salt/Saltfile."},
    {"-l --log-level", "LEVEL",
     "What to log to standard error: debug, info, warning, error, critical or quiet.", "log_level"},
    {"--log-file", "FILE", "The file to log to.", "log_file"},
    {"--log-file-level", "LEVEL", "What to log to that file.", "log_level_logfile"},
    {"--hard-crash", NULL, "Accepted for Salt's sake: Brine has no Python traceback to show."},
    {"--shell-completion", "SHELL", "Print the completion script for bash or zsh."},
    {0},
};

/* The flags, as getopt wants them. */
struct spellings {
    struct buffer letters;
    const struct flag *by_letter[UINT8_MAX + 1];
    struct option long_names[MOST_NAMES];
    const struct flag *by_long_name[MOST_NAMES];
    size_t count;
};

/* Reachable to the end, so that a leak checker has nothing to say about a program that exits early. */
static struct command the_command;

static void report(const struct command *command, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

static void report(const struct command *command, const char *format, va_list arguments)
{
    fflush(stdout);
    fprintf(stderr, "%s: ", command->program->name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void command_misused(const struct command *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(command, format, arguments);
    va_end(arguments);
    fprintf(stderr, "Usage: %s %s\n--help lists the flags.\n", command->program->name,
            command->program->usage);
    exit(EX_USAGE);
}

void command_fail(const struct command *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(command, format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void command_exit(const struct command *command, int status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        command_fail(command, "cannot write the output: %s", strerror(errno));
    exit(status);
}

/* The first flag to claim a letter keeps it. */
static void add_letter(struct spellings *spellings, char letter, const struct flag *flag)
{
    if (spellings->by_letter[(unsigned char)letter])
        return;
    buffer_printf(&spellings->letters, "%c%s", letter, flag->argument ? ":" : "");
    spellings->by_letter[(unsigned char)letter] = flag;
}

static void add_spellings(struct spellings *spellings, struct arena *arena, const struct flag *flag)
{
    for (struct bytes name, rest = bytes_of(flag->names); rest.len;) {
        bytes_cut(rest, BYTES(" "), &name, &rest);
        if (name.data[1] != '-') {
            add_letter(spellings, name.data[1], flag);
            continue;
        }

        /* Two names of one flag return the same, or getopt would call a prefix of both ambiguous. */
        bool continues = spellings->count && spellings->by_long_name[spellings->count - 1] == flag;
        int code =
            continues ? spellings->long_names[spellings->count - 1].val : FIRST_LONG + (int)spellings->count;

        spellings->by_long_name[spellings->count] = flag;
        spellings->long_names[spellings->count++] =
            (struct option){arena_copy(arena, bytes_from(name, 2)),
                            flag->argument ? required_argument : no_argument, NULL, code};
    }
}

static const char *name_of(struct arena *arena, const struct flag *flag)
{
    const char *name = strstr(flag->names, "--") + 2;

    return arena_copy(arena, (struct bytes){name, strcspn(name, " ")});
}

static void take(struct command *command, const struct flag *flag, const struct value *setting)
{
    const char *name = name_of(command->arena, flag);

    if (!flag->help)
        command_misused(command, "Brine does not implement Salt's --%s", name);
    map_set(command->given, name, setting);
    if (flag->option)
        map_set(command->overrides, flag->option, setting);
}

static _Noreturn void refuse_unknown(const struct command *command, const struct spellings *spellings,
                                     const char *word)
{
    const char *name = word + strspn(word, "-");
    struct nearest nearest = {arena_copy(command->arena, (struct bytes){name, strcspn(name, "=")})};

    for (size_t i = 0; i < spellings->count; i++)
        nearest_offer(&nearest, spellings->long_names[i].name);
    if (nearest.best && strcmp(nearest.best, nearest.wanted) != 0)
        command_misused(command, "no such option: --%s. Did you mean --%s?", nearest.wanted, nearest.best);
    command_misused(command, "no such option, or not in this form: %s", word);
}

static void read_flags(struct command *command, const struct spellings *spellings, int argc, char **argv)
{
    int code;

    while ((code = getopt_long(argc, argv, spellings->letters.data, spellings->long_names, NULL)) != -1) {
        if (code == ':')
            command_misused(command, "%s needs an argument", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_LONG)
            command_misused(command, "no such option: -%c", optopt);
        if (code == '?')
            refuse_unknown(command, spellings, argv[optind - 1]);

        const struct flag *flag =
            code >= FIRST_LONG ? spellings->by_long_name[code - FIRST_LONG] : spellings->by_letter[code];

        take(command, flag, flag->argument ? value_text(command->arena, optarg) : value_bool(true));
    }
    for (int i = optind; i < argc; i++)
        list_append_text(command->words, argv[i]);
}

/* A Saltfile names a flag with underscores, or by the option that it sets. */
static const struct flag *find_in_saltfile_terms(const struct spellings *spellings, struct arena *arena,
                                                 const char *key)
{
    char *name = arena_copy(arena, bytes_of(key));

    for (char *underscore = strchr(name, '_'); underscore; underscore = strchr(underscore, '_'))
        *underscore = '-';
    for (size_t i = 0; i < spellings->count; i++) {
        const struct flag *flag = spellings->by_long_name[i];

        if (strcmp(spellings->long_names[i].name, name) == 0 ||
            (flag->option && strcmp(flag->option, key) == 0))
            return flag;
    }
    return NULL;
}

static void read_saltfile(struct command *command, const struct spellings *spellings)
{
    struct arena *arena = command->arena;
    struct error err;
    const struct value *defaults =
        saltfile_read(arena, command_text(command, "saltfile"), command->program, &err);

    if (!defaults)
        command_fail(command, "%s", err.text);
    for (size_t i = 0; i < defaults->count; i++) {
        const char *key = value_str(arena, defaults->entries[i].key);
        const struct value *setting = defaults->entries[i].value;
        const struct flag *flag = find_in_saltfile_terms(spellings, arena, key);

        if (!flag)
            log_warning("The Saltfile sets %s, which is no flag of %s", key, command->program->name);
        else if (!command_has(command, name_of(arena, flag)) && (flag->argument || value_truthy(setting)))
            take(command, flag, flag->argument ? value_text(arena, value_str(arena, setting)) : setting);
    }
}

struct command *command_parse(const struct program *program, int argc, char **argv)
{
    struct arena *arena = arena_new();
    struct command *command = &the_command;
    struct spellings *spellings = arena_alloc(arena, sizeof *spellings);

    process_forbid_core_dump();
    *command = (struct command){program, arena, value_map(arena), value_map(arena), value_list(arena)};
    buffer_add_char(&spellings->letters, ':');
    for (const struct flag *const *group = program->flags; *group; group++) {
        for (const struct flag *flag = *group; flag->names; flag++)
            add_spellings(spellings, arena, flag);
    }
    buffer_add_char(&spellings->letters, '\0');
    read_flags(command, spellings, argc, argv);
    buffer_free(&spellings->letters);

    if (command_has(command, "help"))
        help_print(program);
    else if (command_has(command, "version") || command_has(command, "versions-report"))
        help_print_version(program, command_has(command, "versions-report"));
    else if (!command_has(command, "shell-completion")) {
        read_saltfile(command, spellings);
        return command;
    } else if (!completion_print(arena, program, command_text(command, "shell-completion")))
        command_misused(command, "--shell-completion takes bash or zsh");
    command_exit(command, EXIT_SUCCESS);
}

bool command_has(const struct command *command, const char *name)
{
    return map_get(command->given, name) != NULL;
}

const char *command_text(const struct command *command, const char *name)
{
    return map_cstring(command->given, name);
}

struct config_source command_source(const struct command *command, enum role role, bool needs_id)
{
    return (struct config_source){role, command_text(command, "config-dir"), command->overrides, needs_id,
                                  command->companion};
}

/* Unless asked to, a command makes no log for a daemon of another user, which could then not write to it. */
static void start_log(const struct command *command)
{
    const struct config *config = command->config;
    const char *path = log_file_path(config->log_file);
    bool asked = command_has(command, "log-file") || command_has(command, "log-file-level");
    bool for_another = config->user && strcmp(config->user, "root") != 0 && geteuid() == 0;
    struct error err;

    config_start_console_log(config);
    if ((asked || !for_another || !path || file_exists(path)) && !config_start_log(config, &err) && asked)
        command_fail(command, "%s", err.text);
}

struct config *command_load_config(struct command *command, enum role role, bool needs_id)
{
    struct config_source source = command_source(command, role, needs_id);
    struct error err;

    config_free(command->config);
    command->config = config_load(&source, &err);
    if (!command->config)
        command_fail(command, "%s", err.text);
    start_log(command);
    for (size_t i = 0; i < command->config->remarks->count; i++)
        log_info("%s", value_cstring(command->config->remarks->items[i]));
    return command->config;
}
