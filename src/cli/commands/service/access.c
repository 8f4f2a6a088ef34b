/* The verbs that share a service, that make and revoke its tokens, and that send it a request. */
#include "base/file.h"
#include "cli/commands/service/verbs.h"
#include "cli/prompt.h"
#include "cli/resource.h"
#include "spec/volume.h"

#include <string.h>
#include <unistd.h>

static bool make_token(Cli *cli, GError **error)
{
    g_autofree char *path = service_path(cli, "/tokens");
    g_autoptr(json_t) body = arguments_to_json(cli->arguments);
    g_autoptr(json_t) made = api_call(cli, "POST", path, body, error);
    if (made && arguments_have(cli->arguments, "json")) {
        print_json(made);
    } else if (made) {
        g_autoptr(GString) token = g_string_new("");
        cell_value(token, made, "token");
        puts(token->str);
    }
    return made;
}

static bool revoke_tokens(Cli *cli, GError **error)
{
    const char *name = arguments_operand(cli->arguments, 0);
    for (guint i = 1; i < cli->arguments->operands->len; i++) {
        const char *id = arguments_operand(cli->arguments, i);
        g_autofree char *path = api_path("/services/%s/tokens/%s", name, id);
        if (!api_change(cli, "DELETE", path, NULL, error)) {
            return false;
        }
        say("Revoked token %s of %s.", id, name);
    }
    return true;
}

static GBytes *read_body(const char *file, GError **error)
{
    size_t size = 0;
    char *bytes = g_str_equal(file, "-") ? input_read(VOLUME_PIECE_BYTES_MAX, &size, error)
                                         : file_read(file, VOLUME_PIECE_BYTES_MAX, &size, error);
    return bytes ? g_bytes_new_take(bytes, size) : NULL;
}

static const char *guess_type(const char *file)
{
    static const char *const types[][2] = {
        {"-", "application/json"}, {".json", "application/json"}, {".png", "image/png"},
        {".jpg", "image/jpeg"},    {".jpeg", "image/jpeg"},       {".webp", "image/webp"},
        {".txt", "text/plain"},    {".csv", "text/csv"},          {".wav", "audio/wav"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_ascii_strcasecmp(strrchr(file, '.') ?: file, types[i][0]) == 0) {
            return types[i][1];
        }
    }
    return "application/octet-stream";
}

static bool print_answer(Cli *cli, const json_t *answer, GError **error)
{
    const char *text = json_get_text(answer, "text");
    gsize size = text ? strlen(text) : 0;
    g_autofree guchar *decoded =
        text ? NULL : g_base64_decode(json_get_text(answer, "base64") ?: "", &size);
    bool lacks_end = size > 0 && text && text[size - 1] != '\n';
    if (!print_bytes(STDOUT_FILENO, text ?: (const char *)decoded, size, error) ||
        !print_bytes(STDOUT_FILENO, "\n", lacks_end, error)) {
        return false;
    }
    int64_t status = json_get_integer(answer, "status");
    say("Status %" PRId64 ", after %.1f ms%s.", status,
        json_number_value(json_object_get(answer, "latency_ms")),
        json_get_bool(answer, "complete") ? "" : "; the answer was cut short");
    cli->exit_code = status >= 400;
    return true;
}

static bool try(Cli *cli, GError **error)
{
    const Arguments *arguments = cli->arguments;
    const char *file = arguments_value(arguments, "file");
    g_autoptr(GBytes) body = file ? read_body(file, error) : g_bytes_new("", 0);
    g_autofree char *route = service_path(cli, "/try");
    g_autoptr(GString) path = g_string_new(route);
    api_add_query(path, "path", arguments_operand(arguments, 1));
    api_add_query(path, "method", arguments_value(arguments, "method"));
    api_add_query(path, "type",
                  arguments_value(arguments, "type")
                      ?: file ? guess_type(file)
                              : NULL);
    const HttpCall call = {"POST", path->str, .patience_s = API_SLOW_S, .piece = body};
    g_autoptr(json_t) answer = body ? api_ask(cli, &call, error) : NULL;
    return answer && print_answer(cli, answer, error);
}

const Command service_share_verb = {
    .name = "share",
    .summary = "Let others see and call a service",
    .operands = "SERVICE",
    .description = "They name it USER/NAME, and can try it and make tokens of their own, which end "
                   "with the share. They see neither its settings nor its logs.",
    .synonyms = "grant unshare",
    .flags = FLAGS(SHARE_PARTY_FLAGS,
                   {"access", "none|use", "By default use; none ends the share", .key = "access"}),
    .examples = EXAMPLES({"With a group", "berth service share digits --group vision"}),
    .run = resource_share,
    .resource = &service_resource,
};

const Command service_token_verb = {
    .name = "token",
    .summary = "Make a token for a service's URL",
    .operands = "SERVICE",
    .description = "Prints only the token, which cannot be shown again. It is good for that one "
                   "service, and for nothing else of Berth's.",
    .flags = FLAGS({"name", "NAME", "Whom or what it is for", .key = "name"},
                   {"expires", "DURATION", "Such as 30d; by default never", .key = "expires"},
                   JSON_FLAG),
    .examples =
        EXAMPLES({"Call the service", "curl -H \"Authorization: Bearer $(berth service token "
                                      "digits)\" $url/v2/models/digits"}),
    .run = make_token,
};

const Command service_revoke_verb = {
    .name = "revoke",
    .summary = "Revoke a service's tokens, by their ids",
    .operands = "SERVICE ID...",
    .description = "Requests that are under way with them are cut off.",
    .examples = EXAMPLES({"One that has leaked", "berth service revoke digits 4"}),
    .run = revoke_tokens,
};

const Command service_try_verb = {
    .name = "try",
    .summary = "Send a service one request, and print its answer",
    .operands = "SERVICE [PATH]",
    .description = "It goes through Berth's own address, and needs no token. Exits with 1 if the "
                   "status is 400 or more.",
    .synonyms = "call curl request predict",
    .flags = FLAGS({"file", "FILE", "POST this file; - is stdin", 'f'},
                   {"type", "TYPE", "Its media type; by default as its name says"},
                   {"method", "METHOD", "Instead of GET, or with a file POST"}),
    .examples =
        EXAMPLES({"What does the model take?", "berth service try digits /v2/models/digits"},
                 {"What is in this picture?",
                  "berth service try digits /v2/models/digits/infer -f seven.png"}),
    .run = try,
};
