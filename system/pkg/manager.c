#include "system/pkg/manager.h"

#include <stdlib.h>
#include <time.h>

#include "common/registry/provider.h"

#define FIELD_END "\x1f"
#define RECORD_END "\x1e"

#define PROVIDER(name) extern const struct package_manager pkg_##name;
#include "system/pkg/managers.inc"
#undef PROVIDER

static const struct package_manager *const managers[] = {
#define PROVIDER(name) &pkg_##name,
#include "system/pkg/managers.inc" /* NOLINT(readability-duplicate-include) */
#undef PROVIDER
    NULL,
};

const struct package_manager *pkg_manager_find(struct call *call)
{
    const char *provider = provider_of(call->host, BYTES("pkg"));
    bool is_named = provider && !str_is(provider, "pkg");
    struct value *names = value_list(call->arena);

    for (const struct package_manager *const *each = managers; *each; each++) {
        const struct package_manager *manager = *each;

        if (is_named ? str_is(provider, manager->name) || str_is(provider, manager->salt_module)
                     : manager->detect(call->host)) {
            for (const char *const *setting = manager->environment; setting && *setting; setting++)
                putenv((char *)*setting);
            return manager;
        }
        list_append_text(names, manager->name);
    }
    if (is_named)
        error_format(call->err, "Brine has no package manager for the provider %s; it has %s", provider,
                     strlist_join(names, ", "));
    else
        error_format(call->err, "Brine has no package manager for the os_family '%s'; it has %s",
                     value_content(map_get(call->host->grains, "os_family")).data, strlist_join(names, ", "));
    return NULL;
}

/* rpm has several names for one architecture, such as i386 and i686, or x86_64 and x86_64_v2. */
static const char *family_of(const char *architecture)
{
    if (str_starts(architecture, "x86_64") || str_is(architecture, "amd64") || str_is(architecture, "ia32e"))
        return "x86_64";
    if ((*architecture == 'i' && str_ends(architecture, "86")) || str_is(architecture, "athlon"))
        return "i386";
    return str_starts(architecture, "armv") ? "armv" : architecture;
}

static bool is_native(const struct package_manager *manager, const struct call *call,
                      const char *architecture)
{
    const char *own = map_cstring(call->host->grains, "osarch");

    return str_is(architecture, manager->any_architecture) ||
           (own && str_is(family_of(architecture), family_of(own)));
}

const char *pkg_manager_qualify(const struct package_manager *manager, const struct call *call,
                                const char *name, const char *architecture)
{
    if (is_native(manager, call, architecture))
        return name;
    return arena_printf(call->arena, "%s%c%s", name, manager->architecture_mark, architecture);
}

const char *pkg_manager_normalize(const struct package_manager *manager, const struct call *call,
                                  const char *name)
{
    const char *mark = manager->architecture_mark ? strrchr(name, manager->architecture_mark) : NULL;

    if (!mark || !is_native(manager, call, mark + 1))
        return name;
    return arena_copy(call->arena, (struct bytes){name, (size_t)(mark - name)});
}

const char *pkg_manager_bare_name(const struct package_manager *manager, struct arena *arena,
                                  const char *name)
{
    const char *mark = manager->architecture_mark ? strrchr(name, manager->architecture_mark) : NULL;
    const struct value *known = strlist_split(arena, "noarch x86_64 i386 armv aarch64 ppc ppc64 ppc64le s390 "
                                                     "s390x riscv64 loongarch64");

    /* A dot may also be part of the name, as in python3.11. */
    if (!mark || (*mark == '.' && !strlist_has(known, family_of(mark + 1))))
        return name;
    return arena_copy(arena, (struct bytes){name, (size_t)(mark - name)});
}

const char *pkg_fields_format(struct arena *arena, const struct pkg_field *fields)
{
    struct buffer format = {0};

    for (; fields->name; fields++)
        buffer_printf(&format, "%s" FIELD_END, fields->format);
    buffer_add_text(&format, RECORD_END);
    return buffer_finish(&format, arena).data;
}

/* Times come as seconds. */
static struct value *field_value(struct arena *arena, const char *name, const char *text)
{
    time_t seconds = strtoll(text, NULL, 10);
    char date[sizeof "-2147483648-01-01T00:00:00Z"];
    struct tm utc;

    if (str_ends(name, "_time_t"))
        return value_int(arena, seconds);
    if (str_ends(name, "_date") && gmtime_r(&seconds, &utc) && strftime(date, sizeof date, "%FT%TZ", &utc))
        return value_text(arena, date);
    return value_text(arena, text);
}

struct value *pkg_fields_read(struct arena *arena, const struct pkg_field *fields, struct bytes printed)
{
    struct value *packages = value_list(arena);
    struct bytes record;

    while (bytes_cut(printed, BYTES(RECORD_END), &record, &printed)) {
        const struct value *texts = list_split(arena, record, BYTES(FIELD_END));
        struct value *package = value_map(arena);

        for (size_t i = 0; fields[i].name; i++) {
            if (*strlist_at(texts, i))
                map_set(package, fields[i].name, field_value(arena, fields[i].name, strlist_at(texts, i)));
        }
        list_append(packages, package);
    }
    return packages;
}

void pkg_manager_add_version(const struct package_manager *manager, struct value *versions,
                             const char *version)
{
    size_t place = versions->count;

    while (place > 0 && manager->order(versions->arena, strlist_at(versions, place - 1), version) > 0)
        place--;
    if (!strlist_has(versions, version))
        list_insert(versions, place, value_text(versions->arena, version));
}
