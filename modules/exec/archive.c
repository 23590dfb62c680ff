/* The execution module archive: archives and compressed files. */
#include <unistd.h>

#include "common/base/redact.h"
#include "common/format/shell.h"
#include "common/process/user.h"
#include "modules/common/cmd/permitted.h"
#include "modules/exec/cp/cp.h"
#include "render/renderer.h"
#include "system/archive/tar_unzip.h"
#include "system/archive/zip_write.h"
#include "system/file/fetch.h"
#include "system/file/file_source.h"
#include "system/file/path.h"
#include "system/file/tree.h"

/* Lists the archive at the URL `name`. */
static bool fetch_and_list(struct call *call, const char *format, struct unpack_job *job)
{
    const char *url = call_cstring(call, "name");
    struct download download = {url, call_cstring(call, "source_hash"),
                                .use_etag = call_bool(call, "use_etag")};

    if (!archive_format_of(call->arena, format, url, &job->file.format, call->err))
        return false;
    job->file.path = fetch_to_cache(call, &download, cp_saltenv(call));

    bool ok = job->file.path && unpack_list(call, job);

    if (call_bool(call, "clean"))
        file_source_drop_cached(call, url, cp_saltenv(call));
    return ok || error_prefix(call->err, "Failed to list contents of %s", url_shown(call->arena, url));
}

static struct value *archive_list(struct call *call)
{
    struct unpack_job job = {.file.decompressor = command_split_permitted(call, "options"),
                             .options.strip = (size_t)call_int(call, "strip_components")};

    if (call_int(call, "strip_components") < 0)
        return call_fail(call, "strip_components cannot be negative");
    if (!job.file.decompressor || !fetch_and_list(call, call_cstring(call, "archive_format"), &job))
        return NULL;

    struct value *summary = unpack_summary(call->arena, &job);
    struct value *names = map_get(summary, "dirs");

    if (call_bool(call, "verbose"))
        return summary;
    list_extend(names, map_get(summary, "files"));
    list_extend(names, map_get(summary, "links"));
    list_sort(names);
    return names;
}

static struct value *archive_is_encrypted(struct call *call)
{
    struct unpack_job job = {0};

    return fetch_and_list(call, "zip", &job) ? value_bool(job.is_encrypted) : NULL;
}

/* An argument's words, each rendered if `template` is given. */
static struct value *rendered(struct call *call, struct value *words)
{
    for (size_t i = 0; argument_text(call, "template") && i < words->count; i++) {
        struct render_source source = {call->host, words->items[i]->text, "the path"};

        words->items[i] =
            renderer_run_template(call->arena, &source, call_cstring(call, "template"), call->err);
        if (!words->items[i])
            return NULL;
    }
    return words;
}

/* A glob is relative to `cwd`. A glob that matches nothing is passed on, for the program to report. */
static struct value *sources_of(struct call *call)
{
    const struct value *sources = rendered(call, argument_strlist(call, "sources"));
    const char *cwd = argument_text(call, "cwd");
    struct value *paths = sources ? value_list(call->arena) : NULL;

    for (size_t i = 0; sources && i < sources->count; i++) {
        const char *source = strlist_at(sources, i);
        const char *prefix = *source == '/' || !cwd ? "" : arena_printf(call->arena, "%s/", cwd);
        const struct value *found =
            strlist_glob(call->arena, arena_printf(call->arena, "%s%s", prefix, source));

        if (!found->count || !strpbrk(source, "*?[") || (*source != '/' && !cwd))
            found = STRLIST(call->arena, arena_printf(call->arena, "%s%s", prefix, source));
        for (size_t j = 0; j < found->count; j++) {
            const char *path = strlist_at(found, j) + strlen(prefix);

            /* Whoever can write there could name a file like an option. */
            list_append(paths,
                        value_printf(call->arena, "%s%s", *path == '-' && *source != '-' ? "./" : "", path));
        }
    }
    return paths;
}

/* The lines that it prints, on either stream. Only a job has an exit code to fail by. */
static struct value *run_program(struct call *call, const struct value *words, const struct value *env,
                                 const char *cwd)
{
    struct process_result result;

    if (!words || !tool_run(call,
                            &(struct tool){words, env ? env : archiver_environment(call->arena),
                                           call_cstring(call, "runas"), cwd},
                            &result))
        return NULL;
    call->retcode = result.status;
    if (result.status != 0 && (!call->direct || str_is(strlist_at(words, 0), "unzip")))
        return call_fail(call, "%s ended with status %d: %s", strlist_at(words, 0), result.status,
                         str_trimmed(call->arena, bytes_trim(result.err).len ? result.err : result.out));
    return strlist_split_at(call->arena, arena_printf(call->arena, "%s%s", result.err.data, result.out.data),
                            "\n");
}

/* The program, and the argument `options`. */
static struct value *command_with_options(struct call *call, const char *program)
{
    struct value *words = shell_split(call->arena, call_bytes(call, "options"), call->err);

    if (words)
        list_insert(words, 0, value_text(call->arena, program));
    return words;
}

/* The path as a program that starts in `cwd` resolves it. */
static const char *seen_from(struct arena *arena, const char *cwd, const char *path)
{
    return *path == '/' ? path : path_join(arena, cwd ? cwd : "/", path);
}

static bool check_path(struct call *call, const char *cwd, const char *path)
{
    return tool_check_path(call, call_cstring(call, "runas"), seen_from(call->arena, cwd, path));
}

/* The real programs follow any link. An archive that cannot be listed is left for them to report. */
static bool check_destination(struct call *call, struct unpack_job *job, const char *dir)
{
    if (tool_drops_root(call, call_cstring(call, "runas")))
        return true;
    if (!unpack_options_parse(call->arena, job->file.format, call_cstring(call, "options"), &job->options,
                              call->err) ||
        !unpack_list(call, job))
        job->count = 0;
    job->options.for_program = value_list(call->arena);
    return unpack_check_destination(call->arena, job, dir, NULL, call->err);
}

static bool check_node(UNUSED void *argument, struct tree_node *node, struct error *err)
{
    return (!S_ISLNK(node->status->st_mode) && node->status->st_nlink == 1) ||
           location_check(node->path, err);
}

/* `dir` is where the program looks for them. zip stores what each link leads to, and tar the link. */
static struct value *run_with_sources(struct call *call, struct value *words, const char *dir)
{
    const struct value *sources = sources_of(call);
    bool follows = str_is(strlist_at(words, 0), "zip") && !tool_drops_root(call, call_cstring(call, "runas"));

    for (size_t i = 0; sources && i < sources->count; i++) {
        const char *path = seen_from(call->arena, dir, strlist_at(sources, i));

        if (follows && file_exists(path)
                ? !tree_walk(&(struct tree_walk){path, check_node, .follows = true}, call->err)
                : !check_path(call, dir, path_parent(call->arena, path)))
            return NULL;
    }
    if (!sources)
        return NULL;
    list_extend(words, sources);
    return run_program(call, words, NULL, call_cstring(call, "cwd"));
}

static bool tar_extracts(const struct value *words)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = strlist_at(words, i);

        if (str_starts(word, "--") ? str_starts(word, "--ext") || str_is(word, "--get")
                                   : (i == 1 || *word == '-') && strchr(word, 'x'))
            return true;
    }
    return false;
}

/* Where tar will be once it has read its options, where each -C is relative to the one before. */
static const char *tar_directory(struct arena *arena, const char *dir, const struct value *words)
{
    for (size_t i = 1; i < words->count; i++) {
        const char *word = strlist_at(words, i);

        if (str_is(word, "-C") || str_is(word, "--directory"))
            dir = seen_from(arena, dir, strlist_at(words, ++i));
        else if (str_starts(word, "-C") || str_starts(word, "--directory="))
            dir = seen_from(arena, dir, word + strlen(word[1] == 'C' ? "-C" : "--directory="));
    }
    return dir;
}

static struct value *archive_tar(struct call *call)
{
    struct value *words = command_with_options(call, "tar");
    const char *cwd = argument_text(call, "cwd");
    const struct value *paths =
        rendered(call, STRLIST(call->arena, call_cstring(call, "tarfile"), argument_text(call, "dest")));

    if (!words || !paths || !rendered(call, words))
        return NULL;
    if (words->count == 1)
        return call_refuse(call, "options is empty: tar needs at least an action, such as cf or xf");

    struct unpack_job job = {{seen_from(call->arena, cwd, strlist_at(paths, 0)), FORMAT_TAR}};
    const char *dir = seen_from(call->arena, tar_directory(call->arena, cwd, words), strlist_at(paths, 1));

    if (!check_path(call, cwd, job.file.path) || (tar_extracts(words) && !check_destination(call, &job, dir)))
        return NULL;
    list_append(words, paths->items[0]);
    strlist_add_option(words, "--directory", paths->count > 1 ? strlist_at(paths, 1) : NULL);
    return run_with_sources(call, words, dir);
}

static struct value *archive_cmd_zip(struct call *call)
{
    struct value *words = rendered(call, STRLIST(call->arena, "zip", "-r", call_cstring(call, "zip_file")));
    const char *cwd = argument_text(call, "cwd");

    if (!words)
        return NULL;

    const char *path = strlist_at(words, 2);

    if (!strchr(path_last_part(path), '.')) /* as zip does */
        path = arena_printf(call->arena, "%s.zip", path);
    return check_path(call, cwd, path) ? run_with_sources(call, words, cwd) : NULL;
}

/* gzip and gunzip. */
static struct value *archive_run_same_name(struct call *call)
{
    struct value *words = command_with_options(call, call->function->name);

    if (!words ||
        !rendered(call, STRLIST_ADD(words, "--", call_cstring(call, call->function->params[0].name))) ||
        !check_path(call, NULL, strlist_at(words, words->count - 1)))
        return NULL;
    return run_program(call, words, NULL, NULL);
}

static struct value *trimmed(struct call *call, struct value *names)
{
    return names ? unpack_trim(names, call_value(call, "trim_output"), true, call->err) : NULL;
}

static struct value *archive_cmd_unzip(struct call *call)
{
    struct value *words = command_with_options(call, "unzip");
    struct value *excludes = argument_strlist(call, "excludes");
    const struct value *paths =
        rendered(call, STRLIST(call->arena, call_cstring(call, "zip_file"), call_cstring(call, "dest")));

    if (!words || !paths || !rendered(call, words) || !rendered(call, excludes))
        return NULL;

    struct unpack_job job = {{seen_from(call->arena, NULL, strlist_at(paths, 0)), FORMAT_ZIP}};

    if (!check_destination(call, &job, seen_from(call->arena, NULL, strlist_at(paths, 1))))
        return NULL;
    STRLIST_ADD(words, strlist_at(paths, 0), "-d", strlist_at(paths, 1), excludes->count ? "-x" : NULL);
    list_extend(words, excludes);
    return trimmed(
        call, run_program(call, words, unzip_environment(call->arena, call_cstring(call, "password")), NULL));
}

/* Does `work` with the rights of `runas`, if that is given. */
static struct value *as_user(struct call *call, struct value *work(struct call *, const struct value *),
                             const struct value *paths)
{
    struct former_user former;

    if (!paths || !argument_text(call, "runas"))
        return paths ? work(call, paths) : NULL;
    if (!user_borrow(call->arena, call_cstring(call, "runas"), &former, call->err))
        return NULL;

    struct value *result = work(call, paths);

    user_give_back(&former);
    return result;
}

/* `paths` are the archive and the destination. */
static struct value *unzip(struct call *call, const struct value *paths)
{
    struct unpack_job job = {{strlist_at(paths, 0), FORMAT_ZIP, argument_text(call, "password")}};
    struct unpack_owner owner = {(uid_t)-1, (gid_t)-1};

    if (!unpack_options_parse(call->arena, FORMAT_ZIP, call_cstring(call, "options"), &job.options,
                              call->err))
        return NULL;
    if (job.options.for_program)
        return call_refuse(call, "these options need archive.cmd_unzip");
    job.options.excluded_names = argument_strlist(call, "excludes");
    job.options.ignores_modes = !call_bool(call, "extract_perms");
    if (unpack_list(call, &job) && unpack_check(call->arena, &job, call->err) &&
        unpack_check_destination(call->arena, &job, strlist_at(paths, 1), NULL, call->err) &&
        dir_make(strlist_at(paths, 1), ACCESSPERMS, call->err) &&
        unpack_extract(call, &job, strlist_at(paths, 1), &owner))
        return unpack_names(call->arena, &job);
    error_format_prefix(call->err, "%s", job.file.path);
    return NULL;
}

static struct value *archive_unzip(struct call *call)
{
    struct value *paths = STRLIST(call->arena, call_cstring(call, "zip_file"), call_cstring(call, "dest"));

    return trimmed(call, as_user(call, unzip, rendered(call, paths)));
}

static struct value *zip(struct call *call, const struct value *paths)
{
    const char *cwd = argument_text(call, "cwd");
    struct value *sources = sources_of(call);

    if (cwd && *cwd != '/')
        return call_refuse(call, "cwd must be absolute");
    for (size_t i = 0; sources && i < sources->count; i++) {
        if (*strlist_at(sources, i) == '/')
            continue;
        if (!cwd)
            return call_refuse(call, "A source is a relative path, so cwd is required");
        sources->items[i] = value_text(call->arena, path_join(call->arena, cwd, strlist_at(sources, i)));
    }
    return sources ? zip_write(call->arena, strlist_at(paths, 0), sources, cwd ? cwd : "/", call->err) : NULL;
}

static struct value *archive_zip(struct call *call)
{
    return as_user(call, zip, rendered(call, STRLIST(call->arena, call_cstring(call, "zip_file"))));
}

#define AS_WHOM OPTIONAL("template", PARAM_CSTRING, "None"), OPTIONAL("runas", PARAM_CSTRING, "None")
/* clang-format off */
#define FETCH_PARAMS                                \
    OPTIONAL("saltenv", PARAM_CSTRING, "None"),     \
    OPTIONAL("source_hash", PARAM_CSTRING, "None"), \
    OPTIONAL("use_etag", PARAM_BOOL, "False")

#define ZIP_PARAMS                                  \
    REQUIRED("zip_file", PARAM_CSTRING),            \
    REQUIRED("sources", PARAM_ANY),                 \
    OPTIONAL("template", PARAM_CSTRING, "None"),    \
    OPTIONAL("cwd", PARAM_CSTRING, "None"),         \
    OPTIONAL("runas", PARAM_CSTRING, "None")

#define UNZIP_PARAMS                                \
    REQUIRED("zip_file", PARAM_CSTRING),            \
    REQUIRED("dest", PARAM_CSTRING),                \
    OPTIONAL("excludes", PARAM_ANY, "None"),        \
    OPTIONAL("options", PARAM_CSTRING, "None"),     \
    AS_WHOM,                                        \
    OPTIONAL("trim_output", PARAM_ANY, "False"),    \
    SECRET("password", PARAM_CSTRING, "None")
/* clang-format on */

static const struct function functions[] = {
    {"cmd_unzip", archive_cmd_unzip, PARAMS(UNZIP_PARAMS), "Run unzip, and return its output."},
    {"cmd_zip", archive_cmd_zip, PARAMS(ZIP_PARAMS), "Run zip, and return its output."},
    {"gunzip", archive_run_same_name,
     PARAMS(REQUIRED("gzipfile", PARAM_CSTRING), AS_WHOM, OPTIONAL("options", PARAM_CSTRING, "None")),
     "Decompress a file in place."},
    {"gzip", archive_run_same_name,
     PARAMS(REQUIRED("sourcefile", PARAM_CSTRING), AS_WHOM, OPTIONAL("options", PARAM_CSTRING, "None")),
     "Compress a file in place."},
    {"is_encrypted", archive_is_encrypted,
     PARAMS(REQUIRED("name", PARAM_CSTRING), OPTIONAL("clean", PARAM_BOOL, "False"), FETCH_PARAMS),
     "Return whether a zip file needs a password."},
    {"list", archive_list,
     PARAMS(REQUIRED("name", PARAM_CSTRING), OPTIONAL("archive_format", PARAM_CSTRING, "None"),
            OPTIONAL("options", PARAM_CSTRING, "None"), OPTIONAL("strip_components", PARAM_INT, "None"),
            OPTIONAL("clean", PARAM_BOOL, "False"), OPTIONAL("verbose", PARAM_BOOL, "False"), FETCH_PARAMS),
     "List what a tar, zip or rar file holds. options is a command that decompresses it."},
    {"tar", archive_tar,
     PARAMS(REQUIRED("options", PARAM_CSTRING), REQUIRED("tarfile", PARAM_CSTRING),
            OPTIONAL("sources", PARAM_ANY, "None"), OPTIONAL("dest", PARAM_CSTRING, "None"),
            OPTIONAL("cwd", PARAM_CSTRING, "None"), AS_WHOM),
     "Run tar, with options that end in f."},
    {"unzip", archive_unzip, PARAMS(UNZIP_PARAMS, OPTIONAL("extract_perms", PARAM_BOOL, "True")),
     "Extract a zip file, and return the names."},
    {"zip", archive_zip, PARAMS(ZIP_PARAMS, OPTIONAL("zip64", PARAM_BOOL, "False")),
     "Make a zip file, and return the names. It is ZIP64 whenever it needs to be."},
    {0},
};

const struct module exec_archive = {"archive", functions};
