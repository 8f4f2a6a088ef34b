/* Finds GPUs in Container Device Interface files, which say what a container needs in order to use
 * each. Safe from any thread. */
#pragma once

#include "engine/engine.h"

typedef struct Cdi Cdi;

/* Files in later folders win; NULL stands for the standard ones. They are read afresh each time.
 * When none has a card, nvidia-ctk is asked to write one in `own_folder`. */
Cdi *cdi_new(char *const *folders, const char *own_folder);

/* Gives an OCI config the cards that are not simulated. */
bool cdi_add_gpus(const Cdi *cdi, const ContainerGpu *gpus, size_t gpu_count, json_t *config,
                  GError **error);

void cdi_free(Cdi *cdi);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cdi, cdi_free)
