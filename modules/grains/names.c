/* The machine's names. The child that looks them up writes a line "GRAIN ANSWER" for each answer. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/utf8.h"
#include "modules/grains/detect.h"
#include "transport/io/child.h"

enum {
    LOOKUP_SECONDS = 2,
};

static struct addrinfo *resolve(const char *name, int flags)
{
    struct addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;

    return getaddrinfo(name, NULL, &hints, &found) == 0 ? found : NULL;
}

static void answer(int fd, const char *grain, const struct addrinfo *address, int flags)
{
    char text[NI_MAXHOST];

    if (getnameinfo(address->ai_addr, address->ai_addrlen, text, sizeof text, NULL, 0, flags) == 0)
        dprintf(fd, "%s %.*s\n", grain, (int)strcspn(text, "%"), text);
}

static void answer_own_name(int fd, const char *host)
{
    struct addrinfo *found = resolve(host, AI_CANONNAME);

    if (!found)
        return;
    if (found->ai_canonname)
        dprintf(fd, "fqdn %s\n", found->ai_canonname);
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        answer(fd, each->ai_family == AF_INET ? "fqdn_ip4" : "fqdn_ip6", each, NI_NUMERICHOST);
    freeaddrinfo(found);
}

static bool is_local(struct bytes address)
{
    return bytes_starts_with(address, BYTES("127.")) || bytes_is(address, "::1") ||
           bytes_starts_with(address, BYTES("fe80:"));
}

static void answer_reverse(int fd, const struct value *addresses)
{
    for (size_t i = 0; i < addresses->count; i++) {
        struct bytes address = addresses->items[i]->text;
        struct addrinfo *parsed = is_local(address) ? NULL : resolve(address.data, AI_NUMERICHOST);

        if (!parsed)
            continue;
        answer(fd, "fqdns", parsed, NI_NAMEREQD);
        freeaddrinfo(parsed);
    }
}

static _Noreturn void look_up(const struct probe *probe, int fd)
{
    signal(SIGALRM, SIG_DFL);
    alarm(LOOKUP_SECONDS);
    answer_own_name(fd, probe_get(probe, "localhost"));
    if (probe->config->enable_fqdns_grains) {
        answer_reverse(fd, map_get(probe->grains, "ipv4"));
        answer_reverse(fd, map_get(probe->grains, "ipv6"));
    }
    _exit(0);
}

struct name_lookup detect_names_start(const struct probe *probe)
{
    char host[HOST_NAME_MAX + 1] = "localhost";
    int ends[2];
    struct error err;

    gethostname(host, sizeof host - 1);
    probe_set(probe, "localhost", host);
    if (pipe2(ends, O_CLOEXEC) == -1) {
        log_warning("cannot look up this machine's names: %s", strerror(errno));
        return (struct name_lookup){-1, -1};
    }

    pid_t pid = child_fork(CHILD_DIES_WITH_PARENT, &ends[1], 1, &err);

    if (pid == 0)
        look_up(probe, ends[1]);
    if (pid == -1)
        log_warning("cannot look up this machine's names: %s", err.text);
    close(ends[1]);
    return (struct name_lookup){pid, ends[0]};
}

static struct bytes await_answers(struct arena *arena, struct name_lookup lookup)
{
    struct buffer answers = {0};
    int status = 0;

    if (lookup.answers_fd != -1) {
        read_all(lookup.answers_fd, &answers);
        close(lookup.answers_fd);
    }
    if (lookup.pid != -1 && TEMP_FAILURE_RETRY(waitpid(lookup.pid, &status, 0)) != -1 && status != 0)
        log_warning("DNS did not answer in %d seconds, so the grains fqdn and fqdns may be incomplete",
                    LOOKUP_SECONDS);
    return buffer_finish(&answers, arena);
}

static void take_answer(const struct probe *probe, struct bytes line)
{
    struct bytes grain;
    struct bytes text;

    bytes_cut(line, BYTES(" "), &grain, &text);

    struct value *known = map_get_bytes(probe->grains, grain);
    const struct value *found = value_string(probe->arena, text);

    if (bytes_is(grain, "fqdn")) {
        map_set(probe->grains, "fqdn", found);
    } else if (value_is(known, VALUE_LIST) && !list_contains(known, found)) {
        list_append(known, found);
        list_sort(known);
    }
}

void detect_names_finish(const struct probe *probe, struct name_lookup lookup)
{
    struct bytes answers = await_answers(probe->arena, lookup);
    struct bytes line;
    struct bytes host;
    struct bytes domain = BYTES("");

    probe_set(probe, "fqdn", probe_get(probe, "localhost"));
    map_set(probe->grains, "fqdn_ip4", value_list(probe->arena));
    map_set(probe->grains, "fqdn_ip6", value_list(probe->arena));
    map_set(probe->grains, "fqdns", value_list(probe->arena));
    while (utf8_take_line(&answers, &line))
        take_answer(probe, line);
    bytes_cut(bytes_of(probe_get(probe, "fqdn")), BYTES("."), &host, &domain);
    map_set(probe->grains, "host", value_string(probe->arena, host));
    map_set(probe->grains, "domain", value_string(probe->arena, domain));
}
