/* For store/writer.c: opening the database's files, and again when they have been deleted or replaced. */
#pragma once

#include "store/writer.h"

/* Seconds. No reader of Brine's keeps a transaction open for nearly so long. */
#define WRITER_LONGEST_READ 1.5

enum files_state {
    FILES_UNCHANGED,
    FILES_WRITTEN, /* the main one, in place */
    FILES_LACK_LOG,
    FILES_REPLACED,
};

enum files_state writer_inspect(const struct writer *writer);
bool writer_ensure_open(struct writer *writer, struct error *err);
/* Allocates room to an empty log, so that jobs can still expire once the disk is full. */
void writer_reserve_log(const struct writer *writer);
/*
 * In a transaction. Each log gives the database a new application_id, by which a file that has been written
 * over is told from one to which that log belongs.
 */
bool writer_stamp(struct writer *writer, struct error *err);
