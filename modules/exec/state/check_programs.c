/* state.check: the programs and libraries that Brine's states need, where Salt's may have used Python. */
#include "modules/exec/state/inspection.h"
#include "system/archive/libarchive.h"
#include "system/pkg/manager.h"
#include "system/tool.h"
#include "transport/http/client.h"

/* The names in each list are separated by spaces, and any one will do. */
static const struct {
    const char *prefix;   /* of the state function */
    const char *argument; /* without which the program is not needed, or NULL */
    const char *programs;
    const char *packages;
    const char *overrider; /* an argument that names another program, or NULL */
} requisites[] = {
    {"alternatives.", NULL, "update-alternatives alternatives", "dpkg chkconfig alternatives"},
    {"cron.", NULL, "crontab", "cron cronie systemd-cron"},
    {"debconf.", NULL, "debconf-set-selections", "debconf debconf-utils"},
    {"file.patch", NULL, "patch", "patch"},
    {"git.", NULL, "git", "git git-core"},
    {"group.", NULL, "groupadd", "passwd shadow-utils"},
    {"kmod.", NULL, "modprobe", "kmod"},
    {"locale.present", NULL, "localedef", "locales glibc-common"},
    {"mount.", NULL, "mount", "mount util-linux"},
    {"pip.", NULL, "pip3 pip python3", "python3-pip python3", "bin_env"},
    {"service.", NULL, "systemctl", "systemd"},
    {"ssh_known_hosts.", NULL, "ssh-keygen", "openssh-client openssh-clients"},
    {"user.", NULL, "useradd", "passwd shadow-utils"},
    {"virtualenv.", NULL, "virtualenv python3", "virtualenv python3-virtualenv python3-venv", "venv_bin"},
    {"", "signature", "gpg", "gnupg gnupg2 gpg"},
    {"", "source_hash_sig", "gpg", "gnupg gnupg2 gpg"},
};

static bool installs_any(struct arena *arena, struct chunks chunks, const char *packages)
{
    const struct value *wanted = strlist_split(arena, packages);

    for (size_t i = 0; i < chunks.count; i++) {
        const struct chunk *chunk = chunks.items[i];
        const struct value *listed = map_get(chunk->low, "pkgs");

        if (!str_is(chunk->module, "pkg") ||
            (!str_is(chunk->function, "installed") && !str_is(chunk->function, "latest")))
            continue;
        if (!listed && strlist_has(wanted, chunk->name))
            return true;
        for (size_t j = 0; value_is(listed, VALUE_LIST) && j < listed->count; j++) {
            const struct value *item = listed->items[j];

            if (list_contains(wanted, item->type == VALUE_MAP && item->count ? item->entries[0].key : item))
                return true;
        }
    }
    return false;
}

static bool has_any(const struct call *call, const struct value *programs)
{
    for (size_t i = 0; i < programs->count; i++) {
        if (tool_exists(call, strlist_at(programs, i)))
            return true;
    }
    return false;
}

static bool downloads(const struct written_state *state)
{
    const struct value *urls =
        strlist_from(state->inspection->call->arena, map_get(state->arguments, "source"));

    for (size_t i = 0; i < urls->count; i++) {
        if (str_starts(strlist_at(urls, i), "http") || str_starts(strlist_at(urls, i), "ftp://"))
            return true;
    }
    return str_starts(state->function, "http.");
}

void inspect_programs(const struct written_state *state, struct chunks chunks)
{
    struct call *call = state->inspection->call;
    const char *function = state->function;
    size_t line = written_line(state, function);

    for (size_t i = 0; i < COUNT_OF(requisites); i++) {
        const struct value *programs = strlist_split(call->arena, requisites[i].programs);

        if (str_starts(function, requisites[i].prefix) &&
            (!requisites[i].argument || value_truthy(map_get(state->arguments, requisites[i].argument))) &&
            !(requisites[i].overrider && map_get(state->arguments, requisites[i].overrider)) &&
            !has_any(call, programs) && !installs_any(call->arena, chunks, requisites[i].packages))
            inspection_note(state->inspection, FINDING_LACKING, line, "the program %s, for %s",
                            strlist_at(programs, 0), function);
    }
    if (((str_starts(function, "pkg.") || str_starts(function, "pkgrepo.")) && !pkg_manager_find(call)) ||
        (str_starts(function, "archive.") && !libarchive_load(call->err)) ||
        (downloads(state) && !http_load(call->err)))
        inspection_note(state->inspection, FINDING_LACKING, line, "for %s: %s", function, call->err->text);
}
