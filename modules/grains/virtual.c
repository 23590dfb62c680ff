/* Core grains: the container or virtual machine that the minion runs in. */
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "modules/grains/detect.h"

#define DMI "/sys/class/dmi/id/"

/* The first row whose file holds its text decides, so containers come before the machines under them. */
static const struct virtual_marker {
    const char *path;
    const char *text; /* NULL if it is enough that the file exists */
    const char *virtual;
    const char *subtype;
} virtual_markers[] = {
    {"/run/systemd/container", "lxc", "container", "LXC"},
    {"/run/systemd/container", "systemd-nspawn", "systemd-nspawn"},
    {"/run/.containerenv", NULL, "container", "Podman"},
    {"/.dockerenv", NULL, "container", "Docker"},
    {"/proc/1/environ", "container=lxc", "container", "LXC"},
    {"/proc/1/environ", "container=podman", "container", "Podman"},
    {"/proc/1/environ", "KUBERNETES_SERVICE_HOST=", "container", "kubernetes"},
    {"/proc/1/cgroup", ":/lxc/", "container", "LXC"},
    {"/proc/1/cgroup", "/docker", "container", "Docker"},
    {"/proc/1/cgroup", ":/kubepods", "container", "kubernetes"},
    {"/proc/vz/version", NULL, "openvzhn"},
    {"/proc/vz/veinfo", NULL, "openvzve"},
    {"/proc/xen/capabilities", "control_d", "xen", "Xen Dom0"},
    {DMI "product_name", "HVM domU", "xen", "Xen HVM DomU"},
    {"/sys/hypervisor/type", "xen", "xen", "Xen PV DomU"},
    {DMI "product_name", ".metal", "physical"},
    {DMI "sys_vendor", "Amazon EC2", "Nitro", "Amazon EC2"},
    {DMI "product_name", "Google", "gce"},
    {DMI "product_name", "VirtualBox", "VirtualBox"},
    {DMI "product_name", "RHEV Hypervisor", "kvm", "rhev"},
    {DMI "product_name", "oVirt Node", "kvm", "ovirt"},
    {DMI "product_name", "AHV", "kvm", "Nutanix AHV"},
    {DMI "product_name", "BHYVE", "bhyve"},
    {DMI "product_name", "Virtual Machine", "VirtualPC"},
    {DMI "sys_vendor", "VMware", "VMware"},
    {DMI "sys_vendor", "Parallels", "Parallels"},
    {DMI "sys_vendor", "QEMU", "kvm"},
    {DMI "product_name", "KVM", "kvm"},
};

static const struct {
    const char *signature;
    const char *virtual;
} hypervisors[] = {
    {"KVMKVMKVM", "kvm"},       {"Linux KVM Hv", "kvm"},       {"TCGTCGTCGTCG", "qemu"},
    {"VMwareVMware", "VMware"}, {"Microsoft Hv", "VirtualPC"}, {"XenVMMXenVMM", "xen"},
    {"bhyve bhyve ", "bhyve"},
};

/* The hypervisor that CPUID reports, for a machine whose firmware does not tell. */
static const char *hypervisor(void)
{
    unsigned signature[4] = {0};

#ifdef __cpuid
    unsigned highest_leaf;

    __cpuid(0x40000000, highest_leaf, signature[0], signature[1], signature[2]);
#endif
    for (size_t i = 0; i < COUNT_OF(hypervisors); i++) {
        if (strcmp((const char *)signature, hypervisors[i].signature) == 0)
            return hypervisors[i].virtual;
    }
    return "virtual";
}

void detect_virtual(const struct probe *probe)
{
    for (const struct virtual_marker *marker = virtual_markers;
         marker < virtual_markers + COUNT_OF(virtual_markers); marker++) {
        if (marker->text ? probe_contains(probe, marker->path, marker->text)
                         : probe_exists(probe, marker->path)) {
            probe_set(probe, "virtual", marker->virtual);
            probe_set(probe, "virtual_subtype", marker->subtype);
            return;
        }
    }

    bool guest = list_contains(map_get(probe->grains, "cpu_flags"), value_text(probe->arena, "hypervisor"));

    probe_set(probe, "virtual", guest ? hypervisor() : "physical");
}
