#include "server/monitor/store.h"

#include "base/bell.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/units.h"
#include "server/monitor/blocks.h"
#include "server/monitor/shelf.h"

#include <string.h>

#define KEPT_MS (30 * DAY_MS)
#define SURVEY_INTERVAL_MS HOUR_MS
/* A file is thinned when it has grown by this, and by half. */
#define GROWTH_BYTES (32 * KIB)
/* What a new history may take beyond its bytes: a block for its file, and one for its folder. */
#define NEW_FILE_BYTES (8 * KIB)

enum {
    WAITING_POINTS_MAX = 36,
    ACTIVE_INTERVALS = 5,
};

/* A history that is being added to. Only the store's thread removes one. */
typedef struct {
    char *name;
    bool lasts;
    History *waiting;
    int64_t thinned_bytes; /* The thread's own: the size after it was last thinned, or 0. */
} Entry;

struct ReadingStore {
    char *folder;
    int64_t cap_bytes, write_interval_ms;
    GThread *thread;
    Bell bell;

    GMutex lock;          /* Guards what follows. */
    GHashTable *entries;  /* By name. */
    GPtrArray *forgotten; /* Subjects whose files are still to go. */
    int64_t size_bytes;
    GError *trouble;
};

static void entry_free(void *data)
{
    Entry *entry = data;
    g_free(entry->name);
    history_free(entry->waiting);
    g_free(entry);
}

void store_add(ReadingStore *store, const char *name, bool lasts, const char *track, Span span,
               const Reading *reading)
{
    LOCK(&store->lock);
    Entry *entry = g_hash_table_lookup(store->entries, name);
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){g_strdup(name), lasts, history_new()};
        g_hash_table_insert(store->entries, entry->name, entry);
    }
    Track *waiting = history_track(entry->waiting, track, true);
    if (waiting->points->len == WAITING_POINTS_MAX) {
        g_array_remove_index(waiting->points, 0);
    }
    track_add(waiting, span, reading);
}

static History *copy_waiting(ReadingStore *store, const char *name)
{
    History *copy = history_new();
    LOCK(&store->lock);
    const Entry *entry = g_hash_table_lookup(store->entries, name);
    if (entry) {
        history_extend(copy, entry->waiting);
    }
    return copy;
}

/* Points leave memory only once they are in the file, so in this order none is missed. */
History *store_read(ReadingStore *store, const char *name)
{
    g_autoptr(History) waiting = copy_waiting(store, name);
    g_autofree char *path = g_build_filename(store->folder, name, NULL);
    History *history = shelf_read(path);
    history_extend(history, waiting);
    return history;
}

void store_forget(ReadingStore *store, const char *subject)
{
    LOCK(&store->lock);
    g_ptr_array_add(store->forgotten, g_strdup(subject));
    bell_ring(&store->bell);
}

static gboolean belongs_to(void *name, void *entry G_GNUC_UNUSED, void *subject)
{
    return g_str_has_prefix(name, subject) && ((char *)name)[strlen(subject)] == '/';
}

static char *take_forgotten(ReadingStore *store)
{
    LOCK(&store->lock);
    char *subject =
        store->forgotten->len ? g_ptr_array_steal_index_fast(store->forgotten, 0) : NULL;
    if (subject) {
        g_hash_table_foreach_remove(store->entries, belongs_to, subject);
    }
    return subject;
}

static void remove_forgotten(ReadingStore *store)
{
    for (char *subject; (subject = take_forgotten(store)); g_free(subject)) {
        g_autofree char *path = g_build_filename(store->folder, subject, NULL);
        tree_remove(path, NULL);
    }
}

static gboolean is_idle(void *name G_GNUC_UNUSED, void *entry, void *unused G_GNUC_UNUSED)
{
    return ((Entry *)entry)->waiting->tracks->len == 0;
}

static GList *list_entries(ReadingStore *store)
{
    LOCK(&store->lock);
    g_hash_table_foreach_remove(store->entries, is_idle, NULL);
    return g_hash_table_get_values(store->entries);
}

static GByteArray *encode_waiting(ReadingStore *store, const Entry *entry, int64_t *until_ms)
{
    LOCK(&store->lock);
    *until_ms = history_span(entry->waiting).end_ms;
    return blocks_encode(entry->waiting);
}

static void note_written(ReadingStore *store, Entry *entry, int64_t until_ms, int64_t added_bytes)
{
    LOCK(&store->lock);
    history_drop_until(entry->waiting, until_ms);
    store->size_bytes += added_bytes;
}

static bool write_entry(ReadingStore *store, Entry *entry, bool may_thin, GError **error)
{
    int64_t until_ms = 0, size_bytes = 0, now_ms = clock_now_ms();
    g_autoptr(GByteArray) blocks = encode_waiting(store, entry, &until_ms);
    g_autofree char *path = g_build_filename(store->folder, entry->name, NULL);
    if (!shelf_append(path, blocks, &size_bytes, error)) {
        return false;
    }
    int64_t added_bytes = blocks->len + (size_bytes == blocks->len ? NEW_FILE_BYTES : 0);
    bool sound = true;
    if (may_thin && size_bytes > entry->thinned_bytes * 3 / 2 + GROWTH_BYTES) {
        sound = shelf_thin(path, entry->lasts ? 0 : now_ms - KEPT_MS, now_ms, &entry->thinned_bytes,
                           error);
        added_bytes += sound ? entry->thinned_bytes - size_bytes : 0;
    }
    note_written(store, entry, until_ms, added_bytes);
    return sound;
}

/* Takes over `trouble`, which may be NULL. */
static void note_trouble(ReadingStore *store, GError *trouble)
{
    /* Only this thread changes it. */
    if (trouble && !store->trouble) {
        g_warning("readings are being lost: %s", trouble->message);
    }
    LOCK(&store->lock);
    g_clear_error(&store->trouble);
    store->trouble = trouble;
}

/* Thinning waits for the disk, so it gets only so much of each round. */
static void write_all(ReadingStore *store, int64_t thin_until_ms)
{
    GError *trouble = NULL;
    g_autoptr(GList) entries = list_entries(store);
    for (const GList *each = entries; each; each = each->next) {
        write_entry(store, each->data, clock_monotonic_ms() < thin_until_ms,
                    trouble ? NULL : &trouble);
    }
    note_trouble(store, trouble);
}

static void survey(ReadingStore *store)
{
    int64_t now_ms = clock_now_ms();
    int64_t active_ms = now_ms - MAX(ACTIVE_INTERVALS * store->write_interval_ms, MINUTE_MS);
    int64_t size_bytes = shelf_keep_within(store->folder, store->cap_bytes, active_ms, now_ms);
    LOCK(&store->lock);
    store->size_bytes = size_bytes;
}

static void *work(void *data)
{
    ReadingStore *store = data;
    int64_t write_at_ms = clock_monotonic_ms() + store->write_interval_ms, survey_at_ms = 0;
    while (bell_wait(&store->bell, write_at_ms - clock_monotonic_ms())) {
        remove_forgotten(store);
        int64_t now_ms = clock_monotonic_ms();
        if (now_ms < write_at_ms) {
            continue;
        }
        write_at_ms = now_ms + store->write_interval_ms;
        write_all(store, now_ms + store->write_interval_ms / 2);
        if (now_ms >= survey_at_ms || store->size_bytes > store->cap_bytes) {
            survey_at_ms = now_ms + SURVEY_INTERVAL_MS;
            survey(store);
        }
    }
    remove_forgotten(store);
    write_all(store, 0);
    return NULL;
}

ReadingStore *store_start(const char *folder, int64_t cap_bytes, int64_t write_interval_ms)
{
    ReadingStore *store = g_new(ReadingStore, 1);
    *store = (ReadingStore){
        g_strdup(folder),
        cap_bytes,
        write_interval_ms,
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free),
        .forgotten = g_ptr_array_new_with_free_func(g_free),
    };
    g_mutex_init(&store->lock);
    bell_init(&store->bell);
    store->thread = g_thread_new("readings", work, store);
    return store;
}

bool store_check(ReadingStore *store, int64_t *size_bytes, GError **error)
{
    LOCK(&store->lock);
    if (store->trouble) {
        g_propagate_error(error, g_error_copy(store->trouble));
        return false;
    }
    *size_bytes = store->size_bytes;
    return true;
}

void store_stop(ReadingStore *store)
{
    bell_stop(&store->bell);
    g_thread_join(store->thread);
    bell_clear(&store->bell);
    g_mutex_clear(&store->lock);
    g_hash_table_unref(store->entries);
    g_ptr_array_unref(store->forgotten);
    g_clear_error(&store->trouble);
    g_free(store->folder);
    g_free(store);
}
