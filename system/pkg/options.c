#include "system/pkg/options.h"

#include "common/value/strlist.h"
#include "system/arguments.h"

struct pkg_options pkg_options_read(const struct call *call)
{
    const char *fromrepo = declared_text(call, "fromrepo");
    const struct value *obsoletes = call_if_declared(call, "obsoletes");

    return (struct pkg_options){
        .fromrepo = fromrepo ? fromrepo : declared_text(call, "repo"),
        .enablerepo = declared_names(call, "enablerepo"),
        .disablerepo = declared_names(call, "disablerepo"),
        .disableexcludes = declared_names(call, "disableexcludes"),
        .setopt = declared_names(call, "setopt"),
        .cache_valid_time = value_number(call_if_declared(call, "cache_valid_time"), 0),
        .failhard = value_reads_true(call_if_declared(call, "failhard")),
        .exclude = declared_names(call, "exclude"),
        .advisory = declared_names(call, "advisory"),
        .security = declared_bool(call, "security"),
        .bugfix = declared_bool(call, "bugfix"),
        .no_obsoletes = obsoletes && !value_truthy(obsoletes),
        .minimal = declared_bool(call, "minimal"),
        .allow_downgrades = declared_bool(call, "allow_downgrades"),
        .install_recommends = call_if_declared(call, "install_recommends"),
        .allowerasing = call_if_declared(call, "allowerasing"),
        .skip_verify = declared_bool(call, "skip_verify"),
        .only_upgrade = declared_bool(call, "only_upgrade"),
        .force_conf_new = declared_bool(call, "force_conf_new"),
        .force_yes = declared_bool(call, "force_yes"),
        .download_only = declared_bool(call, "downloadonly") || declared_bool(call, "download_only"),
        .update_holds = declared_bool(call, "update_holds"),
        .nobest = declared_bool(call, "nobest"),
        .env = call_if_declared(call, "env"),
        .debconf = declared_text(call, "debconf"),
    };
}
