#include "fileserver/backends/git/credentials.h"

#include <strings.h>

#include "transport/http/client.h"

bool git_credentials_for(struct arena *arena, const char *url, const char *user, const char *password,
                         struct git_credentials *credentials, struct error *err)
{
    *credentials = (struct git_credentials){url};
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        return true;

    const char *own_user = NULL;
    const char *own_password = NULL;
    const char *bare = url_take_credentials(arena, url, &own_user, &own_password);
    const char *host = strstr(bare, "://") + strlen("://");

    /* A name alone stays in the URL, for the user's own helpers to find its password. */
    if (!user && !own_password)
        return true;
    password = user ? password : own_password;
    *credentials =
        (struct git_credentials){bare, user ? user : own_user, password ? password : "",
                                 arena_printf(arena, "credential.%.*s.helper",
                                              (int)((size_t)(host - bare) + strcspn(host, "/?#")), bare)};
    return (!strchr(credentials->user, '\n') && !strchr(credentials->password, '\n')) ||
           error_set(err, "git takes no line break in a user or a password");
}
