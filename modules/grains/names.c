/*
 * Core grains: host names and FQDNs. The child that looks them up writes a line "GRAIN ANSWER" for each
 * answer, and "whole GRAIN" once it has them all. Where DNS is slow or down, a grain keeps its last whole
 * value.
 */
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
#include "store/last_good.h"
#include "transport/io/child.h"

#define LAST_GOOD "names"

enum {
    LOOKUP_SECONDS = 2,
};

/* Gives false if DNS may answer later. */
static bool answer(int fd, const char *grain, const struct addrinfo *address, int flags)
{
    char text[NI_MAXHOST];
    int failure = getnameinfo(address->ai_addr, address->ai_addrlen, text, sizeof text, NULL, 0, flags);

    if (!failure)
        dprintf(fd, "%s %.*s\n", grain, (int)strcspn(text, "%"), text);
    return failure != EAI_AGAIN;
}

static void answer_own_name(int fd, const char *host)
{
    struct addrinfo hints = {.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int failure = getaddrinfo(host, NULL, &hints, &found);

    if (!failure) {
        if (found->ai_canonname)
            dprintf(fd, "fqdn %s\n", found->ai_canonname);
        for (const struct addrinfo *each = found; each; each = each->ai_next)
            answer(fd, each->ai_family == AF_INET ? "fqdn_ip4" : "fqdn_ip6", each, NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    if (failure != EAI_AGAIN)
        dprintf(fd, "whole fqdn\nwhole fqdn_ip4\nwhole fqdn_ip6\n");
}

static bool is_local(struct bytes address)
{
    return bytes_starts_with(address, BYTES("127.")) || bytes_is(address, "::1") ||
           bytes_starts_with(address, BYTES("fe80:"));
}

static bool answer_reverse(int fd, const struct value *addresses)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    bool is_whole = true;

    for (size_t i = 0; i < addresses->count; i++) {
        struct bytes address = addresses->items[i]->text;
        struct addrinfo *parsed;

        if (is_local(address) || getaddrinfo(address.data, NULL, &hints, &parsed) != 0)
            continue;
        is_whole &= answer(fd, "fqdns", parsed, NI_NAMEREQD);
        freeaddrinfo(parsed);
    }
    return is_whole;
}

static _Noreturn void look_up(const struct probe *probe, bool with_fqdns, int fd)
{
    bool is_whole = true;

    signal(SIGALRM, SIG_DFL);
    alarm(LOOKUP_SECONDS);
    answer_own_name(fd, probe_get(probe, "localhost"));
    if (with_fqdns) {
        is_whole &= answer_reverse(fd, map_get(probe->grains, "ipv4"));
        is_whole &= answer_reverse(fd, map_get(probe->grains, "ipv6"));
    }
    if (is_whole)
        dprintf(fd, "whole fqdns\n");
    _exit(0);
}

struct name_lookup detect_names_start(const struct probe *probe, bool with_fqdns)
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
        look_up(probe, with_fqdns, ends[1]);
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
        log_warning("DNS did not answer in %d seconds, so the grains fqdn and fqdns may be old or incomplete",
                    LOOKUP_SECONDS);
    return buffer_finish(&answers, arena);
}

static void take_answer(const struct probe *probe, struct bytes line, struct value *whole)
{
    struct bytes grain;
    struct bytes text;

    bytes_cut(line, BYTES(" "), &grain, &text);

    struct value *known = map_get_bytes(probe->grains, grain);
    const struct value *found = value_string(probe->arena, text);

    if (bytes_is(grain, "whole")) {
        map_put(whole, found, map_find(probe->grains, found));
    } else if (bytes_is(grain, "fqdn")) {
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
    struct value *kept = last_good_read(probe->arena, probe->config, LAST_GOOD);
    struct value *whole = MAP_PICK(probe->arena, probe->grains, "localhost");

    probe_set(probe, "fqdn", probe_get(probe, "localhost"));
    map_set(probe->grains, "fqdn_ip4", value_list(probe->arena));
    map_set(probe->grains, "fqdn_ip6", value_list(probe->arena));
    map_set(probe->grains, "fqdns", value_list(probe->arena));
    while (utf8_take_line(&answers, &line))
        take_answer(probe, line, whole);
    if (value_equal(map_get(kept, "localhost"), map_get(whole, "localhost"))) {
        map_update(kept, whole);
        whole = kept;
    }
    map_update(probe->grains, whole);
    last_good_keep(probe->config, LAST_GOOD, whole);
    bytes_cut(bytes_of(probe_get(probe, "fqdn")), BYTES("."), &host, &domain);
    map_set(probe->grains, "host", value_string(probe->arena, host));
    map_set(probe->grains, "domain", value_string(probe->arena, domain));
}
