/* Drop-in files, such as minion.d/_schedule.conf, in which functions save an option. */
#pragma once

#include "common/config/config.h"

#define SCHEDULE_DROP_IN "_schedule.conf"

const char *drop_in_path(struct arena *arena, const struct config *config, const char *file_name);
/* The option as the file has it now, or without a file as the configuration does. */
const struct value *drop_in_read(struct arena *arena, const struct config *config, const char *file_name,
                                 const char *option, struct error *err);
bool drop_in_write(const struct config *config, const char *file_name, const char *option,
                   const struct value *setting, struct error *err);
