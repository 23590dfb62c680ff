/* Making key pairs, and the signature of the master's public key. */
#include "cli/key/key.h"
#include "common/base/base64.h"
#include "common/base/file.h"
#include "crypto/keypair.h"

void key_generate(const struct report *report, const char *name)
{
    const struct command *command = report->command;
    const char *folder = command_has(command, "gen-keys-dir") ? command_text(command, "gen-keys-dir") : ".";
    struct error err;

    if (!folder_make(folder, 0700, &err) || !keypair_generate(folder, name, command->config->keysize, &err))
        command_fail(command, "%s", err.text);
}

static struct rsa_key *load_signer(const struct command *command, struct error *err)
{
    const struct config *config = command->config;
    const char *named = command_text(command, "priv");

    if (named)
        return keypair_read_private(named, err);
    if (command_has(command, "auto-create"))
        return keypair_ensure(config->pki_dir, config->master_sign_key_name, config->keysize, err);
    return keypair_load(config->pki_dir, config->master_sign_key_name, err);
}

void key_sign_master(const struct report *report, const char *unused UNUSED)
{
    const struct command *command = report->command;
    const struct config *config = command->config;
    struct arena *arena = command->arena;
    const char *public_path = command_text(command, "pub");
    const char *folder = command_text(command, "signature-path");
    const char *path = path_join(arena, folder ? folder : config->pki_dir, config->master_pubkey_signature);
    struct bytes pem;
    struct error err;
    struct rsa_key *signer = NULL;

    if (pem_read(arena, public_path ? public_path : path_join(arena, config->pki_dir, "master.pub"), &pem,
                 &err))
        signer = load_signer(command, &err);
    if (!signer)
        command_fail(command, "%s", err.text);

    const char *signature = base64_encode(arena, rsa_sign(arena, signer, RSA_SHA1, pem));

    rsa_free(signer);
    if (!file_create(path, bytes_of(arena_printf(arena, "%s\n", signature)), 0644, &err))
        command_fail(command, "%s", err.text);
}
