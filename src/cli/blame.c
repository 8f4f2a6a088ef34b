#include "cli/blame.h"

#include <glib.h>
#include <string.h>

const char *blame_skip_line(const char *message)
{
    if (!g_str_has_prefix(message, "line ")) {
        return message;
    }
    const char *number = message + strlen("line ");
    const char *end = number + strspn(number, G_CSET_DIGITS);
    return end > number && g_str_has_prefix(end, ": ") ? end + strlen(": ") : message;
}

char *blame_find_key(const char *message, const char **complaint)
{
    const char *key = blame_skip_line(message), *end = key;
    /* An unknown key is blamed as the user spelt it, in any script. */
    while (g_ascii_isalnum(*end) || (guchar)*end >= 0x80 || (*end && strchr("_.-", *end))) {
        end++;
    }
    if (end == key || !g_str_has_prefix(end, ": ")) {
        return NULL;
    }
    if (complaint) {
        *complaint = end + strlen(": ");
    }
    return g_strndup(key, end - key);
}
