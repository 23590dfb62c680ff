#include "cli/common/large_report.h"

#include "cluster/placeholder.h"

static bool is_json(const struct report *report)
{
    return report->outputter && strcmp(report->outputter, "json") == 0;
}

/* Only that runner has the results at the top of its map. */
bool large_report_suits(const struct report *report, const char *fun)
{
    return is_json(report) ||
           (strcmp(fun, "jobs.lookup_jid") == 0 &&
            (!report->outputter || output_goes_by_entry(report->outputter, &report->style)));
}

static bool write_json(const void *context, struct buffer *out, const struct value *value, struct error *err)
{
    const struct report *report = context;

    return output_render(out, "json", value, &report->style, err);
}

static void print_json(const struct report *report, struct placeholder_reader *reader,
                       const struct value *data)
{
    struct buffer whole = {0};
    struct buffer part = {0};
    struct error err;

    if (!write_json(report, &whole, data, &err))
        command_fail(report->command, "%s", err.text);
    for (struct bytes rest = buffer_bytes(&whole); rest.len; part.len = 0) {
        if (!placeholder_expand(reader, &rest, &part, write_json, report, &err))
            command_fail(report->command, "%s", err.text);
        report_write(report, buffer_bytes(&part));
    }
    buffer_free(&whole);
    buffer_free(&part);
}

static struct bytes placeholders_in(struct arena *arena, const struct value *results, const char *mark)
{
    struct buffer all = {0};

    for (size_t i = 0; i < results->count; i++) {
        if (placeholder_is_in(value_content(results->entries[i].value), mark))
            buffer_add(&all, results->entries[i].value->text);
    }
    return buffer_finish(&all, arena);
}

void large_report_print(const struct report *report, const char *suggested, const struct value *data,
                        int retcode, const char *mark)
{
    struct arena *arena = report->command->arena;
    struct placeholder_reader *reader = placeholder_reader_new(arena, report->command->config, mark);

    if (is_json(report)) {
        print_json(report, reader, data);
        return;
    }
    data = map_sorted(arena, data);

    struct bytes ahead = placeholders_in(arena, data, mark);
    struct error err;

    for (size_t i = 0; i < data->count; i++) {
        const struct value *result = data->entries[i].value;

        if (placeholder_is_in(value_content(result), mark))
            result = placeholder_take(reader, &ahead, &err);
        if (!result)
            command_fail(report->command, "%s", err.text);
        report_print_under(report, suggested, value_content(data->entries[i].key).data, result, retcode);
    }
}
