/* Printing the minions' replies as they come, and counting them for the summary and the exit status. */
#pragma once

#include "cli/common/report.h"
#include "transport/client/job.h"

struct tally {
    const struct command *command;
    struct report report;
    bool is_doc;
    struct value *held; /* {minion: result} under --static, {function: doc} for sys.doc; or NULL */
    const char *held_outputter;

    size_t expected; /* for --progress */
    size_t returned;
    struct value *not_connected; /* lists of ids */
    struct value *not_responding;
    struct value *failed;
    int highest_retcode;
};

struct tally tally_start(const struct command *command, const struct job_order *order);
/* Prints the job's id, if that is wanted. */
void tally_announce(const struct tally *tally, const char *jid);
void tally_add(struct tally *tally, const struct job_reply *reply);
/* Prints what was held back, and the summary if it is wanted. Returns whether every minion succeeded. */
bool tally_finish(struct tally *tally);
