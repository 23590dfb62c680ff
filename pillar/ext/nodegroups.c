/* The external pillar nodegroups: the names of the minion's node groups. */
#include "pillar/ext_pillar.h"

static struct value *read_source(struct compiler *compiler, const struct value *settings,
                                 const struct value *pillar UNUSED, struct error *err)
{
    const char *key = value_cstring(ext_pillar_sole_setting(settings, "pillar_name"));
    struct value *data = value_map(compiler->arena);
    const struct value *names = compiler_nodegroups(compiler, err);

    if (!names)
        return NULL;
    map_set(data, key ? key : "nodegroups", names);
    return data;
}

const struct ext_pillar ext_pillar_nodegroups = {"nodegroups", read_source, .matches = true};
