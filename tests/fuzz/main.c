/* Usage: fuzz --target=NAME [LIBFUZZER ARGUMENT]...
 * One program holds all the targets. libFuzzer passes over an argument with two dashes. */
#include "targets.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct {
    const char *flag;
    Target *target;
} targets[] = {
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

static Target *chosen;
static struct {
    int fd;
    char path[32];
} scratch[SCRATCH_FILES];

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerInitialize(const int *count, char ***words)
{
    for (size_t i = 0; *count > 1 && i < G_N_ELEMENTS(targets); i++) {
        chosen = g_str_equal((*words)[1], targets[i].flag) ? targets[i].target : chosen;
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
    chosen((Input){memcpy(text, bytes, size), size});
    return 0;
}

const char *input_as_file(Input input, int number)
{
    int file = scratch[number].fd;
    g_assert_true(ftruncate(file, 0) == 0 &&
                  pwrite(file, input.bytes, input.size, 0) == (ssize_t)input.size);
    return scratch[number].path;
}
