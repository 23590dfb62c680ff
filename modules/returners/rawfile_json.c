/* The returner rawfile_json: a file with one JSON document on each line. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/json.h"
#include "modules/returner.h"

/*
 * A line that a full disk cuts short is truncated away, so that the next does not start in the middle of it.
 */
static bool append_whole(int fd, const char *path, struct bytes lines, struct error *err)
{
    if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == -1)
        return error_errno(err, "cannot lock %s", path);

    off_t end = lseek(fd, 0, SEEK_END);

    if (write_all(fd, lines))
        return true;
    error_format_errno(err, "cannot write %s", path);
    if (end != -1 && ftruncate(fd, end) == -1)
        error_format_prefix(err, "part of a line is left");
    return false;
}

static bool append(const char *path, struct bytes lines, struct error *err)
{
    int fd = location_open_path(path, O_WRONLY | O_APPEND | O_CREAT, 0640, err);

    if (fd == -1)
        return error_prefix(err, "cannot open %s", path);

    bool ok = append_whole(fd, path, lines, err);

    close(fd);
    return ok;
}

static struct value *write_lines(struct call *call, const struct value *result, struct value *const *items,
                                 size_t count)
{
    const char *path = value_cstring(returner_setting(call, result, "filename"));
    struct buffer lines = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        ok = json_write(&lines, items[i], &(struct json_style){0}, call->err);
        buffer_add_char(&lines, '\n');
    }
    ok = ok && append(path ? path : "/var/log/salt/events", buffer_bytes(&lines), call->err);
    buffer_free(&lines);
    return ok ? value_null() : NULL;
}

static struct value *rawfile_returner(struct call *call)
{
    struct value *result = call_value(call, "ret");

    return write_lines(call, result, &result, 1);
}

static struct value *rawfile_event_return(struct call *call)
{
    const struct value *events = call_value(call, "events");

    return write_lines(call, NULL, events->items, events->count);
}

static const struct function functions[] = {
    {"event_return", rawfile_event_return, PARAMS(REQUIRED("events", PARAM_LIST)),
     "Append events to rawfile_json.filename, as JSON, one a line."},
    {"returner", rawfile_returner, PARAMS(REQUIRED("ret", PARAM_MAP)),
     "Append a result to rawfile_json.filename, as one line of JSON."},
    {0},
};

const struct module returner_rawfile_json = {"rawfile_json", functions};
