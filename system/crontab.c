#include "system/crontab.h"

#include <bsd/stdlib.h>
#include <strings.h>

#include "common/base/file.h"
#include "system/file/backup.h"

#define MARKER "# Lines below here are managed by Salt, do not edit"
#define IDENTIFIER "SALT_CRON_IDENTIFIER:"
#define DISABLED "#DISABLED#"

static const struct {
    const char *name;
    unsigned first;
    unsigned count;
} fields[] = {{"minute", 0, 60}, {"hour", 0, 24}, {"daymonth", 1, 28}, {"month", 1, 12}, {"dayweek", 0, 7}};

/* The lines from `first` up to `end`: its comments, and then the job itself. */
struct cron_job {
    size_t first;
    size_t end;
    const char *comment;    /* or NULL */
    const char *identifier; /* likewise */
    bool is_disabled;
    const struct value *when; /* five words, or one such as @reboot */
    const char *command;
};

struct line_file *crontab_load(struct call *call)
{
    const char *user = call_cstring(call, "user");
    struct process_result result;

    if (!tool_check_name(call, user) ||
        !tool_run(call, &(struct tool){STRLIST(call->arena, "crontab", "-u", user, "-l")}, &result))
        return NULL;
    if (result.status == 0 || strstr(result.err.data, "no crontab"))
        return line_file_parse(call->arena, "the crontab", result.out);
    error_format(call->err, "cannot read the crontab of %s: %s", user, str_trimmed(call->arena, result.err));
    return NULL;
}

bool crontab_install(struct call *call, struct bytes text)
{
    const char *path = path_join(call->arena, "/var/spool/cron/crontabs", call_cstring(call, "user"));
    struct bytes old;

    if (backup_is_wanted(call)) {
        const struct line_file *tab = crontab_load(call);

        if (!tab || !line_file_render(tab, &old, call->err) ||
            (old.len && !backup_keep_text(call, path, old)))
            return false;
    }
    return tool_output(call,
                       &(struct tool){STRLIST(call->arena, "crontab", "-u", call_cstring(call, "user"), "-"),
                                      .input = text.data}) != NULL;
}

/* The number of the line after the marker; or of lines, if there is none. */
static size_t managed_start(const struct line_file *tab)
{
    for (size_t i = 0; i < tab->lines->count; i++) {
        if (str_is(line_file_line(tab, i), MARKER))
            return i + 1;
    }
    return tab->lines->count;
}

static const char *variable_in(struct arena *arena, const char *line)
{
    size_t length = strcspn(line, "= \t");

    return length && *line != '#' && line[length + strspn(line + length, " \t")] == '='
               ? arena_copy(arena, (struct bytes){line, length})
               : NULL;
}

static void read_comment(struct arena *arena, struct cron_job *job, const char *line)
{
    struct bytes text;
    struct bytes identifier;

    if (bytes_cut(bytes_of(line + strspn(line, "# ")), BYTES(IDENTIFIER), &text, &identifier))
        job->identifier = arena_copy(arena, identifier);
    job->comment = job->comment ? arena_printf(arena, "%s\n%s", job->comment, str_trimmed(arena, text))
                                : str_trimmed(arena, text);
}

/* Reads the job that follows `job`. Start with `end` at managed_start. */
static bool next_job(const struct line_file *tab, struct cron_job *job)
{
    *job = (struct cron_job){job->end, job->end};
    while (job->end < tab->lines->count) {
        const char *line = line_file_line(tab, job->end++);
        bool is_disabled = str_starts(line, DISABLED);

        line += is_disabled ? strlen(DISABLED) : 0;
        if (*line == '#') {
            read_comment(tab->arena, job, line);
        } else if (!*line || variable_in(tab->arena, line)) {
            *job = (struct cron_job){job->end, job->end};
        } else {
            size_t count = *line == '@' ? 1 : COUNT_OF(fields);
            struct value *words = strlist_split(tab->arena, line);

            words->count = words->count < count ? words->count : (uint32_t)count;
            job->is_disabled = is_disabled;
            job->when = words;
            job->command = str_skip_words(line, count);
            return true;
        }
    }
    return false;
}

/* A job without an identifier is known by its command. */
static bool find_job(const struct line_file *tab, const char *command, const char *identifier,
                     struct cron_job *job)
{
    *job = (struct cron_job){.end = managed_start(tab)};
    while (next_job(tab, job)) {
        if (job->identifier ? str_is(job->identifier, identifier) : str_is(job->command, command))
            return true;
    }
    return false;
}

/* "random", or "FIRST:LAST", is drawn once, and then stays. */
static const char *field_text(const struct call *call, size_t position, const struct cron_job *old)
{
    const char *wanted = call_cstring(call, fields[position].name);
    const char *now = old->when && old->when->count > 1 ? strlist_at(old->when, position) : "*";
    const char *colon = strchr(wanted, ':');
    long first = colon ? strtol(wanted, NULL, 10) : fields[position].first;
    long count = colon ? strtol(colon + 1, NULL, 10) - first + 1 : fields[position].count;

    if ((strcasecmp(wanted, "random") != 0 && !colon) || count <= 0)
        return strcasecmp(wanted, now) == 0 ? now : wanted;
    return str_is(now, "*") ? arena_printf(call->arena, "%ld", first + arc4random_uniform((uint32_t)count))
                            : now;
}

static struct cron_job wanted_job(const struct call *call, const char *command, const char *identifier,
                                  const struct cron_job *old)
{
    struct value *when =
        STRLIST(call->arena, call_bool(call, "special") ? call_cstring(call, "special") : NULL);

    for (size_t i = 0; !call_bool(call, "special") && i < COUNT_OF(fields); i++)
        list_append_text(when, field_text(call, i, old));
    return (struct cron_job){.comment = call_given(call, "comment")
                                            ? str_trimmed(call->arena, call_bytes(call, "comment"))
                                            : old->comment,
                             .identifier = identifier,
                             .is_disabled = call_bool(call, "commented"),
                             .when = when,
                             .command = command};
}

static struct value *lines_of(struct arena *arena, const struct cron_job *job)
{
    struct value *lines = strlist_split_at(arena, job->comment ? job->comment : "", "\n");

    if (job->identifier && lines->count)
        lines->items[lines->count - 1] =
            value_printf(arena, "%s " IDENTIFIER "%s", strlist_at(lines, lines->count - 1), job->identifier);
    else if (job->identifier)
        list_append(lines, value_printf(arena, IDENTIFIER "%s", job->identifier));
    for (size_t i = 0; i < lines->count; i++)
        lines->items[i] = value_printf(arena, "# %s", strlist_at(lines, i));
    list_append(lines, value_printf(arena, "%s%s %s", job->is_disabled ? DISABLED : "",
                                    strlist_join(job->when, " "), job->command));
    return lines;
}

static void ensure_marker(struct line_file *tab)
{
    size_t start = managed_start(tab);

    if (!start || !str_is(line_file_line(tab, start - 1), MARKER))
        line_file_append(tab, MARKER);
}

static enum cron_change save(struct call *call, const struct line_file *tab, enum cron_change change,
                             bool test)
{
    struct bytes text;

    return line_file_render(tab, &text, call->err) && (test || crontab_install(call, text)) ? change
                                                                                            : CRON_FAILED;
}

static bool check_job(struct call *call, const char *command, const char *identifier)
{
    const char *special = argument_text(call, "special");

    for (size_t i = 0; !special && i < COUNT_OF(fields); i++) {
        if (!field_check(fields[i].name,
                         argument_is_blank(call, fields[i].name) ? "" : call_cstring(call, fields[i].name),
                         FIELD(.is_word = true, .only = "*,-/~:"), call->err))
            return false;
    }
    if (!*command)
        return error_set(call->err, "the command is empty");
    return field_check("special", special, FIELD(.is_word = true, .first = "@", .only = "@_"), call->err) &&
           field_check("the command", command, FIELD_LINE, call->err) &&
           field_check("identifier", identifier, FIELD_LINE, call->err) &&
           field_check_value(call->arena, "comment",
                             list_split(call->arena, call_bytes(call, "comment"), BYTES("\n")),
                             FIELD(.separator = IDENTIFIER), call->err);
}

/* As it is read back. */
static const char *trimmed(const struct call *call, const char *text)
{
    return text ? arena_copy(call->arena, bytes_trim_right(bytes_of(text))) : NULL;
}

enum cron_change crontab_set_job(struct call *call, const char *command, const char *identifier, bool test)
{
    command = str_trimmed(call->arena, bytes_of(command));
    identifier = trimmed(call, identifier);

    struct line_file *tab = check_job(call, command, identifier) ? crontab_load(call) : NULL;
    struct cron_job old;

    if (!tab)
        return CRON_FAILED;
    ensure_marker(tab);

    bool exists = find_job(tab, command, identifier, &old);

    if (!exists)
        old = (struct cron_job){tab->lines->count, tab->lines->count};

    struct cron_job wanted = wanted_job(call, command, identifier, &old);
    const struct value *lines = lines_of(call->arena, &wanted);

    if (exists && value_equal(lines, lines_of(call->arena, &old)))
        return CRON_SAME;
    line_file_remove(tab, old.first, old.end);
    for (size_t i = 0; i < lines->count; i++)
        line_file_insert(tab, old.first + i, strlist_at(lines, i));
    return save(call, tab, exists ? CRON_UPDATED : CRON_NEW, test);
}

enum cron_change crontab_remove_job(struct call *call, const char *command, const char *identifier, bool test)
{
    struct line_file *tab = crontab_load(call);
    struct cron_job old;

    if (!tab || !find_job(tab, trimmed(call, command), trimmed(call, identifier), &old))
        return tab ? CRON_SAME : CRON_FAILED;
    line_file_remove(tab, old.first, old.end);
    return save(call, tab, CRON_REMOVED, test);
}

/* Without quotes, cron drops the white space at a value's ends. */
static const char *variable_line(struct call *call, const char *name, const char *value)
{
    bool needs_quotes = !*value || bytes_trim(bytes_of(value)).len != strlen(value);
    const char *quote = !needs_quotes ? "" : strchr(value, '"') ? "'" : "\"";

    if (!field_check("name", name, FIELD(.is_word = true, .never = "=\"'", .not_first = "#@*"), call->err) ||
        !field_check("value", value, FIELD(.never = quote), call->err))
        return NULL;
    return arena_printf(call->arena, "%s=%s%s%s", name, quote, value, quote);
}

/* A new variable goes before the jobs, since it applies only to the jobs below it. */
enum cron_change crontab_set_variable(struct call *call, const char *name, const char *value, bool test)
{
    const char *line = value ? variable_line(call, name, value) : NULL;
    struct line_file *tab = line || !value ? crontab_load(call) : NULL;

    if (!tab)
        return CRON_FAILED;
    ensure_marker(tab);

    size_t place = managed_start(tab);

    for (size_t i = place; i < tab->lines->count; i++) {
        const char *variable = variable_in(call->arena, line_file_line(tab, i));

        place += variable && i == place;
        if (!str_is(variable, name))
            continue;
        if (str_is(line_file_line(tab, i), line))
            return CRON_SAME;
        line_file_remove(tab, i, i + 1);
        if (line)
            line_file_insert(tab, i, line);
        return save(call, tab, line ? CRON_UPDATED : CRON_REMOVED, test);
    }
    if (!line)
        return CRON_SAME;
    line_file_insert(tab, place, line);
    return save(call, tab, CRON_NEW, test);
}

static struct value *describe_job(struct arena *arena, const struct cron_job *job)
{
    struct value *row = value_map(arena);

    for (size_t i = 0; i < job->when->count; i++)
        map_set(row, job->when->count == 1 ? "spec" : fields[i].name, job->when->items[i]);
    map_set_text(row, "cmd", job->command);
    map_set(row, "identifier", job->identifier ? value_text(arena, job->identifier) : value_null());
    map_set(row, "comment", job->comment ? value_text(arena, job->comment) : value_null());
    map_set(row, "commented", value_bool(job->is_disabled));
    return row;
}

struct value *crontab_list(const struct line_file *tab)
{
    struct value *all = value_map(tab->arena);
    struct value *pre = list_within(all, "pre");
    struct value *jobs = list_within(all, "crons");
    struct value *special = list_within(all, "special");
    struct value *variables = list_within(all, "env");
    size_t start = managed_start(tab);

    for (size_t i = 0; i < tab->lines->count; i++) {
        const char *line = line_file_line(tab, i);
        const char *name = variable_in(tab->arena, line);

        if (i < start && !str_is(line, MARKER))
            list_append(pre, tab->lines->items[i]);
        if (i < start || !name)
            continue;
        list_append(variables, value_map(tab->arena));
        map_set_text(variables->items[variables->count - 1], "name", name);
        map_set_text(variables->items[variables->count - 1], "value", strchr(line, '=') + 1);
    }
    for (struct cron_job job = {.end = start}; next_job(tab, &job);)
        list_append(job.when->count == 1 ? special : jobs, describe_job(tab->arena, &job));
    return all;
}
