#include "tests/unit/flaky_disk.h"

enum {
    /* Smaller than any real one, so that more writes span several. */
    SECTOR = 64,
};

uint64_t dice_roll(uint64_t *dice, uint64_t bound)
{
    *dice = *dice * 6364136223846793005U + 1442695040888963407U;
    return (*dice >> 16) % bound;
}

static bool works(struct flaky_disk *disk, struct error *err)
{
    return !disk->fails_in || --disk->fails_in || error_set(err, "the power has gone");
}

static void assign(struct buffer *buffer, struct bytes content)
{
    buffer->len = 0;
    buffer_add(buffer, content);
}

static bool write_at(void *owner, size_t offset, struct bytes content, struct error *err)
{
    struct flaky_disk *disk = owner;

    if (disk->cached.len < offset + content.len)
        buffer_repeat(&disk->cached, 0, offset + content.len - disk->cached.len);
    memcpy(disk->cached.data + offset, content.data, content.len);
    return works(disk, err);
}

static bool sync_data(void *owner, struct error *err)
{
    struct flaky_disk *disk = owner;

    if (!works(disk, err))
        return false;
    assign(&disk->durable, buffer_bytes(&disk->cached));
    return true;
}

static bool replace(void *owner, struct bytes content, struct error *err)
{
    struct flaky_disk *disk = owner;
    bool finishes = works(disk, err);

    if (finishes || dice_roll(disk->dice, 2)) {
        assign(&disk->cached, content);
        assign(&disk->durable, content);
    }
    return finishes;
}

static void start_rewrite(void *owner, const struct journal *journal)
{
    journal_encode(journal, &((struct flaky_disk *)owner)->rewrite);
}

static void cancel_rewrite(void *owner)
{
    buffer_free(&((struct flaky_disk *)owner)->rewrite);
}

static bool finish_rewrite(void *owner, struct bytes tail, struct error *err)
{
    struct flaky_disk *disk = owner;

    buffer_add(&disk->rewrite, tail);

    bool ok = replace(disk, buffer_bytes(&disk->rewrite), err);

    cancel_rewrite(disk);
    return ok;
}

struct disk flaky_disk_functions(struct flaky_disk *disk)
{
    return (struct disk){write_at, sync_data, replace, start_rewrite, finish_rewrite, cancel_rewrite, disk};
}

void flaky_disk_cut_power(struct flaky_disk *disk)
{
    struct buffer *durable = &disk->durable;

    buffer_repeat(durable, 0, dice_roll(disk->dice, disk->cached.len - durable->len + 1));
    for (size_t at = 0; at < durable->len; at += SECTOR) {
        struct bytes sector = bytes_slice(buffer_bytes(&disk->cached), at, at + SECTOR);

        if (dice_roll(disk->dice, 2))
            memcpy(durable->data + at, sector.data,
                   at + sector.len < durable->len ? sector.len : durable->len - at);
    }
    assign(&disk->cached, buffer_bytes(durable));
    disk->fails_in = 0;
}

void flaky_disk_damage(struct flaky_disk *disk)
{
    size_t at = dice_roll(disk->dice, disk->cached.len);

    if (dice_roll(disk->dice, 4))
        disk->cached.data[at] = (char)(disk->cached.data[at] ^ (1 + dice_roll(disk->dice, 255)));
    else
        disk->cached.len = at;
    assign(&disk->durable, buffer_bytes(&disk->cached));
}

void flaky_disk_release(struct flaky_disk *disk)
{
    buffer_free(&disk->cached);
    buffer_free(&disk->durable);
}
