/* Setting the log up as the options say. */
#include <unistd.h>

#include "common/base/log.h"
#include "common/config/config.h"
#include "common/value/print.h"

/* The names were checked when the configuration was read. */
static enum log_level level_named(const char *name, enum log_level fallback)
{
    enum log_level level;
    struct error err;

    return name && log_level_parse(name, &level, &err) ? level : fallback;
}

static void set_style(const struct config *config)
{
    struct arena *arena = arena_new();
    const struct value *granular = config->log_granular_levels;
    struct logger_level *levels = arena_array(arena, granular->count, sizeof *levels);
    const char *console_date =
        config->log_datefmt_console ? config->log_datefmt_console : config->log_datefmt;
    bool has_color = config->log_fmt_console && strstr(config->log_fmt_console, "%(color");

    for (size_t i = 0; i < granular->count; i++)
        levels[i] = (struct logger_level){value_str(arena, granular->entries[i].key),
                                          level_named(value_cstring(granular->entries[i].value), LEVEL_ALL)};
    log_set_style(&(struct log_style){
        .console = {config->log_fmt_console, console_date, has_color && isatty(STDERR_FILENO)},
        .file = {config->log_fmt_logfile, config->log_datefmt_logfile},
        .jid_format = config->log_fmt_jid,
        .minion_id_format = config->log_fmt_minion_id,
        .rotation = {config->log_rotate_max_bytes, config->log_rotate_backup_count},
        .levels = levels,
        .level_count = granular->count,
    });
    arena_free(arena);
}

void config_start_console_log(const struct config *config)
{
    set_style(config);
    log_to_console(level_named(config->log_level, LEVEL_WARNING));
}

bool config_start_log(const struct config *config, struct error *err)
{
    enum log_level console = level_named(config->log_level, LEVEL_WARNING);

    config_start_console_log(config);
    return log_to_file(config->log_file, level_named(config->log_level_logfile, console), err);
}
