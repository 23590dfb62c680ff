/* The lines of authorized_keys and known_hosts, as sshd(8) describes them. */
#pragma once

#include "system/ssh_file.h"

struct ssh_key {
    const char *options; /* or, in known_hosts, the hosts. Each of these may be empty */
    const char *type;
    const char *key;
    const char *comment;
};

/* False for a comment, a marker such as @revoked, or a line without a key. */
bool ssh_key_parse(struct arena *arena, const char *line, struct ssh_key *key);
NEVER_NULL const char *ssh_key_line(struct arena *arena, const struct ssh_key *key);
NEVER_NULL struct value *ssh_key_options(struct arena *arena, const struct ssh_key *key);
/* ssh-rsa for rsa, and the like. */
NEVER_NULL const char *ssh_key_full_type(const char *name);
/* The type that the key itself names, since ssh ignores a line that says another; or else `said`. */
NEVER_NULL const char *ssh_key_true_type(struct arena *arena, const char *key, const char *said);
/* As ab:cd:…. NULL for a key that is not base64. */
const char *ssh_key_fingerprint(struct call *call, const struct ssh_key *key, const char *algorithm);

/* Returns "new", "replace" or "no change". */
NEVER_NULL const char *ssh_file_set_key(struct line_file *file, const struct ssh_key *key);
bool ssh_file_remove_key(struct line_file *file, const char *key);

/* clang-format off */
#define SSH_KEY_PARAMS                              \
    OPTIONAL("enc", PARAM_CSTRING, "'ssh-rsa'"),    \
    OPTIONAL("comment", PARAM_CSTRING, "''"),       \
    OPTIONAL("options", PARAM_LIST, "[]")
/* clang-format on */
#define SSH_KEYS_FILE                                                                                        \
    OPTIONAL("config", PARAM_CSTRING, "'.ssh/authorized_keys'"),                                             \
        OPTIONAL("fingerprint_hash_type", PARAM_CSTRING, "None")
/* A whole line, or a bare key with the call's SSH_KEY_PARAMS. */
bool ssh_key_from_call(struct call *call, const char *text, struct ssh_key *key);
