/* Copies files to minions, inside jobs. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/report.h"
#include "cli/publish/order.h"
#include "common/base/base64.h"
#include "common/base/file.h"
#include "common/format/gzip.h"
#include "fileserver/root.h"
#include "transport/client/publish.h"

enum {
    EXIT_NO_MINIONS = 2,
    EXIT_NO_SOURCE = 42,
    GZIP_LEVEL = 6,
    LARGEST_UNCHUNKED = 16 << 20,
};

#define NO_ANSWER "Minion did not return. [No response]"

static const struct flag own_flags[] = {
    {"-C --chunked", NULL, "Send directories and large files, a piece in each job, and keep their modes."},
    {"-n --no-compression", NULL, "With --chunked, do not compress the pieces."},
    {"-t --timeout", "SECONDS", "How long to wait before asking the minions whether a job still runs.",
     "timeout"},
    {0},
};

static const struct program program = {
    "brine-cp", "salt-cp", "[FLAGS] TARGET SOURCE... DESTINATION",
    "Copy files to the minions that the target names. Any accepted minion can read what is sent.",
    (const struct flag *const[]){common_flags, own_flags, copy_target_flags, output_flags, NULL}};

struct file_sender {
    const struct command *command;
    struct job_order order;
    const struct value *minions; /* that the target means */
    struct value *sources;       /* real paths */
    const char *dest;
    struct value *results; /* by minion */
};

/* The result is {minion: return}, with words for each minion that gave none. */
static struct value *run_job(struct file_sender *copy, struct arena *arena, const char *function,
                             const struct value *arguments)
{
    struct job_order order = copy->order;
    struct error err;

    order.fun = value_text(arena, function);
    order.arg = arguments;

    struct value *returns = job_run_and_wait(arena, copy->command->config, &order, NULL, &err);

    if (!returns)
        command_fail(copy->command, "%s", err.text);
    for (size_t i = 0; i < copy->minions->count; i++) {
        if (!map_find(returns, copy->minions->items[i]))
            map_put(returns, copy->minions->items[i], value_text(arena, NO_ANSWER));
    }
    return returns;
}

static bool is_true(const struct value *result)
{
    return value_is(result, VALUE_BOOL) && result->boolean;
}

static bool all_true(const struct value *by_path)
{
    for (size_t i = 0; by_path->type == VALUE_MAP && i < by_path->count; i++) {
        if (!is_true(by_path->entries[i].value))
            return false;
    }
    return by_path->type == VALUE_MAP;
}

static void send_whole(struct file_sender *copy)
{
    struct arena *arena = copy->command->arena;
    struct value *arguments = value_list(arena);
    struct value *files = value_map(arena);
    off_t total = 0;

    for (size_t i = 0; i < copy->sources->count; i++) {
        const char *path = copy->sources->items[i]->text.data;
        struct bytes content;
        struct stat status;
        struct error err;

        if (stat(path, &status) == -1 || !S_ISREG(status.st_mode))
            command_fail(copy->command, "%s is not a file; a directory needs --chunked", path);
        total += status.st_size;
        if (total > LARGEST_UNCHUNKED)
            command_fail(copy->command, "more than %d MiB needs --chunked", LARGEST_UNCHUNKED >> 20);
        if (!file_read(arena, path, &content, &err))
            command_fail(copy->command, "%s", err.text);
        map_set(files, path, value_string(arena, content));
    }
    list_append(arguments, files);
    list_append_text(arguments, copy->dest);
    copy->results = run_job(copy, arena, "cp.recv", arguments);
}

/* `arguments` start with the path on the minions. For each path, a minion's first failure is kept. */
static void send_piece(struct file_sender *copy, struct arena *scratch, const struct value *arguments)
{
    struct arena *arena = copy->command->arena;
    const struct value *returns = run_job(copy, scratch, "cp.recv_chunked", arguments);
    const char *dest = arguments->items[0]->text.data;

    for (size_t i = 0; i < returns->count; i++) {
        const struct entry *reply = &returns->entries[i];

        if (!map_find(copy->results, reply->key))
            map_put(copy->results, value_copy(arena, reply->key), value_map(arena));

        struct value *by_path = map_find(copy->results, reply->key);
        const struct value *so_far = map_get(by_path, dest);

        if (!so_far || (is_true(so_far) && !is_true(reply->value)))
            map_set(by_path, dest, value_copy(arena, reply->value));
    }
}

static struct value *piece_arguments(struct arena *arena, const char *dest, struct bytes piece, bool compress)
{
    struct value *arguments = value_list(arena);

    list_append_text(arguments, dest);
    /* A minion reads arguments as YAML or keywords, unless they have two lines. */
    list_append(
        arguments,
        value_printf(arena, "\n%s",
                     base64_encode(arena, compress ? gzip_compress(arena, piece, GZIP_LEVEL) : piece)));
    return arguments;
}

static void send_file(struct file_sender *copy, const char *path, const char *dest)
{
    bool compress = !command_has(copy->command, "no-compression");
    size_t room = copy->command->config->salt_cp_chunk_size;
    struct arena *scratch = arena_new();
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    for (bool first = true;; first = false) {
        char *piece = arena_alloc(scratch, room);
        ssize_t got = fd != -1 && fstat(fd, &status) == 0 ? read(fd, piece, room) : -1;

        if (got == -1)
            command_fail(copy->command, "cannot read %s: %s", path, strerror(errno));
        if (got == 0 && !first)
            break;

        struct value *arguments =
            piece_arguments(scratch, dest, (struct bytes){piece, (size_t)got}, compress);

        list_append(arguments, value_bool(!first));
        list_append(arguments, value_bool(compress));
        list_append(arguments, value_int(scratch, status.st_mode & ALLPERMS));
        send_piece(copy, scratch, arguments);
        arena_reset(scratch);
    }
    arena_free(scratch);
    close(fd);
}

static void send_empty_dir(struct file_sender *copy, const char *dest)
{
    struct arena *scratch = arena_new();
    struct value *arguments = value_list(scratch);

    list_append_text(arguments, dest);
    list_append(arguments, value_null());
    send_piece(copy, scratch, arguments);
    arena_free(scratch);
}

static void send_dir(struct file_sender *copy, const char *dir, const char *dest)
{
    struct arena *arena = copy->command->arena;
    const struct root root = {dir, .links = LINKS_TRUSTED};
    struct error err;
    const struct value *files = root_list(&root, arena, LISTING_FILES, "", &err);
    const struct value *empty = files ? root_list(&root, arena, LISTING_EMPTY_DIRS, "", &err) : NULL;

    if (!empty)
        command_fail(copy->command, "%s", err.text);
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->items[i]->text.data;

        send_file(copy, path_join(arena, dir, name), path_join(arena, dest, name));
    }
    for (size_t i = 0; i < empty->count; i++)
        send_empty_dir(copy, path_join(arena, dest, empty->items[i]->text.data));
    if (!files->count && !empty->count)
        send_empty_dir(copy, dest);
}

static void send_chunked(struct file_sender *copy)
{
    bool into_dir = copy->sources->count > 1 || bytes_ends_with(bytes_of(copy->dest), BYTES("/")) ||
                    bytes_ends_with(bytes_of(copy->dest), BYTES("\\"));

    for (size_t i = 0; i < copy->sources->count; i++) {
        const char *path = copy->sources->items[i]->text.data;
        const char *within = path_join(copy->command->arena, copy->dest, basename(path));

        if (dir_exists(path))
            send_dir(copy, path, within);
        else
            send_file(copy, path, into_dir ? within : copy->dest);
    }
}

static struct value *find_sources(const struct command *command)
{
    struct value *sources = value_list(command->arena);

    for (size_t i = 1; i + 1 < command->words->count; i++) {
        const char *given = command->words->items[i]->text.data;
        char path[PATH_MAX];

        if (!realpath(given, path)) {
            fprintf(stderr, "%s: %s: %s\n", program.name, given, strerror(errno));
            command_exit(command, EXIT_NO_SOURCE);
        }
        list_append_text(sources, path);
    }
    return sources;
}

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);
    const struct value *words = command->words;
    struct error err;

    command_load_config(command, ROLE_MASTER, false);
    if (words->count < 3)
        command_misused(command, "it needs a target, a source and a destination");

    struct report report = report_open(command);
    struct file_sender copy = {command, order_for_target(command), .sources = find_sources(command),
                               .dest = words->items[words->count - 1]->text.data,
                               .results = value_map(command->arena)};

    copy.minions = master_resolve_expected(command->arena, command->config, &copy.order, &err);
    if (!copy.minions)
        command_fail(command, "%s", err.text);
    if (!copy.minions->count) {
        fputs("No minions matched the target, so nothing was sent.\n", stderr);
        command_exit(command, EXIT_NO_MINIONS);
    }
    if (command_has(command, "chunked"))
        send_chunked(&copy);
    else
        send_whole(&copy);
    report_print(&report, NULL, copy.results, 0);
    for (size_t i = 0; i < copy.results->count; i++) {
        if (!all_true(copy.results->entries[i].value))
            command_exit(command, EXIT_FAILURE);
    }
    command_exit(command, EXIT_SUCCESS);
}
