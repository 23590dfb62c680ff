#include "highstate/lacking.h"

#include "common/value/print.h"

/* The state modules of Salt 3006 to 3008 that Brine lacks, and single functions of those that it has. */
static const char LACKING_NAMES[] =
    " acl alias alternatives ansible apache apache_conf apache_module apache_site archive at augeas beacon"
    " blockdev chocolatey cloud cmd.call cmd.wait_call composer cron debconf disk docker_container "
    "docker_image"
    " docker_network docker_volume dism dsc_resource environ etcd event file firewall firewalld gem git gpg "
    "grains group hg"
    " highstate_doc host http idem ini ipset iptables keyboard kmod lgpo lgpo_reg locale logrotate loop lvm"
    " macdefaults macpackage makeconf mount mysql_database mysql_grants mysql_query mysql_user netacl "
    "netconfig"
    " netntp netsnmp netusers network nftables npm ntp pip pkg pkgbuild pkgng pkgrepo postgres_cluster"
    " postgres_database postgres_extension postgres_group postgres_initdb postgres_language"
    " postgres_privileges postgres_schema postgres_tablespace postgres_user process proxy pyenv quota"
    " rabbitmq_cluster rabbitmq_plugin rabbitmq_policy rabbitmq_upstream rabbitmq_user rabbitmq_vhost raid"
    " rbenv reg rsync rvm salt salt_proxy saltutil schedule selinux service ssh_auth ssh_known_hosts ssh_pki"
    " stateconf status supervisord svn sysctl sysfs syslog_ng timezone tls uptime user virtualenv x509 ";

static const char *const LACKING_KEYWORDS[] = {"no_log", "parallel", "reload_grains", "runas_password"};

static bool is_listed(struct arena *arena, const char *name)
{
    return strstr(LACKING_NAMES, arena_printf(arena, " %s ", name)) != NULL;
}

static void note(struct value *uses, const char *what, const struct chunk *chunk)
{
    if (!map_get(uses, what))
        map_set(uses, what, value_map(uses->arena));
    map_set(map_get(uses, what), chunk->sls, value_bool(true));
}

static void check_chunk(struct session *session, struct value *uses, const struct chunk *chunk)
{
    struct arena *arena = session->arena;
    const char *name = arena_printf(arena, "%s.%s", chunk->module, chunk->function);

    if (!registry_find(session->states, &session->host, name) &&
        (is_listed(arena, chunk->module) || is_listed(arena, name)))
        note(uses, name, chunk);
    for (size_t i = 0; i < COUNT_OF(LACKING_KEYWORDS); i++) {
        if (value_truthy(map_get(chunk->low, LACKING_KEYWORDS[i])))
            note(uses, arena_printf(arena, "the argument %s", LACKING_KEYWORDS[i]), chunk);
    }
}

void lacking_check(struct session *session, struct chunks chunks)
{
    struct value *uses = value_map(session->arena);

    for (size_t i = 0; i < chunks.count; i++)
        check_chunk(session, uses, chunks.items[i]);
    if (uses->count)
        session_error(session, "Nothing was applied, since these states need what Brine does not implement:");
    for (size_t i = 0; i < uses->count; i++)
        session_error(session, "%s, in SLS %s", uses->entries[i].key->text.data,
                      value_repr(session->arena, map_keys(session->arena, uses->entries[i].value)));
}
