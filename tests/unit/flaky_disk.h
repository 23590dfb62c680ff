/* A file in memory, which a power cut treats as a real disk would. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct flaky_disk {
    struct buffer cached; /* what a reader sees */
    struct buffer durable;
    uint64_t *dice;
    unsigned fails_in; /* the operation of this number, from now, is cut short; 0 for none */
};

/* Below `bound`, from a seeded sequence. */
uint64_t dice_roll(uint64_t *dice, uint64_t bound);

bool flaky_disk_write(void *owner, size_t offset, struct bytes content, struct error *err);
bool flaky_disk_sync(void *owner, struct error *err);
bool flaky_disk_replace(void *owner, struct bytes content, struct error *err);

/* Each sector that was not synced is kept or lost by itself. */
void flaky_disk_cut_power(struct flaky_disk *disk);
/* Changes a byte of the file, or cuts it short. */
void flaky_disk_damage(struct flaky_disk *disk);
void flaky_disk_release(struct flaky_disk *disk);
