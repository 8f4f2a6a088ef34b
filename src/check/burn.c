#include "check/burn.h"

#include "base/units.h"
#include "check/cuda.h"
#include "check/reference.h"

#include <inttypes.h>

enum {
    BLOCK_THREADS = 256,
    BLOCKS_PER_MULTIPROCESSOR = 8,
    WORD = sizeof(uint32_t),
    CHUNK_WORDS = 64 << 20,
    SAMPLE_WORDS = 4096,
    STEPS_MIN = 16,
    STEPS_MAX = 1 << 17,
    /* Long enough to hide what a launch costs, and too short for a display's watchdog. */
    LAUNCH_US = 5000,
    LAUNCHES_PER_BATCH = 16,
    BATCH_US = 50000,
};

/* No context is as large as this, so with more in use somebody else has the card too. */
#define BUSY_BYTES (3 * GIB / 2)
/* All that it takes of such a card. */
#define BUSY_TEST_BYTES (64 * MIB)

extern const char *const embedded_kernels[];

typedef struct {
    Cuda cuda;
    void *fill, *inspect, *orbit;
    unsigned blocks, threads;
    CudaAddress tallies; /* A word for each thread. */
} Rig;

typedef struct {
    CudaAddress words;
    uint32_t count, seed;
} Chunk;

static bool open_card(Rig *rig, const char *card, json_t *report, GError **error)
{
    g_setenv("CUDA_VISIBLE_DEVICES", card, true);
    g_setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", true);
    g_setenv("CUDA_CACHE_DISABLE", "1", true);
    const Cuda *cuda = &rig->cuda;
    int device = 0, multiprocessors = 0;
    char model[256] = "";
    void *context = NULL, *module = NULL;
    if (!cuda_open(&rig->cuda, error) ||
        !cuda_set_up(cuda,
                     cuda->init(0)
                         ?: cuda->get_device(&device, 0)
                         ?: cuda->get_name(model, sizeof model - 1, device)
                         ?: cuda->get_attribute(&multiprocessors, CUDA_MULTIPROCESSOR_COUNT, device)
                         ?: cuda->retain_context(&context, device)
                         ?: cuda->set_context(context),
                     error)) {
        return false;
    }
    json_object_set_new(report, "model", json_text(model));
    rig->blocks = MAX(multiprocessors, 1) * BLOCKS_PER_MULTIPROCESSOR;
    rig->threads = rig->blocks * BLOCK_THREADS;
    return cuda_set_up(cuda,
                       cuda->load_module(&module, embedded_kernels[0])
                           ?: cuda->get_kernel(&rig->fill, module, "fill")
                           ?: cuda->get_kernel(&rig->inspect, module, "inspect")
                           ?: cuda->get_kernel(&rig->orbit, module, "orbit")
                           ?: cuda->allocate(&rig->tallies, (size_t)rig->threads * WORD),
                       error);
}

static bool launch(const Rig *rig, void *kernel, void **arguments, GError **error)
{
    return cuda_work(
        &rig->cuda,
        rig->cuda.launch(kernel, rig->blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL, arguments, NULL),
        error);
}

static bool clear_tallies(const Rig *rig, GError **error)
{
    return cuda_work(&rig->cuda, rig->cuda.set_words(rig->tallies, 0, rig->threads), error);
}

/* Waits for the kernels before it. */
static uint32_t *read_words(const Rig *rig, CudaAddress from, size_t count, GError **error)
{
    g_autofree uint32_t *words = g_new(uint32_t, count);
    return cuda_work(&rig->cuda, rig->cuda.copy_out(words, from, count * WORD), error)
               ? g_steal_pointer(&words)
               : NULL;
}

/* As much as it is given, which may be less than it asks for. */
static GArray *take_memory(const Rig *rig, int64_t bytes)
{
    GArray *chunks = g_array_new(false, false, sizeof(Chunk));
    for (int64_t left = bytes / WORD; left > 0; left -= CHUNK_WORDS) {
        Chunk chunk = {.count = MIN(left, CHUNK_WORDS), .seed = g_random_int()};
        if (rig->cuda.allocate(&chunk.words, (size_t)chunk.count * WORD) != 0) {
            break;
        }
        g_array_append_val(chunks, chunk);
    }
    return chunks;
}

/* The card could write and expect the same wrong pattern, so the CPU looks at some of it. */
static bool check_sample(const Rig *rig, const Chunk *chunk, uint32_t mask, GError **error)
{
    uint32_t count = MIN(chunk->count, SAMPLE_WORDS), first = chunk->count - count;
    g_autofree uint32_t *words =
        read_words(rig, chunk->words + (CudaAddress)first * WORD, count, error);
    for (uint32_t i = 0; words && i < count; i++) {
        if (words[i] != reference_word(first + i, chunk->seed, mask)) {
            return find(error, CHECK_WRONG, "what was copied from its memory is not what it wrote");
        }
    }
    return words != NULL;
}

/* All is written before any is read, so that no cache answers, and addresses that overlap show. */
static bool test_pattern(Rig *rig, const GArray *chunks, uint32_t mask, GError **error)
{
    int64_t changed = 0;
    for (guint i = 0; i < 2 * chunks->len; i++) {
        Chunk *chunk = &g_array_index(chunks, Chunk, i % chunks->len);
        void *arguments[] = {&chunk->words, &chunk->count, &chunk->seed, &mask, &rig->tallies};
        bool writes = i < chunks->len;
        changed += writes ? chunk->count : 0;
        if (!launch(rig, writes ? rig->fill : rig->inspect, arguments, error)) {
            return false;
        }
    }
    g_autofree uint32_t *intact = read_words(rig, rig->tallies, rig->threads, error);
    for (unsigned i = 0; intact && i < rig->threads; i++) {
        changed -= intact[i];
    }
    return intact &&
           (changed == 0 || find(error, CHECK_WRONG, "its memory changed %" PRId64 " word%s",
                                 ABS(changed), ABS(changed) > 1 ? "s" : "")) &&
           check_sample(rig, &g_array_index(chunks, Chunk, chunks->len - 1), mask, error);
}

static bool test_memory(Rig *rig, const BurnTerms *terms, json_t *report, int64_t *tested_bytes,
                        GError **error)
{
    size_t free_bytes = 0, total_bytes = 0;
    if (!cuda_set_up(&rig->cuda, rig->cuda.get_memory(&free_bytes, &total_bytes), error)) {
        return false;
    }
    int64_t used = (int64_t)(total_bytes - free_bytes);
    bool shared = terms->share_milli < 1000;
    bool busy = used > BUSY_BYTES;
    json_object_set_new(report, "busy", json_boolean(busy || shared));
    /* Half of a slice, since this process's context has to fit in it too. */
    int64_t allowed = shared ? (int64_t)total_bytes * terms->share_milli / 2000
                      : busy ? BUSY_TEST_BYTES
                             : INT64_MAX;
    g_autoptr(GArray) chunks =
        take_memory(rig, MIN(MIN(allowed, terms->bytes_max), (int64_t)free_bytes / 10 * 9));
    for (guint i = 0; i < chunks->len; i++) {
        *tested_bytes += (int64_t)g_array_index(chunks, Chunk, i).count * WORD;
    }
    /* The second pattern is the first's complement, so every bit has been both ways. */
    return (chunks->len > 0 || find(error, CHECK_UNSURE, "it has no memory to spare")) &&
           clear_tallies(rig, error) && test_pattern(rig, chunks, 0, error) &&
           clear_tallies(rig, error) && test_pattern(rig, chunks, UINT32_MAX, error);
}

static bool time_orbits(Rig *rig, uint32_t steps, unsigned launches, int64_t *spent_us,
                        GError **error)
{
    int64_t began_us = g_get_monotonic_time();
    for (unsigned i = 0; i < launches; i++) {
        if (!launch(rig, rig->orbit, (void *[]){&steps, &rig->tallies}, error)) {
            return false;
        }
    }
    if (!cuda_work(&rig->cuda, rig->cuda.synchronize(), error)) {
        return false;
    }
    *spent_us = MAX(g_get_monotonic_time() - began_us, 1);
    return true;
}

/* As many steps as make a launch last, and as many launches as make a batch. */
static bool choose_load(Rig *rig, uint32_t *steps, unsigned *launches, GError **error)
{
    int64_t spent_us = 0;
    /* The first launch may wait for the kernel to be loaded. */
    bool ran = time_orbits(rig, 1, 1, &spent_us, error);
    *steps = STEPS_MIN;
    while (ran && (ran = time_orbits(rig, *steps, 1, &spent_us, error)) && spent_us < LAUNCH_US &&
           *steps < STEPS_MAX) {
        *steps *= 2;
    }
    *launches = CLAMP(BATCH_US / MAX(spent_us, 1), 1, LAUNCHES_PER_BATCH);
    return ran;
}

static bool check_orbits(const Rig *rig, uint32_t steps, uint32_t launches, GError **error)
{
    uint32_t expected[ORBIT_LANES];
    for (uint32_t lane = 0; lane < ORBIT_LANES; lane++) {
        expected[lane] = reference_orbit(lane, steps) * launches;
    }
    g_autofree uint32_t *tallies = read_words(rig, rig->tallies, rig->threads, error);
    unsigned wrong = 0;
    for (unsigned i = 0; tallies && i < rig->threads; i++) {
        wrong += tallies[i] != expected[i % ORBIT_LANES];
    }
    return tallies &&
           (wrong == 0 || find(error, CHECK_WRONG, "%u of its %u threads computed a wrong result",
                               wrong, rig->threads));
}

/* The rate is the best batch's in the later half, when the card is warm. So a moment in which this
 * process lacked a CPU does not count against it. */
static bool test_arithmetic(Rig *rig, const BurnTerms *terms, double *rate, GError **error)
{
    uint32_t steps = 0, launches = 0;
    unsigned batch = 0;
    if (!choose_load(rig, &steps, &batch, error) || !clear_tallies(rig, error)) {
        return false;
    }
    double flops = (double)rig->threads * steps * batch * ORBIT_FLOPS_PER_STEP;
    int64_t duration_us = terms->duration_ms * terms->share_milli;
    for (int64_t passed_us = 0, spent_us = 0; passed_us < duration_us; launches += batch) {
        if (!time_orbits(rig, steps, batch, &spent_us, error)) {
            return false;
        }
        passed_us += spent_us;
        *rate = 2 * passed_us >= duration_us ? MAX(*rate, flops / (double)spent_us / 1e3) : 0;
    }
    return check_orbits(rig, steps, launches, error);
}

bool burn(const BurnTerms *terms, json_t *report, GError **error)
{
    Rig rig = {0};
    int64_t tested_bytes = 0;
    double rate = 0;
    if (!open_card(&rig, terms->card, report, error) ||
        !test_memory(&rig, terms, report, &tested_bytes, error) ||
        !test_arithmetic(&rig, terms, &rate, error)) {
        return false;
    }
    g_autofree char *tested = size_format_rounded(tested_bytes);
    json_object_set_new(report, "rate", json_real(rate));
    json_object_set_new(report, "text", json_sprintf("%s of memory tested", tested));
    return true;
}
