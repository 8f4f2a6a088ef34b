/* The objects that the engine asks Kubernetes to make. Pure. */
#pragma once

#include "engine/kube/census.h"

typedef struct {
    const ClusterOptions *cluster;
    const char *node; /* The cluster's own name for it. */
    const NodeTraits *traits;
    const char *image;
    bool image_is_on_node; /* No registry has it. */
} PodPlace;

char *manifest_worker_name(WorkerId id);

/* Whether the worker's card comes from a holder pod and not from the kubelet. */
bool manifest_needs_holder(const ContainerSpec *spec);

json_t *manifest_of_worker(const PodPlace *place, const ContainerSpec *spec);

/* A pod that claims one card for those that share it, and prints its id. */
json_t *manifest_of_holder(const PodPlace *place, const ContainerSpec *spec);

/* Gives a worker that needs a holder the id that the holder printed. */
void manifest_give_card(json_t *worker, const char *variable, const char *card);

/* Lets a gang's workers reach each other. It goes when the pod that owns it does. */
json_t *manifest_of_policy(WorkerId leader, const char *leader_uid);

/* A strategic merge patch for a worker's `resize` subresource. */
json_t *manifest_of_resize(const ClusterOptions *cluster, const ContainerSpec *limits);
