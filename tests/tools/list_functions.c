/* Prints a line for each built-in function, for the manual: its kind, signature and help, between tabs. */
#include <stdio.h>
#include <stdlib.h>

#include "common/registry/describe.h"
#include "common/registry/module.h"
#include "modules/modules.h"

static const struct {
    const char *name;
    const struct registry *registry;
} kinds[] = {
    {"Execution functions", &exec_registry},
    {"States", &state_registry},
    {"Runners", &runner_registry},
    {"Wheel functions", &wheel_registry},
};

static void print_module(struct arena *arena, const char *kind, const struct module *module)
{
    for (const struct function *function = module->functions; function->name; function++) {
        const char *name = arena_printf(arena, "%s.%s", module->name, function->name);

        if (function->alias_of) {
            printf("%s\t%s\tThe same as %s.%s.\n", kind, name, module->name, function->alias_of);
            continue;
        }
        printf("%s\t%s\t%s", kind, describe_signature(arena, name, function), function->help);
        for (const struct param *param = function->params; param->name; param++) {
            if (param->kind == PARAM_LACKING)
                printf("\t%s", param->name);
        }
        putchar('\n');
    }
}

int main(void)
{
    struct arena *arena = arena_new();

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (const struct module *const *module = kinds[i].registry->modules; *module; module++)
            print_module(arena, kinds[i].name, *module);
    }
    arena_free(arena);
    return EXIT_SUCCESS;
}
