/*
 * A job's results can be larger than memory. So an answer can hold a placeholder for each one's `return`, and
 * whoever writes the answer out reads them from the job cache, a few at a time.
 *
 * A placeholder is text of letters and digits. It starts with a mark that no minion or user knows.
 */
#pragma once

#include "common/config/config.h"

NEVER_NULL const char *placeholder_new_mark(struct arena *arena);
NEVER_NULL struct value *placeholder_new(struct arena *arena, const char *mark, const char *jid,
                                         const char *minion);
bool placeholder_is_in(struct bytes text, const char *mark);

struct placeholder_reader;

/* The reader is freed with the arena. */
NEVER_NULL struct placeholder_reader *placeholder_reader_new(struct arena *arena, const struct config *config,
                                                             const char *mark);
/*
 * The result for the first placeholder in `text`, which lasts until the next call. `text` is moved past the
 * placeholder. Later results are read ahead.
 */
const struct value *placeholder_take(struct placeholder_reader *reader, struct bytes *text,
                                     struct error *err);

typedef bool placeholder_writer(const void *context, struct buffer *out, const struct value *value,
                                struct error *err);

/*
 * `text` is an answer in JSON or YAML. Moves it to `out`, up to the end of its next result, as `write` writes
 * that. Further lines of a result are indented as its first.
 */
bool placeholder_expand(struct placeholder_reader *reader, struct bytes *text, struct buffer *out,
                        placeholder_writer *write, const void *context, struct error *err);
