#include "modules/exec/git/git.h"

#include "common/format/shell.h"
#include "store/files/url.h"

#define CREDENTIAL_HELPER                                                                                    \
    "!f() { printf 'username=%s\\npassword=%s\\n' \"$BRINE_GIT_USER\" \"$BRINE_GIT_PASSWORD\"; }; f"

static bool offer_identities(struct call *call, struct value *env)
{
    const struct value *keys = words_from(call->arena, call_names(call, "identity"));
    struct buffer command = {0};

    buffer_add_text(&command, "ssh -o BatchMode=yes -o IdentitiesOnly=yes");
    for (size_t i = 0; i < keys->count; i++) {
        if (salt_url_is(word_at(keys, i))) {
            buffer_free(&command);
            return error_set(call->err, "identity must be a path on the minion: Brine does not fetch %s",
                             word_at(keys, i));
        }
        buffer_add_text(&command, " -i ");
        shell_quote(&command, keys->items[i]->text);
    }
    map_set(env, "GIT_SSH_COMMAND", value_from_buffer(call->arena, &command));
    return true;
}

/* Through the environment, so that the password is in no process list and no .git/config. */
static void offer_password(const struct call *call, struct value *env, struct value *command)
{
    if (!call_given(call, "https_user"))
        return;
    map_set(env, "BRINE_GIT_USER", call_value(call, "https_user"));
    map_set_text(env, "BRINE_GIT_PASSWORD", call_bytes(call, "https_pass").data);
    WORDS_ADD(command, "-c", "credential.helper=", "-c", "credential.helper=" CREDENTIAL_HELPER);
}

const char *git_run(struct call *call, const char *folder, const struct value *words, bool is_local)
{
    struct value *command = WORDS(call->arena, "git");
    struct value *env = value_map(call->arena);

    map_set_text(env, "GIT_TERMINAL_PROMPT", "0");
    if (!is_local && call_bool(call, "identity") && !offer_identities(call, env))
        return NULL;
    if (!is_local)
        offer_password(call, env, command);
    list_extend(command, words);

    const char *output = tool_output(call, &(struct tool){command, env, call_cstring(call, "user"), folder});

    return output ? str_trimmed(call->arena, bytes_of(output)) : NULL;
}

struct value *git_remote_refs(struct call *call, const char *url)
{
    const char *listed = GIT_REMOTE(call, NULL, "ls-remote", "--", url);
    const struct value *words = words_split(call->arena, listed ? listed : "");
    struct value *refs = value_map(call->arena);

    for (size_t i = 0; i + 1 < words->count; i += 2)
        map_put(refs, words->items[i + 1], words->items[i]);
    return listed ? refs : NULL;
}
