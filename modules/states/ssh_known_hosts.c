/* The state module ssh_known_hosts: hosts' keys in a known_hosts file. */
#include <bsd/stdlib.h>
#include <pwd.h>

#include "common/base/base64.h"
#include "common/base/utf8.h"
#include "common/value/change.h"
#include "crypto/digest.h"
#include "modules/states/common/report.h"
#include "system/ssh_key.h"

enum {
    SSH_PORT = 22,
    SALT_BYTES = 20,
};

/* As ssh looks it up. */
static const char *host_of(const struct call *call)
{
    const char *name = utf8_lowered(call->arena, call_bytes(call, "name")).data;
    int64_t port = call_int(call, "port");

    return port && port != SSH_PORT ? arena_printf(call->arena, "[%s]:%lld", name, (long long)port) : name;
}

/* As HashKnownHosts writes it. */
static const char *hashed(struct call *call, const char *host, struct bytes salt)
{
    struct bytes mac;

    if (!digest_hmac(call->arena, "sha1", salt, bytes_of(host), &mac, call->err))
        return NULL;
    return arena_printf(call->arena, "|1|%s|%s", base64_encode(call->arena, salt),
                        base64_encode(call->arena, mac));
}

static struct value *hosts_of(struct arena *arena, const struct ssh_key *key)
{
    return strlist_split_at(arena, utf8_lowered(arena, bytes_of(key->options)).data, ",");
}

static bool is_for(struct call *call, const struct ssh_key *key, const char *host)
{
    struct bytes salt;

    if (!str_starts(key->options, "|1|"))
        return strlist_has(hosts_of(call->arena, key), host);
    return base64_decode(call->arena,
                         bytes_of(strlist_at(strlist_split_at(call->arena, key->options, "|"), 1)), &salt) &&
           str_is(hashed(call, host, salt), key->options);
}

static struct line_file *load(struct call *call)
{
    const char *user = call_cstring(call, "user");
    const char *path = call_given(call, "config") ? call_cstring(call, "config")
                       : user                     ? ".ssh/known_hosts"
                                                  : "/etc/ssh/ssh_known_hosts";

    if (user || *path == '/')
        return ssh_file_load(call, user, path);
    error_format(call->err, "Without a user, config must be an absolute path");
    return NULL;
}

static bool is_of_wanted_type(const struct call *call, const struct ssh_key *key)
{
    const char *wanted = call_cstring(call, "enc");

    if (!wanted)
        return true;
    if (call_given(call, "key"))
        wanted = ssh_key_true_type(call->arena, call_cstring(call, "key"), wanted);
    /* The short name ecdsa is for every curve. */
    return str_is(wanted, "ecdsa") ? str_starts(key->type, "ecdsa-")
                                   : str_is(key->type, ssh_key_full_type(wanted));
}

/* The fingerprint may be in pairs of hex digits, or as ssh shows it. */
static bool is_acceptable(struct call *call, const struct ssh_key *key)
{
    const char *wanted = call_cstring(call, "fingerprint");
    unsigned char hash[SHA256_SIZE];
    struct bytes raw;

    if (!is_of_wanted_type(call, key) ||
        (call_given(call, "key") && !str_is(key->key, call_cstring(call, "key"))))
        return false;
    if (!wanted ||
        str_is(wanted, ssh_key_fingerprint(call, key, call_cstring(call, "fingerprint_hash_type"))))
        return true;
    if (!base64_decode(call->arena, bytes_of(key->key), &raw))
        return false;
    digest_sha256(raw, hash);
    return str_is(
        wanted + (str_starts(wanted, "SHA256:") ? strlen("SHA256:") : 0),
        str_before(call->arena, base64_encode(call->arena, (struct bytes){(char *)hash, sizeof hash}), "="));
}

/* Lines of known_hosts: the key that is given, or those that the host offers. */
static struct value *candidates(struct call *call)
{
    const char *name = call_cstring(call, "name");
    struct value *words = STRLIST(call->arena, "ssh-keyscan", "-T", call_cstring(call, "timeout"));

    if (call_given(call, "key") && !call_given(call, "enc"))
        return call_fail(call, "key needs enc, which names its type");
    if (!tool_check_name(call, name))
        return NULL;
    if (call_given(call, "key"))
        return STRLIST(call->arena, arena_printf(call->arena, "host %s %s",
                                                 ssh_key_true_type(call->arena, call_cstring(call, "key"),
                                                                   call_cstring(call, "enc")),
                                                 call_cstring(call, "key")));
    strlist_add_option(words, "-p", str_of(call->arena, call_given(call, "port")));
    return tool_lines(call, &(struct tool){STRLIST_ADD(words, name)});
}

static struct value *described(struct call *call, const struct ssh_key *key)
{
    const char *fingerprint =
        ssh_key_fingerprint(call, key, str_of(call->arena, call_if_declared(call, "fingerprint_hash_type")));
    struct value *entry = value_map(call->arena);

    map_set_text(entry, "hostname", key->options);
    map_set_text(entry, "enc", key->type);
    map_set_text(entry, "key", key->key);
    map_set_text(entry, "fingerprint", fingerprint ? fingerprint : "");
    return entry;
}

/* A line that other hosts share stays for them. */
static struct value *remove_host(struct call *call, struct line_file *file, bool of_any_type)
{
    struct value *removed = value_list(call->arena);
    struct ssh_key key;

    for (size_t i = file->lines->count; i-- > 0;) {
        if (!ssh_key_parse(call->arena, line_file_line(file, i), &key) ||
            !is_for(call, &key, host_of(call)) || !(of_any_type || is_of_wanted_type(call, &key)))
            continue;
        list_insert(removed, 0, described(call, &key));
        key.options = *key.options == '|' ? ""
                                          : strlist_join(strlist_without(hosts_of(call->arena, &key),
                                                                         STRLIST(call->arena, host_of(call))),
                                                         ",");
        if (*key.options)
            line_file_set(file, i, ssh_key_line(call->arena, &key));
        else
            line_file_remove(file, i, i + 1);
    }
    return removed;
}

static struct value *add_host(struct call *call, struct line_file *file, const struct value *lines)
{
    struct value *added = value_list(call->arena);
    struct ssh_key key;
    char salt[SALT_BYTES];

    for (size_t i = 0; i < lines->count; i++) {
        if (!ssh_key_parse(call->arena, strlist_at(lines, i), &key) || !is_acceptable(call, &key))
            continue;
        arc4random_buf(salt, sizeof salt);
        key.options = call_bool(call, "hash_known_hosts")
                          ? hashed(call, host_of(call), (struct bytes){salt, sizeof salt})
                          : host_of(call);
        if (!key.options)
            return NULL;
        list_append(added, described(call, &key));
        line_file_append(file, ssh_key_line(call->arena, &key));
    }
    return added->count
               ? added
               : call_fail(call, "%s offers no key of that type and fingerprint", call_cstring(call, "name"));
}

static bool user_is_missing(const struct call *call)
{
    return call_given(call, "user") && !getpwnam(call_cstring(call, "user"));
}

static struct value *known_hosts_present(struct call *call)
{
    const char *name = call_cstring(call, "name");
    struct line_file *file = load(call);
    struct ssh_key key;

    if (!file)
        return call_is_test(call) && user_is_missing(call) ? state_pending(call, "%s", call->err->text)
                                                           : NULL;
    for (size_t i = 0; i < file->lines->count; i++) {
        if (ssh_key_parse(call->arena, line_file_line(file, i), &key) && is_for(call, &key, host_of(call)) &&
            is_acceptable(call, &key))
            return state_good(call, "%s already exists in %s", name, file->path);
    }
    if (!field_check("name", name, FIELD(.is_word = true, .never = ",", .not_first = "#@|-"), call->err) ||
        !field_check("key", call_cstring(call, "key"), FIELD(.is_word = true, .only = "+/="), call->err) ||
        !field_check("enc", call_cstring(call, "enc"), FIELD_WORD, call->err))
        return NULL;
    if (call_is_test(call))
        return state_pending(call, "Would add the key of %s to %s", name, file->path);

    const struct value *lines = candidates(call);
    const struct value *old = remove_host(call, file, false);
    const struct value *new = lines ? add_host(call, file, lines) : NULL;

    if (!new || !ssh_file_save(call, call_cstring(call, "user"), file))
        return NULL;
    return state_changes(state_good(call, "%s's key saved to %s", name, file->path),
                         change_old_new(call->arena, old->count ? old : NULL, new));
}

static struct value *known_hosts_absent(struct call *call)
{
    if (user_is_missing(call))
        return state_good(call, "Host is already absent");

    struct line_file *file = load(call);
    const struct value *old = file ? remove_host(call, file, true) : NULL;

    if (!old || (!call_is_test(call) && !ssh_file_save(call, call_cstring(call, "user"), file)))
        return NULL;
    if (!old->count)
        return state_good(call, "Host is already absent");
    return state_changes(state_changed(call, "Key for %s %s removed from %s", call_cstring(call, "name"),
                                       state_tense(call, "would be", "was"), file->path),
                         change_old_new(call->arena, old, NULL));
}

/* clang-format off */
#define HOST_IN_FILE                            \
    STATE_NAME,                                 \
    OPTIONAL("user", PARAM_CSTRING, "None"),    \
    OPTIONAL("config", PARAM_CSTRING, "None"),  \
    OPTIONAL("port", PARAM_INT, "None")
/* clang-format on */

static const struct function functions[] = {
    {"present", known_hosts_present,
     PARAMS(HOST_IN_FILE, OPTIONAL("fingerprint", PARAM_CSTRING, "None"),
            OPTIONAL("key", PARAM_CSTRING, "None"), OPTIONAL("enc", PARAM_CSTRING, "None"),
            OPTIONAL("hash_known_hosts", PARAM_BOOL, "True"), OPTIONAL("timeout", PARAM_CSTRING, "'5'"),
            OPTIONAL("fingerprint_hash_type", PARAM_CSTRING, "None")),
     "Know a host, by the key that is given or that it offers."},
    {"absent", known_hosts_absent, PARAMS(HOST_IN_FILE), "Forget a host."},
    {0},
};

const struct module state_ssh_known_hosts = {"ssh_known_hosts", functions};
