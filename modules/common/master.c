#include "modules/common/master.h"

#include "transport/client/uplink.h"

struct value *master_ask(struct call *call, const char *cmd, struct value *load)
{
    if (!call->host->uplink)
        return call_fail(call, "%s needs a master, and here there is none", call->name);
    map_set_text(load, "cmd", cmd);
    return uplink_request(call->host->uplink, call->arena, load, call->err);
}
