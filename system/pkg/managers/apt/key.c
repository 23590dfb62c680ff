#include "system/pkg/managers/apt/key.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/base64.h"
#include "common/base/file.h"
#include "system/file/backup.h"
#include "system/file/fetch.h"

#define TRUSTED "/etc/apt/trusted.gpg.d"

enum {
    PACKET_MARK = 0x80, /* the first byte of every OpenPGP packet has it */
};

static int keys_given(const struct repo_options *given)
{
    return (given->key_url != NULL) + (given->key_text != NULL) + (given->keyid != NULL);
}

bool apt_key_is_given(const struct repo_options *given)
{
    return keys_given(given);
}

bool apt_key_check_arguments(struct call *call, const struct repo_options *given)
{
    const char *url = given->key_url;

    if (keys_given(given) > 1)
        return error_set(call->err, "Only one of key_url, key_text and keyid may be given");
    if (given->keyid && !given->keyserver)
        return error_set(call->err, "keyid needs keyserver");
    if (url && str_starts(url, "http:") && !given->allow_insecure_key)
        return error_set(call->err, "key_url uses http, which allow_insecure_key forbids");
    return true;
}

static const char *keyring_of(const struct apt_source *source)
{
    const char *path = map_cstring(source->options, "signed-by");

    return path && *path == '/' ? str_before(source->options->arena, path, ",") : NULL;
}

bool apt_key_is_missing(const struct repo_options *given, const struct apt_source *source)
{
    return keys_given(given) && keyring_of(source) && !file_exists(keyring_of(source));
}

/* Empty unless `text` holds public keys. */
static struct bytes without_armour(struct arena *arena, struct bytes text)
{
    const struct value *lines = list_split(arena, bytes_without_bom(text), BYTES("\n"));
    struct value *block = NULL;
    struct buffer packets = {0};
    struct bytes decoded;

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = str_trimmed(arena, value_content(lines->items[i]));

        if (str_is(line, APT_INLINE_KEY)) {
            block = value_list(arena);
        } else if (block && (*line == '=' || *line == '-') &&
                   strlen(line) > 2) { /* the checksum, or the end */
            if (base64_decode(arena, bytes_of(strlist_join(block, "")), &decoded))
                buffer_add(&packets, decoded);
            block = NULL;
        } else if (block && !strchr(line, ':')) {
            list_append_text(block, line);
        }
    }
    return buffer_finish(&packets, arena);
}

static bool receive(struct call *call, const struct repo_options *given, struct bytes *key)
{
    char *home = arena_printf(call->arena, "%s/gpg.XXXXXX", call->host->config->cachedir);
    const struct value *ids = given->keyid;
    struct value *recv_keys = STRLIST(call->arena, "gpg", "--batch", "--keyserver", given->keyserver,
                                      "--keyserver-options", "honor-http-proxy", "--recv-keys", "--");
    struct value *env = value_map(call->arena);
    struct call tidying = *call;

    if (!mkdtemp(home))
        return error_errno(call->err, "cannot create %s", home);
    map_set_text(env, "GNUPGHOME", home);
    list_extend(recv_keys, ids);

    const char *text =
        tool_output(call, &(struct tool){recv_keys, env})
            ? tool_output(call, &(struct tool){STRLIST(call->arena, "gpg", "--armor", "--export"), env})
            : NULL;

    tidying.err = &(struct error){0};
    tool_output(&tidying, &(struct tool){STRLIST(call->arena, "gpgconf", "--kill", "all"), env});
    dir_remove(home, tidying.err);
    *key = bytes_of(text ? text : "");
    return text || error_prefix(call->err, "key retrieval failed");
}

static bool obtain(struct call *call, const struct repo_options *given, struct bytes *key)
{
    if (given->key_url)
        return fetch_content(call, given->key_url, key);
    if (!given->key_text)
        return receive(call, given, key);
    *key = bytes_of(given->key_text);
    return true;
}

static const char *trusted_path(struct arena *arena, const char *name)
{
    char *plain = arena_copy(arena, bytes_of(name));

    for (char *at = plain; *at; at++) {
        if (!strchr(APT_NAME_CHARACTERS, *at))
            *at = '_';
    }
    return arena_printf(arena, TRUSTED "/%s.gpg", plain);
}

static const char *destination(const struct call *call, const struct repo_options *given,
                               const struct apt_source *source)
{
    const char *after_password = strrchr(strlist_at(source->uris, 0), '@');
    const char *address = after_password ? after_password : strchr(strlist_at(source->uris, 0), ':');

    if (keyring_of(source))
        return keyring_of(source);
    return trusted_path(call->arena,
                        given->keyid ? strlist_join(given->keyid, "-") : address + strspn(address, "@:/"));
}

bool apt_key_install(struct call *call, const struct repo_options *given, const struct apt_source *source)
{
    struct bytes key;

    /* With aptkey, Salt leaves the entry's own keyring to other states. */
    if (!keys_given(given) || (keyring_of(source) && given->aptkey && !apt_key_is_missing(given, source)))
        return true;
    if (!obtain(call, given, &key))
        return false;

    const char *path = destination(call, given, source);
    struct bytes packets = without_armour(call->arena, key);

    if (!packets.len && (!key.len || !(*key.data & PACKET_MARK)))
        return error_set(call->err, "what was given as the key is not an OpenPGP public key");
    if (!packets.len && str_ends(path, ".asc"))
        return error_set(call->err, "the key is binary, but apt expects an armoured one in %s", path);
    return dir_make(path_parent(call->arena, path), 0755, call->err) && backup_before_replacing(call, path) &&
           file_replace(path, packets.len && !str_ends(path, ".asc") ? packets : key, 0644, call->err);
}

bool apt_key_remove(struct call *call, const char *id)
{
    if (!tool_check_name(call, id))
        return false;
    if (unlink(trusted_path(call->arena, id)) == 0)
        return true;
    return tool_exists(call, "apt-key")
               ? TOOL_OUTPUT(call, "apt-key", "del", id) != NULL
               : error_set(call->err, "there is no %s", trusted_path(call->arena, id));
}
