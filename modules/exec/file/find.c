/* file.find: the paths under a directory that meet some tests, and what is to be done with them. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/utf8.h"
#include "common/pattern/glob.h"
#include "fileserver/hash.h"
#include "modules/common/cmd/permitted.h"
#include "modules/exec/file/functions.h"
#include "system/file/edit.h"
#include "system/file/path.h"
#include "system/file/tree.h"
#include "system/tool.h"

static const char type_letters[] = "bcdpfls";
static const mode_t types[] = {S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFREG, S_IFLNK, S_IFSOCK};

struct range {
    double least;
    double most;
};

/* Each pointer is NULL if its test is not asked for. */
struct search {
    struct call *call;
    struct regex *regex;
    struct regex *iregex;
    struct regex *content;
    const char *types;
    const char *deleted_types;
    const struct value *uids;
    const struct value *gids;
    struct range size;
    struct range mtime;
    struct value *found;
};

static char type_letter(mode_t mode)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if ((mode & S_IFMT) == types[i])
            return type_letters[i];
    }
    return '?';
}

static const struct value *items_of(const struct call *call, const char *param)
{
    return strlist_split_at(call->arena,
                            strlist_join(strlist_from(call->arena, call_value(call, param)), ","), ", ");
}

static bool read_types(struct call *call, const char *param, const char **letters)
{
    if (!call_bool(call, param))
        return true;
    *letters = value_is(call_value(call, param), VALUE_BOOL) ? "f" : strlist_join(items_of(call, param), "");
    if (str_is(param, "delete") && strchr(*letters, 'a'))
        *letters = type_letters;
    return !(*letters)[strspn(*letters, type_letters)] ||
           error_set(call->err, "invalid file type in \"%s\"", *letters);
}

static bool read_ids(struct call *call, const char *param, const struct value **ids)
{
    const struct value *names = call_given(call, param) ? items_of(call, param) : NULL;
    struct value *found = value_list(call->arena);

    for (size_t i = 0; names && i < names->count; i++) {
        const char *text = strlist_at(names, i);
        const struct value *name = text[strspn(text, "0123456789")]
                                       ? names->items[i]
                                       : value_from_digits(call->arena, bytes_of(text));
        uint32_t id = str_is(param, "owner") ? perms_uid(name) : perms_gid(name);

        if (id == UINT32_MAX)
            return error_set(call->err, "no such %s \"%s\"", param, text);
        list_append(found, value_int(call->arena, id));
    }
    *ids = names ? found : NULL;
    return true;
}

/* +10m is at least that, -10m at most that, and 10m up to the next whole unit. */
static bool read_size(struct call *call, struct range *size)
{
    static const char units[] = "bkmgt";
    const char *text = call_cstring(call, "size");
    char *end;

    if (!text)
        return true;

    double number = fabs(strtod(text, &end));
    const char *unit = str_skip_words(end, 0);
    const char *power = *unit ? strchr(units, tolower((unsigned char)*unit)) : units;

    if (end == text || !power || (*unit && unit[1]))
        return error_set(call->err, "invalid size: \"%s\"", text);

    double scale = pow(1024, (double)(power - units));

    number = floor(number * scale);
    *size = (struct range){*text == '-' ? 0 : number, *text == '+'   ? INFINITY
                                                      : *text == '-' ? number
                                                                     : number + scale - 1};
    return true;
}

/* 1w2d is at least that old, and -1w2d at most. */
static bool read_mtime(struct call *call, struct range *mtime)
{
    static const char units[] = "wdhms";
    static const double lengths[] = {604800, 86400, 3600, 60, 1};
    const char *text = call_cstring(call, "mtime");
    double seconds = 0;

    if (!text)
        return true;

    const char *rest = text + strspn(text, "+- ");

    do {
        char *end;
        double number = strtod(rest, &end);
        const char *letter = str_skip_words(end, 0);
        const char *unit =
            isdigit((unsigned char)*rest) && *letter ? strchr(units, tolower((unsigned char)*letter)) : NULL;

        if (!unit)
            return error_set(call->err, "invalid time interval: '%s'", text);
        seconds += number * lengths[unit - units];
        rest = str_skip_words(letter + 1, 0);
    } while (*rest);
    *(*text == '-' ? &mtime->least : &mtime->most) = (double)time(NULL) - seconds;
    return true;
}

static bool read_regex(struct call *call, const char *param, unsigned flags, struct regex **regex)
{
    if (call_given(call, param))
        *regex = regex_compile(call->arena, call_bytes(call, param), flags, call->err);
    return *regex || !call_given(call, param);
}

static bool is_within(struct range range, int64_t number)
{
    return (double)number >= range.least && (double)number <= range.most;
}

static bool has_name(const struct search *search, struct bytes name)
{
    const struct call *call = search->call;

    return (!call_given(call, "name") || glob_matches(call_bytes(call, "name"), name)) &&
           (!call_given(call, "iname") || glob_matches(utf8_lowered(call->arena, call_bytes(call, "iname")),
                                                       utf8_lowered(call->arena, name))) &&
           (!search->regex || regex_test(search->regex, name, REGEX_AT_START)) &&
           (!search->iregex || regex_test(search->iregex, name, REGEX_AT_START));
}

static bool has_content(const struct search *search, const char *path)
{
    struct arena *scratch = arena_new();
    struct bytes content;
    struct error unreadable;
    bool found = file_read(scratch, path, &content, &unreadable) &&
                 regex_test(search->content, utf8_valid(content) ? content : edit_as_text(scratch, content),
                            REGEX_ANYWHERE);

    arena_free(scratch);
    return found;
}

/* A link matches its own type and its target's; its size, time and owner are the target's. */
static bool test_node(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct search *search = argument;
    const struct call *call = search->call;
    const char *wanted_types[] = {search->types, search->deleted_types};
    struct stat status = *node->status;

    node->prune = call_given(call, "maxdepth") && node->depth >= call_int(call, "maxdepth");
    if (node->depth < call_int(call, "mindepth") || !has_name(search, bytes_of(path_last_part(node->path))))
        return true;
    if (S_ISLNK(status.st_mode) && stat(node->path, &status) == -1)
        status = *node->status;
    for (size_t i = 0; i < COUNT_OF(wanted_types); i++) {
        if (wanted_types[i] && !strchr(wanted_types[i], type_letter(status.st_mode)) &&
            !strchr(wanted_types[i], type_letter(node->status->st_mode)))
            return true;
    }
    if (is_within(search->size, status.st_size) && is_within(search->mtime, status.st_mtime) &&
        (!search->uids ||
         list_contains(search->uids, &(struct value){VALUE_INT, .integer = status.st_uid})) &&
        (!search->gids ||
         list_contains(search->gids, &(struct value){VALUE_INT, .integer = status.st_gid})) &&
        (!search->content || (S_ISREG(status.st_mode) && has_content(search, node->path))))
        list_append_text(search->found, node->path);
    return true;
}

static struct value *field_of(struct call *call, const char *path, const struct stat *status,
                              const char *field)
{
    struct arena *arena = call->arena;

    if (str_is(field, "path") || str_is(field, "name"))
        return value_text(arena, str_is(field, "name") ? path_last_part(path) : path);
    if (str_is(field, "size") || str_is(field, "mtime"))
        return value_int(arena, str_is(field, "size") ? status->st_size : status->st_mtime);
    if (str_is(field, "type"))
        return value_printf(arena, "%c", type_letter(status->st_mode));
    if (str_is(field, "mode"))
        return value_int(arena, status->st_mode & ACCESSPERMS);
    if (str_is(field, "user"))
        return perms_user_name(arena, status->st_uid);
    if (str_is(field, "group"))
        return perms_group_name(arena, status->st_gid);
    if (str_is(field, "md5"))
        return text_or_failure(call,
                               S_ISREG(status->st_mode) ? hash_of_file(arena, path, "md5", call->err) : "");
    return call_refuse(call, "cannot print \"%s\"", field);
}

static bool print(struct call *call, const char *path, const struct value *fields, struct value *results)
{
    struct value *row = value_list(call->arena);
    struct stat status;

    if (stat(path, &status) == -1 && lstat(path, &status) == -1)
        return true;
    for (size_t i = 0; i < fields->count; i++) {
        const struct value *field = field_of(call, path, &status, strlist_at(fields, i));

        if (!field)
            return false;
        list_append(row, field);
    }
    list_append(results, row->count == 1 ? row->items[0] : row);
    return true;
}

/* The command is split before the path goes in, so that a file's name is never more than one word. */
static bool execute(struct call *call, const char *path, struct value *results)
{
    struct value *words = command_split_permitted(call, "exec");
    struct process_result result;

    for (size_t i = 0; words && i < words->count; i++) {
        struct bytes rest = words->items[i]->text;
        struct bytes before;
        struct buffer word = {0};

        while (bytes_cut(rest, BYTES("{}"), &before, &rest))
            buffer_printf(&word, "%.*s%s", BYTES_ARGS(before), path);
        buffer_add(&word, before);
        words->items[i] = value_from_buffer(call->arena, &word);
    }
    if (!words || !tool_run(call, &(struct tool){words, .cwd = "."}, &result))
        return false;
    call->retcode |= result.status != 0;
    list_append(results, value_printf(call->arena, "%s:\n%s\n", strlist_join(words, " "), result.out.data));
    return true;
}

/* In reverse order, so that a directory is deleted after its contents. */
static struct value *act(const struct search *search)
{
    struct call *call = search->call;
    const struct value *fields =
        call_bool(call, "print") ? items_of(call, "print") : STRLIST(call->arena, "path");
    bool prints = call_bool(call, "print") ||
                  list_contains(call_value(call, "actions"), value_text(call->arena, "print")) ||
                  (!search->deleted_types && !call_bool(call, "exec"));
    bool test = call_bool(call, "test");
    struct value *results = value_list(call->arena);

    for (size_t i = search->found->count; i-- > 0;) {
        const char *path = strlist_at(search->found, i);

        if ((prints && !print(call, path, fields, results)) ||
            (call_bool(call, "exec") && !test && !execute(call, path, results)))
            return NULL;
        if (call->retcode && search->deleted_types) /* the command may have been to save a copy */
            return call_fail(call, "the command failed for %s, so no more is deleted", path);
        if (search->deleted_types && !test && !tree_remove(path, call->err))
            return NULL;
        if (search->deleted_types || (test && !prints))
            list_append_text(results, path);
    }
    list_sort(results);
    return results;
}

/* A test that a template has left blank would let every file through. */
static bool check_tests(struct call *call)
{
    static const char *const tests[] = {"name",  "iname", "regex", "iregex", "type",    "owner",
                                        "group", "size",  "mtime", "grep",   "mindepth"};

    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct value *given = call_given(call, tests[i]);

        if (call_was_passed(call, tests[i]) && (!given || value_is_text(given, "")))
            return error_set(call->err, "the argument '%s' is blank", tests[i]);
    }
    return true;
}

struct value *find_files(struct call *call)
{
    const struct value *actions = strlist_from(call->arena, call_value(call, "actions"));
    const struct value *roots = strlist_glob(call->arena, path_argument(call, "path"));
    struct search search = {call, .deleted_types = strlist_has(actions, "delete") ? "f" : NULL,
                            .size = {0, INFINITY}, .mtime = {-INFINITY, INFINITY},
                            .found = value_list(call->arena)};

    if (strlist_without(actions, STRLIST(call->arena, "delete", "print"))->count)
        return call_refuse(call, "after the path, only delete and print stand without a value");
    if (!check_tests(call) || !read_regex(call, "regex", 0, &search.regex) ||
        !read_regex(call, "iregex", REGEX_IGNORECASE, &search.iregex) ||
        !read_regex(call, "grep", 0, &search.content) || !read_types(call, "type", &search.types) ||
        !read_types(call, "delete", &search.deleted_types) || !read_ids(call, "owner", &search.uids) ||
        !read_ids(call, "group", &search.gids) || !read_size(call, &search.size) ||
        !read_mtime(call, &search.mtime))
        return NULL;
    for (size_t i = 0; i < roots->count; i++) {
        if (!tree_walk(&(struct tree_walk){strlist_at(roots, i), test_node, .argument = &search,
                                           .read_only = !search.deleted_types && !call_bool(call, "exec")},
                       call->err))
            return NULL;
    }
    return act(&search);
}
