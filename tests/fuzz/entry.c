/* libFuzzer's entry points. FUZZ_TARGET names the parser, and FUZZ_CORPUS a directory for its seeds. */
#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const char *data, size_t size);

static const struct fuzz_target *target;

static void write_seeds(const char *corpus)
{
    struct arena *arena = arena_new();
    struct value *seeds = value_list(arena);
    struct error err;

    target->seed(seeds);
    for (size_t i = 0; i < seeds->count; i++)
        fuzz_require(
            file_replace(arena_printf(arena, "%s/seed-%zu", corpus, i), seeds->items[i]->text, 0644, &err),
            err.text);
    arena_free(arena);
}

int LLVMFuzzerInitialize(UNUSED const int *count, UNUSED char ***arguments)
{
    const char *name = getenv("FUZZ_TARGET");
    const char *corpus = getenv("FUZZ_CORPUS");

    for (size_t i = 0; name && fuzz_targets[i]; i++) {
        if (strcmp(fuzz_targets[i]->name, name) == 0)
            target = fuzz_targets[i];
    }
    fuzz_require(target != NULL, "FUZZ_TARGET names a target");
    log_to_console(LEVEL_QUIET);
    if (corpus)
        write_seeds(corpus);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct arena *arena = arena_new();

    target->run(arena, (struct bytes){data, size});
    arena_free(arena);
    return 0;
}
