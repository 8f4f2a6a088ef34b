#include "base/file.h"
#include "cli/commands/all.h"
#include "cli/prompt.h"
#include "cli/resource.h"
#include "spec/public_key.h"

static const Resource keys = {
    "SSH key",
    "/ssh/keys",
    COLUMNS({"id", "id"}, {"fingerprint", "fingerprint"}, {"added", "created_at", cell_time},
            {"name", "name"}),
};

/* Those that ssh offers without being told to. */
static char *find_usual_key(GError **error)
{
    static const char *const names[] = {"id_ed25519.pub", "id_ed25519_sk.pub", "id_ecdsa.pub",
                                        "id_ecdsa_sk.pub", "id_rsa.pub"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(g_get_home_dir(), ".ssh", names[i], NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            return g_steal_pointer(&path);
        }
    }
    error_set(error, ERROR_NOT_FOUND,
              "~/.ssh has no key of the usual names; name its .pub file, or make one with "
              "\"ssh-keygen -t ed25519\"");
    return NULL;
}

static GPtrArray *read_keys(const char *path, GError **error)
{
    bool is_input = g_str_equal(path, "-");
    size_t size = 0;
    g_autofree char *bytes = is_input ? input_read(PUBLIC_KEYS_BYTES_MAX, &size, error)
                                      : file_read(path, PUBLIC_KEYS_BYTES_MAX, &size, error);
    GPtrArray *found = bytes ? public_keys_parse(bytes, size, error) : NULL;
    if (bytes && !found) {
        g_prefix_error(error, "%s: ", is_input ? "stdin" : path);
    }
    return found;
}

/* Only what was understood as a public key leaves this machine, never the file. */
static bool send_key(Cli *cli, const PublicKey *key, GError **error)
{
    const char *name = arguments_value(cli->arguments, "name") ?: key->comment;
    g_autoptr(json_t) body = json_pack(
        "{so so}", "key", json_sprintf("%s %s", key->type, key->base64), "name", json_text(name));
    g_autoptr(json_t) added = api_call(cli, "POST", keys.path, body, error);
    if (added) {
        say("Added SSH key %" PRId64 ": %s %s", json_get_integer(added, "id"),
            json_get_text(added, "fingerprint"), json_get_text(added, "name"));
    }
    return added;
}

static bool add(Cli *cli, GError **error)
{
    g_autofree char *path = g_strdup(arguments_operand(cli->arguments, 0)) ?: find_usual_key(error);
    g_autoptr(GPtrArray) found = path ? read_keys(path, error) : NULL;
    for (guint i = 0; found && i < found->len; i++) {
        g_autoptr(GError) problem = NULL;
        if (send_key(cli, found->pdata[i], &problem)) {
            continue;
        }
        if (error_code(problem) != ERROR_CONFLICT && error_code(problem) != ERROR_INVALID) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        if (found->len > 1) {
            g_prefix_error(&problem, "key %u of the file: ", i + 1);
        }
        say_error(problem);
        cli->exit_code = 1;
    }
    return found;
}

static const Command add_verb = {
    .name = "add",
    .summary = "Let a public key into your environments",
    .operands = "[FILE]",
    .description = "FILE holds one public key or several, in OpenSSH's form or as PuTTYgen saves "
                   "them; - is stdin. By default it is ~/.ssh/id_ed25519.pub, or the next of ssh's "
                   "usual keys. A private key is refused, and is not sent.",
    .synonyms = "create new import",
    .flags = FLAGS({"name", "NAME", "What to call it; by default its comment"}),
    .examples = EXAMPLES({"Your usual key", "berth ssh-key add"},
                         {"All that your key agent holds", "ssh-add -L | berth ssh-key add -"}),
    .run = add,
};

static const Command ls_verb = {
    .name = "ls",
    .summary = "List your keys",
    .synonyms = "list",
    .flags = FLAGS({"user", "USER", "This user's (administrators only)", .key = "user"}, JSON_FLAG),
    .examples = EXAMPLES({"Find a key's id", "berth ssh-key ls"}),
    .run = resource_list,
    .resource = &keys,
};

static const Command rm_verb = {
    RM_VERB(keys),
    .summary = "Remove keys by their ids, and end their connections",
    .operands = "ID...",
    .examples = EXAMPLES({"Remove the one on a lost laptop", "berth ssh-key rm 4"}),
};

const Command ssh_key_command = {
    .name = "ssh-key",
    .summary = "Manage the SSH keys that open your environments",
    .synonyms = "key keys ssh-keys",
    .verbs = VERBS(&add_verb, &ls_verb, &rm_verb),
};
