#include "cli/commands/all.h"
#include "cli/commands/image/verbs.h"
#include "cli/resource.h"

static const Resource images = {
    "image",
    "/images",
    COLUMNS({"name", "name"}, {"size", "size_bytes", cell_size}, {"age", "created_at", cell_age},
            {"digest", "digest"}),
    COLUMNS({"name", "name"}, {"repository", "repository"}, {"tag", "tag"}, {"digest", "digest"},
            {"manifest", "manifest_digest"}, {"archive SHA-256", "archive_sha256"},
            {"source", "source"}, {"size", "size_bytes", cell_size},
            {"imported", "created_at", cell_time}),
};

static const Command ls_verb = {
    .name = "ls",
    .summary = "List the images that you can run",
    .description = "Those are your own, your groups', the public ones and those shared with you.",
    .synonyms = "list versions tags",
    .flags =
        FLAGS({"repository", "REPOSITORY", "Only its versions", .key = "repository"}, JSON_FLAG),
    .examples = EXAMPLES({"What can --image name?", "berth image ls"},
                         {"The versions of one", "berth image ls --repository vision/trainer"}),
    .run = resource_list,
    .resource = &images,
};

static const Command show_verb = {
    SHOW_VERB(images),
    .summary = "Show an image",
    .operands = "IMAGE",
    .examples = EXAMPLES({"Find its digest", "berth image show trainer"}),
};

static const Command rm_verb = {
    RM_VERB(images),
    .summary = "Remove images",
    .operands = "IMAGE...",
    .description = "The layers go once no job or environment refers to them.",
    .examples = EXAMPLES({"Remove an old version", "berth image rm trainer:v1"}),
};

const Command image_command = {
    .name = "image",
    .summary = "Import, build, share and list container images",
    .description = "The server is also a registry: sign in to it with docker, podman or skopeo, "
                   "giving a token as the password, and push to SERVER/USER/NAME or "
                   "SERVER/GROUP/NAME.",
    .synonyms = "registry",
    .verbs = VERBS(&image_import_verb, &image_pull_verb, &image_build_verb, &ls_verb, &show_verb,
                   &image_download_verb, &image_share_verb, &rm_verb, &image_repository_verb,
                   &image_quota_verb, &image_preset_verb),
};
