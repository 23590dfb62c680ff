/* The files of a web application that uses the API. */
#include <fcntl.h>

#include "common/base/file.h"
#include "fileserver/beneath.h"
#include "workers/api/api.h"

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {
        {".css", "text/css"},          {".gif", "image/gif"},       {".html", "text/html"},
        {".ico", "image/x-icon"},      {".jpg", "image/jpeg"},      {".js", "text/javascript"},
        {".json", "application/json"}, {".mjs", "text/javascript"}, {".png", "image/png"},
        {".svg", "image/svg+xml"},     {".txt", "text/plain"},
    };

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (bytes_ends_with(bytes_of(name), bytes_of(types[i][0])))
            return types[i][1];
    }
    return "application/octet-stream";
}

static void serve_descriptor(struct query *query, const char *name, int fd)
{
    struct buffer content = {0};
    struct stat status;

    if (fd != -1 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && read_all(fd, &content))
        query_answer_raw(query, type_of(name), buffer_finish(&content, query->arena));
    else
        query_refuse(query, HTTP_NOT_FOUND, "there is no such file");
    buffer_free(&content);
    if (fd != -1)
        close(fd);
}

static void serve_setting(struct query *query, const char *setting)
{
    const char *path = call_cstring(query->api->settings, setting);

    serve_descriptor(query, path, path ? open(path, O_RDONLY | O_CLOEXEC) : -1);
}

void pages_serve_static(struct query *query)
{
    const char *dir = call_cstring(query->api->settings, "static");
    const char *name = beneath_name(query->arena, bytes_of(query->rest));

    serve_descriptor(query, name,
                     dir && name ? beneath_open(dir, name, O_RDONLY | O_NONBLOCK, LINKS_CONFINED) : -1);
}

void pages_serve_app(struct query *query)
{
    serve_setting(query, "app");
}

void pages_serve_favicon(struct query *query)
{
    serve_setting(query, "favicon");
}
