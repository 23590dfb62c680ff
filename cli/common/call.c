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
    {"--hard-crash"},
    {0},
};

static struct value *split(struct arena *arena, struct bytes text, struct bytes separator)
{
    struct value *parts = value_list(arena);

    for (struct bytes part; text.len;) {
        bytes_cut(text, separator, &part, &text);
        if (bytes_ends_with(part, BYTES("\r")))
            part.len--;
        list_append(parts, value_string(arena, part));
    }
    return parts;
}

struct value *call_words(const struct command *command, size_t first)
{
    struct value *words = value_list(command->arena);
    struct buffer input = {0};

    for (size_t i = first; i < command->words->count; i++)
        list_append(words, command->words->items[i]);
    if (command_has(command, "args-stdin") && !read_all(STDIN_FILENO, &input))
        command_fail(command, "cannot read standard input: %s", strerror(errno));
    list_extend(words, split(command->arena, buffer_bytes(&input), BYTES("\n")));
    buffer_free(&input);
    return words;
}

struct value *call_arguments(const struct command *command, const struct value *words)
{
    const char *unparsed = command_text(command, "no-parse");

    return arguments_parse(command->arena, words,
                           unparsed ? split(command->arena, bytes_of(unparsed), BYTES(",")) : NULL);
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
