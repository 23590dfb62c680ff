#include "modules/python/catalog.h"

#include <unistd.h>

#include "common/base/log.h"
#include "modules/python/function.h"
#include "modules/python/interpreter.h"
#include "modules/python/module_dirs.h"

struct catalog_entry {
    struct catalog_entry *next;
    enum custom_kind kind;
    enum built_in built_in;
    const char *module;
    struct custom_module found;
};

/* The custom modules that this process has loaded. Their rows are handed out, so the arena is never freed. */
struct catalog {
    struct arena *arena;
    pid_t owner_pid;
    const char *extension_modules;
    const struct value *files[CUSTOM_KIND_COUNT];
    struct catalog_entry *entries;
};

static struct catalog catalog;

static void clear(void)
{
    catalog = (struct catalog){catalog.arena ? catalog.arena : arena_new()};
}

void catalog_forget(void)
{
    clear();
    python_forget();
}

/* One process may act as the minion and, for a runner, as the master. */
static const struct value *files_of(const struct config *config, enum custom_kind kind)
{
    const char *dir = config->extension_modules ? config->extension_modules : "";
    pid_t self = getpid();

    if (catalog.owner_pid != self || strcmp(catalog.extension_modules, dir) != 0) {
        clear();
        catalog.owner_pid = self;
        catalog.extension_modules = arena_copy(catalog.arena, bytes_of(dir));
    }
    if (!catalog.files[kind])
        catalog.files[kind] = module_dirs_files(catalog.arena, config, kind, ".py");
    return catalog.files[kind];
}

bool catalog_has_files(const struct config *config, enum custom_kind kind)
{
    struct arena *arena = arena_new();
    bool has_files = module_dirs_files(arena, config, kind, ".py")->count > 0;

    arena_free(arena);
    return has_files;
}

/* As in Salt, only a file that is named like a built-in module overrides it. */
static bool may_be_custom(const struct config *config, enum custom_kind kind, struct bytes module,
                          enum built_in built_in)
{
    const struct value *files = files_of(config, kind);

    if (built_in != BUILT_IN_FUNCTION)
        return files->count || config->use_installed_salt ||
               (kind == CUSTOM_RENDERERS && bytes_is(module, "py"));
    for (size_t i = 0; i < files->count; i++) {
        struct bytes file = files->entries[i].key->text;

        if (memmem(file.data, file.len, module.data, module.len))
            return true;
    }
    return false;
}

static struct custom_module describe(struct host *host, const struct catalog_entry *question)
{
    struct arena *arena = catalog.arena;
    struct value *body = value_map(arena);
    struct error err;

    map_set_text(body, "kind", module_kinds[question->kind].name);
    map_set_text(body, "module", question->module);
    map_set_int(body, "built_in", question->built_in);

    const struct value *description =
        python_ask(host, arena, "describe", body, module_kinds[question->kind].timeout, &err);
    const struct value *functions = map_get(description, "functions");

    if (!description) {
        log_error("Cannot look for a custom module %s: %s", question->module, err.text);
        return (struct custom_module){.absence = arena_copy(arena, bytes_of(err.text))};
    }
    return (struct custom_module){
        functions ? function_rows(arena, question->kind, question->module, functions) : NULL,
        map_cstring(description, "absence")};
}

static struct custom_module find(struct host *host, enum custom_kind kind, struct bytes module,
                                 enum built_in built_in)
{
    if (!may_be_custom(host->config, kind, module, built_in))
        return (struct custom_module){0};
    for (const struct catalog_entry *known = catalog.entries; known; known = known->next) {
        if (known->kind == kind && known->built_in == built_in && bytes_is(module, known->module))
            return known->found;
    }

    struct catalog_entry *entry = arena_alloc(catalog.arena, sizeof *entry);

    *entry = (struct catalog_entry){NULL, kind, built_in, arena_copy(catalog.arena, module)};
    entry->found = describe(host, entry);
    entry->next = catalog.entries;
    catalog.entries = entry;
    return entry->found;
}

static void list(struct host *host, enum custom_kind kind, struct value *names)
{
    if (!files_of(host->config, kind)->count)
        return;

    struct value *body = value_map(names->arena);
    struct error err;

    map_set_text(body, "kind", module_kinds[kind].name);

    const struct value *found =
        python_ask(host, names->arena, "names", body, module_kinds[kind].timeout, &err);

    if (found)
        list_extend(names, found);
    else
        log_error("Cannot load the custom %s: %s", module_kinds[kind].name, err.text);
}

const struct custom_source python_modules = {find, list, catalog_forget};
