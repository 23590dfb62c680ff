#include "common/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_BLOCK = 2048,
    LARGEST_BLOCK = 64 * 1024,
    SHORT_TEXT = 256, /* is formatted only once */
    ALIGNMENT = alignof(uint64_t),
};

/* Under ASan each allocation is a block of its own, or overruns would go unseen. */
#ifdef __SANITIZE_ADDRESS__
#define LARGEST_SHARED 0
#else
#define LARGEST_SHARED (FIRST_BLOCK / 2)
#endif

struct block {
    struct block *next;
    uint64_t data[];
};

struct cleanup {
    struct cleanup *next;
    void (*run)(void *);
    void *argument;
};

struct arena {
    struct block *blocks;
    struct cleanup *cleanups;
    char *unused;
    size_t unused_len;
    size_t next_block;
    size_t size;
};

struct arena *arena_new(void)
{
    return xcalloc(1, sizeof(struct arena));
}

void arena_reset(struct arena *arena)
{
    for (struct cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->run(cleanup->argument);
    while (arena->blocks) {
        struct block *block = arena->blocks;

        arena->blocks = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    arena_reset(arena);
    free(arena);
}

size_t arena_size(const struct arena *arena)
{
    return arena->size;
}

void arena_defer(struct arena *arena, void (*cleanup)(void *), void *argument)
{
    struct cleanup *entry = arena_alloc(arena, sizeof *entry);

    *entry = (struct cleanup){arena->cleanups, cleanup, argument};
    arena->cleanups = entry;
}

void arena_adopt(struct arena *arena, void *memory, size_t size)
{
    arena->size += size;
    arena_defer(arena, free, memory);
}

static char *add_block(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        out_of_memory();

    struct block *block = xmalloc(sizeof *block + size);

    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->data;
}

/* One call costs less than a fault for each page. Where Linux lacks it, before 5.14, the faults remain. */
static void touch_pages(char *memory, size_t size)
{
    size_t past_boundary = (uintptr_t)memory % (size_t)getpagesize();

    madvise(memory - past_boundary, past_boundary + size, MADV_POPULATE_WRITE);
}

static void add_shared_block(struct arena *arena)
{
    arena->unused_len = arena->next_block ? arena->next_block : FIRST_BLOCK;
    arena->unused = add_block(arena, arena->unused_len);
    if (arena->unused_len < LARGEST_BLOCK)
        arena->next_block = arena->unused_len * 2;
    else
        touch_pages(arena->unused, arena->unused_len);
}

static char *take(struct arena *arena, size_t size)
{
    arena->size += size;
    if (size == 0 || size > LARGEST_SHARED)
        return add_block(arena, size);

    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->unused || size > arena->unused_len)
        add_shared_block(arena);

    char *memory = arena->unused;

    arena->unused += size;
    arena->unused_len -= size;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(take(arena, size), 0, size);
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    return arena_alloc(arena, total);
}

char *arena_copy(struct arena *arena, struct bytes content)
{
    char *copy = take(arena, content.len + 1);

    if (content.len)
        memcpy(copy, content.data, content.len);
    copy[content.len] = '\0';
    return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char short_text[SHORT_TEXT];
    va_list again;

    va_copy(again, arguments);

    int len = vsnprintf(short_text, sizeof short_text, format, arguments);

    if (len < 0)
        out_of_memory();

    char *text = take(arena, (size_t)len + 1);

    if (len < SHORT_TEXT)
        memcpy(text, short_text, (size_t)len + 1);
    else
        vsnprintf(text, (size_t)len + 1, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}
