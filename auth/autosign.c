#include "auth/autosign.h"

#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/cluster.h"
#include "common/config/identity.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/print.h"

/* The lines that are neither blank nor comments. Anyone who could write the file could let a minion in. */
static struct value *read_lines(struct arena *arena, const char *path, bool grants)
{
    struct value *orders = value_list(arena);
    struct stat status;
    struct bytes rest;
    struct error err;

    if (!path || stat(path, &status) == -1)
        return orders;
    if (grants && status.st_mode & (S_IWGRP | S_IWOTH)) {
        log_warning("Not using %s, which others than its owner can write", path);
        return orders;
    }
    if (!file_read(arena, path, &rest, &err)) {
        log_error("%s", err.text);
        return NULL;
    }
    for (rest = bytes_without_bom(rest); rest.len;) {
        struct bytes line;

        bytes_cut(rest, BYTES("\n"), &line, &rest);
        line = bytes_trim(line);
        if (line.len && line.data[0] != '#')
            list_append(orders, value_string(arena, line));
    }
    return orders;
}

/* Each line is an id, a glob or a regular expression. */
static bool any_matches(const struct value *orders, const char *id)
{
    for (size_t i = 0; orders && i < orders->count; i++) {
        struct bytes order = orders->items[i]->text;
        struct error not_a_regex;
        struct regex *regex = regex_compile(orders->arena, order, 0, &not_a_regex);

        if (bytes_is(order, id) || glob_matches(order, bytes_of(id)) ||
            (regex && regex_test(regex, bytes_of(id), REGEX_WHOLE)))
            return true;
    }
    return false;
}

bool autosign_rejects(const struct config *config, const char *id)
{
    struct arena *arena = arena_new();
    bool rejects = any_matches(read_lines(arena, config->autoreject_file, false), id);

    arena_free(arena);
    return rejects;
}

static bool grains_match(struct arena *arena, const struct config *config, const struct value *grains)
{
    for (size_t i = 0; config->autosign_grains_dir && value_is(grains, VALUE_MAP) && i < grains->count; i++) {
        struct bytes name = value_content(grains->entries[i].key);
        /* The minion chose this name, and it becomes a file's, so it must pass as an id would. */
        const struct value *orders =
            identity_valid(name)
                ? read_lines(arena, path_join(arena, config->autosign_grains_dir, name.data), true)
                : NULL;

        if (orders && list_contains(orders, value_text(arena, value_str(arena, grains->entries[i].value))))
            return true;
    }
    return false;
}

static bool take_ticket(struct arena *arena, const struct config *config, const char *id)
{
    const char *path = arena_printf(arena, "%s/minions_autosign/%s", config_keys_dir(config), id);
    struct stat status;

    if (stat(path, &status) == -1 || unlink(path) == -1)
        return false;
    return config->autosign_timeout == 0 ||
           difftime(time(NULL), status.st_mtime) < config->autosign_timeout * 60;
}

bool autosign_accepts(const struct config *config, const char *id, const struct value *grains)
{
    struct arena *arena = arena_new();
    bool accepts = any_matches(read_lines(arena, config->autosign_file, true), id) ||
                   take_ticket(arena, config, id) || grains_match(arena, config, grains);

    arena_free(arena);
    return accepts;
}
