/* Core grains of the minion itself: its id, its versions, and the process that it runs as. */
#include <grp.h>
#include <pwd.h>
#include <sha2.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/version.h"
#include "modules/grains/detect.h"

/* The Python whose behaviour templates follow. Trees read it to choose between python- and python3- names. */
enum {
    PYTHON_MAJOR = 3,
    PYTHON_MINOR = 11,
};

static struct value *version_pair(struct arena *arena, int major, int minor)
{
    struct value *pair = value_list(arena);

    list_append(pair, value_int(arena, major));
    list_append(pair, value_int(arena, minor));
    return pair;
}

static void detect_versions(const struct probe *probe)
{
    struct value *python = version_pair(probe->arena, PYTHON_MAJOR, PYTHON_MINOR);

    list_append(python, value_int(probe->arena, 0));
    list_append_text(python, "final");
    list_append(python, value_int(probe->arena, 0));
    probe_set(probe, "brineversion", BRINE_VERSION);
    probe_set(probe, "saltversion", SALT_VERSION);
    map_set(probe->grains, "saltversioninfo", version_pair(probe->arena, SALT_MAJOR, SALT_MINOR));
    map_set(probe->grains, "pythonversion", python);
}

/*
 * The last 31 bits of the id's SHA-256. By libmd, since starting OpenSSL takes longer than all other grains.
 */
static int64_t server_id(const char *id)
{
    char hex[SHA256_DIGEST_STRING_LENGTH];

    SHA256Data((const uint8_t *)id, strlen(id), hex);
    return strtoll(hex + strlen(hex) - 2 * sizeof(int32_t), NULL, 16) & INT32_MAX;
}

static void detect_id(const struct probe *probe)
{
    const char *id = probe->config->id ? probe->config->id : "";
    const struct value *master = map_get(probe->config->values, "master");

    probe_set(probe, "id", id);
    probe_set(probe, "append_domain", probe->config->append_domain);
    map_set_int(probe->grains, "server_id", server_id(id));
    map_set(probe->grains, "master", master ? master : value_text(probe->arena, ""));
}

static void detect_user(const struct probe *probe)
{
    const struct passwd *user = getpwuid(geteuid());

    probe_set(probe, "username", user ? user->pw_name : "");
    map_set_int(probe->grains, "uid", geteuid());

    const struct group *group = getgrgid(getegid());

    probe_set(probe, "groupname", group ? group->gr_name : "");
    map_set_int(probe->grains, "gid", getegid());
}

void detect_minion(const struct probe *probe)
{
    const char *path = getenv("PATH");
    const char *shell = getenv("SHELL");
    char *cwd = getcwd(NULL, 0);

    detect_id(probe);
    detect_versions(probe);
    detect_user(probe);
    map_set_int(probe->grains, "pid", getpid());
    probe_set(probe, "cwd", cwd);
    probe_set(probe, "shell", shell ? shell : "/bin/sh");
    probe_set(probe, "path", path ? path : "");
    map_set(probe->grains, "systempath", probe_split(probe, path, ":"));
    free(cwd);
}
