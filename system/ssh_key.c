#include "system/ssh_key.h"

#include "common/base/base64.h"
#include "crypto/digest.h"
#include "system/arguments.h"

static bool is_key_type(const char *word)
{
    return str_starts(word, "ssh-") || str_starts(word, "ecdsa-") || str_starts(word, "sk-") ||
           str_starts(word, "rsa-sha2-");
}

/* Up to the first of `stops` that is not within quotes. A quote that is left open takes all. */
static const char *skip_unquoted(const char *text, const char *stops)
{
    for (bool quoted = false; *text && (quoted || !strchr(stops, *text)); text++) {
        if (*text == '\\' && text[1] == '"')
            text++;
        else if (*text == '"')
            quoted = !quoted;
    }
    return text;
}

struct value *ssh_key_options(struct arena *arena, const struct ssh_key *key)
{
    struct value *options = value_list(arena);

    for (const char *at = key->options; *at; at += *at == ',') {
        const char *start = at;

        at = skip_unquoted(at, ",");
        list_append(options, value_string(arena, (struct bytes){start, (size_t)(at - start)}));
    }
    return options;
}

bool ssh_key_parse(struct arena *arena, const char *line, struct ssh_key *key)
{
    const struct value *words = strlist_split(arena, line);
    const char *rest = is_key_type(strlist_at(words, 0)) && !is_key_type(strlist_at(words, 1))
                           ? line
                           : skip_unquoted(line, " \t");

    words = strlist_split(arena, rest);
    *key = (struct ssh_key){arena_copy(arena, (struct bytes){line, (size_t)(rest - line)}),
                            strlist_at(words, 0), strlist_at(words, 1), str_skip_words(rest, 2)};
    return !strchr("#@", *line) && is_key_type(key->type) && *key->key;
}

const char *ssh_key_line(struct arena *arena, const struct ssh_key *key)
{
    return strlist_join(STRLIST(arena, *key->options ? key->options : NULL, key->type, key->key,
                                *key->comment ? key->comment : NULL),
                        " ");
}

const char *ssh_key_fingerprint(struct call *call, const struct ssh_key *key, const char *algorithm)
{
    struct bytes raw;
    struct buffer out = {0};
    const char *hex = base64_decode(call->arena, bytes_of(key->key), &raw) ||
                              error_set(call->err, "The public key is not valid base64")
                          ? digest_hex(call->arena, algorithm ? algorithm : "sha256", raw, call->err)
                          : NULL;

    for (size_t i = 0; hex && hex[i]; i += 2)
        buffer_printf(&out, "%s%.2s", i ? ":" : "", hex + i);
    return hex ? buffer_finish(&out, call->arena).data : NULL;
}

/* One line is left, in the place of the last: sshd takes any line that lets the key in. */
const char *ssh_file_set_key(struct line_file *file, const struct ssh_key *key)
{
    const char *line = ssh_key_line(file->arena, key);
    size_t after = 0;
    bool exists = false;
    bool differs = false;
    struct ssh_key old;

    for (size_t i = 0; i < file->lines->count; i++) {
        if (!ssh_key_parse(file->arena, line_file_line(file, i), &old) || !str_is(old.key, key->key))
            continue;
        exists = true;
        differs |= !str_is(ssh_key_line(file->arena, &old), line);
        after = file->lines->count - i - 1;
    }
    if (exists && !differs)
        return "no change";
    ssh_file_remove_key(file, key->key);
    line_file_insert(file, file->lines->count - after, line);
    return exists ? "replace" : "new";
}

bool ssh_file_remove_key(struct line_file *file, const char *key)
{
    size_t count = file->lines->count;
    struct ssh_key old;

    for (size_t i = count; i-- > 0;) {
        if (ssh_key_parse(file->arena, line_file_line(file, i), &old) && str_is(old.key, key))
            line_file_remove(file, i, i + 1);
    }
    return file->lines->count != count;
}

const char *ssh_key_full_type(const char *name)
{
    static const char *const names[][2] = {
        {"rsa", "ssh-rsa"},           {"r", "ssh-rsa"},          {"dss", "ssh-dss"},
        {"dsa", "ssh-dss"},           {"d", "ssh-dss"},          {"ecdsa", "ecdsa-sha2-nistp256"},
        {"e", "ecdsa-sha2-nistp256"}, {"ed25519", "ssh-ed25519"}};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (str_is(name, names[i][0]))
            return names[i][1];
    }
    return name;
}

const char *ssh_key_true_type(struct arena *arena, const char *key, const char *said)
{
    struct bytes raw;

    said = ssh_key_full_type(said);
    if (!base64_decode(arena, bytes_of(key), &raw) || raw.len < sizeof(uint32_t))
        return said;

    uint64_t length = bytes_big_endian(raw.data, sizeof(uint32_t));
    const char *own = arena_copy(arena, bytes_slice(raw, sizeof(uint32_t), sizeof(uint32_t) + length));

    if (strlen(own) != length || !is_key_type(own) || strpbrk(own, " \t\r\n"))
        return said;
    return str_starts(own, "ssh-rsa") && str_starts(said, "rsa-sha2-") ? said : own;
}

bool ssh_key_from_call(struct call *call, const char *text, struct ssh_key *key)
{
    struct arena *arena = call->arena;
    const char *options = strlist_join(strlist_from(arena, call_value(call, "options")), ",");

    text = str_trimmed(arena, bytes_of(text));
    if (!ssh_key_parse(arena, text, key))
        *key = (struct ssh_key){"", ssh_key_full_type(call_cstring(call, "enc")),
                                str_before(arena, text, " \t"), str_skip_words(text, 1)};
    /* A restriction in the state's options also applies to the keys of its `source` file. */
    if (!*key->options || (*options && declared_bool(call, "source")))
        key->options = options;
    if (!*key->comment)
        key->comment = str_trimmed(arena, call_bytes(call, "comment"));
    if (!field_check("the key", text, FIELD_LINE, call->err) ||
        !field_check("the key", key->key, FIELD_WORD, call->err) ||
        !field_check("comment", key->comment, FIELD_LINE, call->err) ||
        !field_check_value(arena, "options", call_value(call, "options"), FIELD_LINE, call->err) ||
        !field_check("options", key->options, FIELD(.not_first = "#@"), call->err) ||
        !field_check("enc", key->type, FIELD_WORD, call->err))
        return false;
    if (!is_key_type(key->type))
        return error_set(call->err, "'%s' is not a type of ssh key", key->type);
    if (!str_is(skip_unquoted(arena_printf(arena, "%s .", key->options), " \t"), " ."))
        return error_set(call->err, "sshd could not read the options %s: spaces must be within double quotes",
                         key->options);
    key->type = ssh_key_true_type(arena, key->key, key->type);
    return ssh_key_fingerprint(call, key, NULL) != NULL;
}
