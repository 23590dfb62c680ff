#include "system/archive/tar_unzip.h"

#include <stdlib.h>

#include "system/tool.h"

enum {
    UNZIP_WARNED = 1,
};

struct value *archiver_environment(struct arena *arena)
{
    struct value *env = value_map(arena);

    map_set_text(env, "LC_ALL", "C.UTF-8");
    return env;
}

struct value *unzip_environment(struct arena *arena, const char *password)
{
    struct value *env = archiver_environment(arena);
    struct buffer option = {0};

    /* Without one, unzip would ask the terminal. */
    buffer_add_text(&option, "-P \"");
    for (const char *at = password ? password : ""; *at; at++)
        buffer_printf(&option, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    buffer_add_char(&option, '"');
    map_set(env, "UNZIP", value_from_buffer(arena, &option));
    return env;
}

/* The next string in C's quotes, or NULL. */
static const char *take_quoted(struct arena *arena, const char **rest)
{
    static const char letters[] = "abfnrtv";
    static const char controls[] = "\a\b\f\n\r\t\v";
    const char *at = strchr(*rest, '"');
    struct buffer text = {0};

    if (!at)
        return NULL;
    for (at++; *at && *at != '"'; at++) {
        if (*at != '\\' || !at[1]) {
            buffer_add_char(&text, *at);
        } else if (strspn(++at, "01234567") >= 3) {
            buffer_add_char(&text, (char)strtol((char[]){at[0], at[1], at[2], '\0'}, NULL, 8));
            at += 2;
        } else {
            buffer_add_char(&text, strchr(letters, *at) ? controls[strchr(letters, *at) - letters] : *at);
        }
    }
    *rest = at + (*at == '"');
    return buffer_finish(&text, arena).data;
}

static struct value *tar_command(struct arena *arena, const struct unpack_job *job, const char *action)
{
    struct value *words = STRLIST(arena, "tar", action, "--force-local", "--file", job->file.path);

    list_extend(words, job->options.for_program);
    return words;
}

bool tar_list(struct call *call, struct unpack_job *job)
{
    struct value *words = STRLIST_ADD(tar_command(call->arena, job, "--list"), "--verbose", "--numeric-owner",
                                      "--quoting-style=c", "--show-transformed-names");
    const struct value *lines = tool_lines(call, &(struct tool){words, archiver_environment(call->arena)});

    for (size_t i = 0; lines && i < lines->count; i++) {
        const char *rest = strlist_at(lines, i);
        char type = *rest;
        struct archive_member member = {.name = take_quoted(call->arena, &rest), .is_hard_link = type == 'h'};

        member.target = take_quoted(call->arena, &rest);
        member.status.st_mode = type == 'd' ? S_IFDIR : type == 'l' ? S_IFLNK : S_IFREG;
        if (!member.name || !*member.name || type == 'V') /* the volume's label */
            continue;
        if (type == 'd' && !str_ends(member.name, "/"))
            member.name = arena_printf(call->arena, "%s/", member.name);
        unpack_add_member(call->arena, job, &member);
    }
    return lines != NULL;
}

static bool run_unzip(struct call *call, const struct unpack_job *job, const char *dir)
{
    struct value *words =
        STRLIST(call->arena, "unzip", "-q", strlist_has(job->options.for_program, "-n") ? NULL : "-o");
    struct process_result result;

    list_extend(words, job->options.for_program);
    STRLIST_ADD(words, job->file.path);
    if (value_truthy(job->options.excluded_names))
        list_extend(STRLIST_ADD(words, "-x"), job->options.excluded_names);
    if (!tool_run(call, &(struct tool){words, unzip_environment(call->arena, job->file.password), .cwd = dir},
                  &result))
        return false;
    /* It also warns when it has skipped some for a wrong password, and then says nothing under -q. */
    return result.status == 0 || (result.status == UNZIP_WARNED && !job->is_encrypted) ||
           error_set(call->err, "unzip ended with status %d: %s%s", result.status, result.err.data,
                     result.out.data);
}

bool tar_unzip_extract(struct call *call, const struct unpack_job *job, const char *dir)
{
    if (job->file.format == FORMAT_ZIP)
        return run_unzip(call, job, dir);

    struct value *words = STRLIST_ADD(tar_command(call->arena, job, "--extract"), "--keep-directory-symlink");

    return tool_output(call, &(struct tool){words, archiver_environment(call->arena), .cwd = dir}) != NULL;
}
