/* The external pillar gpg: decrypts the pillar that has been compiled so far. */
#include "render/gpg.h"
#include "pillar/ext_pillar.h"

static struct value *read_source(struct compiler *compiler, const struct value *settings UNUSED,
                                 const struct value *pillar, struct error *err)
{
    return gpg_decrypt(compiler->arena, &compiler->config, pillar, err);
}

const struct ext_pillar ext_pillar_gpg = {"gpg", read_source, .overwrites = true};
