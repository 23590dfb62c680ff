/*
 * authorized_keys and known_hosts. Such a file lies in a folder that its user controls, so it is read and
 * written with that user's rights: a link planted there leads nowhere that the user could not go.
 */
#pragma once

#include "modules/exec/admin/sheet.h"
#include "modules/exec/admin/tool.h"

struct ssh_key {
    const char *options; /* or, in known_hosts, the hosts. Each of these may be empty */
    const char *type;
    const char *key;
    const char *comment;
};

/* `path` may be relative to the user's home, and hold %u and %h. `user` may be NULL if it is absolute. */
struct sheet *ssh_file_load(struct call *call, const char *user, const char *path);
bool ssh_file_save(struct call *call, const char *user, const struct sheet *file);

/* False for a comment, or for a line without a key. */
bool ssh_key_parse(struct arena *arena, const char *line, struct ssh_key *key);
NEVER_NULL const char *ssh_key_line(struct arena *arena, const struct ssh_key *key);
/* As ab:cd:…. NULL for a key that is not base64. */
const char *ssh_key_fingerprint(struct call *call, const struct ssh_key *key, const char *algorithm);

/* Returns "new", "replace" or "no change". */
NEVER_NULL const char *ssh_file_set_key(struct sheet *file, const struct ssh_key *key);
bool ssh_file_remove_key(struct sheet *file, const char *key);

#define SSH_KEY_PARAMS                                                                                       \
    OPTIONAL("enc", PARAM_CSTRING, "'ssh-rsa'"), OPTIONAL("comment", PARAM_CSTRING, "''"),                   \
        OPTIONAL("options", PARAM_LIST, "[]")
#define SSH_KEYS_FILE                                                                                        \
    OPTIONAL("config", PARAM_CSTRING, "'.ssh/authorized_keys'"), MAYBE_TEXT("fingerprint_hash_type")
/* A whole line, or a bare key with the call's SSH_KEY_PARAMS. */
bool ssh_key_from_call(struct call *call, const char *text, struct ssh_key *key);
