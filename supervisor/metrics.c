#include "supervisor/metrics.h"

#include <math.h>

static const double bounds[HISTOGRAM_BUCKETS] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                                 0.1,    0.25,  1,      5,     30,   INFINITY};

/* The lines of one metric must stand together, whichever worker they come from. */
struct metrics_page {
    struct arena *arena;
    struct value *families; /* {name: [line]} */
    const char *label;      /* of the worker at hand */
};

void histogram_add(struct histogram *histogram, double seconds)
{
    size_t bucket = 0;

    while (seconds > bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += seconds;
}

void metrics_add(struct value *report, const char *name, enum metric_kind kind, const void *source)
{
    struct arena *arena = report->arena;
    struct value *metric = map_within(report, name);
    struct value *counts = value_list(arena);
    const struct histogram *histogram = source;

    map_set_int(metric, "kind", kind);
    if (kind != METRIC_HISTOGRAM) {
        map_set_int(metric, "value",
                    value_whole(map_get(metric, "value"), 0) + (int64_t) * (const size_t *)source);
        return;
    }
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        list_append(counts, value_int(arena, (int64_t)histogram->counts[i]));
    map_set(metric, "counts", counts);
    map_set(metric, "sum", value_float(arena, histogram->sum));
}

struct value *metrics_as_map(struct arena *arena, const struct value *report)
{
    struct value *metrics = value_map(arena);

    for (size_t i = 0; report && i < report->count; i++) {
        if (map_get(report->entries[i].value, "value"))
            map_put(metrics, report->entries[i].key, map_get(report->entries[i].value, "value"));
    }
    return metrics;
}

static struct value *lines_of(struct metrics_page *page, const char *name, enum metric_kind kind)
{
    static const char *const types[] = {"gauge", "counter", "histogram"};

    if (!map_get(page->families, name)) {
        map_set(page->families, name, value_list(page->arena));
        list_append(map_get(page->families, name),
                    value_printf(page->arena, "# TYPE %s %s", name, types[kind]));
    }
    return map_get(page->families, name);
}

static void add_number(struct metrics_page *page, const char *name, enum metric_kind kind, double number)
{
    const char *whole = arena_printf(page->arena, "brine_%s%s", name, kind == METRIC_COUNTER ? "_total" : "");

    list_append(lines_of(page, whole, kind),
                value_printf(page->arena, "%s{%s} %.0f", whole, page->label, number));
}

static void add_histogram(struct metrics_page *page, const char *name, const struct value *metric)
{
    struct arena *arena = page->arena;
    const char *whole = arena_printf(arena, "brine_%s_seconds", name);
    struct value *lines = lines_of(page, whole, METRIC_HISTOGRAM);
    double count = 0;

    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        count += value_number(map_get(metric, "counts")->items[i], 0);
        list_append(lines,
                    value_printf(arena, "%s_bucket{%s,le=\"%s\"} %.0f", whole, page->label,
                                 isinf(bounds[i]) ? "+Inf" : arena_printf(arena, "%g", bounds[i]), count));
    }
    list_append(lines,
                value_printf(arena, "%s_sum{%s} %f", whole, page->label, map_get(metric, "sum")->real));
    list_append(lines, value_printf(arena, "%s_count{%s} %.0f", whole, page->label, count));
}

/* An engine's name is the operator's text. */
static const char *label_of(struct arena *arena, const char *worker)
{
    struct buffer label = {0};

    buffer_add_text(&label, "worker=\"");
    for (const char *at = worker; *at; at++) {
        buffer_add_text(&label, strchr("\\\"\n", *at) ? "\\" : "");
        buffer_add_char(&label, *at == '\n' ? 'n' : *at);
    }
    buffer_add_char(&label, '"');
    return buffer_finish(&label, arena).data;
}

static void add_worker(struct metrics_page *page, const struct value *worker)
{
    const struct value *report = map_get(worker, "report");

    page->label = label_of(page->arena, map_cstring(worker, "name"));
    add_number(page, "worker_up", METRIC_GAUGE, report != NULL);
    add_number(page, "worker_restarts", METRIC_COUNTER, value_number(map_get(worker, "restarts"), 0));
    for (size_t i = 0; report && i < report->count; i++) {
        const struct value *metric = report->entries[i].value;
        enum metric_kind kind = (enum metric_kind)map_get(metric, "kind")->integer;
        const char *name = arena_printf(page->arena, "%s_%s", map_cstring(worker, "kind"),
                                        value_cstring(report->entries[i].key));

        if (kind == METRIC_HISTOGRAM)
            add_histogram(page, name, metric);
        else
            add_number(page, name, kind, value_number(map_get(metric, "value"), 0));
    }
}

struct value *metrics_as_text(struct arena *arena, const struct value *status)
{
    const struct value *workers = map_get(status, "workers");
    struct metrics_page page = {arena, value_map(arena),
                                arena_printf(arena, "role=\"%s\"", map_cstring(status, "role"))};
    struct buffer text = {0};

    add_number(&page, "uptime_seconds", METRIC_GAUGE, value_number(map_get(status, "uptime"), 0));
    for (size_t i = 0; i < workers->count; i++)
        add_worker(&page, workers->items[i]);
    for (size_t family = 0; family < page.families->count; family++) {
        const struct value *lines = page.families->entries[family].value;

        for (size_t i = 0; i < lines->count; i++)
            buffer_printf(&text, "%s\n", value_cstring(lines->items[i]));
    }
    return value_from_buffer(arena, &text);
}
