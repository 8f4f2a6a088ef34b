#include "archive/pack.h"
#include "base/file.h"
#include "cli/commands/model/verbs.h"
#include "cli/job.h"
#include "cli/output.h"
#include "cli/tar_transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define BY_WAY_OF_A_VOLUME                                                                         \
    "A model's upload is one request. For a large one or a poor connection, use \"berth volume "   \
    "upload\", which resumes, and then --from VOLUME:PATH."

typedef struct {
    Packer *packer;
    const char *top;
} Packing;

/* Hugging Face's cache, for one, has nothing but links to files that lie elsewhere. */
static bool pack_target(const Packing *packing, const WalkEntry *link, GError **error)
{
    g_autofree char *path = g_build_filename(packing->top, link->path, NULL);
    char real[PATH_MAX];
    WalkEntry file = {AT_FDCWD, real, link->path, link->depth};
    if (!realpath(path, real) || stat(real, &file.status) < 0) {
        return fail_errno(error, "cannot follow the link %s", link->path);
    }
    return S_ISREG(file.status.st_mode)
               ? packer_add(packing->packer, &file, error)
               : fail(error, ERROR_INVALID, "%s is a link, but not to a file", link->path);
}

static WalkVerdict pack_entry(const WalkEntry *entry, void *data, GError **error)
{
    const Packing *packing = data;
    if (g_str_equal(entry->name, ".git")) {
        return WALK_SKIP;
    }
    bool packed = S_ISLNK(entry->status.st_mode) ? pack_target(packing, entry, error)
                                                 : packer_add(packing->packer, entry, error);
    return packed ? WALK_CONTINUE : WALK_FAILED;
}

static bool pack_path(void *path, int archive_fd, GError **error)
{
    bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    g_autofree char *top = is_folder ? g_strdup(path) : path_parent(path);
    g_autofree char *name = is_folder ? g_strdup(".") : path_own_name(path);
    g_autofree char *start = g_build_filename(top, name, NULL);
    g_autoptr(Packer) packer = packer_new(&(PackTarget){archive_fd}, error);
    return packer && tree_walk(AT_FDCWD, start, name, pack_entry, &(Packing){packer, top}, error) &&
           packer_finish(packer, error);
}

static json_t *upload(Cli *cli, const char *local, json_t *details, GError **error)
{
    g_autofree char *path = api_path("/models/%s/upload", arguments_operand(cli->arguments, 0));
    g_autoptr(GString) address = g_string_new(path);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (details, key, value) {
        g_auto(GStrv) words = json_to_strv(value);
        g_autofree char *joined = g_strjoinv(",", words);
        api_add_query(address, key, json_string_value(value) ?: joined);
    }
    /* To learn what would otherwise take a whole upload. */
    g_autoptr(GString) trial = g_string_new(address->str);
    api_add_query(trial, "dry_run", "true");
    if (!api_change(cli, "POST", trial->str, NULL, error)) {
        return NULL;
    }
    json_t *version = tar_post(cli, address->str, pack_path, (char *)local, error);
    if (!version &&
        (error_code(*error) == ERROR_UNAVAILABLE || error_code(*error) == ERROR_TOO_LARGE)) {
        say(BY_WAY_OF_A_VOLUME);
    }
    return version;
}

static json_t *post(Cli *cli, const json_t *body, GError **error)
{
    g_autofree char *path = api_path("/models/%s/versions", arguments_operand(cli->arguments, 0));
    const HttpCall call = {"POST", path, body, .patience_s = API_SLOW_S};
    return api_ask(cli, &call, error);
}

static json_t *take_from(Cli *cli, const char *from, json_t *body, GError **error)
{
    struct stat status;
    if (stat(from, &status) == 0) {
        return upload(cli, from, body, error);
    }
    if (!strchr(from, ':') || strchr("/.~:", *from)) {
        error_set_errno(error, "cannot read %s", from);
        return NULL;
    }
    json_object_set_new(body, "volume", json_text(from));
    return post(cli, body, error);
}

static json_t *take_from_job(Cli *cli, const char *job, json_t *body, GError **error)
{
    int64_t id = 0;
    if (!job_find(cli, job, &id, error)) {
        return NULL;
    }
    g_autofree char *path = api_path("/jobs/%" PRId64, id);
    g_autoptr(json_t) source = api_get(cli, path, NULL);
    if (source && job_is(source, "failed")) {
        say("Job %" PRId64 " failed, so what it wrote may be incomplete.", id);
    }
    json_object_set_new(body, "job", json_integer(id));
    return post(cli, body, error);
}

static void announce(const Cli *cli, const json_t *version)
{
    if (arguments_have(cli->arguments, "json")) {
        print_json(version);
        return;
    }
    g_autoptr(GString) size = g_string_new("");
    cell_size(size, version, "bytes");
    int64_t files = json_get_integer(version, "files");
    const json_t *first = json_array_get(json_object_get(version, "contents"), 0);
    g_autofree char *others = g_strdup_printf(" and %" PRId64 " more", files - 1);
    say("Registered %s%s (%s).", json_get_text(first, "path"), files > 1 ? others : "", size->str);
    printf("%s:%" PRId64 "\n", arguments_operand(cli->arguments, 0),
           json_get_integer(version, "version"));
}

static bool create(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *from = arguments_value(arguments, "from"), *job = arguments_value(arguments, "job");
    if ((from != NULL) + (job != NULL) + arguments_have(arguments, "sweep") != 1) {
        return fail_usage(
            error, "give one of --from, --job and --sweep; --path chooses among a job's files");
    }
    if (!arguments_exclude(arguments, "from", "path", error) ||
        !arguments_exclude(arguments, "from", "checkpoint", error)) {
        return false;
    }
    g_autoptr(json_t) body = arguments_to_json(arguments);
    g_autoptr(json_t) version = from  ? take_from(cli, from, body, error)
                                : job ? take_from_job(cli, job, body, error)
                                      : post(cli, body, error);
    if (version) {
        announce(cli, version);
    }
    return version;
}

const Command model_create_verb = {
    .name = "create",
    .summary = "Register a model, or a new version of one, and print NAME:VERSION",
    .operands = "NAME",
    .description = "With only --job, the version has the files that the job wrote to its working "
                   "directory, or if there are none its newest checkpoint. It also gets the job's "
                   "latest metrics, and its image, datasets and parameters as its "
                   "lineage.\n" BY_WAY_OF_A_VOLUME,
    .synonyms = "register add upload push",
    .flags = FLAGS({"from", "PATH", "A file or a folder here, or VOLUME:PATH"},
                   {"job", "JOB", "What this job has made"},
                   {"sweep", "SWEEP", "What its best run has made", .key = "sweep"},
                   {"path", "PATH", "Only this file or folder of the job's, or of its checkpoint",
                    .key = "path"},
                   {"checkpoint", "CHECKPOINT", "This checkpoint of the job's, or latest",
                    .key = "checkpoint"},
                   MODEL_DETAIL_FLAGS, JSON_FLAG),
    .examples = EXAMPLES({"A job's result", "berth model create digits --job 12 --path model.onnx"},
                         {"Upload a folder, and put it into production",
                          "berth model create llama --from ./llama --alias production"}),
    .run = create,
};
