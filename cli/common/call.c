#include "cli/common/call.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/arguments.h"
#include "common/format/yaml.h"
#include "common/process/user.h"

const struct flag argument_flags[] = {
    {"--args-stdin", NULL, "Read further arguments from standard input, one a line."},
    {"--no-parse", "NAMES", "Keep these keyword arguments, separated by commas, as text."},
    {0},
};

static void add_lines(struct value *words, struct bytes text)
{
    for (struct bytes line; text.len;) {
        bytes_cut(text, BYTES("\n"), &line, &text);
        line.len -= bytes_ends_with(line, BYTES("\r"));
        list_append(words, value_string(words->arena, line));
    }
}

struct value *call_words(const struct command *command, size_t first)
{
    struct value *words = value_list(command->arena);
    struct buffer input = {0};

    for (size_t i = first; i < command->words->count; i++)
        list_append(words, command->words->items[i]);
    if (command_has(command, "args-stdin") && !read_all(STDIN_FILENO, &input))
        command_fail(command, "cannot read standard input: %s", strerror(errno));
    add_lines(words, buffer_bytes(&input));
    buffer_free(&input);
    return words;
}

struct value *call_arguments(const struct command *command, const struct value *words)
{
    const char *unparsed = command_text(command, "no-parse");

    return arguments_parse(command->arena, words,
                           unparsed ? list_split(command->arena, bytes_of(unparsed), BYTES(",")) : NULL);
}

struct value *call_flag_value(const struct command *command, const char *name)
{
    const char *text = command_text(command, name);
    struct error err;
    struct value *value = text ? yaml_load(command->arena, bytes_of(text), name, &err) : NULL;

    if (text && !value)
        command_misused(command, "--%s", err.text);
    return value;
}

void call_become_daemon_user(const struct command *command)
{
    struct error err;

    if (command->config->user && geteuid() == 0 && !user_become(command->config->user, &err))
        command_fail(command, "%s", err.text);
}
