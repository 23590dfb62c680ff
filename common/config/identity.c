#include "common/config/identity.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/utf8.h"

static const char *id_file(const struct config *config)
{
    return path_join(config->arena, config->root_dir ? config->root_dir : "/", "etc/salt/minion_id");
}

static const char *read_id_file(const struct config *config)
{
    struct bytes line;
    struct bytes rest;
    struct error unreadable;

    if (!file_read(config->arena, id_file(config), &rest, &unreadable))
        return NULL;
    bytes_cut(bytes_without_bom(rest), BYTES("\n"), &line, &rest);
    line = bytes_trim(line);
    return line.len && !bytes_is(line, "localhost") ? arena_copy(config->arena, line) : NULL;
}

static char *full_host_name(struct arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "localhost";
    struct addrinfo *found = NULL;

    gethostname(host, sizeof host - 1);
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return arena_copy(arena, bytes_of(host));

    bool useful =
        found->ai_canonname && !bytes_starts_with(bytes_of(found->ai_canonname), BYTES("localhost"));
    char *name = arena_copy(arena, bytes_of(useful ? found->ai_canonname : host));

    freeaddrinfo(found);
    return name;
}

static void remove_domain(char *name, const struct value *domain)
{
    for (char *dot = strchr(name, '.'); dot && value_truthy(domain); dot = strchr(dot + 1, '.')) {
        if (!value_cstring(domain) || strcasecmp(dot + 1, value_cstring(domain)) == 0) {
            *dot = '\0';
            return;
        }
    }
}

static const char *generate(const struct config *config)
{
    char *name = full_host_name(config->arena);

    for (char *at = name; *at && config->minion_id_lowercase; at++)
        *at = (char)tolower((unsigned char)*at);
    remove_domain(name, config->minion_id_remove_domain);
    return name;
}

static const char *with_domain(const struct config *config, const char *id)
{
    struct in_addr address;

    if (!config->append_domain || bytes_ends_with(bytes_of(id), bytes_of(config->append_domain)) ||
        bytes_ends_with(bytes_of(id), BYTES(".")) || inet_pton(AF_INET, id, &address) == 1)
        return id;
    return arena_printf(config->arena, "%s.%s", id, config->append_domain);
}

bool identity_is_known(const struct config *config)
{
    return config->id || (config->minion_id_caching && read_id_file(config));
}

const char *identity_find(const struct config *config)
{
    bool is_master = config->role == ROLE_MASTER;

    if (config->id)
        return with_domain(config, config->id);

    const char *id = is_master || config->minion_id_caching ? read_id_file(config) : NULL;

    id = with_domain(config, id ? id : generate(config));
    return is_master ? arena_printf(config->arena, "%s_master", id) : id;
}

bool identity_keep(const struct config *config, struct error *err)
{
    if (!config->minion_id_caching || !value_truthy(map_get(config->values, "__id_generated")) ||
        read_id_file(config))
        return true;

    const char *path = id_file(config);

    return dir_make(path_parent(config->arena, path), 0755, err) &&
           file_replace(path, bytes_of(config->id), 0644, err);
}

bool identity_valid(struct bytes id)
{
    if (id.len == 0 || id.len > NAME_MAX || id.data[0] == '.' || !utf8_valid(id))
        return false;
    for (size_t i = 0; i < id.len; i++) {
        if (id.data[i] == '/' || id.data[i] == '\\' || iscntrl((unsigned char)id.data[i]))
            return false;
    }
    return true;
}
