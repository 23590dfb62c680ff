#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/config/config.h"
#include "common/format/yaml.h"
#include "crypto/rsa.h"

enum {
    KEY_BITS = 2048,
};

const struct fuzz_target *const fuzz_targets[] = {
    &zmtp_target,    &frames_target,  &envelopes_target, &jinja_target,
    &targets_target, &formats_target, &cluster_target,   NULL,
};

void fuzz_require(bool holds, const char *claim)
{
    if (holds)
        return;
    fprintf(stderr, "This does not hold: %s\n", claim);
    abort();
}

struct value *fuzz_yaml(struct arena *arena, const char *yaml)
{
    struct error err;
    struct value *value = yaml_load(arena, bytes_of(yaml), "a seed", &err);

    fuzz_require(value != NULL, err.text);
    return value;
}

void fuzz_add_seed(struct value *seeds, size_t choice, struct bytes content)
{
    struct buffer seed = {0};

    buffer_add_char(&seed, (char)choice);
    buffer_add(&seed, content);
    list_append(seeds, value_from_buffer(seeds->arena, &seed));
}

size_t fuzz_take_choice(struct bytes *input, size_t choices)
{
    size_t choice = input->len ? (unsigned char)input->data[0] % choices : 0;

    *input = bytes_from(*input, 1);
    return choice;
}

struct config *fuzz_config(void)
{
    static struct config *config;
    struct error err;

    if (!config) {
        struct arena *arena = arena_new();

        config = config_from_values(
            ROLE_MINION,
            fuzz_yaml(arena, "{id: web1, pki_dir: /nonexistent, sign_pub_messages: false, cluster_id: sea}"),
            &err);
        fuzz_require(config != NULL, err.text);
        arena_free(arena);
    }
    return config;
}

struct rsa_key *fuzz_key(void)
{
    static struct rsa_key *key;
    struct error err;

    if (!key)
        key = rsa_generate(KEY_BITS, &err);
    fuzz_require(key != NULL, err.text);
    return key;
}
