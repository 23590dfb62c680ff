/* network.get_hostname, get_fqdn and mod_hostname. */
#include <limits.h>
#include <netdb.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "modules/exec/network/network.h"
#include "system/hosts.h"

struct value *network_get_hostname(struct call *call)
{
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, sizeof name - 1);
    return value_text(call->arena, name);
}

struct value *network_get_fqdn(struct call *call)
{
    struct value *name = network_get_hostname(call);
    struct addrinfo *found;

    if (getaddrinfo(name->text.data, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return name;
    name = value_text(call->arena, found->ai_canonname);
    freeaddrinfo(found);
    return name;
}

/* Only the lines that have the name are written anew, and they keep their comments. */
static bool rename_in_hosts(struct call *call, const char *old, const char *new)
{
    struct line_file *hosts = hosts_load(call);

    for (size_t i = 0; hosts && !str_is(old, "localhost") && i < hosts->lines->count; i++) {
        struct value *words = strlist_split(call->arena, line_file_code(hosts, i));

        if (!strlist_has(words, old))
            continue;
        for (size_t at = 1; at < words->count; at++) {
            if (str_is(strlist_at(words, at), old))
                words->items[at] = value_text(call->arena, new);
        }
        line_file_set(hosts, i,
                      strlist_join(STRLIST_ADD(words, strchr(line_file_line(hosts, i), '#')), "\t"));
    }
    return hosts && line_file_save(call, hosts);
}

struct value *network_mod_hostname(struct call *call)
{
    const char *name = call_cstring(call, "hostname");
    const char *old = network_get_hostname(call)->text.data;

    if (!*name || strchr("-.", *name) ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._")])
        return call_refuse(call, "'%s' is not a host name", name);
    if (sethostname(name, strlen(name)) == -1) {
        error_format_errno(call->err, "cannot set the host name");
        return NULL;
    }
    return true_or_failure(
        atomic_file_write("/etc/hostname", bytes_of(arena_printf(call->arena, "%s\n", name)), call->err) &&
        rename_in_hosts(call, old, name));
}
