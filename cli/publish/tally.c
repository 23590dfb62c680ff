#include "cli/publish/tally.h"

#define RULE "-------------------------------------------\n"

struct tally tally_start(const struct command *command, const struct job_order *order)
{
    struct arena *arena = command->arena;
    struct tally tally = {command, report_open(command)};

    tally.is_doc = value_is_text(order->fun, "sys.doc") && !command_has(command, "static");
    if (tally.is_doc || command_has(command, "static"))
        tally.held = value_map(arena);
    tally.not_connected = value_list(arena);
    tally.not_responding = value_list(arena);
    tally.failed = value_list(arena);
    return tally;
}

void tally_announce(const struct tally *tally, const char *jid)
{
    if (command_has(tally->command, "verbose")) {
        int width = printf("Executing job with jid %s", jid);

        putchar('\n');
        while (width-- > 0)
            putchar('-');
        printf("\n\n");
    } else if (tally->command->config->show_jid) {
        printf("jid: %s\n", jid);
    }
    fflush(stdout);
}

static void count(struct tally *tally, const struct job_reply *reply)
{
    tally->returned += reply->kind == REPLY_RETURNED;
    if (reply->kind == REPLY_NOT_CONNECTED)
        list_append_text(tally->not_connected, reply->minion);
    else if (reply->kind == REPLY_NO_RESPONSE)
        list_append_text(tally->not_responding, reply->minion);
    else if (reply->retcode)
        list_append_text(tally->failed, reply->minion);
    if (reply->retcode > tally->highest_retcode)
        tally->highest_retcode = reply->retcode;
}

void tally_add(struct tally *tally, const struct job_reply *reply)
{
    const struct command *command = tally->command;
    struct arena *arena = command->arena;

    count(tally, reply);
    if (command_has(command, "progress") && reply->kind == REPLY_RETURNED)
        fprintf(stderr, "%zu of %zu returned\n", tally->returned, tally->expected);
    if (reply->kind != REPLY_RETURNED &&
        (command_has(command, "hide-timeout") || !command->config->show_timeout))
        return;
    if (tally->is_doc && value_is(reply->result, VALUE_MAP)) {
        map_update(tally->held, value_copy(arena, reply->result));
    } else if (tally->held && !tally->is_doc) {
        map_set(tally->held, reply->minion, value_copy(arena, reply->result));
        if (reply->outputter)
            tally->held_outputter = arena_copy(arena, bytes_of(reply->outputter));
    } else {
        report_print_under(&tally->report, reply->outputter, reply->minion, reply->result, reply->retcode);
    }
}

static void print_names(const char *heading, const struct value *ids)
{
    for (size_t i = 0; i < ids->count; i++)
        printf("%s %s%s", i ? "" : heading, value_cstring(ids->items[i]), i + 1 == ids->count ? "\n" : "");
}

static void print_summary(const struct tally *tally)
{
    size_t silent = (size_t)tally->not_connected->count + tally->not_responding->count;

    printf("\n\n" RULE "Summary\n" RULE);
    printf("# of minions targeted: %zu\n", tally->returned + silent);
    printf("# of minions returned: %zu\n", tally->returned);
    printf("# of minions that did not return: %zu\n", silent);
    printf("# of minions with errors: %zu\n", (size_t)tally->failed->count);
    if (command_has(tally->command, "verbose")) {
        print_names("Minions not connected:", tally->not_connected);
        print_names("Minions not responding:", tally->not_responding);
        print_names("Minions with failures:", tally->failed);
    }
    printf(RULE);
}

bool tally_finish(struct tally *tally)
{
    if (tally->is_doc)
        report_print_docs(&tally->report, tally->held);
    else if (tally->held)
        report_print(&tally->report, tally->held_outputter, tally->held, tally->highest_retcode);
    if (tally->command->config->cli_summary && !tally->is_doc && !command_has(tally->command, "out"))
        print_summary(tally);
    return !tally->not_connected->count && !tally->not_responding->count && !tally->failed->count;
}
