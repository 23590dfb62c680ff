#include "cluster/raft/journal.h"

#include <errno.h>
#include <stdlib.h>

#include <zlib.h>

#define MAGIC BYTES("BrineLog")

enum {
    FORMAT = 1,
    WORD = 8,
    CHECKSUM = 4,
    /* The magic, the format, the synced length, the applied index. */
    HEADER = 4 * WORD + CHECKSUM,
    /* The kind, three numbers, the payload's length. */
    RECORD_HEAD = 5 * WORD,
};

/* Stored: add to the end. */
enum record_kind {
    RECORD_ID = 1,        /* id */
    RECORD_VOTE,          /* term, vote */
    RECORD_ENTRY,         /* index, term, type */
    RECORD_SNAPSHOT,      /* index, term */
    RECORD_CONFIGURATION, /* the snapshot's: index */
};

struct record {
    uint64_t kind;
    uint64_t numbers[3];
    struct bytes payload;
};

static uint32_t checksum(struct bytes content)
{
    return (uint32_t)crc32_z(0, (const unsigned char *)content.data, content.len);
}

static void add_checksum(struct buffer *out, size_t start)
{
    buffer_add_big_endian(out, checksum(bytes_from(buffer_bytes(out), start)), CHECKSUM);
}

/* Whether `input` starts with `len` bytes and their checksum. */
static bool is_intact(struct bytes input, size_t len)
{
    return len <= input.len && input.len - len >= CHECKSUM &&
           bytes_big_endian(input.data + len, CHECKSUM) == checksum(bytes_slice(input, 0, len));
}

static uint64_t word_at(struct bytes input, size_t position)
{
    return bytes_big_endian(input.data + position * WORD, WORD);
}

static void write_header(struct buffer *out, size_t length, raft_index applied)
{
    buffer_add(out, MAGIC);
    buffer_add_big_endian(out, FORMAT, WORD);
    buffer_add_big_endian(out, length, WORD);
    buffer_add_big_endian(out, applied, WORD);
    add_checksum(out, 0);
}

static void write_record(struct buffer *out, struct record record)
{
    size_t start = out->len;

    buffer_add_big_endian(out, record.kind, WORD);
    for (size_t i = 0; i < COUNT_OF(record.numbers); i++)
        buffer_add_big_endian(out, record.numbers[i], WORD);
    buffer_add_big_endian(out, record.payload.len, WORD);
    if (record.payload.len)
        buffer_add(out, record.payload);
    add_checksum(out, start);
}

static void write_entry(struct buffer *out, raft_index index, const struct raft_entry *entry)
{
    write_record(
        out,
        (struct record){RECORD_ENTRY, {index, entry->term, entry->type}, {entry->buf.base, entry->buf.len}});
}

/* Takes it off the front of `input`. */
static bool read_record(struct bytes *input, struct record *record)
{
    if (input->len < RECORD_HEAD || word_at(*input, 4) > input->len)
        return false;

    size_t len = RECORD_HEAD + word_at(*input, 4);

    if (!is_intact(*input, len))
        return false;
    record->kind = word_at(*input, 0);
    for (size_t i = 0; i < COUNT_OF(record->numbers); i++)
        record->numbers[i] = word_at(*input, i + 1);
    record->payload = bytes_slice(*input, RECORD_HEAD, len);
    *input = bytes_from(*input, len + CHECKSUM);
    return true;
}

static char *duplicate(struct bytes content)
{
    char *copy = xmalloc(content.len + 1);

    if (content.len)
        memcpy(copy, content.data, content.len);
    return copy;
}

static void keep_copy(struct buffer *kept, struct bytes content)
{
    buffer_free(kept);
    buffer_add(kept, content);
}

static void release_snapshot(struct snapshot *snapshot)
{
    buffer_free(&snapshot->configuration);
    buffer_free(&snapshot->kv);
}

raft_index journal_last(const struct journal *journal)
{
    return journal->first + journal->count - 1;
}

const struct raft_entry *journal_entry(const struct journal *journal, raft_index index)
{
    bool held = index >= journal->first && index <= journal_last(journal);

    return held ? &journal->entries[index - journal->first] : NULL;
}

raft_term journal_term_at(const struct journal *journal, raft_index index)
{
    const struct raft_entry *entry = journal_entry(journal, index);

    if (entry)
        return entry->term;
    return index == journal->snapshot.index ? journal->snapshot.term : 0;
}

static void drop_from(struct journal *journal, raft_index index)
{
    while (journal->count && journal_last(journal) >= index)
        free(journal->entries[--journal->count].buf.base);
}

static void drop_before(struct journal *journal, raft_index index)
{
    if (index <= journal->first)
        return;

    size_t dropped = index - journal->first;

    for (size_t i = 0; i < dropped; i++)
        free(journal->entries[i].buf.base);
    journal->count -= dropped;
    memmove(journal->entries, journal->entries + dropped, journal->count * sizeof *journal->entries);
    journal->first = index;
}

static void hold(struct journal *journal, raft_index index, struct raft_entry entry)
{
    drop_from(journal, index);
    if (journal->count == journal->capacity) {
        journal->capacity = journal->capacity * 2 + 1;
        journal->entries = xreallocarray(journal->entries, journal->capacity, sizeof *journal->entries);
    }
    entry.buf.base = duplicate((struct bytes){entry.buf.base, entry.buf.len});
    entry.batch = NULL;
    journal->entries[journal->count++] = entry;
}

void journal_free(struct journal *journal)
{
    if (!journal)
        return;
    journal_cancel_rewrite(journal);
    drop_from(journal, 0);
    free(journal->entries);
    release_snapshot(&journal->snapshot);
    buffer_free(&journal->unwritten);
    free(journal);
}

static struct record vote_record(const struct journal *journal)
{
    return (struct record){RECORD_VOTE, {journal->term, journal->vote}};
}

void journal_encode(const struct journal *journal, struct buffer *file)
{
    bool is_restore = journal->rewrite.leaders.index != 0;
    const struct snapshot *snapshot = is_restore ? &journal->rewrite.leaders : &journal->snapshot;
    struct buffer header = {0};

    buffer_repeat(file, 0, HEADER);
    write_record(file, (struct record){RECORD_ID, {journal->id}});
    write_record(file, vote_record(journal));
    if (snapshot->index) {
        write_record(
            file,
            (struct record){RECORD_SNAPSHOT, {snapshot->index, snapshot->term}, buffer_bytes(&snapshot->kv)});
        write_record(file, (struct record){RECORD_CONFIGURATION,
                                           {snapshot->configuration_index},
                                           buffer_bytes(&snapshot->configuration)});
    }
    for (raft_index index = snapshot->index + 1; !is_restore && index <= journal_last(journal); index++)
        write_entry(file, index, journal_entry(journal, index));
    write_header(&header, file->len, is_restore ? snapshot->index : journal->applied);
    memcpy(file->data, header.data, HEADER);
    buffer_free(&header);
}

static bool rewrite_now(struct journal *journal, struct error *err)
{
    struct buffer file = {0};

    journal_encode(journal, &file);
    journal->length = file.len;

    bool ok = journal->disk.replace(journal->disk.owner, buffer_bytes(&file), err);

    buffer_free(&file);
    return ok;
}

static struct journal *journal_new(const struct disk *disk)
{
    struct journal *journal = xmalloc(sizeof *journal);

    *journal = (struct journal){*disk, .first = 1};
    return journal;
}

static struct journal *kept_if(bool ok, struct journal *journal)
{
    if (ok)
        return journal;
    journal_free(journal);
    return NULL;
}

struct journal *journal_create(const struct disk *disk, raft_id id, struct error *err)
{
    struct journal *journal = journal_new(disk);

    journal->id = id;
    return kept_if(rewrite_now(journal, err), journal);
}

/* False if it does not follow from those before it. */
static bool replay(struct journal *journal, const struct record *record)
{
    const uint64_t *numbers = record->numbers;

    switch (record->kind) {
    case RECORD_ID:
        journal->id = numbers[0];
        return true;
    case RECORD_VOTE:
        journal->term = numbers[0];
        journal->vote = numbers[1];
        return true;
    case RECORD_ENTRY:
        if (numbers[0] < journal->first || numbers[0] > journal_last(journal) + 1)
            return false;
        hold(
            journal, numbers[0],
            (struct raft_entry){numbers[1], numbers[2], {(char *)record->payload.data, record->payload.len}});
        return true;
    case RECORD_SNAPSHOT:
        journal->snapshot.index = numbers[0];
        journal->snapshot.term = numbers[1];
        keep_copy(&journal->snapshot.kv, record->payload);
        journal->first = numbers[0] + 1;
        return journal->count == 0;
    case RECORD_CONFIGURATION:
        journal->snapshot.configuration_index = numbers[0];
        keep_copy(&journal->snapshot.configuration, record->payload);
        return true;
    default:
        return false;
    }
}

static bool damaged_at(size_t offset, struct error *err)
{
    error_format(err, "it is damaged at byte %zu", offset);
    err->code = EBADMSG;
    return false;
}

static bool load(struct journal *journal, struct bytes content, struct error *err)
{
    struct bytes rest = bytes_from(content, HEADER);
    struct record record;

    if (!is_intact(content, HEADER - CHECKSUM) || !bytes_starts_with(content, MAGIC))
        return damaged_at(0, err);
    if (word_at(content, 1) > FORMAT)
        return error_set(err, "it was written by a later Brine: its format is %ju, and this one knows %d",
                         (uintmax_t)word_at(content, 1), FORMAT);
    journal->applied = word_at(content, 3);
    while (read_record(&rest, &record)) {
        if (!replay(journal, &record))
            return damaged_at(content.len - rest.len, err);
    }
    if (content.len - rest.len < word_at(content, 2) || !journal->id ||
        journal->applied > journal_last(journal))
        return damaged_at(content.len - rest.len, err);
    return true;
}

/* Written afresh, since what was read may not have been synced, and a torn end must not be read later. */
struct journal *journal_open(const struct disk *disk, struct bytes content, struct error *err)
{
    struct journal *journal = journal_new(disk);

    return kept_if(load(journal, content, err) && rewrite_now(journal, err), journal);
}

void journal_set_vote(struct journal *journal, raft_term term, raft_id vote)
{
    journal->term = term;
    journal->vote = vote;
    write_record(&journal->unwritten, vote_record(journal));
}

void journal_put(struct journal *journal, raft_index index, const struct raft_entry *entry)
{
    hold(journal, index, *entry);
    write_entry(&journal->unwritten, index, entry);
}

/* Not synced: it only ever claims what is on the disk already. */
static bool update_header(struct journal *journal, struct error *err)
{
    struct buffer header = {0};

    write_header(&header, journal->length, journal->applied);

    bool ok = journal->disk.write(journal->disk.owner, 0, buffer_bytes(&header), err);

    buffer_free(&header);
    return ok;
}

bool journal_sync(struct journal *journal, struct error *err)
{
    const struct disk *disk = &journal->disk;

    if (!journal->unwritten.len)
        return true;
    if (!disk->write(disk->owner, journal->length, buffer_bytes(&journal->unwritten), err) ||
        !disk->sync(disk->owner, err))
        return false;
    journal->length += journal->unwritten.len;
    if (journal->rewrite.state != REWRITE_NONE && !journal->rewrite.leaders.index)
        buffer_add(&journal->rewrite.tail, buffer_bytes(&journal->unwritten));
    buffer_free(&journal->unwritten);
    return update_header(journal, err);
}

bool journal_set_applied(struct journal *journal, raft_index applied, struct error *err)
{
    if (applied <= journal->applied)
        return true;
    journal->applied = applied;
    return update_header(journal, err);
}

static void adopt(struct journal *journal, struct snapshot snapshot)
{
    release_snapshot(&journal->snapshot);
    journal->snapshot = snapshot;
    journal->applied = snapshot.index;
}

static void start_rewrite(struct journal *journal, struct snapshot leaders)
{
    journal->rewrite = (struct rewrite){REWRITE_RUNNING, leaders};
    journal->disk.start_rewrite(journal->disk.owner, journal);
}

void journal_compact(struct journal *journal, struct snapshot snapshot, size_t trailing)
{
    if (snapshot.index > trailing)
        drop_before(journal, snapshot.index - trailing + 1);
    adopt(journal, snapshot);
    start_rewrite(journal, (struct snapshot){0});
}

void journal_start_restore(struct journal *journal, struct snapshot snapshot)
{
    start_rewrite(journal, snapshot);
}

void journal_note_rewritten(struct journal *journal, size_t length)
{
    journal->rewrite.state = length ? REWRITE_WRITTEN : REWRITE_FAILED;
    journal->rewrite.length = length;
}

bool journal_finish_rewrite(struct journal *journal, struct error *err)
{
    struct rewrite rewrite = journal->rewrite;

    journal->rewrite = (struct rewrite){0};
    if (rewrite.leaders.index) {
        drop_from(journal, 0);
        journal->first = rewrite.leaders.index + 1;
        adopt(journal, rewrite.leaders);
        /* Of all that has been logged meanwhile, only this outlasts the snapshot. */
        write_record(&rewrite.tail, vote_record(journal));
        buffer_free(&journal->unwritten);
    }
    journal->length = rewrite.length + rewrite.tail.len;

    bool ok = journal->disk.finish_rewrite(journal->disk.owner, buffer_bytes(&rewrite.tail), err);

    buffer_free(&rewrite.tail);
    return ok && update_header(journal, err);
}

void journal_cancel_rewrite(struct journal *journal)
{
    if (journal->rewrite.state != REWRITE_NONE)
        journal->disk.cancel_rewrite(journal->disk.owner);
    release_snapshot(&journal->rewrite.leaders);
    buffer_free(&journal->rewrite.tail);
    journal->rewrite = (struct rewrite){0};
}
