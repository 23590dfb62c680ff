#include "system/pkg/managers/apt/repos.h"

#include "system/pkg/managers/apt/files.h"
#include "system/pkg/managers/apt/key.h"

#define PPA "ppa:"

/* apt refuses all its sources if two entries with one URI and suite disagree on any of these. */
static const char *const RELEASE_OPTIONS[] = {
    "signed-by",         "trusted",         "allow-insecure",  "allow-weak", "allow-downgrade-to-insecure",
    "check-valid-until", "valid-until-min", "valid-until-max", "check-date", "date-max-future",
    "inrelease-path",    "snapshot"};

/* `entry` has one of the types, URIs and suites of `source` first. */
static struct value *described(const struct apt_source *source, const struct apt_source *entry)
{
    struct arena *arena = source->comps->arena;
    struct value *map = value_map(arena);
    struct apt_source line = *source;

    line.types = entry->types;
    line.uris = entry->uris;
    line.suites = entry->suites;
    map_set_text(map, "file", source->file->path);
    map_set(map, "comps", source->comps);
    map_set(map, "disabled", value_bool(source->disabled));
    map_set(map, "enabled", value_bool(!source->disabled));
    map_set_text(map, "dist", strlist_at(entry->suites, 0));
    map_set(map, "suites", source->suites);
    map_set_text(map, "type", strlist_at(entry->types, 0));
    map_set(map, "types", source->types);
    map_set_text(map, "uri", strlist_at(entry->uris, 0));
    map_set(map, "uris", source->uris);
    map_set_text(map, "line", apt_source_line(&line));
    map_set(map, "architectures", apt_source_option(source, "arch"));
    map_set(map, "signedby", value_string(arena, value_content(map_get(source->options, "signed-by"))));
    return map;
}

static struct value *apt_list(struct call *call, const struct repo_options *given UNUSED)
{
    struct arena *arena = call->arena;
    struct value *repos = value_map(arena);
    struct apt_files files;

    if (!apt_files_load(call, NULL, &files))
        return NULL;

    struct apt_sources sources = apt_files_sources(arena, &files);

    for (const struct apt_source *source = sources.items; source < sources.items + sources.count; source++) {
        size_t types = source->types->count;
        size_t suites = source->suites->count;

        for (size_t i = 0; i < source->uris->count * suites * types; i++) {
            struct apt_source entry = {STRLIST(arena, strlist_at(source->types, i % types)),
                                       STRLIST(arena, strlist_at(source->uris, i / types / suites)),
                                       STRLIST(arena, strlist_at(source->suites, i / types % suites))};

            list_append(list_within(repos, strlist_at(entry.uris, 0)), described(source, &entry));
        }
    }
    return repos;
}

/* A PPA has only `uris`, which is the path on Launchpad. */
static bool read_named(struct call *call, const char *repo, struct apt_source *named)
{
    if (str_starts(repo, PPA)) {
        *named = (struct apt_source){
            .uris = STRLIST(call->arena, arena_printf(call->arena, ".net/%s/ubuntu", repo + strlen(PPA)))};
        return tool_check_name(call, repo);
    }
    return (!strpbrk(str_trimmed(call->arena, bytes_of(repo)), "\r\n") &&
            apt_source_parse(call->arena, repo, named)) ||
           error_set(call->err, "'%s' is not a line of sources.list, such as 'deb URI SUITE COMPONENT'",
                     repo);
}

/* Gives the part of `source` that is meant. */
static bool means(const struct apt_source *named, const struct apt_source *source, struct apt_source *part)
{
    *part = *source;
    if (!named->types)
        return strstr(strlist_at(source->uris, 0), "launchpad") &&
               strstr(strlist_at(source->uris, 0), strlist_at(named->uris, 0));
    return apt_source_overlap(source, named, part) &&
           (!named->comps->count ||
            strlist_without(named->comps, source->comps)->count < named->comps->count);
}

/* A line or stanza, and the part of it that was looked for. */
struct source_match {
    struct apt_source source;
    struct apt_source part;
};

/* An enabled entry is preferred, and then an entry with the same architectures. */
static bool find(struct arena *arena, const struct apt_files *files, const struct apt_source *named,
                 struct source_match *match)
{
    struct apt_sources sources = apt_files_sources(arena, files);
    struct apt_source part;
    int best = 0;

    for (const struct apt_source *source = sources.items; source < sources.items + sources.count; source++) {
        if (!means(named, source, &part))
            continue;

        int rank = (source->disabled ? 1 : 3) +
                   (named->types &&
                    strlist_same_set(apt_source_option(named, "arch"), apt_source_option(source, "arch")));

        if (rank > best) {
            best = rank;
            *match = (struct source_match){*source, part};
        }
    }
    return best;
}

static struct value *apt_get(struct call *call, const struct repo_options *given UNUSED, const char *repo)
{
    struct apt_source named;
    struct apt_files files;
    struct source_match match;

    if (!read_named(call, repo, &named) || !apt_files_load(call, NULL, &files))
        return NULL;
    return find(call->arena, &files, &named, &match) ? described(&match.source, &match.part)
                                                     : value_map(call->arena);
}

/* A key in a stanza has a dot for its empty line. */
static const char *signer(struct arena *arena, const char *signedby)
{
    struct value *lines = list_split(arena, bytes_trim(bytes_of(signedby)), BYTES("\n"));

    if (!strstr(signedby, APT_INLINE_KEY))
        return strlist_join(strlist_split_at(arena, signedby, ", \t\n"), ",");
    for (size_t i = 0; i < lines->count; i++) {
        struct bytes line = bytes_trim(value_content(lines->items[i]));

        lines->items[i] = value_string(arena, line.len ? line : BYTES("."));
    }
    return strlist_join(lines, "\n");
}

/* The words of an option, which commas or white space may separate. */
static const struct value *listed_or(struct arena *arena, const struct value *option,
                                     const struct value *fallback)
{
    if (!value_truthy(option))
        return fallback;

    const char *text = strlist_join(strlist_from(arena, option), " ");

    return strlist_split(arena, option->type == VALUE_LIST ? text : str_translated(arena, text, ',', ' '));
}

/* A hash starts a comment, and brackets hold the options. */
static bool check_arguments(struct call *call, const struct repo_options *given)
{
    const struct {
        const char *name;
        const struct value *value;
    } words[] = {{"uri", given->uri},      {"dist", given->dist},
                 {"comps", given->comps},  {"architectures", given->architectures},
                 {"types", given->types},  {"uris", given->uris},
                 {"suites", given->suites}};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!field_check_value(
                call->arena, words[i].name, words[i].value,
                FIELD(.never = str_starts(words[i].name, "uri") ? "#" : "#[]", .not_first = "["), call->err))
            return false;
    }
    return field_check_value(call->arena, "comments", given->comments, FIELD_LINE, call->err) &&
           (!given->signedby || strstr(given->signedby, APT_INLINE_KEY) ||
            field_check_value(call->arena, "signedby", value_text(call->arena, given->signedby),
                              FIELD(.never = "#[]"), call->err));
}

static void take_arguments(const struct call *call, const struct repo_options *given,
                           struct apt_source *named)
{
    struct value *options = value_copy(call->arena, named->options);

    named->options = options;
    named->uris = listed_or(call->arena, given->uri, named->uris);
    named->suites = listed_or(call->arena, given->dist, named->suites);
    named->comps = listed_or(call->arena, given->comps, named->comps);
    if (value_truthy(given->architectures))
        map_set_text(options, "arch", strlist_join(listed_or(call->arena, given->architectures, NULL), ","));
    if (given->signedby)
        map_set_text(options, "signed-by", signer(call->arena, given->signedby));
    if (value_reads_true(given->trusted) || str_is(str_of(call->arena, given->trusted), "yes"))
        map_set_text(options, "trusted", "yes");
    if (value_truthy(given->comments))
        named->comment = strlist_join(
            strlist_split_at(call->arena, strlist_join(strlist_from(call->arena, given->comments), " "),
                             "\r\n"),
            "");
}

static struct apt_source with_lists(const struct call *call, const struct repo_options *given,
                                    struct apt_source source)
{
    source.types = listed_or(call->arena, given->types, source.types);
    source.uris = listed_or(call->arena, given->uris, source.uris);
    source.suites = listed_or(call->arena, given->suites, source.suites);
    return source;
}

/* Whether the call speaks of a whole stanza rather than of one entry in it. */
static bool has_lists(const struct repo_options *given)
{
    return value_truthy(given->types) || value_truthy(given->uris) || value_truthy(given->suites);
}

static bool find_wanted(const struct call *call, const struct repo_options *given,
                        const struct apt_files *files, const struct apt_source *named,
                        struct source_match *match)
{
    struct apt_source listed = with_lists(call, given, *named);

    return find(call->arena, files, named, match) ||
           (has_lists(given) && find(call->arena, files, &listed, match));
}

/* Gives the part of `source` that has the URIs and suites of `wanted`, whatever its types. */
static bool shares_release(const struct apt_source *source, struct apt_source wanted, struct apt_source *part)
{
    wanted.types = source->types;
    return !source->disabled && apt_source_overlap(source, &wanted, part);
}

/* The key of another entry for the same release, since apt wants them to agree. `found` may be NULL. */
static const struct value *shared_signer(const struct apt_files *files, const struct apt_source *named,
                                         const struct apt_source *found)
{
    struct apt_sources sources = apt_files_sources(named->comps->arena, files);
    struct apt_source part;

    for (const struct apt_source *source = sources.items; source < sources.items + sources.count; source++) {
        const char *key = map_cstring(source->options, "signed-by");
        bool is_found = found && found->file == source->file && found->first == source->first;

        if (key && !is_found && shares_release(source, *named, &part) &&
            (apt_has_stanzas(named->file) || !strstr(key, APT_INLINE_KEY)))
            return map_get(source->options, "signed-by");
    }
    return NULL;
}

/* The line or stanza as it should be. A stanza keeps what the name does not speak of, but for `arch`. */
static struct apt_source wanted_source(const struct call *call, const struct repo_options *given,
                                       const struct apt_files *files, const struct apt_source *named,
                                       const struct apt_source *found)
{
    struct apt_source wanted = *named;
    bool in_stanza = found && apt_has_stanzas(found->file);
    struct value *options = in_stanza ? value_copy(call->arena, found->options) : value_map(call->arena);
    bool works_without = found && !found->disabled && !map_get(found->options, "signed-by");

    wanted.disabled |= !repo_is_to_be_enabled(given, !found || !found->disabled);

    const struct value *key = wanted.disabled || works_without ? NULL : shared_signer(files, named, found);

    if (!map_get(named->options, "arch"))
        map_remove(options, "arch");
    if (given->trusted)
        map_remove(options, "trusted");
    /* A key that the call brings must not be written over a keyring that the call does not name. */
    if (apt_key_is_given(given))
        map_remove(options, "signed-by");
    map_update(options, named->options);
    if (key && !map_get(options, "signed-by") && !apt_key_is_given(given))
        map_set(options, "signed-by", key);
    wanted.options = found && value_equal(options, found->options) ? found->options : options;
    if (found && (given->consolidate ? !strlist_without(wanted.comps, found->comps)->count
                                     : strlist_same_set(wanted.comps, found->comps)))
        wanted.comps = found->comps;
    if (found && (in_stanza || !*wanted.comment))
        wanted.comment = found->comment;
    if (in_stanza && !given->clean_file) {
        struct value *uris = strlist_from(call->arena, found->uris);

        for (size_t i = 0; i < uris->count; i++) {
            if (apt_same_place(strlist_at(uris, i), strlist_at(named->uris, 0)))
                uris->items[i] = named->uris->items[0];
        }
        wanted.types = found->types;
        wanted.uris = uris;
        wanted.suites = found->suites;
    }
    return with_lists(call, given, wanted);
}

static bool check_format(struct call *call, const struct apt_source *wanted)
{
    const char *key = map_cstring(wanted->options, "signed-by");

    if (apt_has_stanzas(wanted->file))
        return true;
    if (key && strstr(key, APT_INLINE_KEY))
        return error_set(call->err, "signedby can be a key only in a .sources file, and not in %s",
                         wanted->file->path);
    return wanted->types->count + wanted->uris->count + wanted->suites->count == 3 ||
           error_set(call->err, "several types, uris or suites need a .sources file, and not %s",
                     wanted->file->path);
}

/* Gives every entry for the same release the RELEASE_OPTIONS that `wanted` has, or that `old` has lost. */
static void spread_options(const struct apt_files *files, const struct apt_source *wanted,
                           const struct value *old)
{
    struct apt_sources sources = apt_files_sources(wanted->comps->arena, files);
    struct apt_source part;

    for (size_t i = sources.count; !wanted->disabled && i-- > 0;) {
        if (!shares_release(&sources.items[i], *wanted, &part))
            continue;

        struct value *options = value_copy(wanted->comps->arena, part.options);

        for (size_t j = 0; j < COUNT_OF(RELEASE_OPTIONS); j++) {
            if (map_get(wanted->options, RELEASE_OPTIONS[j]))
                map_set(options, RELEASE_OPTIONS[j], map_get(wanted->options, RELEASE_OPTIONS[j]));
            else if (map_get(old, RELEASE_OPTIONS[j]))
                map_remove(options, RELEASE_OPTIONS[j]);
        }
        if (value_equal(options, part.options))
            continue;
        part.options = options;
        apt_source_replace(&sources.items[i], &part, &part);
    }
}

/* More components go to the whole stanza, as in Salt. Any other change takes the entry out of it. */
static void rewrite(const struct call *call, const struct repo_options *given, const struct apt_files *files,
                    const struct apt_source *named)
{
    struct source_match match;

    if (!find_wanted(call, given, files, named, &match))
        return;

    struct apt_source wanted = wanted_source(call, given, files, named, &match.source);
    struct apt_source part;
    bool only_adds = wanted.disabled == match.source.disabled &&
                     value_equal(wanted.options, match.source.options) &&
                     !strlist_without(match.source.comps, wanted.comps)->count;

    if (only_adds || has_lists(given) || !apt_source_overlap(&wanted, named, &part))
        apt_source_replace(&match.source, &match.source, &wanted);
    else
        apt_source_replace(&match.source, &match.part, &part);
}

/* Joins the lines that differ in their components alone. */
static void consolidate(struct arena *arena, const struct apt_files *files)
{
    struct apt_sources sources = apt_files_sources(arena, files);
    struct apt_source part;

    for (size_t i = sources.count; i-- > 0;) {
        const struct apt_source *later = &sources.items[i];

        for (struct apt_source *first = sources.items; first < later; first++) {
            if (apt_has_stanzas(first->file) || apt_has_stanzas(later->file) || first->disabled ||
                later->disabled || !apt_source_overlap(first, later, &part) ||
                !value_equal(first->options, later->options))
                continue;

            struct value *comps = strlist_from(arena, first->comps);

            list_extend(comps, strlist_without(later->comps, comps));
            first->comps = comps;
            apt_source_replace(later, later, NULL);
            apt_source_replace(first, first, first);
            break;
        }
    }
}

/* Edits the files in memory, and returns the state's changes. */
static struct value *edit(struct call *call, const struct repo_options *given, const char *repo,
                          const struct apt_files *files, struct apt_source *named, struct apt_source *wanted)
{
    struct line_file *own = named->file;
    struct source_match match;
    const struct apt_source *found = find_wanted(call, given, files, named, &match) ? &match.source : NULL;
    struct apt_source entry;

    named->file = found ? found->file : own;
    *wanted = wanted_source(call, given, files, named, found);
    if (!check_format(call, wanted))
        return NULL;
    if (!apt_source_overlap(wanted, named, &entry) || has_lists(given))
        entry = *wanted;

    struct value *changes = repo_changes(
        repo, found ? described(found, has_lists(given) ? found : &match.part) : value_map(call->arena),
        described(wanted, &entry));
    bool cleans = given->clean_file && given->file && named->file == own &&
                  (changes->count || apt_sources_in(own).count > 1);

    if (!changes->count && !cleans)
        return changes;
    if (found && cleans && apt_sources_in(own).count > 1)
        map_set_text(changes, "clean_file", own->path);
    if (cleans)
        line_file_remove(own, 0, own->lines->count);
    spread_options(files, &entry, found ? found->options : NULL);
    if (found && !cleans)
        rewrite(call, given, files, named);
    else
        apt_source_append(own, wanted);
    if (given->consolidate)
        consolidate(call->arena, files);
    return changes;
}

static struct value *ensure_entry(struct call *call, const struct repo_options *given, const char *repo,
                                  struct apt_source *named, bool apply)
{
    const char *path = given->file ? given->file : APT_MAIN_LIST;
    struct apt_source wanted;
    struct apt_files files;

    if (*path != '/')
        return call_fail(call, "file '%s' is not an absolute path", path);
    if (!check_arguments(call, given) || !apt_key_check_arguments(call, given) ||
        !apt_files_load(call, path, &files))
        return NULL;
    take_arguments(call, given, named);
    named->file = apt_files_find(&files, path);

    struct value *changes = edit(call, given, repo, &files, named, &wanted);

    if (changes && !map_get(changes, "repo") && apt_key_is_missing(given, &wanted))
        map_set(changes, "key", map_get(wanted.options, "signed-by"));
    if (!changes || !apply || !changes->count)
        return changes;
    return apt_key_install(call, given, &wanted) && apt_files_save(call, &files) ? changes : NULL;
}

static struct value *ensure_ppa(struct call *call, const struct repo_options *given, const char *repo,
                                const struct apt_source *named, bool apply)
{
    struct value *none = value_map(call->arena);
    struct apt_files files;
    struct source_match match;

    if (!repo_is_to_be_enabled(given, true))
        return call_fail(call, "Brine does not disable a PPA; remove it with pkgrepo.absent");
    if (!apt_files_load(call, NULL, &files))
        return NULL;
    if (find(call->arena, &files, named, &match) && !match.source.disabled)
        return none;
    return !apply || TOOL_OUTPUT(call, "add-apt-repository", "--yes", "--no-update", repo)
               ? repo_changes(repo, none, none)
               : NULL;
}

static struct value *apt_ensure(struct call *call, const struct repo_options *given, const char *repo,
                                bool apply)
{
    struct apt_source named;

    if (!read_named(call, repo, &named))
        return NULL;
    return named.types ? ensure_entry(call, given, repo, &named, apply)
                       : ensure_ppa(call, given, repo, &named, apply);
}

/* An entry that has other components keeps those. */
static void remove_from(const struct apt_source *source, const struct apt_source *named)
{
    struct apt_source part;

    if (!means(named, source, &part) ||
        (named->types &&
         !strlist_same_set(apt_source_option(named, "arch"), apt_source_option(source, "arch"))))
        return;
    /* As in Salt, a suite's sources and other mirrors go with its packages. */
    if (strlist_has(part.types, "deb")) {
        part.types = source->types;
        part.uris = source->uris;
    }
    part.comps = named->types && named->comps->count ? strlist_without(part.comps, named->comps) : NULL;
    apt_source_replace(source, &part, value_truthy(part.comps) ? &part : NULL);
}

static struct value *apt_remove(struct call *call, const struct repo_options *given UNUSED, const char *repo,
                                bool apply)
{
    struct apt_source named;
    struct apt_files files;

    if (!read_named(call, repo, &named) || !apt_files_load(call, NULL, &files))
        return NULL;

    struct apt_sources sources = apt_files_sources(call->arena, &files);

    for (size_t i = sources.count; i-- > 0;)
        remove_from(&sources.items[i], &named);

    struct value *changed = apt_files_changed(call->arena, &files);

    return !apply || !changed->count || apt_files_save(call, &files) ? changed : NULL;
}

const struct repo_backend apt_repos = {"ppa",      true,       apt_list,      apt_get,
                                       apt_ensure, apt_remove, apt_key_remove};
