#include "common/config/limits.h"

#include "common/base/bounds.h"
#include "common/format/msgpack.h"

bool config_check_limits(const struct config *config, struct error *err)
{
    const struct {
        const char *name;
        size_t setting;
        size_t lowest; /* what the daemons' own messages need */
        size_t highest;
    } ranges[] = {
        {"max_message_size", config->max_message_size, 65536, MSGPACK_MAX_MESSAGE},
        {"max_nesting", config->max_nesting, 32, USUAL_NESTING},
        {"max_template_depth", config->max_template_depth, 1, USUAL_TEMPLATE_DEPTH},
    };

    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        if (ranges[i].setting < ranges[i].lowest || ranges[i].setting > ranges[i].highest)
            return error_set(err, "%s: %s must be from %zu to %zu", config->conf_file, ranges[i].name,
                             ranges[i].lowest, ranges[i].highest);
    }
    return true;
}

void config_apply_limits(const struct config *config)
{
    limits_in_force = (struct bounds){
        .nesting = config->max_nesting,
        .yaml_alias_bytes = config->max_yaml_alias_bytes,
        .template_depth = config->max_template_depth,
        .template_bytes = config->max_template_bytes,
        .template_steps = config->max_template_steps,
    };
}
