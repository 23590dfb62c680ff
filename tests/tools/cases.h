/* The main of a tool that reads a msgpack list of cases from standard input, and writes a list of answers. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"

static inline int answer_cases(struct value *(*run_case)(struct arena *arena, const struct value *fields))
{
    struct arena *arena = arena_new();
    struct value *answers = value_list(arena);
    struct buffer input = {0};
    struct error err;
    const struct value *cases =
        read_all(STDIN_FILENO, &input) ? msgpack_unpack(arena, buffer_bytes(&input), &err) : NULL;

    for (size_t i = 0; value_is(cases, VALUE_LIST) && i < cases->count; i++)
        list_append(answers, run_case(arena, cases->items[i]));

    bool ok = cases && write_all(STDOUT_FILENO, msgpack_pack(arena, answers));

    buffer_free(&input);
    arena_free(arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
