/* cp.list_master and the other functions that ask what the file server has. */
#include <errno.h>

#include "common/base/file.h"
#include "fileserver/hash.h"
#include "modules/exec/cp/cp.h"

struct value *cp_envs(struct call *call)
{
    return fileclient_environments(call->host, call->arena, call->err);
}

static struct value *list_with_prefix(struct call *call, enum listing kind)
{
    struct salt_url url = {call_cstring(call, "prefix"), cp_saltenv(call)};

    return fileclient_list(call->host, call->arena, url, kind, call->err);
}

struct value *cp_list_master(struct call *call)
{
    return list_with_prefix(call, LISTING_FILES);
}

struct value *cp_list_master_dirs(struct call *call)
{
    return list_with_prefix(call, LISTING_DIRS);
}

struct value *cp_list_master_symlinks(struct call *call)
{
    return list_with_prefix(call, LISTING_LINKS);
}

/* The names become paths on this machine, so each is checked, whoever the master is. */
struct value *cp_names_in(struct call *call, struct salt_url url, enum listing kind)
{
    const struct value *listed = fileclient_list(call->host, call->arena, url, kind, call->err);
    struct bytes dir = bytes_of(*url.name ? path_join(call->arena, url.name, "") : "");
    struct value *names = value_list(call->arena);

    for (size_t i = 0; listed && i < listed->count; i++) {
        const char *name = beneath_name(call->arena, value_content(listed->items[i]));

        if (name && *name && bytes_starts_with(bytes_of(name), dir))
            list_append_text(names, name);
    }
    return listed ? names : NULL;
}

static struct value *state_name(struct arena *arena, struct bytes file)
{
    struct bytes ending = bytes_ends_with(file, BYTES("/init.sls")) ? BYTES("/init.sls") : BYTES(".sls");
    char *name = arena_copy(arena, bytes_slice(file, 0, file.len - ending.len));

    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    return value_text(arena, name);
}

struct value *cp_list_states(struct call *call)
{
    const struct value *files = cp_names_in(call, (struct salt_url){"", cp_saltenv(call)}, LISTING_FILES);
    struct value *states = value_map(call->arena);

    for (size_t i = 0; files && i < files->count; i++) {
        if (bytes_ends_with(files->items[i]->text, BYTES(".sls")))
            map_put(states, state_name(call->arena, files->items[i]->text), value_null());
    }
    return files ? map_keys(call->arena, map_sorted(call->arena, states)) : NULL;
}

static bool describe(struct call *call, struct file_facts *facts)
{
    const char *path = call_cstring(call, "path");
    struct stat status;

    if (salt_url_is(path))
        return fileclient_describe(call->host, call->arena,
                                   salt_url_parse(call->arena, path, cp_saltenv(call)), facts, call->err);
    facts->hash_type = call->host->config->hash_type;
    facts->hash = hash_of_file(call->arena, path, facts->hash_type, call->err);
    facts->mode = stat(path, &status) == 0 ? (int64_t)status.st_mode : -1;
    return facts->hash != NULL;
}

struct value *cp_hash_file(struct call *call)
{
    struct value *result = value_map(call->arena);
    struct file_facts facts;

    if (!describe(call, &facts))
        return call->err->code == ENOENT ? value_text(call->arena, "") : NULL;
    map_set_text(result, "hash_type", facts.hash_type);
    map_set_text(result, "hsum", facts.hash);
    return result;
}

struct value *cp_stat_file(struct call *call)
{
    struct file_facts facts;

    if (!describe(call, &facts))
        return call->err->code == ENOENT ? value_null() : NULL;
    if (facts.mode < 0)
        return value_null();
    if (call_bool(call, "octal"))
        return value_printf(call->arena, "%04o", (unsigned)(facts.mode & ALLPERMS));
    return value_int(call->arena, facts.mode);
}
