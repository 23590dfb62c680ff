/* Core grains: the kernel, the init system and the locale. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

#include "common/format/shell.h"
#include "common/process/process.h"
#include "modules/grains/detect.h"

static void detect_kernel(const struct probe *probe)
{
    struct utsname kernel = {0};

    uname(&kernel);
    probe_set(probe, "kernel", kernel.sysname);
    probe_set(probe, "nodename", kernel.nodename);
    probe_set(probe, "kernelrelease", kernel.release);
    probe_set(probe, "kernelversion", kernel.version);
    probe_set(probe, "cpuarch", kernel.machine);
}

static void detect_kernel_parameters(const struct probe *probe)
{
    struct arena *arena = probe->arena;
    const char *line = probe_read(probe, "/proc/cmdline");
    struct error unbalanced;
    struct value *words = line ? shell_split(arena, bytes_of(line), &unbalanced) : NULL;

    if (!words)
        return;
    for (size_t i = 0; i < words->count; i++) {
        struct bytes name;
        struct bytes setting;
        bool has_setting = bytes_cut(words->items[i]->text, BYTES("="), &name, &setting);

        words->items[i] = value_list(arena);
        words->items[i]->tuple = true;
        list_append(words->items[i], value_string(arena, name));
        list_append(words->items[i], has_setting ? value_string(arena, setting) : value_null());
    }
    map_set(probe->grains, "kernelparams", words);
}

static const char *init_system(const struct probe *probe)
{
    static const char *const known_programs[] = {"supervisord", "dumb-init", "tini", "runit"};
    static const char *const known_inits[] = {"upstart", "sysvinit", "systemd"};

    if (probe_exists(probe, "/run/systemd/system"))
        return "systemd";

    const struct value *words = probe_split(probe, probe_read(probe, "/proc/1/cmdline"), " ");
    const char *program = words->count ? words->items[0]->text.data : "";

    for (size_t i = 0; i < COUNT_OF(known_inits); i++) {
        if (bytes_ends_with(bytes_of(program), BYTES("bin/init")) &&
            probe_contains(probe, program, known_inits[i]))
            return known_inits[i];
    }
    for (size_t i = 0; i < words->count; i++) {
        for (size_t j = 0; j < COUNT_OF(known_programs); j++) {
            if (strcmp(basename(words->items[i]->text.data), known_programs[j]) == 0)
                return known_programs[j];
        }
    }
    return "unknown";
}

/* systemd's private library has the version in its name. */
static void detect_systemd(const struct probe *probe)
{
    static const char *const dirs[] = {"/usr/lib", "/usr/lib64", "/lib", "/usr/lib/*-linux-*"};

    for (size_t i = 0; i < COUNT_OF(dirs); i++) {
        const struct value *found =
            probe_glob(probe, arena_printf(probe->arena, "%s/systemd/libsystemd-shared-[0-9]*.so", dirs[i]));

        if (!found->count)
            continue;

        const char *digits = strpbrk(basename(found->items[found->count - 1]->text.data), "0123456789");
        struct value *systemd = value_map(probe->arena);

        map_set(systemd, "version", value_printf(probe->arena, "%ld", strtol(digits, NULL, 10)));
        map_set(probe->grains, "systemd", systemd);
        return;
    }
}

static void detect_selinux(const struct probe *probe)
{
    const char *enforce = probe_read(probe, "/sys/fs/selinux/enforce");
    struct value *selinux = value_map(probe->arena);

    if (!enforce && !probe_exists(probe, "/usr/sbin/selinuxenabled"))
        return;
    map_set(selinux, "enabled", value_bool(enforce));
    if (enforce)
        map_set_text(selinux, "enforced", *enforce == '1' ? "Enforcing" : "Permissive");
    else
        map_set_text(selinux, "enforced", "Disabled");
    map_set(probe->grains, "selinux", selinux);
}

static const char *locale_name(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);

        if (name && *name)
            return name;
    }
    return "C";
}

static void detect_locale(const struct probe *probe)
{
    const struct value *parts = probe_split(probe, locale_name(), ".@");
    const char *language = parts->count ? parts->items[0]->text.data : "C";
    const char *encoding = parts->count > 1 ? parts->items[1]->text.data : "UTF-8";
    struct value *info = value_map(probe->arena);
    struct tm now = {.tm_zone = "unknown"};

    localtime_r(&(time_t){time(NULL)}, &now);
    map_set_text(info, "defaultlanguage", strchr(language, '_') ? language : "en_US");
    map_set_text(info, "defaultencoding", strcmp(encoding, "utf8") == 0 ? "UTF-8" : encoding);
    map_set_text(info, "detectedencoding", "utf-8");
    map_set_text(info, "timezone", now.tm_zone);
    map_set(probe->grains, "locale_info", info);
}

void detect_system(const struct probe *probe)
{
    const char *machine_id = probe_read(probe, "/etc/machine-id");

    detect_kernel(probe);
    detect_kernel_parameters(probe);
    detect_systemd(probe);
    detect_selinux(probe);
    detect_locale(probe);
    probe_set(probe, "init", init_system(probe));
    probe_set(probe, "machine_id", machine_id ? machine_id : probe_read(probe, "/var/lib/dbus/machine-id"));
    probe_set(probe, "ps", "ps -efHww");
    map_set(probe->grains, "transactional",
            value_bool(process_which(probe->arena, "transactional-update", NULL)));
}
