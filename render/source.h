/* A file to render, and all that its templates may see. */
#pragma once

#include "common/registry/host.h"

/* Where imported and included files come from. */
struct template_loader {
    /* `name` is relative to the roots and has no ".." in it. For a missing file, err->code is ENOENT. */
    bool (*load)(void *argument, struct arena *arena, const char *saltenv, const char *name,
                 struct bytes *text, struct error *err);
    void *argument;
};

struct render_source {
    struct host *host;   /* gives `salt`, `grains`, `pillar` and `opts`; a template changes only copies */
    struct bytes text;   /* as saved: a BOM and CRLF are fine */
    const char *name;    /* for errors: "app/init.sls" */
    const char *path;    /* on disk, for `tplpath`; NULL for `name` */
    const char *saltenv; /* NULL for base */
    const char *sls;     /* "app"; NULL for a top file or any other template. It selects jinja_sls_env */
    const struct value *context;          /* further variables, which win over Salt's; or NULL */
    const struct template_loader *loader; /* NULL for salt://, through the fileclient */
    /* For the external pillar stack, its file; the template then has __salt__ and __stack__. */
    const char *stack_config;
    bool is_only_shown; /* to a person, who may be looking into a pillar that has errors */
    /* A map that gets a copy of `context` if Jinja has changed data; or NULL. */
    struct value *changed_context;
};

const char *source_saltenv(const struct render_source *source);
/* Reads a file that a template of `source` names, through its loader. */
bool source_load(const struct render_source *source, struct arena *arena, const char *name,
                 struct bytes *text, struct error *err);
struct bytes source_without_bom(struct bytes text);
