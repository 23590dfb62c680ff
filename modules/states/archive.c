/* Archives, extracted. */
#include "modules/exec/admin/archive.h"

#include <errno.h>
#include <unistd.h>

#include "crypto/digest.h"
#include "modules/exec/file/tree.h"
#include "modules/states/file/common.h"
#include "store/files/hash.h"
#include "transport/client/http.h"

enum {
    TRIMMED_COUNT = 100,
};

struct extraction {
    struct call *call;
    const char *folder;
    struct perms owner;
    struct origin origin;
    struct archive archive;
    const struct value *members;
    struct value *tops; /* {name: whether it is a folder} */
    struct value *changes;
};

static bool read_members(struct extraction *job)
{
    struct call *call = job->call;

    job->archive.path = origin_fetch(call, &job->origin);
    job->members = job->archive.path ? archive_members(call, &job->archive) : NULL;
    for (size_t i = 0; job->members && i < job->members->count; i++) {
        const char *member = word_at(job->members, i);
        const char *name = path_normalized(call->arena, member);
        const char *top = str_before(call->arena, name, "/");

        if (*name == '/' || str_is(top, ".."))
            return error_set(call->err, "The archive holds %s, which lies outside its own folder", member);
        if (!str_is(top, "."))
            map_set(job->tops, top, value_bool(!str_is(top, name) || str_ends(member, "/")));
    }
    if (job->members && call_bool(call, "enforce_toplevel") &&
        (job->tops->count > 1 || (job->tops->count && !job->tops->entries[0].value->boolean)))
        return error_set(call->err, "Archive does not have a single top-level directory. To allow this "
                                    "archive to be extracted, set 'enforce_toplevel' to False.");
    return job->members != NULL;
}

/* Sets `lacks_some`. What is of the wrong kind is removed under `force`, and otherwise a failure. */
static bool compare_members(const struct extraction *job, bool *lacks_some)
{
    struct call *call = job->call;

    for (size_t i = 0; i < job->members->count; i++) {
        const char *member = word_at(job->members, i);
        const char *path = path_normalized(call->arena, path_join(call->arena, job->folder, member));
        mode_t type = path_type(path, false);
        bool is_wrong = type && (str_ends(member, "/") ? !folder_exists(path) : type == S_IFDIR);

        *lacks_some |= !type || is_wrong;
        if (is_wrong && !call_bool(call, "force"))
            return error_set(
                call->err,
                "%s exists, and is of another kind than in the archive. Set 'force' to True to replace it.",
                path);
        if (is_wrong && !call_is_dry(call) && !tree_remove(path, call->err))
            return false;
    }
    return true;
}

/* Where the hash of the archive that was last extracted there is kept. */
static const char *record_path(const struct extraction *job)
{
    struct arena *arena = job->call->arena;

    return arena_printf(
        arena, "%s/archive_hash/%s", job->call->host->config->cachedir,
        digest_sha256_hex(arena, bytes_of(arena_printf(arena, "%s %s", job->folder, job->origin.url))));
}

static const char *hash_of_source(const struct extraction *job)
{
    return job->origin.hash    ? job->origin.hash
           : job->archive.path ? hash_of_file(job->call->arena, job->archive.path, "sha256", job->call->err)
                               : NULL;
}

static bool is_as_recorded(const struct extraction *job)
{
    struct bytes recorded;

    return file_read(job->call->arena, record_path(job), &recorded, job->call->err) &&
           str_is(recorded.data, hash_of_source(job));
}

static bool record(const struct extraction *job)
{
    struct call *call = job->call;
    const char *hash = hash_of_source(job);

    return hash && folder_make(path_parent(call->arena, record_path(job)), 0700, call->err) &&
           file_replace(record_path(job), bytes_of(hash), 0600, call->err);
}

static bool clean(const struct extraction *job)
{
    struct call *call = job->call;

    if (call_bool(call, "clean_parent"))
        return tree_remove(job->folder, call->err);
    for (size_t i = 0; call_bool(call, "clean") && i < job->tops->count; i++) {
        if (!tree_remove(path_join(call->arena, job->folder, key_at(job->tops, i)), call->err))
            return false;
    }
    return true;
}

static bool extract(const struct extraction *job)
{
    struct call *call = job->call;
    const struct value *trim = call_value(call, "trim_output");
    double most = trim->type == VALUE_INT ? (double)trim->integer
                  : value_truthy(trim)    ? TRIMMED_COUNT
                                          : job->members->count;
    struct value *shown = list_within(job->changes, "extracted_files");

    for (size_t i = 0; i < job->members->count && (double)i < most; i++)
        list_append(shown, job->members->items[i]);
    if (!folder_exists(job->folder))
        map_set(job->changes, "directories_created", WORDS(call->arena, job->folder));
    return call_is_dry(call) ||
           (clean(job) && perms_make_folders(call->arena, job->folder, &job->owner, call->err) &&
            archive_extract(call, &job->archive, job->folder) && record(job));
}

static bool give_to_owner(void *argument, struct tree_node *node, struct error *err)
{
    const struct extraction *job = argument;

    if (!perms_differences(job->call->arena, &job->owner, node->status)->count)
        return true;
    map_set(job->changes, "updated ownership", value_bool(true));
    return call_is_dry(job->call) || perms_enforce(node->handle, &job->owner, node->status, false, err);
}

static bool enforce_owner(struct extraction *job)
{
    struct call *call = job->call;
    const char *only = call_cstring(call, "enforce_ownership_on");
    size_t count = !job->owner.user && !job->owner.group ? 0 : only ? 1 : job->tops->count;

    for (size_t i = 0; i < count; i++) {
        const char *root = only ? only : path_join(call->arena, job->folder, key_at(job->tops, i));
        mode_t type = path_type(root, false);

        /* A walk would follow it, and a link in an archive may point anywhere. */
        if (type && type != S_IFLNK &&
            !tree_walk(&(struct tree_walk){root, give_to_owner, .argument = job}, call->err))
            return false;
    }
    return true;
}

static bool prepare(struct extraction *job)
{
    struct call *call = job->call;
    struct origin_request request = {call_value(call, "source"),
                                     call_saltenv(call),
                                     call_cstring(call, "source_hash"),
                                     call_cstring(call, "source_hash_name"),
                                     .skips_verifying = call_bool(call, "skip_verify"),
                                     .unverified_tls = !call_bool(call, "verify_ssl"),
                                     .uses_etag = call_bool(call, "use_etag")};

    if (!arguments_perms(call, NULL, &job->owner) || !origin_find(call, &request, &job->origin) ||
        !archive_describe(call, job->origin.url, call_cstring(call, "archive_format"),
                          call_cstring(call, "options"), &job->archive))
        return false;
    job->archive.path = NULL;
    job->archive.password = call_cstring(call, "password");
    return true;
}

static struct value *settle(struct extraction *job)
{
    struct call *call = job->call;
    bool is_needed = call_bool(call, "overwrite");

    if (!read_members(job) || !compare_members(job, &is_needed))
        return NULL;
    is_needed |= call_bool(call, "source_hash_update") && !is_as_recorded(job);
    if ((is_needed && !extract(job)) || !enforce_owner(job))
        return NULL;
    if (!is_needed)
        return state_report(call, WORDS(call->arena, "All files in archive are already present"),
                            job->changes);
    return state_changes(state_changed(call, "%s %s to %s/",
                                       url_without_credentials(call->arena, job->origin.url),
                                       state_tense(call, "would be extracted", "extracted"), job->folder),
                         job->changes);
}

static struct value *archive_extracted(struct call *call)
{
    struct extraction job = {call, path_absolute_argument(call, "name"), .tops = value_map(call->arena),
                             .changes = value_map(call->arena)};
    const char *marker = call_cstring(call, "if_missing");

    if (!job.folder)
        return NULL;
    job.folder = path_normalized(call->arena, job.folder);
    if (marker && file_exists(marker))
        return state_good(call, "Path %s exists", marker);
    if (!prepare(&job))
        return call_is_dry(call) && call->err->code == ENOENT ? state_pending(call, "%s", call->err->text)
                                                              : NULL;
    if (call_bool(call, "skip_files_list_verify") && folder_exists(job.folder) && is_as_recorded(&job))
        return state_good(call, "The archive's hash is as it was when it was extracted");

    struct value *result = settle(&job);
    const char *cached = origin_cached(call, job.origin.url, call_saltenv(call));

    if (cached && !(call_bool(call, "keep_source") && call_bool(call, "keep")))
        unlink(cached);
    return result;
}

static const struct param params[] = {STATE_NAME,
                                      REQUIRED("source", PARAM_ANY),
                                      DOWNLOAD_PARAMS,
                                      SWITCH_OFF("source_hash_update"),
                                      SWITCH_OFF("skip_files_list_verify"),
                                      SWITCH_ON("keep_source"),
                                      SWITCH_ON("keep"),
                                      SECRET("password", PARAM_CSTRING, "None"),
                                      MAYBE_TEXT("options"),
                                      SWITCH_OFF("force"),
                                      SWITCH_OFF("overwrite"),
                                      SWITCH_OFF("clean"),
                                      SWITCH_OFF("clean_parent"),
                                      MAYBE_ANY("user"),
                                      MAYBE_ANY("group"),
                                      MAYBE_TEXT("if_missing"),
                                      OPTIONAL("trim_output", PARAM_ANY, "False"),
                                      SWITCH_ON("enforce_toplevel"),
                                      MAYBE_TEXT("enforce_ownership_on"),
                                      MAYBE_TEXT("archive_format"),
                                      MAYBE_ANY("use_cmd_unzip"),
                                      LACKING("extract_perms", "True"),
                                      LACKING("list_options", "None"),
                                      STRAY_KEYWORDS,
                                      {0}};

static const struct function functions[] = {
    {"extracted", archive_extracted, params, "Extract a tar or zip file, unless all that it holds is there."},
    {0},
};

const struct module state_archive = {"archive", functions};
