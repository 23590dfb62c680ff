#include "modules/exec/admin/ssh_file.h"

#include <pwd.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "common/base/base64.h"
#include "common/base/draft.h"
#include "common/base/file.h"
#include "crypto/digest.h"

/* `home` may be NULL. */
static bool act_as(struct call *call, const char *name, const char **home)
{
    const struct passwd *user = name ? getpwnam(name) : NULL;

    if (name && !user)
        return error_set(call->err, "User '%s' does not exist", name);
    if (user && home)
        *home = arena_copy(call->arena, bytes_of(user->pw_dir));
    if (user) {
        setfsgid(user->pw_gid);
        setfsuid(user->pw_uid);
    }
    return true;
}

static void act_as_self(void)
{
    setfsuid(geteuid());
    setfsgid(getegid());
}

static const char *expanded(struct arena *arena, const char *path, const char *user, const char *home)
{
    struct buffer out = {0};

    for (const char *at = path; *at; at++) {
        if (at[0] == '%' && at[1] && strchr("uh%", at[1]))
            buffer_add_text(&out, *++at == 'u' ? user : *at == 'h' ? home : "%");
        else
            buffer_add_char(&out, *at);
    }
    path = buffer_finish(&out, arena).data;
    return *path == '/' ? path : path_join(arena, home, path);
}

/* Outside the home, as in /etc/ssh/keys/%u, the folder is not the user's to write in. */
static const char *acting_user(const char *name, const char *path)
{
    const struct passwd *user = name ? getpwnam(name) : NULL;

    return user && str_starts(path, user->pw_dir) ? name : NULL;
}

struct sheet *ssh_file_load(struct call *call, const char *user, const char *path)
{
    const char *home = "";

    if (!act_as(call, user, &home))
        return NULL;
    path = expanded(call->arena, path, user ? user : "", home);
    if (!acting_user(user, path))
        act_as_self();

    struct sheet *file = sheet_load(call->arena, path, call->err);

    act_as_self();
    return file;
}

static bool write_out(struct call *call, const char *user, const struct sheet *file, struct bytes content)
{
    struct arena *scratch = arena_new();
    const char *folder = path_parent(scratch, file->path);
    struct draft *draft = folder_make(folder, acting_user(user, file->path) ? 0700 : 0755, call->err)
                              ? draft_start(scratch, file->path, true, call->err)
                              : NULL;

    if (draft && file_is_missing(file->path))
        draft_demand(draft, (uid_t)-1, (gid_t)-1, acting_user(user, file->path) ? 0600 : 0644);

    bool ok = draft && draft_add(draft, content, call->err) && draft_commit(draft, call->err);

    arena_free(scratch);
    return ok;
}

bool ssh_file_save(struct call *call, const char *user, const struct sheet *file)
{
    struct bytes content;

    if (!sheet_changed(file))
        return true;

    bool ok = sheet_render(file, &content, call->err) && act_as(call, acting_user(user, file->path), NULL) &&
              write_out(call, user, file, content);

    act_as_self();
    return ok;
}

static bool is_key_type(const char *word)
{
    return str_starts(word, "ssh-") || str_starts(word, "ecdsa-") || str_starts(word, "sk-");
}

/* Options may hold spaces, within quotes. */
static const char *after_options(const char *line)
{
    for (bool quoted = false; *line && (quoted || !strchr(" \t", *line)); line++) {
        if (*line == '\\' && line[1])
            line++;
        else if (*line == '"')
            quoted = !quoted;
    }
    return line;
}

bool ssh_key_parse(struct arena *arena, const char *line, struct ssh_key *key)
{
    const struct value *words = words_split(arena, line);
    const char *rest =
        is_key_type(word_at(words, 0)) && !is_key_type(word_at(words, 1)) ? line : after_options(line);

    words = words_split(arena, rest);
    *key = (struct ssh_key){arena_copy(arena, (struct bytes){line, (size_t)(rest - line)}), word_at(words, 0),
                            word_at(words, 1), words_skip(rest, 2)};
    return *line != '#' && is_key_type(key->type) && *key->key;
}

const char *ssh_key_line(struct arena *arena, const struct ssh_key *key)
{
    return words_join(WORDS(arena, *key->options ? key->options : NULL, key->type, key->key,
                            *key->comment ? key->comment : NULL),
                      " ");
}

const char *ssh_key_fingerprint(struct call *call, const struct ssh_key *key, const char *algorithm)
{
    struct bytes raw;
    struct buffer out = {0};
    const char *hex =
        base64_decode(call->arena, bytes_of(key->key), &raw) ||
                error_set(call->err, "Invalid public ssh key, most likely has spaces or invalid syntax")
            ? digest_hex(call->arena, algorithm ? algorithm : "sha256", raw, call->err)
            : NULL;

    for (size_t i = 0; hex && hex[i]; i += 2)
        buffer_printf(&out, "%s%.2s", i ? ":" : "", hex + i);
    return hex ? buffer_finish(&out, call->arena).data : NULL;
}

const char *ssh_file_set_key(struct sheet *file, const struct ssh_key *key)
{
    const char *line = ssh_key_line(file->arena, key);
    struct ssh_key old;

    for (size_t i = 0; i < file->lines->count; i++) {
        if (!ssh_key_parse(file->arena, sheet_line(file, i), &old) || !str_is(old.key, key->key))
            continue;
        if (str_is(ssh_key_line(file->arena, &old), line))
            return "no change";
        sheet_set(file, i, line);
        return "replace";
    }
    sheet_append(file, line);
    return "new";
}

bool ssh_file_remove_key(struct sheet *file, const char *key)
{
    size_t count = file->lines->count;
    struct ssh_key old;

    for (size_t i = count; i-- > 0;) {
        if (ssh_key_parse(file->arena, sheet_line(file, i), &old) && str_is(old.key, key))
            sheet_remove(file, i, i + 1);
    }
    return file->lines->count != count;
}

static const char *full_type(const char *name)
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

bool ssh_key_from_call(struct call *call, const char *text, struct ssh_key *key)
{
    struct arena *arena = call->arena;

    text = str_trimmed(arena, bytes_of(text));
    if (!ssh_key_parse(arena, text, key))
        *key = (struct ssh_key){"", full_type(call_cstring(call, "enc")), str_before(arena, text, " \t"),
                                words_skip(text, 1)};
    if (!*key->options)
        key->options = words_join(words_from(arena, call_value(call, "options")), ",");
    if (!*key->comment)
        key->comment = call_cstring(call, "comment");
    if (!is_key_type(key->type))
        return error_set(call->err, "Incorrect encryption key type '%s'.", key->type);
    return ssh_key_fingerprint(call, key, NULL) != NULL;
}
