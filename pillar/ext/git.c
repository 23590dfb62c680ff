/* The external pillar git: a pillar tree in each of some branches. */
#include "fileserver/backends/git/pillar.h"
#include "pillar/ext_pillar.h"
#include "pillar/files.h"

static struct value *read_source(struct compiler *compiler, const struct value *settings,
                                 const struct value *pillar UNUSED, struct error *err)
{
    struct git_pillar_source source = {&compiler->config, settings, compiler->request.pillarenv,
                                       compiler->request.saltenv};
    struct git_pillar_tree *branches;
    struct value *merged = value_map(compiler->arena);

    if (!git_pillar_trees(compiler->arena, &source, &branches, err))
        return NULL;
    compiler_note_environments(compiler, branches != NULL);
    for (const struct git_pillar_tree *branch = branches; branch; branch = branch->next) {
        struct tree tree = {compiler, &(struct tree_environment){branch->saltenv, branch->roots}};

        files_merge(&tree, files_top(&tree), merged);
    }
    return merged;
}

const struct ext_pillar ext_pillar_git = {"git", read_source, .matches = true};
