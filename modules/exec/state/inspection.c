#include "modules/exec/state/inspection.h"

#include "common/registry/registry.h"
#include "modules/exec/admin/words.h"

void inspection_note(const struct inspection *inspection, enum finding_kind kind, size_t line,
                     const char *format, ...)
{
    struct arena *arena = inspection->call->arena;
    struct findings *findings = inspection->findings;
    struct finding *finding = arena_alloc(arena, sizeof *finding);
    va_list arguments;

    va_start(arguments, format);
    *finding = (struct finding){kind, inspection->label, line, arena_vprintf(arena, format, arguments)};
    va_end(arguments);
    *(findings->last ? &findings->last->next : &findings->first) = finding;
    findings->last = finding;
}

const char *inspection_label(struct arena *arena, const char *saltenv, const char *name)
{
    return str_is(saltenv, "base") ? name : arena_printf(arena, "%s:%s", saltenv, name);
}

bool inspection_brings(const struct inspection *inspection, const char *folder, const char *module)
{
    for (size_t i = 0; i < inspection->files->count; i++) {
        const char *name = word_at(inspection->files, i);

        if (str_starts(name, folder) && name[strlen(folder)] == '/' && strstr(name + strlen(folder), module))
            return true;
    }
    return false;
}

void inspect_function(const struct inspection *inspection, size_t line, const char *name)
{
    struct call *call = inspection->call;

    if (!strstr(name, COMPUTED) &&
        !inspection_brings(inspection, "_modules", str_before(call->arena, name, ".")) &&
        !registry_find(call->host->functions, call->host, name))
        inspection_note(inspection, FINDING_LACKING, line, "the function %s", name);
}
