#include "common/registry/module_files.h"

static const struct {
    const char *file;
    const char *module;
    bool is_built_in;
} files[] = {
    {"apkpkg", "pkg"},
    {"apt", "pkg", true},
    {"aptpkg", "pkg", true},
    {"cmdmod", "cmd", true},
    {"debconfmod", "debconf", true},
    {"groupadd", "group", true},
    {"ini_manage", "ini", true},
    {"linux_service", "service"},
    {"linux_shadow", "shadow", true},
    {"linux_sysctl", "sysctl", true},
    {"localemod", "locale", true},
    {"logmod", "log", true},
    {"mod_random", "random", true},
    {"pacmanpkg", "pkg"},
    {"pip_state", "pip", true},
    {"saltmod", "salt", true},
    {"sysmod", "sys", true},
    {"systemd", "service", true},
    {"systemd_service", "service", true},
    {"useradd", "user", true},
    {"virtualenv_mod", "virtualenv", true},
    {"yumpkg", "pkg", true},
    {"zypperpkg", "pkg"},
};

bool module_is_listed(const struct value *names, struct bytes module)
{
    for (size_t i = 0; i < names->count; i++) {
        if (bytes_equal(value_content(names->items[i]), module))
            return true;
        for (size_t each = 0; each < COUNT_OF(files); each++) {
            if (value_is_text(names->items[i], files[each].file) && bytes_is(module, files[each].module))
                return true;
        }
    }
    return false;
}

bool module_stands_for(struct bytes module, const char *file)
{
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i].is_built_in && strcmp(file, files[i].file) == 0 && bytes_is(module, files[i].module))
            return true;
    }
    return bytes_is(module, file);
}
