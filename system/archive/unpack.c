#include "system/archive/unpack.h"

#include "common/format/yaml.h"
#include "common/value/strlist.h"
#include "system/archive/destination.h"
#include "system/archive/tar_unzip.h"
#include "system/file/backup.h"
#include "system/file/path.h"

enum {
    TRIMMED_COUNT = 100,
};

void unpack_add_member(struct arena *arena, struct unpack_job *job, const struct archive_member *member)
{
    if (job->count == job->capacity) {
        struct archive_member *more = arena_array(arena, job->capacity = 2 * job->capacity + 1, sizeof *more);

        for (size_t i = 0; i < job->count; i++)
            more[i] = job->members[i];
        job->members = more;
    }
    job->members[job->count++] = *member;
    job->is_encrypted |= member->is_encrypted;
}

bool unpack_list(struct call *call, struct unpack_job *job)
{
    if (job->file.format == FORMAT_TAR && job->options.for_program)
        return tar_list(call, job);

    /* A run may have many archives, and the call's arena would keep each one open. */
    struct arena *scratch = arena_new();
    struct reader *reader = reader_open(scratch, &job->file, call->err);
    struct archive_member member = {0};
    bool ok = reader != NULL;

    while (ok && (ok = reader_next(reader, &member, call->err)) && member.name) {
        if (!unpack_options_select(&job->options, &member)) {
            job->left_out++;
            continue;
        }
        member.name = arena_copy(call->arena, bytes_of(member.name));
        member.target = member.target ? arena_copy(call->arena, bytes_of(member.target)) : NULL;
        member.user = member.group = NULL;
        unpack_add_member(call->arena, job, &member);
    }
    arena_free(scratch);
    return ok;
}

struct value *unpack_names(struct arena *arena, const struct unpack_job *job)
{
    struct value *names = value_list(arena);

    for (size_t i = 0; i < job->count; i++)
        list_append_text(names, job->members[i].name);
    return names;
}

struct value *unpack_trim(struct value *names, const struct value *trim_output, bool says_so,
                          struct error *err)
{
    if (trim_output->type == VALUE_TEXT)
        trim_output = yaml_plain_scalar(names->arena, trim_output->text);
    if (!value_truthy(trim_output))
        return names;

    int64_t most = trim_output->type == VALUE_BOOL ? TRIMMED_COUNT : value_whole(trim_output, -1);

    if (most < 0) {
        error_format(err, "trim_output must be True, False or a number of lines");
        return NULL;
    }
    if (names->count <= most)
        return names;
    names->count = (uint32_t)most;
    if (says_so)
        list_append(names, value_printf(names->arena, "List trimmed after %u files.", names->count));
    return names;
}

static struct value *top_level(const struct value *names)
{
    struct value *tops = value_list(names->arena);

    for (size_t i = 0; i < names->count; i++) {
        const char *slash = strchr(strlist_at(names, i), '/');

        if (!slash || !slash[1])
            list_append(tops, names->items[i]);
    }
    return tops;
}

/* The directory that holds every member, whether or not it is one itself; or NULL. */
static const char *common_directory(struct arena *arena, const struct unpack_job *job)
{
    const char *top =
        job->count ? arena_printf(arena, "%s/", str_before(arena, job->members[0].name, "/")) : NULL;

    for (size_t i = 0; i < job->count; i++) {
        if (!str_starts(job->members[i].name, top))
            return NULL;
    }
    return top;
}

struct value *unpack_summary(struct arena *arena, const struct unpack_job *job)
{
    static const char *const kinds[] = {"dirs", "files", "links"};
    struct value *summary = value_map(arena);

    for (size_t i = 0; i < job->count; i++) {
        const char *name = job->members[i].name;
        mode_t mode = job->members[i].status.st_mode;
        size_t parent_len = (size_t)(path_last_part(name) - name);

        list_append_text(list_within(summary, S_ISDIR(mode)   ? "dirs"
                                              : S_ISLNK(mode) ? "links"
                                                              : "files"),
                         name);
        /* Zip files often name no directories. */
        if (job->file.format == FORMAT_ZIP && S_ISREG(mode) && parent_len)
            list_append(list_within(summary, "dirs"), value_string(arena, (struct bytes){name, parent_len}));
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        map_set(summary, kinds[i], strlist_distinct(list_within(summary, kinds[i])));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        map_set(summary, arena_printf(arena, "top_level_%s", kinds[i]),
                top_level(map_get(summary, kinds[i])));
    if (!map_get(summary, "top_level_dirs")->count)
        STRLIST_ADD(map_get(summary, "top_level_dirs"), common_directory(arena, job));
    return summary;
}

static bool climbs(const char *name)
{
    return str_is(name, "..") || str_starts(name, "../") || str_ends(name, "/..") || strstr(name, "/../");
}

/* {name: True} of the symbolic links that point out of the archive. */
static struct value *outward_links(struct arena *arena, const struct unpack_job *job)
{
    struct value *links = value_map(arena);

    for (const struct archive_member *member = job->members; member < job->members + job->count; member++) {
        if (!S_ISLNK(member->status.st_mode) || !member->target)
            continue;

        const char *name = member_path(arena, member->name);

        if (*member->target == '/' ||
            climbs(member_path(arena, arena_printf(arena, "%s/../%s", name, member->target))))
            map_set(links, name, value_bool(true));
    }
    return links;
}

/*
 * destination.c makes the final check, by where the links really lead. This check fails before anything is
 * written.
 */
bool unpack_check(struct arena *arena, const struct unpack_job *job, struct error *err)
{
    const struct value *links = job->count ? outward_links(arena, job) : value_map(arena);

    if (job->is_encrypted && !job->file.password)
        return error_set(err, "The archive is encrypted, so password is required");
    if (links->count && job->file.format == FORMAT_ZIP && !job->options.for_program)
        return error_set(err, "The archive holds the link %s, which points outside its own directory",
                         map_key_text(links, 0));
    for (size_t i = 0; i < job->count; i++) {
        const struct archive_member *member = &job->members[i];

        if (climbs(member->name) || (member->is_hard_link && member->target && climbs(member->target)))
            return error_set(err, "The archive holds %s, which lies outside its own directory", member->name);

        const char *name = links->count ? member_path(arena, member->name) : "";

        for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
            if (map_get_bytes(links, (struct bytes){name, (size_t)(slash - name)}))
                return error_set(err,
                                 "The archive holds %s, which a link of its own leads outside its directory",
                                 member->name);
        }
    }
    return true;
}

static bool is_removed(const struct value *removals, const char *path)
{
    for (size_t i = 0; removals && i < removals->count; i++) {
        if (path_is_within(path, strlist_at(removals, i)))
            return true;
    }
    return false;
}

bool unpack_check_destination(struct arena *arena, const struct unpack_job *job, const char *dir,
                              const struct value *removals, struct error *err)
{
    struct value *seen = value_map(arena);

    if (!location_check(dir, err))
        return false;
    for (const struct archive_member *member = job->members; member < job->members + job->count; member++) {
        const char *path = path_join(arena, dir, member_path(arena, member->name));

        /* Brine replaces a link that has a file's name, but the real programs can write through it. */
        if (!S_ISDIR(member->status.st_mode) &&
            (!job->options.for_program || S_ISLNK(member->status.st_mode)))
            path = path_parent(arena, path);
        if (!map_get(seen, path) && !is_removed(removals, path) && !location_check(path, err))
            return false;
        map_set(seen, path, value_null());
    }
    return true;
}

bool unpack_back_up(struct call *call, const struct unpack_job *job, const char *dir)
{
    for (size_t i = 0; backup_is_wanted(call) && i < job->count; i++) {
        const char *path = path_join(call->arena, dir, member_path(call->arena, job->members[i].name));

        if (path_type(path, false) == S_IFREG && !backup_keep(call, path))
            return false;
    }
    return true;
}

/* Without a destination, nothing is written. */
static bool copy_members(struct arena *arena, const struct unpack_job *job, struct destination *destination,
                         struct error *err)
{
    struct reader *reader = reader_open(arena, &job->file, err);
    struct archive_member member;
    size_t count = 0;

    while (reader && reader_next(reader, &member, err)) {
        if (!member.name)
            return count == job->count || error_set(err, "the archive changed while it was read");
        if (!unpack_options_select(&job->options, &member))
            continue;
        if (count == job->count || !str_is(member.name, job->members[count++].name))
            return error_set(err, "the archive changed while it was read");
        if (destination ? !destination_add(destination, &member, reader, err)
                        : S_ISREG(member.status.st_mode) && !reader_copy(reader, -1, err))
            return error_prefix(err, "cannot extract %s", member.name);
    }
    return false;
}

bool unpack_check_content(const struct unpack_job *job, struct error *err)
{
    /* Listing a tar file has read all of it, and unzip knows methods that libarchive does not. */
    if (job->file.format == FORMAT_TAR || (job->options.for_program && !job->is_encrypted))
        return true;

    struct arena *scratch = arena_new();
    bool ok = copy_members(scratch, job, NULL, err);

    arena_free(scratch);
    return ok;
}

bool unpack_extract(struct call *call, const struct unpack_job *job, const char *dir,
                    struct unpack_owner *owner)
{
    if (job->options.for_program)
        return tar_unzip_extract(call, job, dir);

    struct arena *scratch = arena_new();
    struct destination *destination =
        destination_open(scratch, dir, &job->options, owner->uid, owner->gid, call->err);
    bool ok = destination && copy_members(scratch, job, destination, call->err);
    struct error later;

    /* After a failure too, or the directories so far would stay private. */
    ok = destination && destination_finish(destination, ok ? call->err : &later) && ok;
    owner->made_difference = destination && destination_changed_owners(destination);
    arena_free(scratch);
    return ok;
}
