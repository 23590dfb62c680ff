/* Core grains: processors, memory, firmware, disks and graphics. */
#include <stdlib.h>

#include "common/base/file.h"
#include "modules/grains/detect.h"

static const struct {
    const char *grain;
    const char *file;
} firmware_grains[] = {
    {"biosversion", "bios_version"}, {"biosvendor", "bios_vendor"},      {"biosreleasedate", "bios_date"},
    {"boardname", "board_name"},     {"productname", "product_name"},    {"manufacturer", "sys_vendor"},
    {"uuid", "product_uuid"},        {"serialnumber", "product_serial"},
};

static const struct {
    const char *id;
    const char *name;
} gpu_vendors[] = {
    {"10de", "nvidia"}, {"1002", "amd"},    {"8086", "intel"},
    {"15ad", "vmware"}, {"102b", "matrox"}, {"1a03", "aspeed"},
};

static const char *first_field(const struct value *fields, const char *const *keys, const char *fallback)
{
    while (*keys && !map_cstring(fields, *keys))
        keys++;
    return *keys ? map_cstring(fields, *keys) : fallback;
}

static void detect_processors(const struct probe *probe)
{
    static const char *const model_keys[] = {"model name", "cpu", "Processor", "vendor_id", NULL};
    static const char *const flag_keys[] = {"flags", "Features", NULL};
    const struct value *info = probe_fields(probe, "/proc/cpuinfo", ":");
    const struct value *ranges = probe_split(probe, probe_read(probe, "/sys/devices/system/cpu/online"), ",");
    int64_t count = 0;

    for (size_t i = 0; i < ranges->count; i++) {
        char *end;
        long first = strtol(ranges->items[i]->text.data, &end, 10);

        count += *end == '-' ? strtol(end + 1, NULL, 10) - first + 1 : 1;
    }
    map_set_int(probe->grains, "num_cpus", count);
    probe_set(probe, "cpu_model", first_field(info, model_keys, "Unknown"));
    map_set(probe->grains, "cpu_flags", probe_split(probe, first_field(info, flag_keys, ""), " "));
}

static int64_t megabytes(const struct value *meminfo, const char *key)
{
    const char *kilobytes = map_cstring(meminfo, key);

    return kilobytes ? strtoll(kilobytes, NULL, 10) / 1024 : 0;
}

static void detect_memory(const struct probe *probe)
{
    const struct value *meminfo = probe_fields(probe, "/proc/meminfo", ":");

    map_set_int(probe->grains, "mem_total", megabytes(meminfo, "MemTotal"));
    map_set_int(probe->grains, "swap_total", megabytes(meminfo, "SwapTotal"));
}

static const char *attribute(const struct probe *probe, const char *device, const char *name)
{
    const char *text = probe_read(probe, path_join(probe->arena, device, name));

    return text ? text : "";
}

static void detect_firmware(const struct probe *probe)
{
    const struct value *secure_boot = probe_glob(probe, "/sys/firmware/efi/efivars/SecureBoot-*");
    const char *variable = secure_boot->count ? probe_read(probe, secure_boot->items[0]->text.data) : NULL;

    for (size_t i = 0; i < COUNT_OF(firmware_grains); i++)
        probe_set(probe, firmware_grains[i].grain,
                  probe_read(probe, path_join(probe->arena, "/sys/class/dmi/id", firmware_grains[i].file)));
    map_set(probe->grains, "efi", value_bool(probe_exists(probe, "/sys/firmware/efi/efivars")));
    map_set(probe->grains, "efi-secure-boot",
            value_bool(variable && bytes_ends_with(bytes_of(variable), BYTES("\x01"))));
}

static void detect_disks(const struct probe *probe)
{
    const struct value *devices = probe_glob(probe, "/sys/block/*");
    struct value *spinning = value_list(probe->arena);
    struct value *solid = value_list(probe->arena);

    for (size_t i = 0; i < devices->count; i++) {
        const char *device = devices->items[i]->text.data;

        if (probe_exists(probe, path_join(probe->arena, "/sys/devices/virtual/block", basename(device))))
            continue;

        const char *rotational = attribute(probe, device, "queue/rotational");

        if (*rotational)
            list_append_text(*rotational == '0' ? solid : spinning, basename(device));
    }
    map_set(probe->grains, "disks", spinning);
    map_set(probe->grains, "ssds", solid);
}

/* pci.ids has a line "VENDOR  Name", and under it a line "<tab>DEVICE  Name" for each device. */
static const char *gpu_model(const struct probe *probe, const char *vendor, const char *device)
{
    const char *debian_ids = probe_read(probe, "/usr/share/misc/pci.ids");
    const char *ids = debian_ids ? debian_ids : probe_read(probe, "/usr/share/hwdata/pci.ids");
    const char *line = ids ? strstr(ids, arena_printf(probe->arena, "\n%s  ", vendor)) : NULL;
    struct bytes wanted = bytes_of(arena_printf(probe->arena, "\n\t%s  ", device));

    while (line && (line = strchr(line + 1, '\n')) && (line[1] == '\t' || line[1] == '#')) {
        if (strncmp(line, wanted.data, wanted.len) == 0)
            return arena_copy(probe->arena,
                              (struct bytes){line + wanted.len, strcspn(line + wanted.len, "\n")});
    }
    return arena_printf(probe->arena, "Device %s", device);
}

static const char *pci_id(const struct probe *probe, const char *device, const char *name)
{
    return bytes_from(bytes_of(attribute(probe, device, name)), strlen("0x")).data;
}

static struct value *describe_gpu(const struct probe *probe, const char *device)
{
    const char *vendor = pci_id(probe, device, "vendor");
    struct value *gpu = value_map(probe->arena);

    map_set_text(gpu, "vendor", "unknown");
    for (size_t i = 0; i < COUNT_OF(gpu_vendors); i++) {
        if (strcmp(gpu_vendors[i].id, vendor) == 0)
            map_set_text(gpu, "vendor", gpu_vendors[i].name);
    }
    map_set_text(gpu, "model", gpu_model(probe, vendor, pci_id(probe, device, "device")));
    return gpu;
}

static void detect_gpus(const struct probe *probe)
{
    struct value *gpus = value_list(probe->arena);
    bool wanted = probe->config->enable_gpu_grains && probe->config->enable_lspci;
    const struct value *devices = wanted ? probe_glob(probe, "/sys/bus/pci/devices/*") : NULL;

    for (size_t i = 0; devices && i < devices->count; i++) {
        const char *device = devices->items[i]->text.data;
        struct bytes class = bytes_of(pci_id(probe, device, "class"));

        /* Display controllers, and processing accelerators. */
        if (bytes_starts_with(class, BYTES("03")) || bytes_starts_with(class, BYTES("12")))
            list_append(gpus, describe_gpu(probe, device));
    }
    map_set_int(probe->grains, "num_gpus", gpus->count);
    map_set(probe->grains, "gpus", gpus);
}

void detect_hardware(const struct probe *probe)
{
    detect_processors(probe);
    detect_memory(probe);
    detect_firmware(probe);
    detect_disks(probe);
    detect_gpus(probe);
}
