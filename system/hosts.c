#include "system/hosts.h"

#include <arpa/inet.h>

#include "system/config_get.h"

struct host_line {
    const char *address; /* empty for a line without one */
    struct value *names;
    const char *comment; /* NULL for none */
};

struct line_file *hosts_load(struct call *call)
{
    return line_file_load(call->arena, config_get_text(call, "hosts.file", "/etc/hosts"), call->err);
}

static struct host_line read_line(const struct line_file *hosts, size_t number)
{
    const char *code = line_file_code(hosts, number);
    const char *mark = strchr(line_file_line(hosts, number), '#');

    return (struct host_line){str_before(hosts->arena, code, " \t"),
                              strlist_split(hosts->arena, str_skip_words(code, 1)),
                              mark && mark[1] ? str_skip_words(mark + 1, 0) : NULL};
}

/* `number` may be the count, for a new line. A line without names is removed. */
static void write_line(struct line_file *hosts, size_t number, struct host_line line)
{
    if (number < hosts->lines->count)
        line_file_remove(hosts, number, number + 1);
    if (line.names->count)
        line_file_insert(hosts, number,
                         arena_printf(hosts->arena, "%s\t\t%s%s%s", line.address,
                                      strlist_join(line.names, " "), line.comment ? "\t\t# " : "",
                                      line.comment ? line.comment : ""));
}

static size_t find_address(const struct line_file *hosts, const char *address, size_t from)
{
    while (from < hosts->lines->count && (!*address || !str_is(read_line(hosts, from).address, address)))
        from++;
    return from;
}

struct value *hosts_table(const struct line_file *hosts)
{
    struct value *table = value_map(hosts->arena);
    size_t comments = 0;

    for (size_t i = 0; i < hosts->lines->count; i++) {
        struct host_line line = read_line(hosts, i);

        if (*line_file_line(hosts, i) == '#')
            map_set(table, arena_printf(hosts->arena, "comment-%zu", comments++),
                    STRLIST(hosts->arena, line_file_line(hosts, i)));
        if (!*line.address)
            continue;
        list_extend(list_within(map_within(table, line.address), "aliases"), line.names);
        if (line.comment)
            map_set_text(map_get(table, line.address), "comment", line.comment);
    }
    return table;
}

struct value *hosts_names(const struct line_file *hosts, const char *address)
{
    return strlist_from(hosts->arena, map_get(map_get(hosts_table(hosts), address), "aliases"));
}

const char *hosts_address(const struct line_file *hosts, const char *name)
{
    for (size_t i = 0; i < hosts->lines->count; i++) {
        if (strlist_has(read_line(hosts, i).names, name))
            return read_line(hosts, i).address;
    }
    return "";
}

bool hosts_check(struct call *call, const char *address, const struct value *names, const char *comment)
{
    const char *without_zone = str_before(call->arena, address, "%");
    struct in6_addr parsed;

    return (inet_pton(AF_INET, address, &parsed) == 1 || inet_pton(AF_INET6, without_zone, &parsed) == 1 ||
            error_set(call->err, "'%s' is not an IP address", address)) &&
           field_check("ip", address, FIELD(.is_word = true, .never = "#"), call->err) &&
           field_check_value(call->arena, "a host name", names, FIELD(.never = "#"), call->err) &&
           field_check("comment", comment, FIELD_LINE, call->err);
}

bool hosts_add(struct call *call, struct line_file *hosts, const char *address, const char *name)
{
    size_t number = find_address(hosts, address, 0);
    struct host_line line = read_line(hosts, number);
    const struct value *missing =
        strlist_without(strlist_split(call->arena, name), hosts_names(hosts, address));

    if (!missing->count)
        return true;
    line.address = address;
    list_extend(line.names, missing);
    write_line(hosts, number, line);
    return hosts_check(call, address, STRLIST(call->arena, name), NULL);
}

void hosts_remove(struct line_file *hosts, const char *address, const char *name)
{
    for (size_t i = hosts->lines->count; i-- > 0;) {
        struct host_line line = read_line(hosts, i);

        if (str_is(line.address, address) && strlist_has(line.names, name)) {
            line.names = strlist_without(line.names, STRLIST(hosts->arena, name));
            write_line(hosts, i, line);
        }
    }
}

bool hosts_replace(struct call *call, struct line_file *hosts, const char *address, const struct value *names,
                   const char *comment)
{
    size_t first = find_address(hosts, address, 0);

    for (size_t i; (i = find_address(hosts, address, first + 1)) < hosts->lines->count;)
        line_file_remove(hosts, i, i + 1);
    write_line(hosts, first,
               (struct host_line){address, strlist_split(call->arena, strlist_join(names, " ")), comment});
    return hosts_check(call, address, names, comment);
}

void hosts_annotate(struct line_file *hosts, const char *address, const char *comment)
{
    size_t first = find_address(hosts, address, 0);

    for (size_t i = hosts->lines->count; i-- > first;) {
        struct host_line line = read_line(hosts, i);

        if (str_is(line.address, address) && (line.comment || i == first) && !str_is(line.comment, comment))
            write_line(hosts, i, (struct host_line){address, line.names, comment});
    }
}
