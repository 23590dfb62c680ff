/*
 * The backend `file`: a line for each user, as plain fields, or as Apache's htpasswd or htdigest write them.
 */
#include <stdlib.h>

#include "auth/eauth/eauth.h"
#include "common/base/file.h"
#include "common/base/library.h"
#include "common/value/print.h"
#include "crypto/digest.h"

struct file_layout {
    const char *separator;
    size_t name_field; /* from 1 */
    size_t password_field;
    const char *realm; /* which the second field must be, or NULL */
};

static const char *setting(const struct login_attempt *attempt, const char *key, const char *fallback)
{
    const struct value *given = map_get(attempt->settings, key);

    return value_truthy(given) ? value_str(attempt->groups->arena, given) : fallback;
}

static struct bytes field_of(const struct value *fields, size_t number)
{
    return number && number <= fields->count ? fields->items[number - 1]->text : BYTES("");
}

static bool is_locked(const char *stored)
{
    return !*stored || *stored == '!' || *stored == '*';
}

/* As in Salt, the first line with that name counts. */
static const char *stored_password(const struct login_attempt *attempt, const struct file_layout *layout,
                                   struct error *err)
{
    struct arena *arena = attempt->groups->arena;
    const char *path = setting(attempt, "^filename", NULL);
    struct bytes rest;
    struct bytes line;

    if (!(path || error_set(err, "external_auth's file has no ^filename")) ||
        !file_read(arena, path, &rest, err))
        return NULL;
    for (rest = bytes_without_bom(rest); rest.len;) {
        bytes_cut(rest, BYTES("\n"), &line, &rest);

        const struct value *fields = list_split(arena, bytes_trim(line), bytes_of(layout->separator));

        if (bytes_is(field_of(fields, layout->name_field), attempt->name) &&
            (!layout->realm || bytes_is(field_of(fields, 2), layout->realm))) {
            const char *stored = field_of(fields, layout->password_field).data;

            list_append_text(attempt->local_facts, stored);
            list_append(attempt->shared_facts, value_bool(is_locked(stored)));
            return stored;
        }
    }
    error_format(err, "%s has no such user", path);
    return NULL;
}

static bool compare(const char *offered, const char *stored, struct error *err)
{
    return offered &&
           (secrets_equal(bytes_of(offered), bytes_of(stored)) || error_set(err, "the password is wrong"));
}

static bool check_text(const struct login_attempt *attempt, struct error *err)
{
    struct file_layout layout = {setting(attempt, "^field_separator", ":"),
                                 strtoull(setting(attempt, "^username_field", "1"), NULL, 10),
                                 strtoull(setting(attempt, "^password_field", "2"), NULL, 10)};
    const char *stored = stored_password(attempt, &layout, err);
    const char *hash = setting(attempt, "^hashtype", "plaintext");

    if (!stored || !attempt->password)
        return stored != NULL;
    if (strcmp(hash, "plaintext") == 0)
        return compare(attempt->password, stored, err);
    return compare(digest_hex(attempt->groups->arena, hash, bytes_of(attempt->password), err), stored, err);
}

static bool check_htdigest(const struct login_attempt *attempt, struct error *err)
{
    struct arena *arena = attempt->groups->arena;
    struct file_layout layout = {":", 1, 3, setting(attempt, "^realm", NULL)};

    if (!layout.realm)
        return error_set(err, "external_auth's file has no ^realm");

    const char *stored = stored_password(attempt, &layout, err);

    if (!stored || !attempt->password)
        return stored != NULL;

    const char *whole = arena_printf(arena, "%s:%s:%s", attempt->name, layout.realm, attempt->password);

    return compare(digest_hex(arena, "md5", bytes_of(whole), err), stored, err);
}

/* Apache's own library knows each of its hashes. It returns 0 for a match. */
static bool check_htpasswd(const struct login_attempt *attempt, struct error *err)
{
    static int (*validate)(const char *password, const char *hash);
    struct library_symbol symbol = {"apr_password_validate", (void **)&validate};
    const char *stored = stored_password(attempt, &(struct file_layout){":", 1, 2}, err);

    if (!stored || !attempt->password)
        return stored != NULL;
    return library_load("libaprutil-1.so.0", &symbol, 1, err) &&
           (validate(attempt->password, stored) == 0 || error_set(err, "the password is wrong"));
}

static bool check_login(const struct login_attempt *attempt, struct error *err)
{
    const char *type = setting(attempt, "^filetype", "text");

    if (strcmp(type, "text") == 0)
        return check_text(attempt, err);
    if (strcmp(type, "htdigest") == 0)
        return check_htdigest(attempt, err);
    if (strcmp(type, "htpasswd") == 0)
        return check_htpasswd(attempt, err);
    return error_set(err, "^filetype must be text, htpasswd or htdigest, not '%s'", type);
}

const struct eauth_backend eauth_file = {"file", check_login};
