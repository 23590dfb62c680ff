/* Making key pairs, and the signature of the master's public key. */
#include "cli/key/key.h"
#include "common/base/file.h"
#include "crypto/keypair.h"

void key_generate(const struct report *report, const char *name)
{
    const struct command *command = report->command;
    const char *dir = command_has(command, "gen-keys-dir") ? command_text(command, "gen-keys-dir") : ".";
    struct error err;

    if (!dir_make(dir, 0700, &err) || !keypair_generate(dir, name, command->config->keysize, &err))
        command_fail(command, "%s", err.text);
}

void key_sign_master(const struct report *report, const char *unused UNUSED)
{
    const struct command *command = report->command;
    struct key_signing signing = {command_text(command, "priv"), command_text(command, "pub"),
                                  command_text(command, "signature-path"),
                                  command_has(command, "auto-create"), command->config->keysize};
    struct error err;

    if (!keyring_sign_master(command->arena, command->config, &signing, &err))
        command_fail(command, "%s", err.text);
}
