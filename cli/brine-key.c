/* Manages the minions' keys. Outside a cluster it works on pki_dir, and needs no running master. */
#include <stdlib.h>

#include "cli/common/login.h"
#include "cli/key/key.h"

static const struct flag action_flags[] = {
    {"-l --list", "STATE", "List the keys that are accepted, unaccepted, rejected or denied, or all."},
    {"-L --list-all", NULL, "List all keys. This is the default."},
    {"-a --accept", "GLOB", "Accept the unaccepted keys that match. Commas separate several globs."},
    {"-A --accept-all", NULL, "Accept all unaccepted keys."},
    {"-r --reject", "GLOB", "Reject the unaccepted keys that match."},
    {"-R --reject-all", NULL, "Reject all unaccepted keys."},
    {"-d --delete", "GLOB", "Delete the keys that match, in any state."},
    {"-D --delete-all", NULL, "Delete all keys."},
    {"-p --print", "GLOB", "Print the keys that match."},
    {"-P --print-all", NULL, "Print all keys."},
    {"-f --finger", "GLOB", "Print the fingerprints of the keys that match; master.pub is the master's own."},
    {"-F --finger-all", NULL, "Print all fingerprints."},
    {"--gen-keys", "NAME", "Generate the pair NAME.pem and NAME.pub."},
    {"--gen-signature", NULL, "Sign the master's public key, for master_use_pubkey_signature."},
    {0},
};

static const struct flag other_flags[] = {
    {"-y --yes", NULL, "Do not ask before a change."},
    {"-q --quiet", NULL, "Do not list what is changed."},
    {"--include-accepted", NULL, "Reject accepted keys too."},
    {"--include-rejected", NULL, "Accept rejected keys too."},
    {"--include-denied", NULL, "Accept or reject denied keys too."},
    {"--include-all", NULL, "Both --include-accepted and --include-rejected."},
    {"--rotate-aes-key", "BOOL", "With False, the master keeps its AES key when a key is withdrawn.",
     "rotate_aes_key"},
    {"-u --user", "USER", "The user to run as.", "user"},
    {"--gen-keys-dir", "DIR", "Where to generate the pair. Default: the current directory."},
    {"--keysize", "BITS", "The size of a generated key.", "keysize"},
    {"--priv", "FILE", "The private key to sign with. Default: master_sign_key_name, in pki_dir."},
    {"--pub", "FILE", "The public key to sign. Default: master.pub, in pki_dir."},
    {"--signature-path", "DIR", "Where to write the signature. Default: pki_dir."},
    {"--auto-create", NULL, "Generate the signing key if it is missing."},
    {"--preserve-minions", "BOOL"},
    {0},
};

/* Each is also a flag with -all after its name, for the pattern *. */
static const struct key_action {
    const char *name;
    void (*run)(const struct report *report, const char *argument);
} actions[] = {
    {"list", key_list},         {"accept", key_accept},
    {"reject", key_reject},     {"delete", key_delete},
    {"print", key_print},       {"finger", key_finger},
    {"gen-keys", key_generate}, {"gen-signature", key_sign_master},
};

/* The action flags come first, so that -l is --list here. */
static const struct program program = {
    "brine-key", "salt-key", "[FLAGS]",
    "List, accept, reject and delete the minions' keys, and generate keys.",
    (const struct flag *const[]){action_flags, other_flags, login_flags, common_flags, output_flags, NULL}};

int main(int argc, char **argv)
{
    struct command *command = command_parse(&program, argc, argv);
    const struct key_action *chosen = NULL;

    if (command->words->count)
        command_misused(command, "unexpected argument: %s", value_cstring(command->words->items[0]));
    for (const struct key_action *action = actions; action < actions + COUNT_OF(actions); action++) {
        int given = command_has(command, action->name) +
                    command_has(command, arena_printf(command->arena, "%s-all", action->name));

        if (given + (chosen != NULL) > 1)
            command_misused(command, "it does one thing at a time");
        chosen = given ? action : chosen;
    }
    chosen = chosen ? chosen : actions;
    command_load_config(command, ROLE_MASTER, chosen->run == key_delete || chosen->run == key_reject);

    if (command_has(command, "auth") && (chosen->run == key_generate || chosen->run == key_sign_master))
        command_misused(command, "--%s works on this machine's own files, and takes no --auth", chosen->name);
    login_if_wanted(command, TOKEN_USED_WITH_AUTH);

    struct report report = report_open(command);
    const char *argument = command_text(command, chosen->name);

    chosen->run(&report, argument ? argument : "*");
    command_exit(command, EXIT_SUCCESS);
}
