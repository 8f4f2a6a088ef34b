/* Usage: fuzz --target=NAME [LIBFUZZER ARGUMENT]...
 * One program holds all the targets. libFuzzer passes over an argument with two dashes. */
#include "targets.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *flag;
    Target *target;
    Mutator *mutate; /* Optional. */
} Choice;

static const Choice targets[] = {
    {"--target=agent", fuzz_agent, mutate_json_lines},
    {"--target=amounts", fuzz_amounts},
    {"--target=app-answer", fuzz_app_answer},
    {"--target=checkpoint-contents", fuzz_checkpoint_contents},
    {"--target=dataset-manifest", fuzz_dataset_manifest},
    {"--target=dataset-source", fuzz_dataset_source},
    {"--target=frames", fuzz_frames},
    {"--target=image-header", fuzz_image_header},
    {"--target=image-manifest", fuzz_image_manifest},
    {"--target=job-output", fuzz_job_output},
    {"--target=job-spec", fuzz_job_spec},
    {"--target=labels", fuzz_labels},
    {"--target=link", fuzz_link},
    {"--target=pasted-text", fuzz_pasted_text},
    {"--target=sbatch", fuzz_sbatch},
    {"--target=sftp-packet", fuzz_sftp_packet},
    {"--target=slurm-words", fuzz_slurm_words},
    {"--target=sweep", fuzz_sweep},
    {"--target=table", fuzz_table},
};

static const Choice *chosen;
static struct {
    int fd;
    char path[32];
} scratch[SCRATCH_FILES];

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t size_max, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t size_max);

int LLVMFuzzerInitialize(const int *count, char ***words)
{
    for (size_t i = 0; *count > 1 && i < G_N_ELEMENTS(targets); i++) {
        chosen = g_str_equal((*words)[1], targets[i].flag) ? &targets[i] : chosen;
    }
    if (!chosen) {
        fputs("fuzz: begin with --target=NAME, for a folder in tests/fuzz/seeds\n", stderr);
        exit(2);
    }
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (int i = 0; i < SCRATCH_FILES; i++) {
        scratch[i].fd = memfd_create("input", MFD_CLOEXEC);
        g_snprintf(scratch[i].path, sizeof scratch[i].path, "/proc/self/fd/%d", scratch[i].fd);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_malloc0(size + 1);
    chosen->target((Input){memcpy(text, bytes, size), size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t size_max, unsigned seed)
{
    if (!chosen->mutate || seed % 8 == 0) {
        return LLVMFuzzerMutate(bytes, size, size_max);
    }
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autofree char *text = g_strndup((char *)bytes, size), *mutant = chosen->mutate(text, dice);
    size = MIN(strlen(mutant), size_max);
    memcpy(bytes, mutant, size);
    return size;
}

const char *input_as_file(Input input, int number)
{
    int file = scratch[number].fd;
    g_assert_true(ftruncate(file, 0) == 0 &&
                  pwrite(file, input.bytes, input.size, 0) == (ssize_t)input.size);
    return scratch[number].path;
}
