#include "render/jinja/import.h"

#include <errno.h>

#include "render/jinja/block.h"
#include "render/jinja/evaluate.h"
#include "render/jinja/template.h"
#include "render/jinja/tpl_vars.h"
#include "render/jinja/undefined.h"

struct loaded_file {
    struct value value;
    const struct template *template;
    struct module_object *shared; /* what every import without context gets */
};

static struct value *module_attribute(struct render *render, struct value *self, struct value *name)
{
    const struct module_object *module = (struct module_object *)self;
    struct value *found = map_find(module->exports, name);

    if (found)
        return found;
    return undefined_because(render, arena_printf(render->arena, "%s does not export '%.*s'", module->name,
                                                  BYTES_ARGS(name->text)));
}

static const struct object_type module_type = {"TemplateModule", module_attribute};

const struct module_object *import_as_module(const struct value *value)
{
    return object_as(value, &module_type);
}

static struct loaded_file *not_found(struct render *render, const char *reason, struct bytes name)
{
    error_format(render->err, "the template '%.*s' %s", BYTES_ARGS(name), reason);
    render->err->code = ENOENT;
    return NULL;
}

/* `written` is taken from `dir`, if it starts with ./ or ../ */
static struct loaded_file *load_from(struct render *render, struct bytes dir, struct bytes written)
{
    static const struct object_type type = {"file"};
    const char *name = tpl_vars_resolve(render->arena, dir, written);
    struct bytes text;

    if (!name)
        return not_found(render, "lies outside the roots", written);

    struct loaded_file *file = (struct loaded_file *)map_get(render->loaded, name);

    if (file)
        return file;
    if (!source_load(render->source, render->arena, name, &text, render->err))
        return render->err->code == ENOENT ? not_found(render, "is not found", bytes_of(name)) : NULL;
    text = source_without_bom(text);
    file = object_new(render, &type, sizeof *file);
    file->template = template_parse(render, name, text, text, 0);
    if (!file->template)
        return NULL;
    map_set(render->loaded, name, &file->value);
    tpl_vars_enter(render, name, written);
    return file;
}

/*
 * Salt takes a relative name from the directory of the file loaded last. Failing that, the naming file's is
 * tried.
 */
static struct loaded_file *load_named(struct render *render, const struct node *node,
                                      const struct value *name)
{
    if (!undefined_refuse(render, name))
        return NULL;
    if (name->type != VALUE_TEXT)
        return render_fail(render, "a template's name must be text, not %s", object_type_name(name));

    struct loaded_file *file = load_from(render, tpl_vars_dir(render), name->text);

    if (file || render->err->code != ENOENT || !tpl_vars_is_relative(name->text))
        return file;
    return load_from(render, tpl_vars_dir_of(bytes_of(node->template->name)), name->text);
}

/* The file that `node` names, or the first that exists if it names several. For none, err->code is ENOENT. */
static struct loaded_file *load(struct render *render, struct scope *scope, const struct node *node)
{
    const struct value *names = evaluate(render, scope, node->import.name);
    struct loaded_file *file = NULL;

    if (!names)
        return NULL;
    if (names->type != VALUE_LIST)
        file = load_named(render, node, names);
    else if (!names->count)
        return not_found(render, "is not found, as the list of names is empty", BYTES(""));
    for (size_t i = 0; names->type == VALUE_LIST && i < names->count; i++) {
        if (i + 1 < names->count && undefined_is(names->items[i]))
            continue;
        file = load_named(render, node, names->items[i]);
        if (file || render->err->code != ENOENT)
            break;
    }
    if (!file)
        render_trace(render, node, "loaded");
    return file;
}

static struct module_object *run_module(struct render *render, const struct node *node,
                                        const struct template *template, struct scope *outer)
{
    struct module_object *module = object_new(render, &module_type, sizeof *module);
    struct capture capture = capture_start(render);
    struct page *page = block_run_page(render, template, outer);

    module->name = template->name;
    module->saved = template->text;
    module->text = capture_finish(render, capture, page != NULL);
    if (!page) {
        render_trace(render, node, "imported");
        return NULL;
    }
    module->exports = page->exports;
    return module;
}

static struct module_object *shared_module(struct render *render, const struct node *node,
                                           struct loaded_file *file)
{
    if (!file->shared) {
        struct scope *tpl_vars = scope_new(render, NULL);

        tpl_vars->names = render->tpl_vars;
        file->shared = run_module(render, node, file->template, tpl_vars);
    }
    return file->shared;
}

struct value *import_module(struct render *render, struct scope *scope, const struct node *node)
{
    struct loaded_file *file = load(render, scope, node);

    if (!file)
        return NULL;
    if (node->import.with_context)
        return (struct value *)run_module(render, node, file->template, scope_snapshot(render, scope));
    return (struct value *)shared_module(render, node, file);
}

enum flow import_names(struct render *render, struct scope *scope, const struct node *node)
{
    struct value *module = import_module(render, scope, node);

    for (const struct node *wanted = node->import.wanted; module && wanted; wanted = wanted->next) {
        if (!scope_assign(render, scope, wanted->named.operand,
                          module_attribute(render, module, wanted->named.name), false))
            return FLOW_FAILED;
    }
    return flow_of(module != NULL);
}

enum flow import_include(struct render *render, struct scope *scope, const struct node *node)
{
    struct loaded_file *file = load(render, scope, node);

    if (!file)
        return flow_of(node->import.ignore_missing && render->err->code == ENOENT);
    if (!node->import.with_context) {
        const struct module_object *module = shared_module(render, node, file);

        if (module)
            buffer_add(&render->out, module->text->text);
        return flow_of(module != NULL);
    }
    if (block_run_page(render, file->template, scope))
        return FLOW_ON;
    render_trace(render, node, "included");
    return FLOW_FAILED;
}

enum flow import_parent(struct render *render, struct scope *scope, const struct node *node)
{
    if (scope != scope->page->top || scope->page->parent)
        return flow_of(error_set(render->err, "a file can extend one other, and only at its top level"));

    struct loaded_file *file = load(render, scope, node);

    if (!file)
        return FLOW_FAILED;
    scope->page->parent = file->template;
    render->muted = true;
    return FLOW_ON;
}
