#include "modules/exec/admin/source.h"

#include "common/base/file.h"
#include "modules/exec/admin/tool.h"
#include "modules/exec/cp/cp.h"

const char *call_saltenv(const struct call *call)
{
    const char *saltenv = map_cstring(call->host->state, "__env__");

    if (!saltenv)
        saltenv = call->host->config->saltenv;
    return saltenv ? saltenv : "base";
}

const char *source_fetch(struct call *call, const struct download *download)
{
    const char *saltenv = value_cstring(call_if_declared(call, "saltenv"));

    return cp_cache_in(call, download, saltenv ? saltenv : call_saltenv(call));
}

bool source_read(struct call *call, const char *url, struct bytes *content)
{
    const char *path = source_fetch(call, &(struct download){url});

    return path && file_read_guarded(call->arena, path, content, call->err);
}
