/* Each target gives its input to some parsers, and asserts what their callers count on. */
#pragma once

#include <glib.h>

/* A NUL follows the bytes, so they are also a text. */
typedef struct {
    const char *bytes;
    size_t size;
} Input;

typedef void Target(Input input);

Target fuzz_amounts, fuzz_table, fuzz_pasted_text;
Target fuzz_job_spec, fuzz_sweep;
Target fuzz_labels, fuzz_image_header;
Target fuzz_sbatch, fuzz_slurm_words;
Target fuzz_app_answer, fuzz_dataset_source, fuzz_sftp_packet;
Target fuzz_job_output;
Target fuzz_agent, fuzz_link, fuzz_frames, fuzz_checkpoint_contents;
Target fuzz_dataset_manifest, fuzz_image_manifest;

/* Makes another input from one, for a target that changed bytes would not get far in. */
typedef char *Mutator(const char *text, GRand *dice);

Mutator mutate_json_lines;

#define SCRATCH_FILES 4

/* For a parser that takes a path: writes one of the scratch files anew. */
const char *input_as_file(Input input, int number);
