/* The external pillar cmd_yaml: the YAML that a shell command prints. */
#include "common/format/yaml.h"
#include "pillar/ext/cmd/output.h"

static struct value *read_source(struct compiler *compiler, const struct value *settings,
                                 const struct value *pillar UNUSED, struct error *err)
{
    const struct value *output = cmd_output(compiler, settings, true, err);

    return output ? yaml_load(compiler->arena, output->text, "the command's output", err) : NULL;
}

const struct ext_pillar ext_pillar_cmd_yaml = {"cmd_yaml", read_source};
