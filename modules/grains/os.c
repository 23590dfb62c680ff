/* Core grains: the distribution, from os-release, under the names that Salt gives it. */
#include "modules/grains/detect.h"

struct name_mapping {
    const char *from;
    const char *to;
};

/* By ID, where Salt's name is not NAME without "Linux". */
static const struct name_mapping os_names[] = {
    {"rhel", "RedHat"},
    {"ol", "OEL"},
    {"amzn", "Amazon"},
    {"almalinux", "AlmaLinux"},
    {"cloudlinux", "CloudLinux"},
    {"scientific", "ScientificLinux"},
    {"alinux", "Alinux"},
    {"photon", "VMware Photon OS"},
    {"sles", "SUSE"},
    {"linuxmint", "Mint"},
    {"pop", "Pop"},
    {0},
};

/* By ID, or else by a word of ID_LIKE. */
static const struct name_mapping families[] = {
    {"debian", "Debian"},   {"ubuntu", "Debian"},    {"rhel", "RedHat"},   {"fedora", "RedHat"},
    {"centos", "RedHat"},   {"amzn", "RedHat"},      {"ol", "RedHat"},     {"photon", "RedHat"},
    {"altlinux", "RedHat"}, {"openEuler", "RedHat"}, {"suse", "Suse"},     {"opensuse", "Suse"},
    {"sles", "Suse"},       {"arch", "Arch"},        {"gentoo", "Gentoo"}, {0},
};

static const struct name_mapping lsb_grains[] = {
    {"DISTRIB_ID", "lsb_distrib_id"},
    {"DISTRIB_RELEASE", "lsb_distrib_release"},
    {"DISTRIB_CODENAME", "lsb_distrib_codename"},
    {"DISTRIB_DESCRIPTION", "lsb_distrib_description"},
    {0},
};

/* dpkg's names for the kernel's. A 64-bit kernel may run a 32-bit system. */
#define BY_WIDTH(wide, narrow) (sizeof(void *) == 8 ? (wide) : (narrow))
static const struct name_mapping debian_architectures[] = {
    {"x86_64", BY_WIDTH("amd64", "i386")},
    {"aarch64", BY_WIDTH("arm64", "armhf")},
    {"i686", "i386"},
    {"armv6l", "armhf"},
    {"armv7l", "armhf"},
    {"ppc64le", "ppc64el"},
    {"loongarch64", "loong64"},
    {0},
};

static const char *renamed(const struct name_mapping *table, const char *name)
{
    while (table->from && strcmp(table->from, name) != 0)
        table++;
    return table->to;
}

static const char *either(const char *first, const char *second)
{
    return first && *first ? first : second;
}

static const char *field(const struct value *release, const char *key)
{
    return either(map_cstring(release, key), "");
}

static bool grain_is(const struct probe *probe, const char *grain, const char *text)
{
    return strcmp(probe_get(probe, grain), text) == 0;
}

static const char *without_linux(struct arena *arena, const char *name)
{
    struct bytes before;
    struct bytes after;

    if (bytes_cut(bytes_of(name), BYTES(" GNU/Linux"), &before, &after) ||
        bytes_cut(bytes_of(name), BYTES(" Linux"), &before, &after))
        return arena_printf(arena, "%.*s%.*s", BYTES_ARGS(before), BYTES_ARGS(after));
    return name;
}

static const char *family_of(const struct probe *probe, const struct value *release)
{
    const char *family = renamed(families, field(release, "ID"));
    const struct value *like = probe_split(probe, field(release, "ID_LIKE"), " ");

    for (size_t i = 0; !family && i < like->count; i++)
        family = renamed(families, like->items[i]->text.data);
    return family;
}

static void detect_name(const struct probe *probe, const struct value *release)
{
    const char *full = either(field(release, "NAME"), either(probe_get(probe, "lsb_distrib_id"), "Linux"));
    const char *os = either(renamed(os_names, field(release, "ID")), without_linux(probe->arena, full));

    probe_set(probe, "os_family", either(family_of(probe, release), os));
    if (strstr(field(release, "CPE_NAME"), "suse:")) {
        os = "SUSE";
        full = strcmp(full, "openSUSE Leap") == 0 ? "Leap" : full;
    }
    probe_set(probe, "os", os);
    probe_set(probe, "osfullname", full);
}

/* "Plow", from "9.4 (Plow)". */
static const char *in_brackets(struct arena *arena, const char *text)
{
    const char *open = strchr(text, '(');

    return open ? arena_copy(arena, (struct bytes){open + 1, strcspn(open + 1, ")")}) : "";
}

static const char *codename_of(const struct probe *probe, const struct value *release)
{
    const char *pretty = field(release, "PRETTY_NAME");

    if (map_get(release, "VERSION_CODENAME"))
        return field(release, "VERSION_CODENAME");
    if (grain_is(probe, "os", "Rocky") || grain_is(probe, "os", "AlmaLinux") ||
        grain_is(probe, "os", "RedHat"))
        return in_brackets(probe->arena, either(field(release, "VERSION"), pretty));
    return pretty;
}

/* CentOS Linux keeps its minor release out of os-release. */
static const char *centos_version(const struct probe *probe)
{
    const char *line = grain_is(probe, "os", "CentOS") ? probe_read(probe, "/etc/centos-release") : NULL;
    const char *digits = line ? strpbrk(line, "0123456789") : NULL;

    return digits ? arena_copy(probe->arena, (struct bytes){digits, strcspn(digits, " ")}) : NULL;
}

/* A rolling distribution has no VERSION_ID. */
static const char *version_of(const struct probe *probe, const struct value *release)
{
    const char *version = either(centos_version(probe), field(release, "VERSION_ID"));

    if (!*version && grain_is(probe, "os_family", "Debian"))
        version = probe_read(probe, "/etc/debian_version");
    return either(version, field(release, "BUILD_ID"));
}

static void detect_release(const struct probe *probe, const struct value *release)
{
    const char *version = either(probe_get(probe, "lsb_distrib_release"), version_of(probe, release));
    const char *codename = either(probe_get(probe, "lsb_distrib_codename"), codename_of(probe, release));

    probe_set(probe, "osrelease", version);
    probe_set(probe, "oscodename", codename);
    if (map_get(probe->grains, "lsb_distrib_id"))
        return;
    probe_set(probe, "lsb_distrib_id", map_cstring(release, "NAME"));
    probe_set(probe, "lsb_distrib_release", either(version, NULL));
    probe_set(probe, "lsb_distrib_codename", either(codename, NULL));
}

static void derive_from_release(const struct probe *probe)
{
    const char *version = probe_get(probe, "osrelease");
    struct value *parts = probe_split(probe, version, ".");

    if (!parts->count)
        return;

    bool by_os = grain_is(probe, "os", "Debian") || grain_is(probe, "os", "Raspbian") ||
                 grain_is(probe, "os", "AlmaLinux");
    bool whole =
        grain_is(probe, "os", "Ubuntu") || grain_is(probe, "os", "Pop") || grain_is(probe, "os", "NixOS");

    probe_set(probe, "osfinger",
              arena_printf(probe->arena, "%s-%s", probe_get(probe, by_os ? "os" : "osfullname"),
                           whole ? version : parts->items[0]->text.data));
    for (size_t i = 0; i < parts->count; i++) {
        struct bytes part = parts->items[i]->text;

        if (strspn(part.data, "0123456789") == part.len)
            parts->items[i] = value_from_digits(probe->arena, part);
    }
    parts->tuple = true;
    map_set(probe->grains, "osrelease_info", parts);
    if (parts->items[0]->type == VALUE_INT)
        map_set(probe->grains, "osmajorrelease", parts->items[0]);
}

void detect_os(const struct probe *probe)
{
    const char *path = probe_exists(probe, "/etc/os-release") ? "/etc/os-release" : "/usr/lib/os-release";
    const struct value *release = probe_fields(probe, path, "=");
    const struct value *lsb = probe_fields(probe, "/etc/lsb-release", "=");
    const char *machine = probe_get(probe, "cpuarch");

    for (const struct name_mapping *row = lsb_grains; row->from; row++)
        probe_set(probe, row->to, map_cstring(lsb, row->from));
    detect_name(probe, release);
    detect_release(probe, release);
    derive_from_release(probe);
    if (grain_is(probe, "os_family", "Debian"))
        machine = either(renamed(debian_architectures, machine), machine);
    probe_set(probe, "osarch", machine);
}
