/* The external pillar cmd_json: the JSON that a command prints. */
#include "common/format/json.h"
#include "pillar/ext/cmd/output.h"

static struct value *read_source(struct compiler *compiler, const struct value *settings,
                                 const struct value *pillar UNUSED, struct error *err)
{
    const struct value *output = cmd_output(compiler, settings, false, err);

    if (!output)
        return NULL;
    return output->text.len ? json_load(compiler->arena, output->text, "the command's output", err)
                            : value_null();
}

const struct ext_pillar ext_pillar_cmd_json = {"cmd_json", read_source};
