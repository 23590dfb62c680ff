/* The state module archive: archive.extracted. */
#include <errno.h>
#include <unistd.h>

#include "common/base/redact.h"
#include "modules/common/cmd/permitted.h"
#include "modules/states/archive/hash_record.h"
#include "modules/states/common/report.h"
#include "modules/states/file/common.h"
#include "modules/states/file/managed_paths.h"
#include "system/archive/destination.h"
#include "system/archive/unpack.h"
#include "system/file/path.h"
#include "system/file/tree.h"

struct extraction {
    struct call *call;
    const char *dir;
    struct perms owner;
    struct file_source source;
    struct unpack_job archive;
    struct value *tops; /* {name: True} of what the archive puts in `dir` itself */
    bool holds_dir;     /* it has the member "./" */
    bool lacks_some;
    struct value *wrong; /* the paths that are of another type than in the archive */
    struct value *changes;
};

static bool has_hash(const struct extraction *job)
{
    return job->source.request.hash && !job->source.request.skips_verifying;
}

static bool check_arguments(struct call *call, const char *dir)
{
    const char *marker = call_cstring(call, "if_missing");
    const char *owned = call_cstring(call, "enforce_ownership_on");

    if (call_bool(call, "skip_files_list_verify") && call_bool(call, "skip_verify"))
        return error_set(call->err,
                         "skip_files_list_verify needs the archive's hash, so it excludes skip_verify");
    if (call_bool(call, "clean") && call_bool(call, "clean_parent"))
        return error_set(call->err, "clean and clean_parent exclude each other");
    if (file_exists(dir) && !dir_exists(dir))
        return error_set(call->err, "Cannot extract into %s: it is not a directory", dir);
    if (marker && *marker != '/')
        return error_set(call->err, "if_missing must be an absolute path");
    if (owned && !path_is_within(path_normalized(call->arena, owned), dir))
        return error_set(call->err, "enforce_ownership_on must be a path in %s", dir);
    return unpack_trim(value_list(call->arena), call_value(call, "trim_output"), false, call->err) != NULL;
}

static bool read_format(struct extraction *job)
{
    struct call *call = job->call;
    struct archive_file *file = &job->archive.file;
    struct unpack_options *options = &job->archive.options;

    file->password = argument_text(call, "password");
    file->decompressor = command_split_permitted(call, "list_options");
    if (!file->decompressor ||
        !archive_format_of(call->arena, argument_text(call, "archive_format"), job->source.url, &file->format,
                           call->err) ||
        !unpack_options_parse(call->arena, file->format, call_cstring(call, "options"), options, call->err))
        return false;
    if (file->format != FORMAT_ZIP)
        return (!file->password && !call_given(call, "excludes")) ||
               error_set(call->err, "'password' and 'excludes' are only for zip files");
    if (argument_text(call, "options") && call_given(call, "use_cmd_unzip") &&
        !call_bool(call, "use_cmd_unzip"))
        return error_set(call->err,
                         "options are for the unzip program, so they exclude use_cmd_unzip: False");
    /* A password stays in this process if it can. */
    if (call_bool(call, "use_cmd_unzip") && !options->for_program && !file->password)
        options->for_program = STRLIST(call->arena, options->drops_directories ? "-j" : NULL);
    options->excluded_names = argument_strlist(call, "excludes");
    options->ignores_modes = !call_bool(call, "extract_perms");
    return !options->for_program || !options->ignores_modes ||
           error_set(call->err, "unzip cannot honour 'extract_perms: False'");
}

static bool has_one_top(struct arena *arena, const struct unpack_job *archive)
{
    const struct value *summary = unpack_summary(arena, archive);

    return map_get(summary, "top_level_dirs")->count <= 1 && !map_get(summary, "top_level_files")->count;
}

/* Salt checks the names before any option but --strip-components, and what it accepts must pass here too. */
static bool check_toplevel(const struct extraction *job)
{
    struct call *call = job->call;
    struct unpack_job plain = {job->archive.file, {.strip = job->archive.options.strip}};

    return has_one_top(call->arena, &job->archive) ||
           (call_given(call, "options") && unpack_list(call, &plain) && has_one_top(call->arena, &plain)) ||
           error_set(call->err, "The archive's members are not all in one directory. To extract it anyway, "
                                "set enforce_toplevel: False");
}

static bool check_members(const struct extraction *job)
{
    struct call *call = job->call;
    const struct unpack_job *archive = &job->archive;
    /* Salt would write there, and tar would not; neither guess is safe. */
    bool refuses_absolute =
        archive->file.format == FORMAT_TAR && !call_given(call, "options") && !str_is(job->dir, "/");

    if (!archive->count && archive->left_out)
        return error_set(call->err, "the options leave none of the archive's members to extract");
    for (size_t i = 0; refuses_absolute && i < archive->count; i++) {
        if (*archive->members[i].name == '/')
            return error_set(call->err, "The archive holds %s, which lies outside its own directory",
                             archive->members[i].name);
    }
    return unpack_check(call->arena, archive, call->err) &&
           (!call_bool(call, "enforce_toplevel") || check_toplevel(job));
}

/* A link to a directory counts as a directory. */
static void compare_members(struct extraction *job)
{
    struct arena *arena = job->call->arena;
    struct value *seen = value_map(arena);

    /* Of two members with one name, the last counts. */
    for (size_t i = job->archive.count; i-- > 0;) {
        const struct archive_member *member = &job->archive.members[i];
        const char *name = member_path(arena, member->name);
        const char *path = path_join(arena, job->dir, name);
        mode_t wanted = member->status.st_mode;
        mode_t type = path_type(path, false);

        job->lacks_some |= !type;
        job->holds_dir |= str_is(name, ".");
        if (str_is(name, ".") || map_get(seen, name))
            continue;
        map_set(seen, name, value_bool(true));
        map_set(job->tops, str_before(arena, name, "/"), value_bool(true));
        if (type && (S_ISDIR(wanted)
                         ? !dir_exists(path)
                         : type == S_IFDIR || (!member->is_hard_link && S_ISLNK(wanted) != S_ISLNK(type))))
            list_append_text(job->wrong, path);
    }
    /* An archive need not name the directories that its members are in. */
    for (size_t i = 0; job->lacks_some && i < seen->count; i++) {
        const char *parent = path_parent(arena, map_key_text(seen, i));
        const char *path = path_join(arena, job->dir, parent);

        if (!strchr(map_key_text(seen, i), '/') || map_get(seen, parent))
            continue;
        map_set(seen, parent, value_bool(true));
        if (path_type(path, false) && !dir_exists(path))
            list_append_text(job->wrong, path);
    }
    list_sort(job->wrong);
    managed_paths_note(job->call, job->dir, seen);
}

static bool is_link_in_archive(const struct extraction *job, const char *path)
{
    struct arena *arena = job->call->arena;

    for (const struct archive_member *member = job->archive.members;
         member < job->archive.members + job->archive.count; member++) {
        if (S_ISLNK(member->status.st_mode) &&
            str_is(path, path_join(arena, job->dir, member_path(arena, member->name))))
            return true;
    }
    return false;
}

/* The paths to remove before the archive is extracted, or NULL. */
static struct value *plan_removals(const struct extraction *job)
{
    struct call *call = job->call;
    struct arena *arena = call->arena;
    bool cleans = call_bool(call, "clean") || call_bool(call, "clean_parent");
    struct value *paths = cleans ? value_list(arena) : job->wrong;

    if (!cleans && paths->count && !call_bool(call, "force"))
        return call_fail(call,
                         "These paths are of another file type than in the archive. To replace them, set "
                         "force: True\n- %s",
                         strlist_join(paths, "\n- "));
    if (call_bool(call, "clean_parent") && !job->tops->count)
        return call_fail(call, "The archive is empty, so clean_parent would remove everything");
    if (call_bool(call, "clean_parent") && path_type(job->dir, false))
        list_append_text(paths, job->dir);
    for (size_t i = 0; call_bool(call, "clean") && i < job->tops->count; i++) {
        const char *path = path_join(arena, job->dir, map_key_text(job->tops, i));

        STRLIST_ADD(paths, path_type(path, false) ? path : NULL);
    }
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = strlist_at(paths, i);

        if (path_type(path, false) == S_IFLNK) {
            if (cleans && dir_exists(path) && !is_link_in_archive(job, path))
                return call_fail(call, "%s is a link to a directory, which cleaning would replace", path);
        } else if (path_is_within(path_resolved(arena, job->archive.file.path), path_resolved(arena, path))) {
            return call_fail(call, "%s would be removed, and the archive itself with it", path);
        }
    }
    return paths;
}

static struct value *shown_names(const struct extraction *job)
{
    struct call *call = job->call;
    struct value *names = unpack_names(call->arena, &job->archive);
    bool is_tar = job->archive.file.format == FORMAT_TAR;

    for (size_t i = 0; is_tar && !call_given(call, "options") && i < names->count; i++)
        names->items[i] = value_text(call->arena, path_without_last_slash(call->arena, strlist_at(names, i)));
    return unpack_trim(names, call_value(call, "trim_output"), !is_tar, call->err);
}

static bool make_room(const struct extraction *job, const struct value *removals)
{
    struct call *call = job->call;

    for (size_t i = 0; i < removals->count; i++) {
        if (!backup_before_replacing(call, strlist_at(removals, i)) ||
            !tree_remove(strlist_at(removals, i), call->err))
            return false;
    }
    return unpack_back_up(call, &job->archive, job->dir);
}

static bool extract(const struct extraction *job)
{
    struct call *call = job->call;
    const struct value *removals = plan_removals(job);
    bool owns_all = !call_given(call, "enforce_ownership_on");
    struct unpack_owner owner = {owns_all ? job->owner.uid : (uid_t)-1,
                                 owns_all ? job->owner.gid : (gid_t)-1};
    struct perms dir_owner = {.user = job->owner.user, .uid = job->owner.uid, .gid = (gid_t)-1, .mode = -1};

    if (!removals || !unpack_check_destination(call->arena, &job->archive, job->dir, removals, call->err) ||
        ((removals->count || job->archive.is_encrypted) && !unpack_check_content(&job->archive, call->err)))
        return false;
    if (removals->count)
        map_set(job->changes, "removed", removals);
    if (!dir_exists(job->dir) || call_bool(call, "clean_parent"))
        map_set(job->changes, "directories_created",
                STRLIST(call->arena, path_join(call->arena, job->dir, "")));
    if (!call_is_test(call) && !make_room(job, removals))
        return false;
    if (!call_is_test(call) && !(perms_make_dirs(call->arena, job->dir, &dir_owner, call->err) &&
                                 unpack_extract(call, &job->archive, job->dir, &owner))) {
        if (map_get(job->changes, "directories_created") && file_remove(job->dir, &(struct error){0}))
            map_remove(job->changes, "directories_created");
        return false;
    }
    map_set(job->changes, "extracted_files", shown_names(job));
    if (owner.made_difference)
        map_set(job->changes, "updated ownership", value_bool(true));
    return true;
}

static bool give_to_owner(void *argument, struct tree_node *node, struct error *err)
{
    const struct extraction *job = argument;
    struct arena *arena = job->call->arena;
    struct perms owner = perms_for_link(arena, job->dir, node->path, node->status, job->owner);

    if (!perms_differences(arena, &owner, node->status)->count)
        return true;
    map_set(job->changes, "updated ownership", value_bool(true));
    return call_is_test(job->call) || (node->at ? perms_enforce_at(node->at, node->path, &owner, err)
                                                : perms_enforce(node->path, &owner, false, err));
}

/*
 * Changes a path's owner. A link is never followed, since a link from an archive may point anywhere. A link
 * in the place of a directory is left alone.
 */
static bool set_owner(struct extraction *job, const char *path, bool is_deep)
{
    struct call *call = job->call;
    struct stat status;

    if (lstat(path, &status) == -1)
        return call_is_test(call) || error_errno(call->err, "cannot set the owner of %s", path);
    if (S_ISLNK(status.st_mode) && dir_exists(path) && !is_link_in_archive(job, path))
        return true;
    if (!is_deep && directory_is_shared(&status))
        return true;
    /* A directory last, so that its new owner cannot plant anything meanwhile. */
    if (is_deep && S_ISDIR(status.st_mode))
        return tree_walk(&(struct tree_walk){path, NULL, give_to_owner, job}, call->err);
    return give_to_owner(job, &(struct tree_node){path, .status = &status}, call->err);
}

static bool enforce_owner(struct extraction *job)
{
    struct call *call = job->call;
    const char *only = call_cstring(call, "enforce_ownership_on");

    if (!job->owner.user && !job->owner.group)
        return true;
    if (only)
        return set_owner(job, path_normalized(call->arena, only), true);
    for (size_t i = 0; i < job->tops->count; i++) {
        if (!set_owner(job, path_join(call->arena, job->dir, map_key_text(job->tops, i)), true))
            return false;
    }
    return !job->holds_dir || set_owner(job, job->dir, false);
}

static struct value *ensure(struct extraction *job)
{
    struct call *call = job->call;
    const char *shown = url_shown(call->arena, job->source.url);

    job->archive.file.path = file_source_fetch(call, &job->source);
    if (!job->archive.file.path)
        return NULL;
    if (!unpack_list(call, &job->archive))
        return call_fail(call, "Failed to list contents of %s: %s", shown, call->err->text);
    if (!check_members(job))
        return NULL;
    compare_members(job);

    bool is_updated =
        call_bool(call, "source_hash_update") && has_hash(job) &&
        hash_record_compare(call, job->dir, &job->source, job->archive.file.path) == RECORD_OTHER;
    bool is_needed = job->lacks_some || job->wrong->count || is_updated || call_bool(call, "overwrite");
    /*
     * Without source_hash_update, other bytes under the same names are not extracted, and must not pass for
     * it.
     */
    bool is_recorded =
        has_hash(job) && !call_is_test(call) && (is_needed || call_bool(call, "source_hash_update"));

    if ((is_needed && !extract(job)) || !enforce_owner(job) ||
        (is_recorded && !hash_record_save(call, job->dir, &job->source)))
        return state_changes(state_failed(call, "%s", call->err->text), job->changes);
    if (!is_needed)
        return state_report(call, STRLIST(call->arena, "Every member of the archive is already in place"),
                            job->changes);
    return state_changes(state_changed(call, "%s %s to %s%s", shown,
                                       state_tense(call, "would be extracted", "extracted"),
                                       path_join(call->arena, job->dir, ""),
                                       job->lacks_some ? ", because some of its members were missing"
                                       : is_updated    ? ", because source_hash has changed"
                                                       : ""),
                         job->changes);
}

static struct value *archive_extracted(struct call *call)
{
    struct extraction job = {call, path_absolute_argument(call, "name"), .tops = value_map(call->arena),
                             .wrong = value_list(call->arena), .changes = value_map(call->arena)};
    struct file_source_request request = file_source_arguments(call, "source", NULL);
    const char *marker = call_cstring(call, "if_missing");

    if (!job.dir)
        return NULL;
    job.dir = path_normalized(call->arena, job.dir);
    if (!check_arguments(call, job.dir) || !arguments_check_no_mode(call))
        return NULL;
    if (marker && file_exists(marker))
        return state_good(call, "Path %s exists", marker);
    request.verifies_master = true;
    request.refetches = !request.hash;
    if (!arguments_perms(call, NULL, &job.owner))
        return NULL;
    /* An earlier state may be the one that puts the source there. */
    if (!file_source_find(call, &request, &job.source))
        return call_is_test(call) && call->err->code == ENOENT ? state_pending(call, "%s", call->err->text)
                                                               : NULL;
    if (!read_format(&job))
        return NULL;
    if (call_bool(call, "skip_files_list_verify") && has_hash(&job) && dir_exists(job.dir) &&
        hash_record_compare(call, job.dir, &job.source, NULL) == RECORD_SAME)
        return state_good(call, "An archive with this hash has already been extracted");

    bool makes_marker = marker && !call_is_test(call) && !path_type(marker, false) &&
                        path_is_within(path_normalized(call->arena, marker), job.dir);
    struct value *result = ensure(&job);

    /* Or the next run would see the marker, and take a partial extraction for a whole one. */
    if (makes_marker && result && result_kind(result) == RESULT_FAILED)
        tree_remove(marker, &(struct error){0});
    if (!call_bool(call, call_was_passed(call, "keep_source") ? "keep_source" : "keep"))
        file_source_drop_cached(call, job.source.url, request.saltenv);
    if (result && call_bool(call, "source_hash_update") && !job.source.request.hash)
        list_append_text(list_within(result, "warnings"),
                         "'source_hash_update' is ignored without 'source_hash'.");
    return result;
}

static const struct param params[] = {STATE_NAME,
                                      REQUIRED("source", PARAM_ANY),
                                      DOWNLOAD_PARAMS,
                                      OPTIONAL("source_hash_update", PARAM_BOOL, "False"),
                                      OPTIONAL("skip_files_list_verify", PARAM_BOOL, "False"),
                                      OPTIONAL("keep_source", PARAM_BOOL, "True"),
                                      OPTIONAL("keep", PARAM_BOOL, "True"),
                                      SECRET("password", PARAM_CSTRING, "None"),
                                      OPTIONAL("options", PARAM_CSTRING, "None"),
                                      OPTIONAL("list_options", PARAM_CSTRING, "None"),
                                      OPTIONAL("excludes", PARAM_ANY, "None"),
                                      OPTIONAL("force", PARAM_BOOL, "False"),
                                      OPTIONAL("overwrite", PARAM_BOOL, "False"),
                                      OPTIONAL("clean", PARAM_BOOL, "False"),
                                      OPTIONAL("clean_parent", PARAM_BOOL, "False"),
                                      OPTIONAL("user", PARAM_ANY, "None"),
                                      OPTIONAL("group", PARAM_ANY, "None"),
                                      OPTIONAL("if_missing", PARAM_CSTRING, "None"),
                                      OPTIONAL("trim_output", PARAM_ANY, "False"),
                                      OPTIONAL("enforce_toplevel", PARAM_BOOL, "True"),
                                      OPTIONAL("enforce_ownership_on", PARAM_CSTRING, "None"),
                                      OPTIONAL("archive_format", PARAM_CSTRING, "None"),
                                      OPTIONAL("use_cmd_unzip", PARAM_BOOL, "None"),
                                      OPTIONAL("extract_perms", PARAM_BOOL, "True"),
                                      STRAY_KEYWORDS,
                                      {0}};

static const struct function functions[] = {
    {"extracted", archive_extracted, params,
     "Extract a tar, zip or rar file, unless all that it holds is there.",
     DELETES_WITH("clean clean_parent force", "makedirs recurse owner")},
    {0},
};

const struct module state_archive = {"archive", functions};
