#include "common/registry/host.h"

struct host host_init(struct host_spec spec)
{
    return (struct host){
        .arena = spec.arena,
        .config = spec.config,
        .functions = spec.functions,
        .grains = spec.grains ? spec.grains : value_map(spec.arena),
        .pillar = spec.pillar ? spec.pillar : value_map(spec.arena),
        .job = spec.job,
        .resource = spec.resource,
        .uplink = spec.uplink,
        .call_depth = spec.call_depth,
    };
}
