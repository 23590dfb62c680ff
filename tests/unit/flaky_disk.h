/* A file in memory, which a power cut treats as a real disk would. */
#pragma once

#include "cluster/raft/journal.h"

struct flaky_disk {
    struct buffer cached; /* what a reader sees */
    struct buffer durable;
    struct buffer rewrite; /* a crash leaves it unused */
    uint64_t *dice;
    unsigned fails_in; /* the operation of this number, from now, is cut short; 0 for none */
};

/* Below `bound`, from a seeded sequence. */
uint64_t dice_roll(uint64_t *dice, uint64_t bound);

/* Whoever uses it says when a rewrite has been written. */
struct disk flaky_disk_functions(struct flaky_disk *disk);

/* Each sector that was not synced is kept or lost by itself. */
void flaky_disk_cut_power(struct flaky_disk *disk);
/* Changes a byte of the file, or cuts it short. */
void flaky_disk_damage(struct flaky_disk *disk);
void flaky_disk_release(struct flaky_disk *disk);
