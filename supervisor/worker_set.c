#include "supervisor/worker_set.h"

#include "common/base/log.h"

static struct worker_slot *add(struct worker_set *slots, const struct worker_slot_context *context,
                               const struct worker_kind *kind, const char *name, size_t index)
{
    struct worker_slot *slot = worker_slot_new(context, kind, name, index);

    TAILQ_INSERT_TAIL(slots, slot, link);
    return slot;
}

void worker_set_remove(struct worker_set *slots, struct worker_slot *slot)
{
    TAILQ_REMOVE(slots, slot, link);
    worker_slot_free(slot);
}

struct worker_slot *worker_set_find(const struct worker_set *slots, const char *name)
{
    struct worker_slot *slot;

    TAILQ_FOREACH(slot, slots, link) {
        if (strcmp(slot->name, name) == 0)
            break;
    }
    return slot;
}

void worker_set_add_needed(struct worker_set *slots, const struct worker_slot_context *context,
                           const struct worker_kind *kinds)
{
    struct arena *arena = arena_new();

    for (const struct worker_kind *kind = kinds; kind->name; kind++) {
        for (size_t index = 0; kind->count && index < kind->count(context->config); index++)
            add(slots, context, kind, arena_printf(arena, "%s-%zu", kind->name, index + 1), index);
        if (!kind->count && !kind->instances && worker_is_wanted(kind, context->config))
            add(slots, context, kind, kind->name, 0);
    }
    arena_free(arena);
}

bool worker_set_check(const struct worker_kind *kinds, const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = true;

    for (const struct worker_kind *kind = kinds; ok && kind->name; kind++)
        ok = !kind->instances || kind->instances(arena, config, err);
    arena_free(arena);
    return ok;
}

static void remove_unlisted(struct worker_set *slots, const struct worker_kind *kind,
                            const struct value *instances)
{
    struct worker_slot *slot;
    struct worker_slot *next;

    TAILQ_FOREACH_SAFE(slot, slots, link, next) {
        if (slot->kind != kind || map_get(instances, slot->name + strlen(kind->name) + strlen(":")))
            continue;
        log_info("Stopping the worker %s, which is no longer configured", slot->name);
        slot->is_removed = true;
        worker_slot_stop(slot);
        if (!slot->pid)
            worker_set_remove(slots, slot);
    }
}

static void add_slot(struct worker_set *slots, const struct worker_slot_context *context,
                     const struct worker_kind *kind, const char *name, const struct value *settings)
{
    struct worker_slot *slot = worker_set_find(slots, name);

    if (!slot) {
        slot = add(slots, context, kind, name, 0);
        worker_slot_set_settings(slot, settings);
        worker_slot_start(slot);
    } else if (slot->is_removed || !value_equal(slot->settings, settings)) {
        log_info("Restarting the worker %s with its new settings", name);
        slot->is_removed = false;
        worker_slot_set_settings(slot, settings);
        worker_slot_replace(slot);
    }
}

static bool match_kind(struct worker_set *slots, const struct worker_slot_context *context,
                       const struct worker_kind *kind, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *instances = kind->instances(arena, context->config, err);

    if (instances)
        remove_unlisted(slots, kind, instances);
    for (size_t i = 0; instances && i < instances->count; i++) {
        const char *name = arena_printf(arena, "%s:%s", kind->name, value_cstring(instances->entries[i].key));

        add_slot(slots, context, kind, name, instances->entries[i].value);
    }
    arena_free(arena);
    return instances != NULL;
}

bool worker_set_match_instances(struct worker_set *slots, const struct worker_slot_context *context,
                                const struct worker_kind *kinds, struct error *err)
{
    for (const struct worker_kind *kind = kinds; kind->name; kind++) {
        if (kind->instances && !match_kind(slots, context, kind, err))
            return false;
    }
    return true;
}
