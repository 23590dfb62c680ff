#include "workers/common/accepted.h"

#include "common/base/log.h"
#include "store/pki/keys.h"

void accepted_keep_only(const struct config *config, struct ipc *publisher, struct ipc *store)
{
    struct arena *arena = arena_new();
    struct error err;
    const struct value *accepted = keys_list(arena, config, KEY_ACCEPTED, &err);

    if (accepted)
        ipc_tell(publisher, "keep_minions", accepted);
    else
        log_error("Cannot list the accepted keys: %s", err.text);
    if (accepted && !config->preserve_minion_cache)
        ipc_tell(store, "keep_minions", accepted);
    arena_free(arena);
}
