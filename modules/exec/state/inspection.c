#include "modules/exec/state/inspection.h"

#include "common/pattern/regex.h"
#include "common/registry/registry.h"
#include "common/value/strlist.h"
#include "fileserver/client.h"
#include "modules/python/module_dirs.h"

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

/* By its __virtualname__, or by what a function such as __virtual__ returns. */
static bool claims_name(const struct inspection *inspection, const char *file, const char *module)
{
    struct call *call = inspection->call;
    struct regex *regex = regex_compile(
        call->arena, BYTES("(?:__virtualname__\\s*=|\\breturn)[\\s(]*['\"](\\w+)['\"]"), 0, call->err);
    struct bytes text;

    if (!fileclient_read(call->host, call->arena, (struct salt_url){file, inspection->saltenv}, &text,
                         call->err))
        return false;
    for (enum regex_result found = regex_find(regex, text, REGEX_ANYWHERE, call->err); found == REGEX_FOUND;
         found = regex_find_next(regex, call->err)) {
        if (bytes_is(regex_group(regex, 1), module))
            return true;
    }
    return false;
}

bool inspection_provides(const struct inspection *inspection, enum custom_kind kind, const char *module)
{
    struct call *call = inspection->call;
    const char *directory = arena_printf(call->arena, "_%s/", module_kinds[kind].name);
    struct registry synced = registry_custom(call->host, kind);

    if (registry_has_module(&synced, call->host, module))
        return false;
    for (size_t i = 0; i < inspection->files->count; i++) {
        const char *name = strlist_at(inspection->files, i);

        if (str_starts(name, directory) && str_ends(name, ".py") &&
            (str_is(str_before(call->arena, name + strlen(directory), "./"), module) ||
             claims_name(inspection, name, module)))
            return true;
    }
    return false;
}

void inspect_function(const struct inspection *inspection, size_t line, const char *name)
{
    struct call *call = inspection->call;

    if (!strstr(name, COMPUTED) && !registry_find(call->host->functions, call->host, name) &&
        !inspection_provides(inspection, CUSTOM_MODULES, str_before(call->arena, name, ".")))
        inspection_note(inspection, FINDING_LACKING, line, "the function %s", name);
}
