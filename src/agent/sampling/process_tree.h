/* The machine's processes at one moment, for adding up what a launcher and all below it use. None
 * can leave its tree, and one that has ended leaves its counts to whoever reaps it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct ProcessTree ProcessTree;

typedef struct {
    double cpu_s;
    double read_bytes, written_bytes;
    double memory_bytes; /* A page that several share counts for each. */
} TreeUsage;

ProcessTree *process_tree_scan(void);

/* What is unknown is NAN, as is the memory unless it is asked for. */
TreeUsage process_tree_usage(const ProcessTree *tree, pid_t top, bool with_memory);

void process_tree_free(ProcessTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessTree, process_tree_free)
