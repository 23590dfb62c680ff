/* The execution module key: fingerprints of the minion's key and of its master's. */
#include "common/base/file.h"
#include "crypto/keypair.h"
#include "system/tool.h"

/* The row's `data` names the file. */
static struct value *key_finger(struct call *call)
{
    const struct config *config = call->host->config;
    const char *type = call_given(call, "hash_type") ? call_cstring(call, "hash_type") : config->hash_type;
    struct bytes pem;

    if (!pem_read(call->arena, path_join(call->arena, config->pki_dir, call->function->data), &pem,
                  call->err))
        return NULL;
    return text_or_failure(call, pem_fingerprint(call->arena, pem, type, call->err));
}

#define HASH_TYPE OPTIONAL("hash_type", PARAM_CSTRING, "None")

static const struct function functions[] = {
    {"finger", key_finger, PARAMS(HASH_TYPE), "Return the fingerprint of this minion's key.",
     .data = "minion.pub"},
    {"finger_master", key_finger, PARAMS(HASH_TYPE),
     "Return the fingerprint of the master key that this minion trusts.", .data = "minion_master.pub"},
    {0},
};

const struct module exec_key = {"key", functions};
