/* The backend `pam`. */
#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <shadow.h>

#include <security/pam_appl.h>

#include "auth/eauth/eauth.h"
#include "common/base/library.h"
#include "common/config/companion.h"

/* Few masters use it, and linking it would cost each of their processes. */
#define PAM_FUNCTIONS(EACH) EACH(start_confdir) EACH(authenticate) EACH(acct_mgmt) EACH(strerror) EACH(end)
#define AS_FIELD(name) __typeof__(pam_##name) *(name);

static struct {
    PAM_FUNCTIONS(AS_FIELD)
} pam;

static int converse(int count, const struct pam_message **messages, struct pam_response **responses,
                    void *context)
{
    const struct login_attempt *attempt = context;

    for (int i = 0; !attempt->password && i < count; i++) {
        if (messages[i]->msg_style == PAM_PROMPT_ECHO_OFF)
            return PAM_CONV_ERR;
    }
    *responses = xcalloc((size_t)count, sizeof **responses);
    for (int i = 0; i < count; i++) {
        if (messages[i]->msg_style == PAM_PROMPT_ECHO_OFF && attempt->password)
            (*responses)[i].resp = xstrdup(attempt->password);
        else if (messages[i]->msg_style == PAM_PROMPT_ECHO_ON)
            (*responses)[i].resp = xstrdup(attempt->name);
    }
    return PAM_SUCCESS;
}

static void add_groups(const struct login_attempt *attempt)
{
    const struct passwd *user = getpwnam(attempt->name);
    gid_t primary = user ? user->pw_gid : 0;
    gid_t *ids = arena_array(attempt->groups->arena, NGROUPS_MAX, sizeof *ids);
    int count = NGROUPS_MAX;

    if (!user || getgrouplist(attempt->name, primary, ids, &count) == -1)
        return;
    for (int i = 0; i < count; i++) {
        const struct group *group = getgrgid(ids[i]);

        if (group)
            list_append_text(attempt->groups, group->gr_name);
    }
}

/* PAM's check of an account passes one whose password is locked. Only root can read the shadow file. */
static void describe_account(const struct login_attempt *attempt)
{
    const struct passwd *user = getpwnam(attempt->name);

    list_append(attempt->shared_facts, value_bool(user != NULL));
    if (user)
        list_append(attempt->local_facts, value_int(attempt->local_facts->arena, user->pw_uid));

    const struct spwd *shadow = getspnam(attempt->name);

    list_append(attempt->shared_facts, value_bool(shadow && *shadow->sp_pwdp == '!'));
    if (shadow)
        list_append_text(attempt->local_facts, shadow->sp_pwdp);
}

static bool check_login(const struct login_attempt *attempt, struct error *err)
{
#define AS_ROW(name) {"pam_" #name, (void **)&pam.name},
    static const struct library_symbol symbols[] = {PAM_FUNCTIONS(AS_ROW)};
    const char *service = map_cstring(attempt->config->values, PAM_SERVICE_OPTION);
    struct pam_conv conversation = {converse, (void *)attempt};
    pam_handle_t *handle = NULL;

    if (!library_load("libpam.so.0", symbols, COUNT_OF(symbols), err))
        return false;

    int status = pam.start_confdir(service ? service : "login", attempt->name, &conversation,
                                   attempt->config->pam_dir, &handle);

    if (status == PAM_SUCCESS && attempt->password)
        status = pam.authenticate(handle, PAM_DISALLOW_NULL_AUTHTOK);
    if (status == PAM_SUCCESS)
        status = pam.acct_mgmt(handle, PAM_DISALLOW_NULL_AUTHTOK);
    if (status == PAM_SUCCESS) {
        add_groups(attempt);
        describe_account(attempt);
    } else {
        error_format(err, "PAM says: %s", pam.strerror(handle, status));
        err->code = status == PAM_AUTHINFO_UNAVAIL || status == PAM_SYSTEM_ERR ? EAGAIN : 0;
    }
    pam.end(handle, status);
    return status == PAM_SUCCESS;
}

const struct eauth_backend eauth_pam = {"pam", check_login};
