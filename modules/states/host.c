/* The state module host: names in the hosts file. */
#include <errno.h>

#include "common/value/change.h"
#include "modules/states/common/report.h"
#include "system/hosts.h"

struct host_edit {
    struct call *call;
    struct line_file *hosts;
    const char *name;
    struct value *comments;
    struct value *changes;
};

static struct host_edit edit_start(struct call *call)
{
    return (struct host_edit){call, hosts_load(call), call_cstring(call, "name"), value_list(call->arena),
                              value_map(call->arena)};
}

static struct value *edit_finish(const struct host_edit *edit)
{
    if (!call_is_test(edit->call) && !line_file_save(edit->call, edit->hosts))
        return NULL;
    return state_report(edit->call, edit->comments, edit->changes);
}

static void note(struct host_edit *edit, const char *kind, const char *address, const char *what)
{
    list_append_text(list_within(map_within(edit->changes, kind), address), what);
}

static bool add_name(struct host_edit *edit, const char *address)
{
    const char *comment = call_cstring(edit->call, "comment");
    bool test = call_is_test(edit->call);

    if (!strlist_without(strlist_split(edit->call->arena, edit->name), hosts_names(edit->hosts, address))
             ->count) {
        COMMENT_ADD(edit->comments, "Host %s (%s) already present", edit->name, address);
    } else {
        if (!hosts_add(edit->call, edit->hosts, address, edit->name))
            return false;
        COMMENT_ADD(edit->comments, test ? "Host %s (%s) would be added" : "Added host %s (%s)", edit->name,
                    address);
        note(edit, "added", address, edit->name);
    }
    if (*comment && !str_is(map_cstring(map_get(hosts_table(edit->hosts), address), "comment"), comment)) {
        hosts_annotate(edit->hosts, address, comment);
        COMMENT_ADD(edit->comments,
                    test ? "Comment for %s (%s) would be added" : "Set comment for host %s (%s)", address,
                    comment);
        note(edit, "comment_added", address, comment);
    }
    return true;
}

/* Returns warnings for the addresses that keep the name. */
static struct value *ensure_other_addresses(struct host_edit *edit, const struct value *wanted)
{
    struct arena *arena = edit->call->arena;
    const struct value *table = hosts_table(edit->hosts);
    struct value *warnings = value_list(arena);

    for (size_t i = 0; i < table->count; i++) {
        const char *address = map_key_text(table, i);
        const struct value *names = map_get(table->entries[i].value, "aliases");

        if (!names || strlist_has(wanted, address) || !strlist_has(names, edit->name))
            continue;
        if (!call_bool(edit->call, "clean")) {
            COMMENT_ADD(warnings, "Host %s present for IP address %s. Add that to 'ip', or set 'clean'.",
                        edit->name, address);
            continue;
        }
        hosts_remove(edit->hosts, address, edit->name);
        COMMENT_ADD(edit->comments,
                    call_is_test(edit->call) ? "Host %s (%s) would be removed" : "Removed host %s (%s)",
                    edit->name, address);
        note(edit, "removed", address, edit->name);
    }
    return warnings;
}

static struct value *host_present(struct call *call)
{
    const struct value *addresses = strlist_from(call->arena, call_value(call, "ip"));
    struct host_edit edit = edit_start(call);

    if (!edit.hosts || !field_check("comment", call_cstring(call, "comment"), FIELD_LINE, call->err))
        return NULL;
    for (size_t i = 0; i < addresses->count; i++) {
        if (!add_name(&edit, strlist_at(addresses, i)))
            return state_failed(call, "%s",
                                call->err->code == EILSEQ
                                    ? call->err->text
                                    : arena_printf(call->arena, "Invalid IP Address for %s (%s)", edit.name,
                                                   strlist_at(addresses, i)));
    }

    const struct value *warnings = ensure_other_addresses(&edit, addresses);
    struct value *result = edit_finish(&edit);

    if (result && warnings->count)
        map_set(result, "warnings", warnings);
    return result;
}

static struct value *host_absent(struct call *call)
{
    const struct value *addresses = call_value(call, "ip");
    struct host_edit edit = edit_start(call);

    if (!edit.hosts)
        return NULL;
    for (size_t i = 0; i < addresses->count; i++) {
        const char *address = strlist_at(addresses, i);

        if (!strlist_has(hosts_names(edit.hosts, address), edit.name)) {
            COMMENT_ADD(edit.comments, "Host %s (%s) already absent", edit.name, address);
            continue;
        }
        hosts_remove(edit.hosts, address, edit.name);
        COMMENT_ADD(edit.comments,
                    call_is_test(call) ? "Host %s (%s) needs to be removed" : "Removed host %s (%s)",
                    edit.name, address);
        map_set_text(edit.changes, "host", edit.name);
    }
    return edit_finish(&edit);
}

static struct value *host_only(struct call *call)
{
    const struct value *names = strlist_split(call->arena, strlist_join(call_value(call, "hostnames"), " "));
    struct host_edit edit = edit_start(call);

    if (!edit.hosts)
        return NULL;

    const char *old = strlist_join(hosts_names(edit.hosts, edit.name), " ");
    const char *new = strlist_join(names, " ");

    if (str_is(old, new))
        return state_good(call, "IP address %s already set to \"%s\"", edit.name, new);
    if (!hosts_replace(call, edit.hosts, edit.name, call_value(call, "hostnames"), NULL))
        return NULL;
    COMMENT_ADD(edit.comments, "%s %s from \"%s\" to \"%s\"",
                call_is_test(call) ? "Would change" : "successfully changed", edit.name, old, new);
    map_set(edit.changes, edit.name, change_old_new_text(call->arena, old, new));
    return edit_finish(&edit);
}

#define IP REQUIRED("ip", PARAM_LIST)

static const struct function functions[] = {
    {"present", host_present,
     PARAMS(STATE_NAME, IP, OPTIONAL("comment", PARAM_CSTRING, "''"), OPTIONAL("clean", PARAM_BOOL, "False")),
     "Give a name these addresses, and with clean no others.", DELETES_WITH("clean", "")},
    {"absent", host_absent, PARAMS(STATE_NAME, IP), "Take a name from these addresses."},
    {"only", host_only, PARAMS(STATE_NAME, REQUIRED("hostnames", PARAM_LIST)),
     "Give an address these names and no others.", DELETES("")},
    {0},
};

const struct module state_host = {"host", functions};
