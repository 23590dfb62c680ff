#include "modules/exec/cmd/template.h"

bool template_apply(struct call *call, const char *name, const struct value *context UNUSED,
                    struct bytes *text UNUSED)
{
    return !call_bytes(call, "template").len ||
           error_set(call->err, "%s: Brine does not implement the argument 'template'", name);
}
