#include "fileserver/backends/git/remote.h"

#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/redact.h"
#include "common/base/utf8.h"
#include "common/value/print.h"
#include "crypto/digest.h"
#include "fileserver/beneath.h"
#include "fileserver/url.h"
#include "transport/http/client.h"

enum {
    SHORTEST_COMMIT_ID = 7,
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
    /* What Salt takes an update_interval of 0 for. */
    USUAL_INTERVAL = 60,
};

enum parameter_type {
    PARAMETER_TEXT,
    PARAMETER_DIR, /* within the repository or the served tree */
    PARAMETER_LIST,
    PARAMETER_REF_TYPES,
    PARAMETER_SECONDS,
    PARAMETER_DEPTH,
    PARAMETER_OTHER,
};

#define GIT_BOTH (GIT_FILES | GIT_PILLAR)

/* Each falls back on the option gitfs_NAME or git_pillar_NAME, where there is one. */
static const struct remote_parameter {
    const char *name;
    enum parameter_type type;
    unsigned purposes;
} parameters[] = {
    {"all_saltenvs", PARAMETER_TEXT, GIT_BOTH},
    {"base", PARAMETER_TEXT, GIT_BOTH},
    {"depth", PARAMETER_DEPTH, GIT_BOTH},
    {"disable_saltenv_mapping", PARAMETER_OTHER, GIT_BOTH}, /* nothing to a pillar, as in Salt */
    {"env", PARAMETER_TEXT, GIT_PILLAR},
    {"fallback", PARAMETER_TEXT, GIT_BOTH},
    {"insecure_auth", PARAMETER_OTHER, GIT_BOTH},
    {"mountpoint", PARAMETER_DIR, GIT_BOTH},
    {"name", PARAMETER_TEXT, GIT_BOTH},
    {"passphrase", PARAMETER_TEXT, GIT_BOTH},
    {"password", PARAMETER_TEXT, GIT_BOTH},
    {"privkey", PARAMETER_TEXT, GIT_BOTH},
    {"proxy", PARAMETER_TEXT, GIT_BOTH},
    {"pubkey", PARAMETER_TEXT, GIT_BOTH}, /* ssh derives it from the private key */
    {"ref_types", PARAMETER_REF_TYPES, GIT_BOTH},
    {"refspecs", PARAMETER_LIST, GIT_BOTH},
    {"root", PARAMETER_DIR, GIT_BOTH},
    {"saltenv", PARAMETER_OTHER, GIT_FILES},
    {"saltenv_blacklist", PARAMETER_LIST, GIT_FILES},
    {"saltenv_whitelist", PARAMETER_LIST, GIT_FILES},
    {"ssl_verify", PARAMETER_OTHER, GIT_BOTH},
    {"update_interval", PARAMETER_SECONDS, GIT_BOTH},
    {"user", PARAMETER_TEXT, GIT_BOTH},
};

static const struct remote_parameter saltenv_parameters[] = {
    {"mountpoint", PARAMETER_DIR},
    {"ref", PARAMETER_TEXT},
    {"root", PARAMETER_DIR},
};

struct remote_reader {
    struct arena *arena;
    const struct config *config;
    enum git_purpose purpose;
    struct error *err;
};

const char *git_remote_text(const struct git_remote *remote, const char *name)
{
    const char *text = map_cstring(remote->settings, name);

    return text ? text : "";
}

bool git_remote_flag(const struct git_remote *remote, const char *name)
{
    return value_truthy(map_get(remote->settings, name));
}

bool git_remote_is_called(const struct git_remote *remote, const char *name)
{
    return strcmp(name, git_remote_text(remote, "name")) == 0 || strcmp(name, remote->url) == 0;
}

const char *git_remote_path(const struct git_remote *remote, struct arena *arena, const char *name)
{
    return path_join(arena, remote->dir, name);
}

bool git_remote_allows(const struct git_remote *remote, const char *type)
{
    return list_contains(map_get(remote->settings, "ref_types"),
                         &(struct value){.type = VALUE_TEXT, .text = bytes_of(type)});
}

bool git_may_be_commit(const struct git_remote *remote, const char *name)
{
    size_t len = strspn(name, "0123456789abcdef");

    return !name[len] && len >= SHORTEST_COMMIT_ID && len <= SHA256_DIGITS &&
           git_remote_allows(remote, "sha");
}

bool git_is_full_id(const char *name)
{
    return strlen(name) == SHA1_DIGITS || strlen(name) == SHA256_DIGITS;
}

/* Salt writes a map as a list of maps with one key each. */
static struct value *as_map(struct remote_reader *reader, const struct value *setting)
{
    struct value *map = value_map(reader->arena);
    bool is_list = value_is(setting, VALUE_LIST);

    for (size_t i = 0; i < (is_list ? setting->count : !value_is_none(setting)); i++) {
        const struct value *part = is_list ? setting->items[i] : setting;

        if (part->type != VALUE_MAP) {
            error_format(reader->err, "parameters must be a list of NAME: VALUE");
            return NULL;
        }
        map_update(map, part);
    }
    return map;
}

/* A list, or one text with commas. */
static struct value *as_texts(struct arena *arena, const struct value *setting)
{
    struct value *texts = value_list(arena);

    if (!value_truthy(setting))
        return texts;
    if (setting->type != VALUE_LIST)
        setting = list_split(arena, bytes_of(value_str(arena, setting)), BYTES(","));
    for (size_t i = 0; i < setting->count; i++)
        list_append_text(texts, arena_copy(arena, bytes_trim(bytes_of(value_str(arena, setting->items[i])))));
    return texts;
}

static struct value *as_ref_types(struct arena *arena, const struct value *setting)
{
    const struct value *given = as_texts(arena, setting);
    struct value *types = value_list(arena);

    for (size_t i = 0; i < given->count; i++) {
        struct bytes type = utf8_lowered(arena, given->items[i]->text);

        if (!bytes_is(type, "branch") && !bytes_is(type, "tag") && !bytes_is(type, "sha"))
            return NULL;
        list_append(types, value_string(arena, type));
    }
    return types;
}

static struct value *as_interval(struct arena *arena, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);

    return *end || !(seconds >= 0) ? NULL : value_float(arena, seconds > 0 ? seconds : USUAL_INTERVAL);
}

/* 0 for the whole history, which is what Salt takes any depth below 1 for. */
static struct value *as_depth(struct arena *arena, const char *text)
{
    char *end;
    long depth = strtol(text, &end, 10);

    return *end ? NULL : value_int(arena, depth > 0 && depth <= INT32_MAX ? depth : 0);
}

static struct value *as_dir(struct arena *arena, const char *text)
{
    text += salt_url_is(text) ? strlen(SALT_URL_SCHEME) : 0;
    text = beneath_name(arena, bytes_of(text + strspn(text, "/")));
    return text ? value_text(arena, text) : NULL;
}

static const struct value *converted(struct arena *arena, enum parameter_type type,
                                     const struct value *setting)
{
    const char *text = value_is_none(setting) ? "" : value_str(arena, setting);

    switch (type) {
    case PARAMETER_TEXT:
        return value_text(arena, text);
    case PARAMETER_DIR:
        return as_dir(arena, text);
    case PARAMETER_LIST:
        return as_texts(arena, setting);
    case PARAMETER_REF_TYPES:
        return as_ref_types(arena, setting);
    case PARAMETER_SECONDS:
        return as_interval(arena, text);
    case PARAMETER_DEPTH:
        return as_depth(arena, text);
    default:
        return setting ? setting : value_null();
    }
}

static bool take(struct remote_reader *reader, struct value *settings,
                 const struct remote_parameter *parameter, const struct value *setting)
{
    const struct value *value = converted(reader->arena, parameter->type, setting);

    if (!value)
        return error_set(reader->err, "%s cannot be %s", parameter->name, value_repr(reader->arena, setting));
    map_set(settings, parameter->name, value);
    return true;
}

static bool all_taken(struct remote_reader *reader, const struct value *left)
{
    return !left->count || error_set(reader->err, "the parameter '%s' is not supported",
                                     value_str(reader->arena, left->entries[0].key));
}

static const struct value *option(const struct remote_reader *reader, const char *name)
{
    const char *prefix = reader->purpose == GIT_FILES ? "gitfs" : "git_pillar";

    return map_get(reader->config->values, arena_printf(reader->arena, "%s_%s", prefix, name));
}

static const struct value *read_settings(struct remote_reader *reader, const struct value *own_setting)
{
    struct value *own = as_map(reader, own_setting);
    struct value *settings = value_map(reader->arena);

    for (size_t i = 0; own && i < COUNT_OF(parameters); i++) {
        if (!(parameters[i].purposes & reader->purpose))
            continue;

        const struct value *setting = map_remove(own, parameters[i].name);

        if (!take(reader, settings, &parameters[i], setting ? setting : option(reader, parameters[i].name)))
            return NULL;
    }
    return own && all_taken(reader, own) ? settings : NULL;
}

static bool read_one_saltenv(struct remote_reader *reader, struct value *settings,
                             const struct value *setting)
{
    struct value *own = as_map(reader, setting);

    for (size_t i = 0; own && i < COUNT_OF(saltenv_parameters); i++) {
        const struct value *given = map_remove(own, saltenv_parameters[i].name);

        if (given && !take(reader, settings, &saltenv_parameters[i], given))
            return false;
    }
    return own && all_taken(reader, own);
}

static bool read_saltenvs(struct remote_reader *reader, struct value *by_saltenv, const struct value *setting)
{
    const struct value *given = as_map(reader, setting);

    for (size_t i = 0; given && i < given->count; i++) {
        const char *saltenv = value_str(reader->arena, given->entries[i].key);

        if (!map_get(by_saltenv, saltenv))
            map_set(by_saltenv, saltenv, value_map(reader->arena));
        if (!read_one_saltenv(reader, map_get(by_saltenv, saltenv), given->entries[i].value))
            return error_prefix(reader->err, "saltenv %s", saltenv);
    }
    return given != NULL;
}

/* "URL", or for pillar "BRANCH URL". */
static void read_address(struct remote_reader *reader, struct git_remote *remote, struct bytes text)
{
    struct bytes branch;
    struct bytes url;

    text = bytes_trim(text);
    if (reader->purpose == GIT_PILLAR && bytes_cut(text, BYTES(" "), &branch, &url)) {
        remote->branch = arena_copy(reader->arena, branch);
        text = bytes_trim(url);
    } else {
        remote->branch = reader->config->git_pillar_branch ? reader->config->git_pillar_branch : "";
    }
    remote->url = arena_copy(reader->arena, text);
    remote->shown = url_without_credentials(reader->arena, remote->url);
}

static void consider_pin(const struct git_remote *remote, struct value *pins, const char *name)
{
    if (name && git_remote_flag(remote, "depth") && git_may_be_commit(remote, name))
        map_set(pins, name, value_null());
}

static struct value *find_pins(const struct remote_reader *reader, const struct git_remote *remote)
{
    static const char *const names[] = {"all_saltenvs", "base", "fallback"};
    struct value *pins = value_map(reader->arena);

    for (size_t i = 0; i < COUNT_OF(names); i++)
        consider_pin(remote, pins, git_remote_text(remote, names[i]));
    for (size_t i = 0; i < remote->by_saltenv->count; i++)
        consider_pin(remote, pins, map_cstring(remote->by_saltenv->entries[i].value, "ref"));
    if (reader->purpose == GIT_PILLAR)
        consider_pin(remote, pins, remote->branch);
    return pins;
}

static bool read_parameters(struct remote_reader *reader, struct git_remote *remote, const struct value *own)
{
    struct arena *arena = reader->arena;
    struct value *by_saltenv = value_map(arena);

    remote->by_saltenv = by_saltenv;
    remote->settings = read_settings(reader, own);
    if (!remote->settings || !read_saltenvs(reader, by_saltenv, option(reader, "saltenv")) ||
        !read_saltenvs(reader, by_saltenv, map_get(remote->settings, "saltenv")))
        return false;
    if (git_remote_flag(remote, "password") && !git_remote_flag(remote, "insecure_auth") &&
        strncasecmp(remote->url, "http://", strlen("http://")) == 0)
        return error_set(reader->err, "a password over plain http needs insecure_auth");
    if (!git_credentials_for(arena, remote->url,
                             git_remote_flag(remote, "password") ? git_remote_text(remote, "user") : NULL,
                             git_remote_text(remote, "password"), &remote->credentials, reader->err))
        return false;

    const char *source = arena_printf(arena, "%s %s %s", remote->url, git_remote_text(remote, "user"),
                                      value_repr(arena, map_get(remote->settings, "refspecs")));

    /* A shallow repository would cut the history of a remote that shared it. */
    if (git_remote_flag(remote, "depth"))
        source = arena_printf(arena, "%s %s", source, value_str(arena, map_get(remote->settings, "depth")));
    remote->pins = find_pins(reader, remote);
    if (remote->pins->count)
        source = arena_printf(arena, "%s %s", source, value_repr(arena, map_keys(arena, remote->pins)));
    remote->dir = arena_printf(arena, "%s/git/%.32s", reader->config->cachedir,
                               digest_sha256_hex(arena, bytes_of(source)));
    return true;
}

static void forget_refs(void *refs)
{
    arena_free(((struct git_refs *)refs)->arena);
}

bool git_remotes_parse(struct arena *arena, const struct config *config, enum git_purpose purpose,
                       const struct value *entries, struct git_remote **remotes, struct error *err)
{
    const char *place = purpose == GIT_FILES ? "gitfs_remotes" : "ext_pillar git";
    struct remote_reader reader = {arena, config, purpose, err};

    *remotes = NULL;
    if (!value_is(entries, VALUE_LIST))
        return error_set(err, "%s must be a list", place);
    for (size_t i = 0; i < entries->count; i++) {
        const struct value *entry = entries->items[i];
        bool has_parameters = entry->type == VALUE_MAP && entry->count == 1;
        const char *address = value_cstring(has_parameters ? entry->entries[0].key : entry);
        struct git_remote *remote = arena_alloc(arena, sizeof *remote);

        if (!address)
            return error_set(err, "%s: entry %zu must be a URL, with any parameters indented under it", place,
                             i + 1);
        remote->config = config;
        read_address(&reader, remote, bytes_of(address));
        if (!read_parameters(&reader, remote, has_parameters ? entry->entries[0].value : NULL))
            return error_prefix(err, "%s: %s", place, remote->shown);
        arena_defer(arena, forget_refs, &remote->refs);
        *remotes = remote;
        remotes = &remote->next;
    }
    return true;
}
