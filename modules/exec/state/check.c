#include "modules/exec/state/check.h"

#include "common/registry/bind.h"
#include "common/value/strlist.h"
#include "fileserver/client.h"
#include "highstate/catalog.h"
#include "highstate/high.h"
#include "highstate/order.h"
#include "highstate/requisite.h"
#include "highstate/top_files.h"
#include "modules/exec/state/inspection.h"
#include "modules/modules.h"
#include "render/renderer.h"

struct check {
    struct call *call;
    struct session *session;
    struct chunks chunks;
    struct findings rendered; /* in the states that this minion gets */
    struct findings written;  /* in the text of the files, whether or not it gets them */
    struct value *listings;   /* {saltenv: its files} */
    struct value *sources;    /* {"saltenv:sls": [label, text]} */
    struct value *used;       /* the labels of the files that were rendered, as a map's keys */
};

static const struct value *files_of(struct check *check, const char *saltenv)
{
    struct arena *arena = check->call->arena;

    if (!map_get(check->listings, saltenv)) {
        const struct value *files = fileclient_list(check->call->host, arena, (struct salt_url){"", saltenv},
                                                    LISTING_FILES, check->call->err);

        if (!files)
            session_error(check->session, "%s", check->call->err->text);
        map_set(check->listings, saltenv, files ? files : value_list(arena));
    }
    return map_get(check->listings, saltenv);
}

static struct inspection inspection_of_sls(struct check *check, const char *saltenv, const char *sls)
{
    struct arena *arena = check->call->arena;
    const char *key = arena_printf(arena, "%s:%s", saltenv, sls);

    if (!map_get(check->sources, key)) {
        struct render_source source = {.saltenv = saltenv, .sls = sls};
        bool is_read = catalog_read(check->session, &source, check->call->err);
        struct value *known = STRLIST(arena, inspection_label(arena, saltenv, is_read ? source.name : sls));

        list_append(known, value_string(arena, is_read ? source.text : BYTES("")));
        map_set(check->sources, key, known);
        map_set(check->used, strlist_at(known, 0), value_null());
    }

    const struct value *known = map_get(check->sources, key);

    return (struct inspection){check->call,           files_of(check, saltenv), strlist_at(known, 0),
                               known->items[1]->text, &check->rendered,         saltenv};
}

/* Undefined names are allowed, since some of a file state's variables exist only while it runs. */
static void render_template(struct check *check, const struct chunk *chunk, struct render_source source)
{
    struct arena *arena = check->call->arena;
    struct config config = *check->session->host.config;
    struct host host = check->session->host;
    struct value *variables = value_copy(arena, chunk->low);
    struct inspection inspection = {check->call,
                                    files_of(check, source.saltenv),
                                    inspection_label(arena, source.saltenv, source.name),
                                    source_without_bom(source.text),
                                    &check->written,
                                    source.saltenv};
    static const char *const maps[] = {"defaults", "context"};
    struct error err;

    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        if (value_is(map_get(chunk->low, maps[i]), VALUE_MAP))
            map_update(variables, map_get(chunk->low, maps[i]));
    }
    config.allow_undefined = true;
    host.config = &config;
    source.host = &host;
    source.context = variables;
    map_set(check->used, inspection.label, value_null());
    inspect_template(&inspection, &source);
    if (!renderer_run_template(arena, &source, "jinja", &err))
        session_error(check->session, "The template of the state '%s' fails: %s", chunk->id, err.text);
}

static void render_file(struct check *check, const struct chunk *chunk, struct salt_url url)
{
    struct arena *arena = check->call->arena;
    struct render_source source = {.name = url.name, .saltenv = url.saltenv};
    struct error err;

    if (!map_get(check->used, inspection_label(arena, url.saltenv, url.name)) &&
        fileclient_read(&check->session->host, arena, url, &source.text, &err) && !bytes_has_nul(source.text))
        render_template(check, chunk, source);
}

/* For file.recurse, all that is beneath it. False if there is none. */
static bool render_url(struct check *check, const struct chunk *chunk, const char *source,
                       const char *saltenv)
{
    struct arena *arena = check->call->arena;
    struct salt_url url = salt_url_parse(arena, source, saltenv);
    const struct value *files = salt_url_is(source) ? files_of(check, url.saltenv) : NULL;
    const char *beneath = str_ends(url.name, "/") ? url.name : arena_printf(arena, "%s/", url.name);
    bool is_found = false;

    for (size_t i = 0; files && i < files->count; i++) {
        const char *name = strlist_at(files, i);

        if (str_is(chunk->function, "recurse") ? str_starts(name, beneath) : str_is(name, url.name)) {
            render_file(check, chunk, (struct salt_url){name, url.saltenv});
            is_found = true;
        }
    }
    return is_found;
}

/* Some states, such as file.append, take their sources for Jinja unless they are told otherwise. */
static bool uses_jinja(struct check *check, const struct chunk *chunk, const struct function *function)
{
    const struct value *engine = map_get(chunk->low, "template");

    for (const struct param *param = function->params; !engine && param->name; param++) {
        if (str_is(param->name, "template") && param->fallback)
            engine = param_default(check->call->arena, param);
    }
    return value_is_text(engine, "jinja");
}

/* The first of `source` that exists, all of `sources`, and `contents`. */
static void inspect_templates(struct check *check, const struct chunk *chunk)
{
    struct arena *arena = check->call->arena;
    const struct value *choices = strlist_from(arena, map_get(chunk->low, "source"));
    const struct value *parts = strlist_from(arena, map_get(chunk->low, "sources"));
    const struct value *contents = map_get(chunk->low, "contents");
    const char *own = map_cstring(chunk->low, "saltenv");
    const char *saltenv = own ? own : value_str(arena, map_get(chunk->low, "__env__"));

    for (size_t i = 0; i < choices->count && !render_url(check, chunk, strlist_at(choices, i), saltenv); i++)
        continue;
    for (size_t i = 0; i < parts->count; i++)
        render_url(check, chunk, strlist_at(parts, i), saltenv);
    if (value_is(contents, VALUE_TEXT))
        render_template(check, chunk,
                        (struct render_source){.text = contents->text,
                                               .name = arena_printf(arena, "the contents of %s", chunk->id),
                                               .saltenv = saltenv});
}

/* Where the state's ID starts a line, or else where its function is first named; or NULL. */
static const char *place_in(struct arena *arena, const char *text, const struct chunk *chunk,
                            const char *function)
{
    const char *id = arena_printf(arena, "\n%s:", chunk->id);
    const char *found = strstr(text, id);

    if (str_starts(text, id + 1))
        return text;
    return found ? found + 1 : strstr(text, function);
}

static void inspect_chunk(struct check *check, const struct chunk *chunk)
{
    struct arena *arena = check->call->arena;
    struct inspection inspection =
        inspection_of_sls(check, value_str(arena, map_get(chunk->low, "__env__")), chunk->sls);
    const char *function = arena_printf(arena, "%s.%s", chunk->module, chunk->function);
    const char *place = place_in(arena, inspection.text.data, chunk, function);
    struct written_state state = {
        &inspection, function, chunk->low, place ? place : "",
        place ? bytes_line_at(inspection.text, (size_t)(place - inspection.text.data)) : 0};
    struct registry built_in = registry_built_in(&state_registry);
    const struct function *row = registry_find(&built_in, check->call->host, function);

    inspect_state(&state);
    if (row)
        inspect_programs(&state, check->chunks);
    if (row ? uses_jinja(check, chunk, row) : value_is_text(map_get(chunk->low, "template"), "jinja"))
        inspect_templates(check, chunk);
}

static void inspect_high(struct check *check, struct value *high)
{
    struct session *session = check->session;
    bool is_whole = !session_failed(session);

    check->chunks = chunks_from_high(session, high_finish(session, high));
    if (is_whole) { /* or the states of a file that failed would be missed as well */
        requisites_resolve(session, check->chunks, false);
        order_chunks(session, check->chunks);
    }
    for (size_t i = 0; i < session->rendered->count; i++) {
        const struct value *names = session->rendered->entries[i].value;

        for (size_t j = 0; j < names->count; j++)
            inspection_of_sls(check, map_key_text(session->rendered, i), map_key_text(names, j));
    }
    for (size_t i = 0; i < check->chunks.count; i++)
        inspect_chunk(check, check->chunks.items[i]);
}

static bool inspect_tree(struct check *check)
{
    const char *only = check->session->host.config->saltenv;
    const struct value *saltenvs = top_files_environments(check->session);
    struct inspection inspection = {check->call, .findings = &check->written};
    size_t file_count = 0;

    for (size_t i = 0; i < (only ? 1 : saltenvs->count); i++) {
        const char *saltenv = only ? only : strlist_at(saltenvs, i);

        if (!files_of(check, saltenv)->count)
            continue;
        if (!inspect_environment(&inspection, saltenv))
            return false;
        file_count += inspection.files->count;
    }
    if (!file_count)
        session_error(check->session, "There is no file to check in %s", only ? only : "any environment");
    return true;
}

static bool has_like(const struct findings *findings, const struct finding *wanted)
{
    for (const struct finding *finding = findings->first; finding; finding = finding->next) {
        if (str_is(finding->label, wanted->label) && str_is(finding->what, wanted->what))
            return true;
    }
    return false;
}

/* Rendering stops at a file's first fault, so none of the rest can be said to lie in another branch. */
static bool is_in_failed_file(const struct check *check, const struct finding *finding)
{
    const char *name = strchr(finding->label, ':') ? strchr(finding->label, ':') + 1 : finding->label;
    const char *place = arena_printf(check->call->arena, " %s, line ", name);

    for (size_t i = 0; i < check->session->errors->count; i++) {
        if (strstr(strlist_at(check->session->errors, i), place))
            return true;
    }
    return false;
}

static void add_finding(struct value *report, const char *list_name, const struct finding *finding)
{
    struct value *list = list_within(report, list_name);
    const char *line = finding->line ? arena_printf(report->arena, ":%zu", finding->line) : "";
    const struct value *text = value_printf(report->arena, "%s%s: %s", finding->label, line, finding->what);

    if (!list_contains(list, text))
        list_append(list, text);
}

static struct value *make_report(const struct check *check, enum check_scope scope)
{
    static const char *const lists[] = {[FINDING_REFUSED] = "errors",
                                        [FINDING_LACKING] = "lacking",
                                        [FINDING_UNREAD] = "unread",
                                        [FINDING_UNCHECKED] = "unchecked"};
    struct value *report = value_map(check->call->arena);

    map_set(report, "errors", value_copy(report->arena, check->session->errors));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_within(report, lists[i]);
    list_within(report, "elsewhere");
    if (scope == CHECK_TREE)
        list_append_text(list_within(report, "unchecked"),
                         "The top file gives this minion nothing, so every file was read, and none rendered");
    for (const struct finding *finding = check->rendered.first; finding; finding = finding->next)
        add_finding(report, lists[finding->kind], finding);
    for (const struct finding *finding = check->written.first; finding; finding = finding->next) {
        if (has_like(&check->rendered, finding))
            continue;
        if (scope == CHECK_TREE || is_in_failed_file(check, finding))
            add_finding(report, lists[finding->kind], finding);
        else if (finding->kind <= FINDING_LACKING &&
                 (scope == CHECK_HIGHSTATE || map_get(check->used, finding->label)))
            add_finding(report, "elsewhere", finding);
    }
    return report;
}

struct value *state_check(struct call *call, struct session *session, struct value *high,
                          enum check_scope scope)
{
    struct arena *arena = call->arena;
    struct check check = {call, session, .listings = value_map(arena), .sources = value_map(arena),
                          .used = value_map(arena)};
    struct host *outside = call->host;

    call->host = &session->host; /* which has the master's settings for templates */
    inspect_high(&check, high);

    struct value *report = inspect_tree(&check) ? make_report(&check, scope) : NULL;

    call->host = outside;
    call->retcode = session_failed(session) || value_truthy(map_get(report, "errors")) ||
                    value_truthy(map_get(report, "lacking"));
    session->errors = value_list(arena);
    return report;
}
