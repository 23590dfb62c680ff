#include "system/pkg/repo.h"

#include "common/base/redact.h"
#include "common/value/change.h"

static const struct value *enabled_argument(const struct call *call)
{
    const struct value *enabled = call_if_declared(call, "enabled");
    const struct value *disabled = call_if_declared(call, "disabled");

    if (enabled)
        return value_bool(value_reads_true(enabled));
    return disabled ? value_bool(!value_reads_true(disabled)) : NULL;
}

static const struct value *list_argument(const struct call *call, const char *name)
{
    return declared_bool(call, name) ? argument_strlist(call, name) : NULL;
}

struct repo_options repo_options_read(const struct call *call)
{
    return (struct repo_options){
        .enabled = enabled_argument(call),
        .comments = call_if_declared(call, "comments"),
        .refresh = declared_bool(call, "refresh") && declared_bool(call, "refresh_db"),
        .uri = call_if_declared(call, "uri"),
        .dist = call_if_declared(call, "dist"),
        .comps = call_if_declared(call, "comps"),
        .architectures = call_if_declared(call, "architectures"),
        .types = call_if_declared(call, "types"),
        .uris = call_if_declared(call, "uris"),
        .suites = call_if_declared(call, "suites"),
        .trusted = call_if_declared(call, "trusted"),
        .file = declared_text(call, "file"),
        .signedby = declared_text(call, "signedby"),
        .clean_file = declared_bool(call, "clean_file"),
        .consolidate = declared_bool(call, "consolidate"),
        .key_url = declared_text(call, "key_url"),
        .key_text = declared_text(call, "key_text"),
        .keyid = list_argument(call, "keyid"),
        .keyserver = declared_text(call, "keyserver"),
        .aptkey = declared_bool(call, "aptkey"),
        .allow_insecure_key = declared_bool(call, "allow_insecure_key"),
        .basedir = list_argument(call, "basedir"),
        .humanname = value_cstring(call_if_declared(call, "humanname")),
        .settings = call_if_declared(call, "kwargs"),
    };
}

const struct repo_backend *repo_backend_find(struct call *call)
{
    const struct package_manager *manager = pkg_manager_find(call);

    if (manager && !manager->repos)
        error_format(call->err, "Brine does not manage the repositories of %s", manager->name);
    return manager ? manager->repos : NULL;
}

bool repo_is_to_be_enabled(const struct repo_options *given, bool now)
{
    return given->enabled ? value_truthy(given->enabled) : now;
}

struct value *repo_changes(const char *repo, const struct value *old, const struct value *new)
{
    struct value *changes = value_map(new->arena);
    struct value *keys = map_keys(new->arena, new);

    if (!old->count) {
        map_set_text(changes, "repo", repo);
        return changes;
    }
    list_extend(keys, map_keys(new->arena, old));
    for (size_t i = 0; i < keys->count; i++) {
        const struct value *before = map_find(old, keys->items[i]);
        const struct value *after = map_find(new, keys->items[i]);

        if (!before || !after || !value_equal(before, after))
            map_put(changes, keys->items[i],
                    str_ends(strlist_at(keys, i), "password") ? value_text(new->arena, REDACTED)
                                                              : change_old_new(new->arena, before, after));
    }
    return changes;
}

bool repo_refresh(struct call *call, const struct repo_options *given, const struct repo_backend *backend)
{
    pkg_db_make_refresh_due(call);
    return !backend->refreshes_at_once || !given->refresh || call_other(call, "pkg.refresh_db", NULL, NULL);
}
