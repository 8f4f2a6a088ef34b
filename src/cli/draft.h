/* A job as the user wrote it: a job file with flags laid over it, and where each key came from. */
#pragma once

#include "cli/arguments.h"
#include "spec/job_spec.h"

/* Those that an environment takes too. */
/* clang-format off */
#define RESOURCE_FLAGS                                                                             \
    {"image", "IMAGE", "host, a preset, an image here or in a registry, or an archive file",        \
     .key = "image"},                                                                              \
    {"gpus", "COUNT", "GPUs, or a fraction of one such as 0.25", .key = "gpus"},                   \
    {"gpu-memory", "SIZE", "A part of one card, by its memory, such as 4G", .key = "gpu_memory"},  \
    {"gpu-model", "GPU_MODEL", "Only cards of this model, such as a100 or \"a100|h100\"",              \
     .key = "gpu_model"},                                                                          \
    {"cpus", "COUNT", "CPU cores, such as 4 or 0.5", .key = "cpus"},                               \
    {"memory", "SIZE", "Memory, such as 8G", .key = "memory"},                                     \
    {"disk", "SIZE", "Reserve this much local scratch, and use no more", .key = "disk"},           \
    {"size", "NAME", "The amounts of a named size; see \"berth size ls\"", .key = "size"},         \
    {"fit", NULL, "Shrink a request that could never run", .key = "fit"},                          \
    {"pool", "POOL", "Run in this pool", .key = "pool"},                                           \
    {"group", "GROUP", "Charge this group's quota", .key = "group"},                               \
    {"priority", PRIORITIES, "Its place in the queue", .key = "priority"},                         \
    {"preemptible", NULL, "Borrow idle capacity, and be requeued when its owner asks",             \
     .key = "preemptible"},                                                                        \
    {"label", "KEY=VALUE", "Only nodes with this label", 0, true, "label"},                        \
    {"near", "DATA", "Prefer nodes that hold this data", .key = "near"}
#define VARIABLE_FLAGS                                                                             \
    {"env", "NAME[=VALUE]", "Set a variable; with no value, to yours", 'e', true, "env"},          \
    {"secret", "SECRET", "Set the variable of that name to a stored secret", 0, true, "secret"}

#define MOUNT_FLAGS                                                                                \
    {"volume", "VOLUME:PATH[:ro]", "Mount a volume there; with :ro, only to read", 0, true, "volume"}, \
    {"dataset", "DATASET[@VERSION]:PATH", "Mount a dataset there, through the cache", 0, true, "dataset"}

#define JOB_NAME_FLAG {"name", "NAME", "The job's name; by default its script's", .key = "name"}
#define JOB_FLAGS                                                                                  \
    {"file", "FILE", "A job file, in YAML or JSON; - is stdin. Flags win over it", 'f'},           \
    RESOURCE_FLAGS,                                                                                \
    {"from-env", "ENV", "Use this environment's image and all that is installed in it",            \
     .key = "from_env"},                                                                           \
    {"workers", "COUNT", "Start this many together; amounts are for each", .key = "workers"},      \
    {"framework", "pytorch|mpi|tensorflow", "Set the workers up to find each other",               \
     .key = "framework"},                                                                          \
    {"ps", "COUNT", "TensorFlow parameter servers, beside the workers", .key = "ps"},              \
    {"role", "ROLE:KEY=VALUE,...", "What the chief, worker or ps gets, such as ps:cpus=4,memory=8G", \
     0, true, "roles"},                                                                            \
    {"heavy-reader", NULL, "Keep away from other jobs that read much", .key = "heavy_reader"},     \
    {"after", "ID", "Start once this job has ended", 0, true, "after"},                            \
    {"after-success", "ID", "Start once this job has succeeded", 0, true, "after_success"},        \
    {"after-failure", "ID", "Start once this job has failed", 0, true, "after_failure"},           \
    {"begin", "TIME", "Start no sooner: 20:00, \"2030-01-31 09:00\", or 2h from now",              \
     .key = "begin"},                                                                              \
    {"time", "DURATION", "End an attempt after this long, such as 2h", .key = "time"},             \
    {"warn-before", "DURATION", "Warn this long before the time limit", .key = "warn_before"},     \
    {"warn-signal", "SIGNAL", "Send this with the warning, such as USR1", .key = "warn_signal"},   \
    {"requeue", NULL, "At the time limit, queue a new attempt", .key = "requeue"},                 \
    {"retries", "COUNT", "Start again this many times after a failure", .key = "retries"},         \
    {"no-auto-restart", NULL, "Fail after a hardware fault, instead of starting again",            \
     .key = "auto_restart"},                                                                       \
    {"preflight", NULL, "Check the cards and the network before the command", .key = "preflight"}, \
    {"check-swaps", "COUNT", "Change hardware this often after failed checks; 3 by default",       \
     .key = "check_swaps"},                                                                        \
    {"restart-on", "KIND,...", "Restart at such findings, such as hang,nan_loss", 0, true,         \
     "restart_on"},                                                                                \
    {"hang-after", "DURATION", "Call it hung after this long with no new step, however busy",      \
     .key = "hang_after"},                                                                         \
    {"keep-alive", NULL, "If the command fails, keep the workers for an hour", .key = "keep_alive"}, \
    {"keep-alive-for", "DURATION", "The same, for this long", .key = "keep_alive_for"},            \
    {"checkpoint-memory", "SIZE", "Room for checkpoints in each worker, on top of its memory",     \
     .key = "checkpoint_memory"},                                                                  \
    {"checkpoint-keep", "COUNT", "Keep this many of the newest checkpoints; by default 3",         \
     .key = "checkpoint_keep"},                                                                    \
    {"resume-from", "ID[:CHECKPOINT]", "Start from another job's checkpoint", .key = "resume_from"}, \
    VARIABLE_FLAGS,                                                                                \
    MOUNT_FLAGS,                                                                                   \
    {"model", "MODEL[:VERSION]", "Mount a model's version or alias at $BERTH_MODEL_DIR",           \
     .key = "model"},                                                                              \
    {"workdir", "DIR", "The working directory, instead of the current one", .key = "workdir"},     \
    {"no-upload", NULL, "Upload nothing; outside a shared path, start in an empty folder"}
#define SUBMISSION_FLAGS                                                                           \
    {"detach", NULL, "Print only the job's id, and return at once", 'd'},                          \
    {"dry-run", NULL, "Say when it would start; submit and upload nothing"},                       \
    {"json", NULL, "With --dry-run, print JSON"}

/* A command that has a flag with the key "param" takes placeholders. */
#define PARAM_FLAG {"param", "NAME=VALUE", "A parameter's value, for {{NAME}} and $NAME", 'p', true, "param"}
#define TEMPLATE_FLAG {"template", "TEMPLATE", "Start from this template", .key = "template"}
#define RECIPE_FLAGS TEMPLATE_FLAG, {"job", "JOB", "Start from this job's settings and code", .key = "job"}
/* clang-format on */

/* The flags of `clone`, which `run` has too. */
extern const Flag draft_flags[];

/* For the commands that run one job. */
extern const Referral sweep_referrals[];

typedef struct {
    const Arguments *arguments;
    char *file_name; /* NULL without a file. */
    char *file_folder;
    Document *file;
    JobSpec *spec;
    const char *const *extra_keys;
    json_t *extras; /* Those, and others that only the server can read, such as `param`. */
} Draft;

Draft *draft_read(const Arguments *arguments, GError **error);

/* The same for something that also has keys which a job has not. */
Draft *draft_read_with(const Arguments *arguments, const char *const *extra_keys, GError **error);

/* The same for a file that may have several documents: an array with a Draft for each. */
GPtrArray *drafts_read(const Arguments *arguments, GError **error);

/* Whether it starts from a template or a job, which bring a command and code. */
bool draft_has_base(const Draft *draft);

/* Makes a key's path absolute: a flag's is relative to here, and a job file's to that file. */
char *draft_resolve(const Draft *draft, const char *key, const char *path);

/* The request's body. */
json_t *draft_to_json(const Draft *draft);

/* The server blames a line of that body, which the user never saw. This names the flag, or the line
 * of the file, instead. */
void draft_blame(const Draft *draft, GError *error);

void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)
