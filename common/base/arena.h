/* Arenas: memory that is freed all at once. A request, a job or a render owns an arena. */
#pragma once

#include <stdarg.h>

#include "common/base/alloc.h"
#include "common/base/bytes.h"

struct arena;

NEVER_NULL struct arena *arena_new(void);
void arena_free(struct arena *arena);
/* Frees all that was allocated, and keeps the arena for another turn. */
void arena_reset(struct arena *arena);
/* The bytes handed out so far, for limits on runaway input. */
size_t arena_size(const struct arena *arena);
/* Calls `cleanup` when the arena is reset or freed, the latest first. */
void arena_defer(struct arena *arena, void (*cleanup)(void *), void *argument);

/* Takes over `size` bytes from malloc. */
void arena_adopt(struct arena *arena, void *memory, size_t size);

/* Zeroed, and aligned for any struct. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL void *arena_array(struct arena *arena, size_t count, size_t size);

/* arena_copy and arena_printf end their result with a NUL. */
NEVER_NULL char *arena_copy(struct arena *arena, struct bytes content);
NEVER_NULL char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
NEVER_NULL char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
