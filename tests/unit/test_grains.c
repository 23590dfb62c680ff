#include "tests/unit/sample.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "common/value/print.h"
#include "modules/grains/detect.h"

enum {
    OPEN_DIRS = 8,
};

/* Files as a YAML map from path to content, and the grains that they must give. */
struct machine {
    const char *files;
    const char *expected;
};

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *where UNUSED)
{
    return remove(path);
}

static void check(struct arena *arena, void (*detect)(const struct probe *), const struct machine *machine)
{
    char root[] = "/tmp/brine-grains-XXXXXX";
    const struct value *files = sample_yaml(arena, machine->files);
    const struct value *expected = sample_yaml(arena, machine->expected);
    struct probe probe = {arena, &(struct config){.enable_gpu_grains = true, .enable_lspci = true},
                          mkdtemp(root), sample_yaml(arena, "{cpuarch: ppc64le, cpu_flags: []}")};
    struct error err;

    for (size_t i = 0; i < files->count; i++) {
        const char *path = path_join(arena, root, files->entries[i].key->text.data);

        assert_true(dir_make(path_parent(arena, path), 0755, &err));
        assert_true(file_replace_unsynced(path, files->entries[i].value->text, 0644, &err));
    }
    detect(&probe);
    nftw(root, remove_entry, OPEN_DIRS, FTW_DEPTH | FTW_PHYS);
    for (size_t i = 0; i < expected->count; i++) {
        const struct value *got = map_find(probe.grains, expected->entries[i].key);

        sample_assert_repr(value_copy(arena, got ? got : value_null()),
                           value_repr(arena, expected->entries[i].value));
    }
}

#define OS_RELEASE(lines) "etc/os-release: \"" lines "\"\n"

static void each_distribution_has_salts_names(void **state)
{
    static const struct machine machines[] = {
        {OS_RELEASE(
             "NAME='Debian GNU/Linux'\\r\\nID=debian\\r\\nVERSION_ID='12'\\r\\nVERSION_CODENAME=bookworm"),
         "{os: Debian, os_family: Debian, osfinger: Debian-12, oscodename: bookworm, osarch: ppc64el}"},
        {OS_RELEASE(
             "NAME=Ubuntu\\nID=ubuntu\\nID_LIKE=debian\\nVERSION_ID=24.04") "etc/lsb-release: "
                                                                            "\"DISTRIB_ID=Ubuntu\\nDISTRIB_"
                                                                            "CODENAME=noble\"",
         "{os: Ubuntu, osfinger: Ubuntu-24.04, osmajorrelease: 24, oscodename: noble, osrelease: '24.04'}"},
        {OS_RELEASE("NAME='Rocky Linux'\\nID=rocky\\nID_LIKE='rhel centos'\\nVERSION_ID=9.4\\nVERSION='9.4 "
                    "(Blue Onyx)'"),
         "{os: Rocky, os_family: RedHat, osfinger: Rocky Linux-9, oscodename: Blue Onyx, osarch: ppc64le}"},
        {OS_RELEASE("NAME='Red Hat Enterprise Linux'\\nID=rhel\\nVERSION_ID=9.4"),
         "{os: RedHat, os_family: RedHat, osfinger: Red Hat Enterprise Linux-9}"},
        {OS_RELEASE("NAME='CentOS Linux'\\nID=centos\\nVERSION_ID=7") "etc/centos-release: CentOS Linux "
                                                                      "release 7.9.2009 (Core)",
         "{os: CentOS, osrelease: 7.9.2009, osfinger: CentOS Linux-7}"},
        {OS_RELEASE("NAME='openSUSE Leap'\\nID=opensuse-leap\\nID_LIKE='suse opensuse'\\nVERSION_ID=15.6\\n"
                    "CPE_NAME=cpe:/o:opensuse:leap:15.6"),
         "{os: SUSE, os_family: Suse, osfullname: Leap, osfinger: Leap-15}"},
        {OS_RELEASE("NAME='Alpine Linux'\\nID=alpine\\nVERSION_ID=3.20.1"),
         "{os: Alpine, os_family: Alpine, osmajorrelease: 3}"},
        {"usr/lib/os-release: \"NAME='Arch Linux'\\nID=arch\\nBUILD_ID=rolling\"",
         "{os: Arch, os_family: Arch, osrelease: rolling, osmajorrelease: ~}"},
        {"{}", "{os: Linux, osrelease: '', osfinger: ~}"},
    };

    for (size_t i = 0; i < COUNT_OF(machines); i++)
        check(*state, detect_os, &machines[i]);
}

static void a_container_counts_before_the_machine_under_it(void **state)
{
    static const struct machine machines[] = {
        {"{}", "{virtual: physical, virtual_subtype: ~}"},
        {"sys/class/dmi/id/sys_vendor: VMware, Inc.", "{virtual: VMware}"},
        {"{sys/class/dmi/id/sys_vendor: QEMU, proc/1/environ: \"A=1\\0container=lxc\\0\"}",
         "{virtual: container, virtual_subtype: LXC}"},
    };

    for (size_t i = 0; i < COUNT_OF(machines); i++)
        check(*state, detect_virtual, &machines[i]);
}

static void hardware_comes_from_proc_and_sys(void **state)
{
    static const struct machine machine = {
        "proc/cpuinfo: \"vendor_id\\t: V\\nmodel name\\t: Fast CPU\\nflags\\t: a b\\n\"\n"
        "proc/meminfo: \"MemTotal:  2098000 kB\\n\"\n"
        "sys/devices/system/cpu/online: 0-3,6\n"
        "sys/block/sda/queue/rotational: '1'\n"
        "sys/block/nvme0n1/queue/rotational: '0'\n"
        "sys/block/loop0/queue/rotational: '0'\n"
        "sys/devices/virtual/block/loop0: ''\n"
        "sys/bus/pci/devices/0/class: '0x030000'\n"
        "sys/bus/pci/devices/0/vendor: '0x10de'\n"
        "sys/bus/pci/devices/0/device: '0x0002'\n"
        "usr/share/misc/pci.ids: \"#\\n10de  NVIDIA\\n\\t0001  One\\n\\t0002  Two\\n\"\n",
        "{cpu_model: Fast CPU, cpu_flags: [a, b], num_cpus: 5, mem_total: 2048, swap_total: 0, disks: [sda], "
        "ssds: [nvme0n1], gpus: [{vendor: nvidia, model: Two}]}",
    };

    check(*state, detect_hardware, &machine);
}

static void gateways_and_name_servers_are_read(void **state)
{
    static const struct machine routes = {
        "proc/net/route: |\n"
        "  Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT\n"
        "  eth0 000200C0 00000000 0001 0 0 0 00FFFFFF 0 0 0\n"
        "  tun0 00000000 00000000 0001 0 0 0 00000000 0 0 0\n"
        "proc/net/ipv6_route: |\n"
        "  00 00 00 00 00000000000000000000000000000000 0 0 0 00200200 lo\n"
        "  00 00 00 00 20010db8000000000000000000000001 0 0 0 00000003 eth0\n",
        "{ip_gw: true, ip4_gw: true, ip6_gw: '2001:db8::1'}",
    };
    static const struct machine resolver = {
        "etc/resolv.conf: \"# note\\nnameserver 192.0.2.1 ; old\\nnameserver ::1\\nsearch a b\\nnameserver\"",
        "dns: {nameservers: [192.0.2.1, '::1'], ip4_nameservers: [192.0.2.1], ip6_nameservers: ['::1'], "
        "sortlist: [], search: [a, b], options: [], domain: ''}",
    };

    check(*state, detect_routes, &routes);
    check(*state, detect_resolver, &resolver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(each_distribution_has_salts_names),
        SAMPLE_TEST(a_container_counts_before_the_machine_under_it),
        SAMPLE_TEST(hardware_comes_from_proc_and_sys),
        SAMPLE_TEST(gateways_and_name_servers_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
