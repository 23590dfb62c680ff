/* file.find: the paths under a folder that meet some tests. */
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "modules/exec/admin/words.h"
#include "modules/exec/file/functions.h"
#include "modules/exec/file/path.h"
#include "modules/exec/file/tree.h"

struct search {
    struct call *call;
    struct regex *name;
    struct value *found;
};

static bool has_type(const char *letters, mode_t mode)
{
    static const char known[] = "bcdpfls";
    static const mode_t types[] = {S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFREG, S_IFLNK, S_IFSOCK};

    for (size_t i = 0; letters && i < COUNT_OF(types); i++) {
        if ((mode & S_IFMT) == types[i])
            return strchr(letters, known[i]) != NULL;
    }
    return true;
}

static bool consider(void *argument, struct tree_node *node, struct error *err UNUSED)
{
    const struct search *search = argument;
    const struct call *call = search->call;
    struct bytes name = bytes_of(path_last_part(node->path));

    node->prune = call_given(call, "maxdepth") && node->depth >= call_int(call, "maxdepth");
    if (node->depth >= call_int(call, "mindepth") &&
        has_type(call_cstring(call, "type"), node->status->st_mode) &&
        glob_matches(call_bytes(call, "name"), name) && regex_test(search->name, name, REGEX_AT_START) &&
        (!call_given(call, "owner") || perms_uid(call_value(call, "owner")) == node->status->st_uid) &&
        (!call_given(call, "group") || perms_gid(call_value(call, "group")) == node->status->st_gid))
        list_append_text(search->found, str_is(call_cstring(call, "print"), "name") ? name.data : node->path);
    return true;
}

struct value *find_files(struct call *call)
{
    bool ignores_case = call_given(call, "iregex");
    struct search search = {call,
                            regex_compile(call->arena, call_bytes(call, ignores_case ? "iregex" : "regex"),
                                          ignores_case ? REGEX_IGNORECASE : 0, call->err),
                            value_list(call->arena)};
    const struct value *roots = words_glob(call->arena, path_argument(call, "path"));

    if (!str_is(call_cstring(call, "print"), "name") && !str_is(call_cstring(call, "print"), "path"))
        return call_refuse(call, "Brine can print only path or name");
    for (size_t i = 0; search.name && i < roots->count; i++) {
        if (!tree_walk(&(struct tree_walk){word_at(roots, i), consider, .argument = &search}, call->err))
            return NULL;
    }
    list_sort(search.found);
    return search.name ? search.found : NULL;
}
