/* /minions, /jobs and /keys: each stands for a chunk, and needs its client and its rule. */
#include <stdio.h>
#include <time.h>

#include "common/format/url.h"
#include "common/format/yaml.h"
#include "common/value/print.h"
#include "workers/api/api.h"

enum {
    TAR_BLOCK = 512,
};

/* The chunk's result, or NULL with the query answered. */
static const struct value *run_one(struct query *query, struct value *chunk, const char *client,
                                   const char *fun)
{
    struct value *chunks = value_list(query->arena);

    map_set_text(chunk, "client", client);
    map_set_text(chunk, "fun", fun);
    list_append(chunks, chunk);

    const struct value *results = clients_run(query, chunks);

    return results ? results->items[0] : NULL;
}

static struct value *list_of(struct arena *arena, const struct value *item)
{
    struct value *list = value_list(arena);

    list_append(list, item);
    return list;
}

void shortcut_get_minions(struct query *query)
{
    struct value *chunk = value_map(query->arena);

    map_set_text(chunk, "tgt", *query->rest ? query->rest : "*");

    const struct value *grains = run_one(query, chunk, "local", "grains.items");

    if (grains)
        query_return(query, list_of(query->arena, grains));
}

static struct value *links_to(struct arena *arena, const struct value *jobs)
{
    struct value *links = value_map(arena);

    map_set(links, "jobs", value_list(arena));
    for (size_t i = 0; i < jobs->count; i++) {
        struct value *link = value_map(arena);
        const char *jid = map_cstring(jobs->items[i], "jid");

        if (!jid)
            continue;
        map_set(link, "href", value_printf(arena, "/jobs/%s", jid));
        list_append(map_get(links, "jobs"), link);
    }
    return links;
}

void shortcut_post_minions(struct query *query)
{
    const struct value *chunks = query_chunks(query);
    struct value *answer = value_map(query->arena);

    for (size_t i = 0; chunks && i < chunks->count; i++) {
        const struct value *client = map_get(chunks->items[i], "client");

        /* A batch or a subset would run on all minions at once. */
        if (value_truthy(client) && !value_is_text(client, "local") &&
            !value_is_text(client, "local_async")) {
            query_refuse(query, HTTP_BAD_REQUEST, "this route is the client local_async, and not '%.100s'",
                         value_str(query->arena, client));
            return;
        }
        map_set_text(chunks->items[i], "client", "local_async");
    }

    const struct value *jobs = chunks ? clients_run(query, chunks) : NULL;

    if (!jobs)
        return;
    map_set(answer, "return", jobs);
    map_set(answer, "_links", links_to(query->arena, jobs));
    query_answer(query, HTTP_ACCEPTED, answer);
}

static void answer_with_job(struct query *query, const struct value *job)
{
    const struct value *results = map_get(job, "Result");
    struct value *returns = value_map(query->arena);
    struct value *answer = value_map(query->arena);

    for (size_t i = 0; value_is(results, VALUE_MAP) && i < results->count; i++) {
        const struct value *result = map_get(results->entries[i].value, "return");

        map_put(returns, results->entries[i].key, result ? result : value_null());
    }
    map_set(answer, "info", list_of(query->arena, job));
    map_set(answer, "return", list_of(query->arena, returns));
    query_answer(query, HTTP_OK, answer);
}

void shortcut_get_jobs(struct query *query)
{
    struct value *chunk = value_map(query->arena);

    if (*query->rest)
        map_set_text(chunk, "jid", query->rest);

    const struct value *found =
        run_one(query, chunk, "runner", *query->rest ? "jobs.list_job" : "jobs.list_jobs");

    if (found && !value_is(found, VALUE_MAP))
        query_refuse(query, HTTP_SERVER_ERROR, "%s", value_str(query->arena, found));
    else if (found && *query->rest)
        answer_with_job(query, found);
    else if (found)
        query_return(query, list_of(query->arena, found));
}

/* NULL, with the query answered, unless the function succeeded. */
static const struct value *ask_wheel(struct query *query, struct value *chunk, const char *fun)
{
    const struct value *data = map_get(run_one(query, chunk, "wheel", fun), "data");

    if (!data || value_truthy(map_get(data, "success")))
        return map_get(data, "return");
    query_refuse(query, HTTP_BAD_REQUEST, "%s", value_str(query->arena, map_get(data, "return")));
    return NULL;
}

void shortcut_get_keys(struct query *query)
{
    struct value *chunk = value_map(query->arena);

    if (*query->rest)
        map_set_text(chunk, "match", query->rest);

    const struct value *keys = ask_wheel(query, chunk, *query->rest ? "key.finger" : "key.list_all");

    if (keys)
        query_return(query, keys);
}

/* A ustar header has its numbers in octal, at fixed places. */
static void add_to_tar(struct buffer *tar, const char *name, unsigned mode, struct bytes content)
{
    struct {
        char name[100];
        char mode[8];
        char owners[16];
        char size[12];
        char time[12];
        char checksum[8];
        char kind[101];
        char magic[TAR_BLOCK - 257];
    } header = {.checksum = "        ",
                .kind = "0",
                .magic = "ustar\0"
                         "00"};
    unsigned sum = 0;

    snprintf(header.name, sizeof header.name, "%s", name);
    snprintf(header.mode, sizeof header.mode, "%07o", mode & ACCESSPERMS);
    snprintf(header.size, sizeof header.size, "%011o", (unsigned)content.len);
    snprintf(header.time, sizeof header.time, "%011o", (unsigned)time(NULL));
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const unsigned char *)&header)[i];
    snprintf(header.checksum, sizeof header.checksum, "%06o", sum % 01000000);
    buffer_add(tar, (struct bytes){(const char *)&header, sizeof header});
    buffer_add(tar, content);
    buffer_repeat(tar, '\0', (TAR_BLOCK - content.len % TAR_BLOCK) % TAR_BLOCK);
}

void shortcut_post_keys(struct query *query)
{
    struct arena *arena = query->arena;
    const struct value *chunks = query_chunks(query);
    struct buffer tar = {0};
    struct buffer name = {0};

    if (chunks && chunks->count > 1)
        query_refuse(query, HTTP_BAD_REQUEST, "this route makes one pair of keys, and takes one map");
    if (!chunks || chunks->count > 1)
        return;

    struct value *chunk = chunks->items[0];
    const struct value *id = map_remove(chunk, "mid");

    if (id)
        map_set(chunk, "id_", id);
    if (value_is(map_get(chunk, "force"), VALUE_TEXT))
        map_set(chunk, "force", yaml_plain_scalar(arena, map_get(chunk, "force")->text));

    const struct value *pair = ask_wheel(query, chunk, "key.gen_accept");

    if (pair && !map_get(pair, "priv"))
        query_refuse(query, HTTP_CONFLICT, "that id has a key already; force replaces it");
    if (!map_get(pair, "priv"))
        return;
    add_to_tar(&tar, "minion.pub", 0644, value_content(map_get(pair, "pub")));
    add_to_tar(&tar, "minion.pem", 0600, value_content(map_get(pair, "priv")));
    buffer_repeat(&tar, '\0', 2 * TAR_BLOCK);
    url_quote(&name, bytes_of(value_str(arena, map_get(chunk, "id_"))), true);
    query_answer_raw(query, "application/x-tar", buffer_finish(&tar, arena));
    map_set(
        query->headers, "Content-Disposition",
        value_printf(arena, "attachment; filename=\"saltkeys-%s.tar\"", buffer_finish(&name, arena).data));
    map_set_text(query->headers, "Cache-Control", "no-store");
}
