#include "http/server/refusal.h"

#include "base/json.h"
#include "http/status.h"

#include <string.h>

typedef struct {
    int count;
    const char *value;
} Header;

typedef struct {
    Header host, length, encoding;
    bool malformed;
} Framing;

/* RFC 9110, section 5.6.2. */
static bool is_token(const char *text)
{
    static const char allowed[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~";
    return *text && text[strspn(text, allowed)] == '\0';
}

static void note_if_named(Header *header, const char *wanted, const char *name, const char *value)
{
    if (g_ascii_strcasecmp(name, wanted) == 0) {
        header->count++;
        header->value = value;
    }
}

static enum MHD_Result note_header(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                   const char *name, const char *value)
{
    Framing *framing = data;
    if (!is_token(name) || !value || strchr(value, '\r')) {
        framing->malformed = true;
        return MHD_NO;
    }
    note_if_named(&framing->host, MHD_HTTP_HEADER_HOST, name, value);
    note_if_named(&framing->length, MHD_HTTP_HEADER_CONTENT_LENGTH, name, value);
    note_if_named(&framing->encoding, MHD_HTTP_HEADER_TRANSFER_ENCODING, name, value);
    return MHD_YES;
}

bool refusal_check_framing(struct MHD_Connection *connection, const char *version, int64_t *length,
                           GError **error)
{
    Framing framing = {.length.value = "0"};
    MHD_get_connection_values(connection, MHD_HEADER_KIND, note_header, &framing);
    bool http_1_0 = g_str_equal(version, MHD_HTTP_VERSION_1_0);
    guint64 declared = 0;
    if (framing.malformed) {
        return fail(error, ERROR_INVALID,
                    "a header has a character that HTTP does not allow there");
    }
    if (framing.host.count > 1 || (framing.host.count == 0 && !http_1_0)) {
        return fail(error, ERROR_INVALID, "a request needs exactly one Host header");
    }
    if (framing.length.count + framing.encoding.count > 1) {
        return fail(error, ERROR_INVALID,
                    "the body's length is ambiguous; send one Content-Length or one "
                    "Transfer-Encoding");
    }
    if (framing.encoding.value &&
        (http_1_0 || g_ascii_strcasecmp(framing.encoding.value, "chunked") != 0)) {
        return fail(error, ERROR_INVALID, "Transfer-Encoding can only be chunked, over HTTP/1.1");
    }
    if (!g_ascii_string_to_unsigned(framing.length.value, 10, 0, INT64_MAX, &declared, NULL)) {
        return fail(error, ERROR_INVALID, "Content-Length must be a number of bytes");
    }
    *length = framing.encoding.value ? -1 : (int64_t)declared;
    return true;
}

char *refusal_body(ErrorCode code, const char *message)
{
    g_autoptr(json_t) body =
        json_pack("{s:{s:s, s:s}}", "error", "code", http_error_name(code), "message", message);
    return json_encode(body);
}
