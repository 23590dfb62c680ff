#include "cli/common/completion.h"

#include <stdio.h>

#define NAMES_IN_DOCS " -d 2>/dev/null | sed -n \"s/^\\([a-z].*\\):\\$/\\1/p\""

/* The shell command that lists what a word of the usage may be; NULL for a file's name. */
static const char *lister_of(const struct program *program, const struct value *word)
{
    if (value_is_text(word, "TARGET"))
        return "brine-key -l accepted --out=nested --no-color 2>/dev/null | sed -n \"s/^ *- //p\"";
    if (!value_is_text(word, "FUNCTION"))
        return NULL;
    return strcmp(program->name, "brine-run") == 0 ? "brine-run" NAMES_IN_DOCS
                                                   : "brine-call --id x" NAMES_IN_DOCS;
}

/* {spelling: its flag's argument, or None}. The first flag to claim a letter keeps it. */
static struct value *spellings_of(struct arena *arena, const struct program *program, struct value *helps)
{
    struct value *spellings = value_map(arena);

    for (const struct flag *const *group = program->flags; *group; group++) {
        for (const struct flag *flag = *group; flag->names; flag++) {
            const struct value *names = list_split(arena, bytes_of(flag->names), BYTES(" "));

            for (size_t i = 0; flag->help && i < names->count; i++) {
                if (map_find(spellings, names->items[i]))
                    continue;
                map_put(spellings, names->items[i],
                        flag->argument ? value_text(arena, flag->argument) : value_null());
                list_append_text(helps, flag->help);
            }
        }
    }
    return spellings;
}

static void print_spellings(const struct value *spellings, bool only_with_argument)
{
    for (size_t i = 0; i < spellings->count; i++) {
        if (!only_with_argument || !value_is_none(spellings->entries[i].value))
            printf(" %s", spellings->entries[i].key->text.data);
    }
}

/* Candidates are compared as text: compgen -W would expand a minion's id. */
static void print_bash(const struct program *program, const struct value *spellings,
                       const struct value *usage)
{
    printf("_%s() {\n    local current=${COMP_WORDS[COMP_CWORD]} position=1 skip= word names=()\n    local "
           "valued='",
           program->name);
    print_spellings(spellings, true);
    fputs(" '\n    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
          "        if [[ $word == [=:@] || $valued == *\" $word \"* ]]; then skip=1\n"
          "        elif [[ $skip ]]; then skip=\n"
          "        elif [[ $word != -* ]]; then position=$((position + 1)); fi\n"
          "    done\n"
          "    if [[ $skip ]]; then :\n"
          "    elif [[ $current == -* ]]; then names=(",
          stdout);
    print_spellings(spellings, false);
    puts(" )");
    for (size_t i = 1; i < usage->count; i++) {
        if (lister_of(program, usage->items[i]))
            printf("    elif ((position == %zu)); then mapfile -t names < <(%s)\n", i,
                   lister_of(program, usage->items[i]));
    }
    printf("    fi\n    COMPREPLY=()\n    for word in \"${names[@]}\"; do\n"
           "        if [[ $word == \"$current\"* ]]; then printf -v word %%q \"$word\"; "
           "COMPREPLY+=(\"$word\"); fi\n"
           "    done\n}\ncomplete -o default -F _%s %s\n",
           program->name, program->name);
}

static void print_zsh_help(const char *help)
{
    for (; *help; help++) {
        if (*help == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]\\:$", *help) ? "\\" : "", *help);
    }
}

static void print_zsh(const struct program *program, const struct value *spellings, const struct value *helps,
                      const struct value *usage)
{
    printf("#compdef %s\n_arguments -s -S \\\n", program->name);
    for (size_t i = 0; i < spellings->count; i++) {
        const char *name = spellings->entries[i].key->text.data;
        const char *argument = value_cstring(spellings->entries[i].value);

        printf("    '%s%s[", name, !argument ? "" : name[1] == '-' ? "=" : "+");
        print_zsh_help(helps->items[i]->text.data);
        if (argument)
            printf("]:%s:%s' \\\n", argument,
                   strcmp(argument, "FILE") == 0 || strcmp(argument, "DIR") == 0 ? "_files" : " ");
        else
            puts("]' \\");
    }
    for (size_t i = 1; i < usage->count; i++) {
        if (lister_of(program, usage->items[i]))
            printf("    '%zu:%s:{compadd -- ${(f)\"$(%s)\"}}' \\\n", i, usage->items[i]->text.data,
                   lister_of(program, usage->items[i]));
    }
    puts("    '*:argument:_files'");
}

bool completion_print(struct arena *arena, const struct program *program, const char *shell)
{
    struct value *helps = value_list(arena);
    const struct value *spellings = spellings_of(arena, program, helps);
    const struct value *usage = list_split(arena, bytes_of(program->usage), BYTES(" "));

    if (strcmp(shell, "bash") == 0)
        print_bash(program, spellings, usage);
    else if (strcmp(shell, "zsh") == 0)
        print_zsh(program, spellings, helps, usage);
    else
        return false;
    return true;
}
