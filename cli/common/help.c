#include "cli/common/help.h"

#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "common/base/version.h"

enum {
    HELP_INDENT = 6,
    HELP_WIDTH = 72,
};

static void print_folded(const char *text)
{
    while (*text) {
        size_t len = strlen(text);

        if (len > HELP_WIDTH) {
            const char *space = memrchr(text, ' ', HELP_WIDTH + 1);

            len = space ? (size_t)(space - text) : len;
        }
        printf("%*s%.*s\n", HELP_INDENT, "", (int)len, text);
        text += len + (text[len] == ' ');
    }
}

static void print_flag(const struct flag *flag, bool taken[UINT8_MAX + 1])
{
    const char *names = flag->names;
    unsigned char letter = (unsigned char)names[1];

    if (letter != '-' && taken[letter])
        names += strlen("-x ");
    taken[letter] = true;
    printf("  %s%s%s\n", names, flag->argument ? " " : "", flag->argument ? flag->argument : "");
    print_folded(flag->help);
}

void help_print(const struct program *program)
{
    bool taken[UINT8_MAX + 1] = {0};

    printf("Usage: %s %s\n\n%s\n\nFlags:\n", program->name, program->usage, program->purpose);
    for (const struct flag *const *group = program->flags; *group; group++) {
        for (const struct flag *flag = *group; flag->names; flag++) {
            if (flag->help)
                print_flag(flag, taken);
        }
    }
}

void help_print_version(const struct program *program, bool with_system)
{
    struct utsname system;

    printf("%s %s (follows Salt %s)\n", program->name, BRINE_VERSION, SALT_VERSION);
    if (with_system && uname(&system) == 0)
        printf("compiler: %s\nglibc: %s\nsystem: %s %s %s\n", __VERSION__, gnu_get_libc_version(),
               system.sysname, system.release, system.machine);
}
