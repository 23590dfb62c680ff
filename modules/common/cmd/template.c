#include "modules/common/cmd/template.h"

#include "render/renderer.h"

bool template_apply(struct call *call, const char *name, const struct value *context, struct bytes *text)
{
    struct render_source source = {call->host, *text, name, .saltenv = call_cstring(call, "saltenv"),
                                   .context = context};

    if (!call_bytes(call, "template").len)
        return true;

    const struct value *rendered =
        renderer_run_template(call->arena, &source, call_cstring(call, "template"), call->err);

    if (!rendered)
        return false;
    *text = value_content(rendered);
    return true;
}
