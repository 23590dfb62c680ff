#include "modules/exec/saltutil/maintenance.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "crypto/keypair.h"
#include "modules/common/master.h"

/* Keeps the spool, the running jobs and the backups of files, which nothing could fetch again. */
struct value *saltutil_clear_cache(struct call *call)
{
    static const char *const dirs[] = {"files", "extrn_files", "localfiles", "large_results"};

    for (size_t i = 0; i < COUNT_OF(dirs); i++) {
        if (!dir_remove(path_join(call->arena, call->host->config->cachedir, dirs[i]), call->err))
            return NULL;
    }
    return value_bool(true);
}

struct value *saltutil_regen_keys(struct call *call)
{
    static const char *const names[] = {"minion.pem", "minion.pub", "minion_master.pub"};
    const struct config *config = call->host->config;

    if (config->role != ROLE_MINION)
        return call_fail(call, "only a minion's keys can be made anew");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *path = path_join(call->arena, config->pki_dir, names[i]);

        if (unlink(path) == -1 && errno != ENOENT)
            return call_fail(call, "cannot delete %s: %s", path, strerror(errno));
    }
    return dir_make(config->pki_dir, 0700, call->err) &&
                   keypair_generate(config->pki_dir, "minion", config->keysize, call->err)
               ? value_null()
               : NULL;
}

struct value *saltutil_revoke_auth(struct call *call)
{
    const struct value *revoked = master_ask(call, "revoke_auth", CALL_PICK(call, "preserve_minion_cache"));

    if (value_is(revoked, VALUE_BOOL) && !revoked->boolean)
        return call_fail(call, "the master did not revoke the key; its log says why");
    return revoked ? value_bool(true) : NULL;
}
