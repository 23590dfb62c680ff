#include "render/gpg.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/process/process.h"

#define STATUS_MARK "[GNUPG:] "
#define MESSAGE_START BYTES("-----BEGIN PGP MESSAGE-----")
#define MESSAGE_END BYTES("-----END PGP MESSAGE-----")

enum {
    GPG_SECONDS = 60,
};

struct decryption {
    struct arena *arena;
    const struct config *config;
    struct error *err;
};

/* On a command line, a message has \n for each newline. */
static struct bytes with_newlines(struct arena *arena, struct bytes message)
{
    struct buffer out = {0};
    struct bytes line;

    while (bytes_cut(message, BYTES("\\n"), &line, &message))
        buffer_printf(&out, "%.*s\n", BYTES_ARGS(line));
    buffer_add(&out, line);
    return buffer_finish(&out, arena);
}

static struct bytes without_status(struct arena *arena, struct bytes said)
{
    struct buffer words = {0};
    struct bytes line;

    while (said.len) {
        bytes_cut(said, BYTES("\n"), &line, &said);
        if (!bytes_starts_with(line, BYTES(STATUS_MARK)))
            buffer_printf(&words, "%s%.*s", words.len ? "\n" : "", BYTES_ARGS(line));
    }
    return buffer_finish(&words, arena);
}

static bool add_plain(const struct decryption *job, struct buffer *out, struct bytes message)
{
    const struct config *config = job->config;
    const char *home =
        config->gpg_keydir ? config->gpg_keydir : path_join(job->arena, config->conf_dir, "gpgkeys");
    const char *argv[] = {"gpg",     "--homedir",     home,        "--batch", "--no-tty",
                          "--quiet", "--status-fd=2", "--decrypt", NULL};
    struct process_spec spec = {argv, .input = with_newlines(job->arena, message), .timeout = GPG_SECONDS};
    struct process_result result;

    if (!process_run(job->arena, &spec, &result, job->err))
        return false;
    /*
     * It writes what it has of a damaged message, and its status fails for a whole one from an unknown
     * signer.
     */
    if (!result.timed_out &&
        (result.status == 0 || strstr(result.err.data, "\n" STATUS_MARK "DECRYPTION_OKAY\n"))) {
        buffer_add(out, result.out);
        return true;
    }
    error_format(
        job->err, "cannot decrypt a value with the keys in %s: %.*s", home,
        BYTES_ARGS(result.timed_out ? BYTES("gpg timed out") : without_status(job->arena, result.err)));
    if (config->gpg_decrypt_must_succeed)
        return false;
    log_warning("%s", job->err->text);
    buffer_add(out, message);
    return true;
}

/* Splits `rest` around its first message. */
static bool next_message(struct bytes *rest, struct bytes *before, struct bytes *message)
{
    struct bytes body;
    struct bytes after;

    if (!bytes_cut(*rest, MESSAGE_START, before, &after) || !bytes_cut(after, MESSAGE_END, &body, &after))
        return false;
    *message = bytes_slice(*rest, before->len, rest->len - after.len);
    *rest = after;
    return true;
}

static bool decrypt_text(const struct decryption *job, struct value **slot)
{
    struct bytes rest = (*slot)->text;
    struct bytes before;
    struct bytes message;
    struct buffer out = {0};
    bool ok = true;

    while (ok && next_message(&rest, &before, &message)) {
        buffer_add(&out, before);
        ok = add_plain(job, &out, message);
    }
    if (rest.len == (*slot)->text.len)
        return true;
    buffer_add(&out, rest);
    while (out.len && out.data[out.len - 1] == '\n')
        out.len--;
    *slot = value_from_buffer(job->arena, &out);
    return ok;
}

/* What it walks is a copy, so no deeper than VALUE_MAX_DEPTH. */
static bool decrypt_within(const struct decryption *job, struct value **slot)
{
    struct value *data = *slot;

    if (value_is_string(data))
        return decrypt_text(job, slot);
    for (size_t i = 0; (data->type == VALUE_LIST || data->type == VALUE_MAP) && i < data->count; i++) {
        if (!decrypt_within(job, data->type == VALUE_LIST ? &data->items[i] : &data->entries[i].value))
            return false;
    }
    return true;
}

struct value *gpg_decrypt(struct arena *arena, const struct config *config, const struct value *data,
                          struct error *err)
{
    struct value *copy = value_copy(arena, data);

    return decrypt_within(&(struct decryption){arena, config, err}, &copy) ? copy : NULL;
}

struct value *gpg_render(struct arena *arena, const struct render_source *source, struct value *input,
                         struct error *err)
{
    struct value *plain = gpg_decrypt(arena, source->host->config, input, err);

    if (!plain)
        error_format_prefix(err, "%s", source->name);
    return plain;
}
