/* The execution module hosts: the hosts file. */
#include "system/hosts.h"

static struct value *hosts_list_hosts(struct call *call)
{
    const struct line_file *hosts = hosts_load(call);

    return hosts ? hosts_table(hosts) : NULL;
}

static struct value *hosts_get_ip(struct call *call)
{
    const struct line_file *hosts = hosts_load(call);

    return hosts ? value_text(call->arena, hosts_address(hosts, call_cstring(call, "host"))) : NULL;
}

static struct value *hosts_get_alias(struct call *call)
{
    const struct line_file *hosts = hosts_load(call);

    return hosts ? hosts_names(hosts, call_cstring(call, "ip")) : NULL;
}

static struct value *hosts_has_pair(struct call *call)
{
    const struct value *names = hosts_get_alias(call);

    return names ? value_bool(!strlist_without(call_value(call, "alias"), names)->count) : NULL;
}

static struct value *hosts_set_host(struct call *call)
{
    struct line_file *hosts = hosts_load(call);
    const struct value *names = STRLIST(call->arena, call_cstring(call, "alias"));

    return true_or_failure(
        hosts && hosts_replace(call, hosts, call_cstring(call, "ip"), names, call_cstring(call, "comment")) &&
        line_file_save(call, hosts));
}

static struct value *hosts_add_host(struct call *call)
{
    struct line_file *hosts = hosts_load(call);

    return true_or_failure(hosts &&
                           hosts_add(call, hosts, call_cstring(call, "ip"), call_cstring(call, "alias")) &&
                           line_file_save(call, hosts));
}

static struct value *hosts_rm_host(struct call *call)
{
    struct line_file *hosts = hosts_load(call);

    if (hosts)
        hosts_remove(hosts, call_cstring(call, "ip"), call_cstring(call, "alias"));
    return true_or_failure(hosts && line_file_save(call, hosts));
}

static struct value *hosts_set_comment(struct call *call)
{
    struct line_file *hosts = hosts_load(call);

    if (!hosts || !field_check("comment", call_cstring(call, "comment"), FIELD_LINE, call->err))
        return NULL;
    hosts_annotate(hosts, call_cstring(call, "ip"), call_cstring(call, "comment"));
    call->retcode = !hosts_names(hosts, call_cstring(call, "ip"))->count;
    return line_file_save(call, hosts) ? value_bool(!call->retcode) : NULL;
}

#define IP REQUIRED("ip", PARAM_CSTRING)
#define HOST_ALIAS REQUIRED("alias", PARAM_CSTRING)

static const struct function functions[] = {
    {"list_hosts", hosts_list_hosts, NO_PARAMS, "Return the hosts file, by address."},
    {"get_ip", hosts_get_ip, PARAMS(REQUIRED("host", PARAM_CSTRING)), "Return a name's first address."},
    {"get_alias", hosts_get_alias, PARAMS(IP), "List an address's names."},
    {"has_pair", hosts_has_pair, PARAMS(IP, REQUIRED("alias", PARAM_LIST)),
     "Return whether an address has these names."},
    {"set_host", hosts_set_host, PARAMS(IP, HOST_ALIAS, OPTIONAL("comment", PARAM_CSTRING, "None")),
     "Give an address these names and no others."},
    {"add_host", hosts_add_host, PARAMS(IP, HOST_ALIAS), "Add a name to an address."},
    {"rm_host", hosts_rm_host, PARAMS(IP, HOST_ALIAS), "Take a name from an address."},
    {"set_comment", hosts_set_comment, PARAMS(IP, REQUIRED("comment", PARAM_CSTRING)),
     "Set the comment at the end of an address's line."},
    {0},
};

const struct module exec_hosts = {"hosts", functions};
