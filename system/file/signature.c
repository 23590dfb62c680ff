#include "system/file/signature.h"

#include <strings.h>

#include "common/registry/registry.h"
#include "system/tool.h"

enum {
    /* Positions in a line of status, as in GnuPG's doc/DETAILS. */
    STATUS_KEYWORD = 1,
    STATUS_KEY = 2,
    VALIDSIG_PRIMARY_KEY = 11,
};

/* gpg's report on the signatures. */
struct gpg_status {
    struct value *fingerprints; /* of the keys that made good ones, and of their primary keys */
    struct value *faults;
    bool has_bad;
};

bool signature_uses_gpg(const struct signers *signers)
{
    return !signers->backend || str_is(signers->backend, "gpg");
}

static const char *verify_function(struct call *call, const struct signers *signers)
{
    return arena_printf(call->arena, "%s.verify", signers->backend);
}

bool signature_backend_exists(struct call *call, const struct signers *signers)
{
    if (signature_uses_gpg(signers))
        return tool_exists(call, "gpg") ||
               error_set(call->err, "Cannot verify signatures: gpg is not installed");
    return registry_find(call->host->functions, call->host, verify_function(call, signers)) ||
           error_set(call->err, "Cannot verify signatures: '%s' is not available",
                     verify_function(call, signers));
}

/* VALIDSIG alone is not enough: an expired or a revoked key gets it too, but no GOODSIG before it. */
static void read_status(struct arena *arena, const char *output, struct gpg_status *report)
{
    static const struct {
        const char *keyword;
        const char *meaning;
    } faults[] = {
        {"BADSIG", "the content is not what was signed by"},
        {"NO_PUBKEY", "the keyring lacks the key"},
        {"EXPSIG", "the signature has expired, by"},
        {"EXPKEYSIG", "this key has expired:"},
        {"REVKEYSIG", "this key was revoked:"},
    };
    const struct value *lines = strlist_split_at(arena, output, "\n");
    bool is_good = false;

    for (size_t i = 0; i < lines->count; i++) {
        const struct value *words = strlist_split(arena, strlist_at(lines, i));
        const char *keyword =
            str_starts(strlist_at(lines, i), "[GNUPG:] ") ? strlist_at(words, STATUS_KEYWORD) : "";

        if (str_is(keyword, "VALIDSIG") && is_good)
            STRLIST_ADD(report->fingerprints, strlist_at(words, STATUS_KEY),
                        strlist_at(words, VALIDSIG_PRIMARY_KEY));
        if (str_ends(keyword, "SIG"))
            is_good = str_is(keyword, "GOODSIG");
        report->has_bad |= str_is(keyword, "BADSIG");
        for (size_t j = 0; j < COUNT_OF(faults); j++) {
            if (str_is(keyword, faults[j].keyword))
                list_append(report->faults,
                            value_printf(arena, "%s %s", faults[j].meaning, strlist_at(words, STATUS_KEY)));
        }
    }
    if (!report->fingerprints->count && !report->faults->count && lines->count)
        list_append(report->faults, lines->items[lines->count - 1]);
}

/* Not through tool_run, whose `runas` could not read the cache. */
static bool run_gpg(struct call *call, const struct signers *signers, const char *path, const char *detached,
                    struct bytes *signed_text, struct gpg_status *report)
{
    /* In a batch gpg stops at an expired key; outside one it guesses at the data for a lone signature. */
    struct value *words =
        STRLIST(call->arena, "gpg", detached ? "--no-batch" : "--batch", "--no-tty", "--no-verbose",
                "--status-fd=2", signers->keyring ? "--no-default-keyring" : NULL);
    struct process_result result;

    strlist_add_option(words, "--homedir", signers->gnupghome);
    strlist_add_option(words, "--keyring", signers->keyring);
    STRLIST_ADD(words, signed_text ? "--output=-" : NULL, "--verify", "--", detached, path);
    if (!process_run(call->arena, &(struct process_spec){process_argv(call->arena, words)}, &result,
                     call->err))
        return false;
    read_status(call->arena, result.err.data, report);
    if (signed_text)
        *signed_text = result.out;
    return true;
}

static bool has_signed(const struct gpg_status *report, const char *signer)
{
    const char *wanted = strlist_join(strlist_split(report->fingerprints->arena, signer), "");

    for (size_t i = 0; *wanted && i < report->fingerprints->count; i++) {
        if (strcasecmp(strlist_at(report->fingerprints, i), wanted) == 0)
            return true;
    }
    return false;
}

static bool check_signers(struct call *call, const struct signers *signers, const struct gpg_status *report)
{
    const struct value *any =
        signers->any ? strlist_from(call->arena, signers->any) : value_list(call->arena);
    const struct value *all =
        signers->all ? strlist_from(call->arena, signers->all) : value_list(call->arena);
    bool has_any = !signers->any;

    if (report->has_bad || !report->fingerprints->count)
        return error_set(call->err, "%s", strlist_join(report->faults, "; "));
    for (size_t i = 0; i < all->count; i++) {
        if (!has_signed(report, strlist_at(all, i)))
            return error_set(call->err, "%s is in signed_by_all, and made no good signature",
                             strlist_at(all, i));
    }
    for (size_t i = 0; i < any->count; i++)
        has_any |= has_signed(report, strlist_at(any, i));
    return has_any || error_set(call->err, "no key in signed_by_any made a good signature");
}

static bool verify_with_gpg(struct call *call, const struct signers *signers, const char *path,
                            const struct value *detached, struct bytes *signed_text)
{
    struct gpg_status report = {value_list(call->arena), value_list(call->arena)};
    const struct value *files = detached ? strlist_from(call->arena, detached) : NULL;

    if (!files && !run_gpg(call, signers, path, NULL, signed_text, &report))
        return false;
    for (size_t i = 0; files && i < files->count; i++) {
        if (!run_gpg(call, signers, path, strlist_at(files, i), NULL, &report))
            return false;
    }
    return check_signers(call, signers, &report);
}

static bool verify_with_module(struct call *call, const struct signers *signers, const char *path,
                               const struct value *detached)
{
    struct arena *arena = call->arena;
    struct value *keywords = value_map(arena);

    map_set_text(keywords, "filename", path);
    map_set(keywords, "signature", detached ? detached : value_null());
    map_set(keywords, "keyring", signers->keyring ? value_text(arena, signers->keyring) : value_null());
    map_set(keywords, "gnupghome", signers->gnupghome ? value_text(arena, signers->gnupghome) : value_null());
    map_set(keywords, "signed_by_any", signers->any ? signers->any : value_null());
    map_set(keywords, "signed_by_all", signers->all ? signers->all : value_null());

    const struct value *answer = call_other(call, verify_function(call, signers), NULL, keywords);
    const struct value *passed = map_get(answer, "res");

    return answer && ((value_is(passed, VALUE_BOOL) && passed->boolean) ||
                      error_set(call->err, "%s", value_content(map_get(answer, "message")).data));
}

bool signature_verify(struct call *call, const struct signers *signers, const char *path,
                      const struct value *detached, struct bytes *signed_text)
{
    return signature_uses_gpg(signers) ? verify_with_gpg(call, signers, path, detached, signed_text)
                                       : verify_with_module(call, signers, path, detached);
}
