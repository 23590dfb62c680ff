/*
 * Answers that hold placeholders (cluster/placeholder.h). A child writes the next part whenever the
 * client has nearly taken the last, so a slow client holds no process and no transaction.
 */
#include <stdlib.h>

#include "cluster/placeholder.h"
#include "common/base/log.h"
#include "workers/api/api.h"

enum {
    USUAL_PART = 4 << 20,
    LARGEST_PART = 16 << 20,
};

static const double LONGEST_PART_SECONDS = 300;

struct streamed_answer {
    struct arena *arena;
    struct api *api;
    struct http_server_request *request; /* NULL once the client has gone */
    const char *address;
    const char *mark;
    bool as_yaml;
    struct bytes rest; /* of the answer, with its placeholders */
    size_t skip;       /* bytes of what that comes to, which have gone in earlier parts */
    bool is_writing;
};

static bool write_result(const void *context, struct buffer *out, const struct value *value,
                         struct error *err)
{
    const struct streamed_answer *download = context;

    return media_write_inline(out, value, download->as_yaml, err);
}

/* Runs in a child. Gives {part, used}, where `used` is 0 if the same stretch has more parts. */
static struct value *write_part(void *context, struct arena *arena, struct error *err)
{
    const struct streamed_answer *download = context;
    struct placeholder_reader *reader = placeholder_reader_new(arena, download->api->config, download->mark);
    struct value *answer = value_map(arena);
    struct bytes rest = download->rest;
    struct buffer out = {0};
    bool ok = true;

    while (ok && rest.len && out.len < USUAL_PART)
        ok = placeholder_expand(reader, &rest, &out, write_result, download, err);

    struct bytes unsent = bytes_from(buffer_bytes(&out), download->skip);

    map_set(answer, "part", value_bytes(arena, bytes_slice(unsent, 0, LARGEST_PART)));
    map_set_int(answer, "used", unsent.len > LARGEST_PART ? 0 : (int64_t)(download->rest.len - rest.len));
    buffer_free(&out);
    return ok ? answer : NULL;
}

static void release(struct streamed_answer *download)
{
    download->api->downloads--;
    arena_free(download->arena);
}

static void cut_short(struct streamed_answer *download, const char *why)
{
    log_error("Cut the answer to %s short: %s", download->address, why);
    download->api->failed_downloads++;
    http_server_stream_abort(download->request);
    release(download);
}

static void on_written(void *context, const struct value *answer, const char *failure)
{
    struct streamed_answer *download = context;
    struct bytes part = value_content(map_get(answer, "part"));
    size_t used = (size_t)value_whole(map_get(answer, "used"), 0);

    download->is_writing = false;
    if (!download->request) {
        release(download);
        return;
    }
    if (!answer) {
        cut_short(download, failure);
        return;
    }
    download->rest = bytes_from(download->rest, used);
    download->skip = used ? 0 : download->skip + part.len;
    http_server_stream_add(download->request, part);
    if (download->rest.len)
        return;
    http_server_stream_finish(download->request);
    release(download);
}

static void on_low(void *context)
{
    struct streamed_answer *download = context;

    if (download->is_writing)
        return;
    if (download->api->is_stopping) {
        cut_short(download, "brine-api is stopping");
        return;
    }
    download->is_writing = true;
    task_queue_add(&download->api->parts, LONGEST_PART_SECONDS, write_part, on_written, download);
}

static void on_gone(void *context)
{
    struct streamed_answer *download = context;

    download->request = NULL;
    if (!download->is_writing)
        release(download);
}

void download_start(struct query *query)
{
    static const struct http_server_stream_events events = {on_gone, on_low};
    struct arena *arena = arena_new();
    struct streamed_answer *download = arena_alloc(arena, sizeof *download);

    *download = (struct streamed_answer){arena,
                                         query->api,
                                         query->request,
                                         arena_copy(arena, bytes_of(query->request->address)),
                                         arena_copy(arena, bytes_of(query->mark)),
                                         query_wants_yaml(query),
                                         {arena_copy(arena, query->body), query->body.len}};
    query->api->downloads++;
    http_server_stream(query->request, query->headers, &events, download);
}
