/* The external pillar extra_minion_data_in_pillar: the options that the minion has sent. */
#include "pillar/ext_pillar.h"

static struct value *read_source(struct compiler *compiler, const struct value *settings,
                                 const struct value *pillar UNUSED, struct error *err)
{
    const struct value *include = ext_pillar_sole_setting(settings, "include");
    const struct value *sent =
        compiler->request.extra_data ? compiler->request.extra_data : value_map(compiler->arena);

    if (value_is_text(include, "*") || value_is_text(include, "<all>"))
        return value_copy(compiler->arena, sent);
    if (value_is(include, VALUE_LIST))
        return pillar_subtrees(compiler->arena, sent, include);
    error_format(err, "include must be '*' or a list of keys");
    return NULL;
}

const struct ext_pillar ext_pillar_extra_minion_data_in_pillar = {"extra_minion_data_in_pillar", read_source};
