#include "fileserver/backends/git/refs.h"

#include "common/base/file.h"

static const struct {
    const char *type; /* in ref_types */
    const char *prefix;
} ref_kinds[] = {
    {"branch", "refs/remotes/origin/"},
    {"tag", "refs/tags/"},
};

struct value *git_parse_refs(struct arena *arena, struct bytes text)
{
    struct value *commits = value_map(arena);
    struct bytes line;
    struct bytes commit;
    struct bytes name;

    while (bytes_cut(text, BYTES("\n"), &line, &text)) {
        if (bytes_cut(line, BYTES(" "), &commit, &name))
            map_put(commits, value_string(arena, name), value_string(arena, commit));
    }
    return commits;
}

bool git_load_refs(struct git_remote *remote)
{
    struct git_refs *refs = &remote->refs;
    struct arena *arena = arena_new();
    const char *path = git_remote_path(remote, arena, GIT_REFS);
    struct error unused;
    struct stat status;
    struct bytes text;
    bool fetched = stat(path, &status) == 0;

    if (fetched && file_same(&refs->status, &status)) {
        arena_free(arena);
        return true;
    }
    fetched = fetched && file_read(arena, path, &text, &unused);
    arena_free(refs->arena);
    *refs = (struct git_refs){arena, .commits = git_parse_refs(arena, fetched ? text : BYTES(""))};
    if (fetched)
        refs->status = status;
    return fetched;
}

bool git_need_refs(struct git_remote *remote, struct error *err)
{
    return git_load_refs(remote) ||
           error_set(err, "the git remote %s has not been fetched yet", remote->shown);
}

const char *git_short_name(const struct git_remote *remote, const char *ref)
{
    for (size_t i = 0; i < COUNT_OF(ref_kinds); i++) {
        if (bytes_starts_with(bytes_of(ref), bytes_of(ref_kinds[i].prefix)) &&
            git_remote_allows(remote, ref_kinds[i].type))
            return ref + strlen(ref_kinds[i].prefix);
    }
    return NULL;
}

const char *git_ref_id(const struct git_remote *remote, struct arena *arena, const char *type,
                       const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ref_kinds); i++) {
        if (strcmp(type, ref_kinds[i].type) == 0)
            return map_cstring(remote->refs.commits, arena_printf(arena, "%s%s", ref_kinds[i].prefix, name));
    }
    return NULL;
}
