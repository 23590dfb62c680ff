#include "supervisor/staff.h"

#include "common/base/log.h"

static struct post *add(struct posts *posts, const struct post_context *context,
                        const struct worker_kind *kind, const char *name, size_t index)
{
    struct post *post = post_new(context, kind, name, index);

    TAILQ_INSERT_TAIL(posts, post, link);
    return post;
}

void staff_remove(struct posts *posts, struct post *post)
{
    TAILQ_REMOVE(posts, post, link);
    post_free(post);
}

struct post *staff_find(const struct posts *posts, const char *name)
{
    struct post *post;

    TAILQ_FOREACH(post, posts, link) {
        if (strcmp(post->name, name) == 0)
            break;
    }
    return post;
}

void staff_add_needed(struct posts *posts, const struct post_context *context,
                      const struct worker_kind *kinds)
{
    struct arena *arena = arena_new();

    for (const struct worker_kind *kind = kinds; kind->name; kind++) {
        for (size_t index = 0; kind->count && index < kind->count(context->config); index++)
            add(posts, context, kind, arena_printf(arena, "%s-%zu", kind->name, index + 1), index);
        if (!kind->count && !kind->members && worker_is_wanted(kind, context->config))
            add(posts, context, kind, kind->name, 0);
    }
    arena_free(arena);
}

bool staff_check(const struct worker_kind *kinds, const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = true;

    for (const struct worker_kind *kind = kinds; ok && kind->name; kind++)
        ok = !kind->members || kind->members(arena, config, err);
    arena_free(arena);
    return ok;
}

static void dismiss_unlisted(struct posts *posts, const struct worker_kind *kind, const struct value *members)
{
    struct post *post;
    struct post *next;

    TAILQ_FOREACH_SAFE(post, posts, link, next) {
        if (post->kind != kind || map_get(members, post->name + strlen(kind->name) + strlen(":")))
            continue;
        log_info("Stopping the worker %s, which is no longer configured", post->name);
        post->dismissed = true;
        post_stop(post);
        if (!post->pid)
            staff_remove(posts, post);
    }
}

static void employ(struct posts *posts, const struct post_context *context, const struct worker_kind *kind,
                   const char *name, const struct value *charter)
{
    struct post *post = staff_find(posts, name);

    if (!post) {
        post = add(posts, context, kind, name, 0);
        post_set_charter(post, charter);
        post_start(post);
    } else if (post->dismissed || !value_equal(post->charter, charter)) {
        log_info("Restarting the worker %s with its new settings", name);
        post->dismissed = false;
        post_set_charter(post, charter);
        post_replace(post);
    }
}

static bool match_kind(struct posts *posts, const struct post_context *context,
                       const struct worker_kind *kind, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *members = kind->members(arena, context->config, err);

    if (members)
        dismiss_unlisted(posts, kind, members);
    for (size_t i = 0; members && i < members->count; i++) {
        const char *name = arena_printf(arena, "%s:%s", kind->name, value_cstring(members->entries[i].key));

        employ(posts, context, kind, name, members->entries[i].value);
    }
    arena_free(arena);
    return members != NULL;
}

bool staff_match_members(struct posts *posts, const struct post_context *context,
                         const struct worker_kind *kinds, struct error *err)
{
    for (const struct worker_kind *kind = kinds; kind->name; kind++) {
        if (kind->members && !match_kind(posts, context, kind, err))
            return false;
    }
    return true;
}
