#include "server/images/reference.h"

#include "base/error.h"
#include "base/loopback.h"

#include <string.h>

enum {
    NAME_BYTES_MAX = 400
};

#define COMPONENT "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"

static const char name_pattern[] =
    "^(?:(?<registry>localhost(?::\\d+)?|[\\w-]+(?:\\.[\\w-]+)+(?::\\d+)?|[\\w-]+:\\d+)/)?"
    "(?<path>" COMPONENT "(?:/" COMPONENT ")*)"
    "(?<tag>:\\w[\\w.-]{0,127})?(?<digest>@sha256:[0-9a-f]{64})?$";

static char *part_of(const GMatchInfo *match, const char *name, const char *otherwise)
{
    g_autofree char *part = g_match_info_fetch_named(match, name);
    return g_strdup(part && *part ? part : otherwise);
}

char *reference_complete(const char *name, GError **error)
{
    g_autoptr(GRegex) pattern =
        g_regex_new(name_pattern, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (strlen(name) > NAME_BYTES_MAX || !g_regex_match(pattern, name, 0, &match)) {
        error_set(error, ERROR_INVALID,
                  "\"%.100s\" is not an image name; write, in lower case, one such as python:3.12",
                  name);
        return NULL;
    }
    g_autofree char *registry = part_of(match, "registry", "docker.io");
    g_autofree char *path = part_of(match, "path", "");
    g_autofree char *tag = part_of(match, "tag", ":latest");
    /* A digest says everything, and skopeo refuses a tag beside one. */
    g_autofree char *version = part_of(match, "digest", tag);
    bool official = g_str_equal(registry, "docker.io") && !strchr(path, '/');
    return g_strconcat(registry, official ? "/library/" : "/", path, version, NULL);
}

char *reference_registry(const char *reference)
{
    return g_strndup(reference, strcspn(reference, "/"));
}

bool registry_is_loopback(const char *registry)
{
    g_autofree char *host = g_strndup(registry, strcspn(registry, ":"));
    return host_is_loopback(host);
}

bool image_name_parse(const char *text, ImageName *name, GError **error)
{
    g_autofree char *well_formed = reference_complete(text, error);
    if (!well_formed) {
        return false;
    }
    const char *last = strrchr(text, '/') ?: text;
    const char *version = last + strcspn(last, ":@");
    const char *digest = strchr(version, '@');
    g_strlcpy(name->path, text, version - text + 1);
    g_strlcpy(name->digest, digest ? digest + 1 : "", sizeof name->digest);
    g_strlcpy(name->tag, digest ? digest + 1 : *version ? version + 1 : "latest", sizeof name->tag);
    g_strdelimit(name->tag, ":", '-');
    return true;
}
