/* The execution module debconf: answers to Debian packages' questions. */
#include "system/debconf.h"

#include "system/file/fetch.h"

static struct value *debconf_set(struct call *call)
{
    const char *line = debconf_selection(call, call_cstring(call, "package"), call_cstring(call, "question"),
                                         call_cstring(call, "type"), call_cstring(call, "value"));

    return true_or_failure(line && debconf_set_selections(call, line));
}

static struct value *debconf_set_file(struct call *call)
{
    struct bytes lines;

    return true_or_failure(fetch_content(call, call_cstring(call, "path"), &lines) &&
                           debconf_set_selections(call, lines.data));
}

static const struct function functions[] = {
    {"set", debconf_set,
     PARAMS(REQUIRED("package", PARAM_CSTRING), REQUIRED("question", PARAM_CSTRING),
            REQUIRED("type", PARAM_CSTRING), SECRET("value", PARAM_CSTRING, NULL)),
     "Answer one question."},
    {"set_file", debconf_set_file, PARAMS(REQUIRED("path", PARAM_CSTRING)), "Take answers from a file."},
    {0},
};

const struct module exec_debconf = {"debconf", functions};
