/* Archives and compressed files. */
#include "modules/exec/admin/archive.h"

#include "common/base/file.h"
#include "common/format/shell.h"
#include "modules/exec/admin/source.h"

static struct value *archive_list(struct call *call)
{
    struct archive archive;

    if (!archive_describe(call, call_cstring(call, "name"), call_cstring(call, "archive_format"), NULL,
                          &archive))
        return NULL;
    archive.path = source_fetch(call, &(struct download){archive.path, call_cstring(call, "source_hash")});
    return archive.path ? archive_members(call, &archive) : NULL;
}

static struct value *archive_unzip(struct call *call)
{
    struct archive archive;
    const char *folder = call_cstring(call, "dest");

    if (!archive_describe(call, call_cstring(call, "zip_file"), "zip", call_cstring(call, "options"),
                          &archive))
        return NULL;
    archive.password = call_cstring(call, "password");
    return folder_make(folder, 0755, call->err) && archive_extract(call, &archive, folder)
               ? archive_members(call, &archive)
               : NULL;
}

/* Each of `sources` may be a glob, from `cwd`. */
static struct value *run_with_sources(struct call *call, struct value *words)
{
    const struct value *sources = words_from(call->arena, call_names(call, "sources"));
    const char *cwd = call_cstring(call, "cwd");

    for (size_t i = 0; i < sources->count; i++) {
        const struct value *found =
            *word_at(sources, i) == '/' ? words_glob(call->arena, word_at(sources, i)) : NULL;

        list_extend(words, value_truthy(found) ? found : WORDS(call->arena, word_at(sources, i)));
    }
    return tool_lines(call, &(struct tool){words, .user = call_cstring(call, "runas"), .cwd = cwd});
}

static struct value *archive_tar(struct call *call)
{
    const struct value *options = shell_split(call->arena, call_bytes(call, "options"), call->err);
    struct value *words = WORDS(call->arena, "tar");

    if (!options)
        return NULL;
    list_extend(words, options);
    WORDS_ADD(words, call_cstring(call, "tarfile"));
    words_add_option(words, "--directory", call_cstring(call, "dest"));
    return run_with_sources(call, words);
}

static struct value *archive_zip(struct call *call)
{
    return run_with_sources(call, WORDS(call->arena, "zip", "-r", call_cstring(call, "zip_file")));
}

/* gzip and gunzip. */
static struct value *archive_run_namesake(struct call *call)
{
    return tool_lines(call, &(struct tool){WORDS(call->arena, call->function->name, "--",
                                                 call_cstring(call, call->function->params[0].name)),
                                           .user = call_cstring(call, "runas")});
}

#define WHERE MAYBE_TEXT("cwd"), MAYBE_TEXT("runas"), LACKING("template", "None")

static const struct function functions[] = {
    {"gunzip", archive_run_namesake, PARAMS(NEEDS_TEXT("gzipfile"), KEYWORDS_ONLY, MAYBE_TEXT("runas")),
     "Decompress a file in place."},
    {"gzip", archive_run_namesake, PARAMS(NEEDS_TEXT("sourcefile"), KEYWORDS_ONLY, MAYBE_TEXT("runas")),
     "Compress a file in place."},
    {"list", archive_list,
     PARAMS(NEEDS_TEXT("name"), MAYBE_TEXT("archive_format"), KEYWORDS_ONLY, MAYBE_TEXT("source_hash"),
            LACKING("verbose", "False")),
     "List what a tar or zip file holds."},
    {"tar", archive_tar,
     PARAMS(NEEDS_TEXT("options"), NEEDS_TEXT("tarfile"), MAYBE_ANY("sources"), MAYBE_TEXT("dest"), WHERE),
     "Run tar, with options that end in f."},
    {"unzip", archive_unzip,
     PARAMS(NEEDS_TEXT("zip_file"), NEEDS_TEXT("dest"), LACKING("excludes", "None"), MAYBE_TEXT("options"),
            KEYWORDS_ONLY, SECRET("password", PARAM_CSTRING, "None")),
     "Extract a zip file."},
    ALIAS("cmd_unzip", "unzip"),
    {"zip", archive_zip, PARAMS(NEEDS_TEXT("zip_file"), REQUIRED("sources", PARAM_ANY), KEYWORDS_ONLY, WHERE),
     "Make a zip file."},
    ALIAS("cmd_zip", "zip"),
    {0},
};

const struct module exec_archive = {"archive", functions};
