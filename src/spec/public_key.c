#include "spec/public_key.h"

#include "base/error.h"

#include <string.h>

#define BLANKS " \t\n"
#define BASE64 G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/="
#define BLOCK_BEGIN "---- BEGIN SSH2 PUBLIC KEY ----"
#define BLOCK_END "---- END SSH2 PUBLIC KEY ----"

enum {
    PARTS_MAX = 4,
    BASE64_LENGTH_MAX = 8192,
};

typedef struct {
    const char *name;
    int parts; /* With the name itself. */
} KeyType;

static const KeyType types[] = {
    {"ssh-ed25519", 2},
    {"ssh-rsa", 3},
    {"ecdsa-sha2-nistp256", 3},
    {"ecdsa-sha2-nistp384", 3},
    {"ecdsa-sha2-nistp521", 3},
    {"sk-ssh-ed25519@openssh.com", 3},
    {"sk-ecdsa-sha2-nistp256@openssh.com", 4},
};

typedef struct {
    const guchar *bytes;
    size_t size;
} Part;

static const KeyType *type_named(const void *name, size_t length)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (strlen(types[i].name) == length && memcmp(types[i].name, name, length) == 0) {
            return &types[i];
        }
    }
    return NULL;
}

/* A key is a run of parts, each after four bytes of its length. Returns how many there are, or 0
 * if the bytes do not end with the end of one. */
static int split(const guchar *bytes, size_t size, Part parts[static PARTS_MAX])
{
    int count = 0;
    for (guint32 length; size >= sizeof length && count < PARTS_MAX; count++) {
        memcpy(&length, bytes, sizeof length);
        parts[count] = (Part){bytes + sizeof length, GUINT32_FROM_BE(length)};
        if (parts[count].size > size - sizeof length) {
            return 0;
        }
        bytes += sizeof length + parts[count].size;
        size -= sizeof length + parts[count].size;
    }
    return size == 0 ? count : 0;
}

/* NULL unless it is a whole key. */
static const KeyType *type_of(const GString *base64)
{
    gsize size = 0;
    g_autofree guchar *bytes = base64->len % 4 ? NULL : g_base64_decode(base64->str, &size);
    Part parts[PARTS_MAX];
    int count = split(bytes, size, parts);
    const KeyType *type = count ? type_named(parts[0].bytes, parts[0].size) : NULL;
    return type && type->parts == count ? type : NULL;
}

static void public_key_free(void *data)
{
    PublicKey *key = data;
    g_free(key->type);
    g_free(key->base64);
    g_free(key->comment);
    g_free(key);
}

static char *take_line(const char **text)
{
    size_t length = strcspn(*text, "\n");
    char *line = g_strstrip(g_strndup(*text, length));
    *text += length + ((*text)[length] == '\n');
    return line;
}

/* Takes words until they make a whole key. */
static PublicKey *take_key(const char **text, GError **error)
{
    g_autoptr(GString) base64 = g_string_new("");
    const KeyType *type = NULL;
    while (!type) {
        *text += strspn(*text, BLANKS);
        size_t length = strspn(*text, BASE64);
        if (length == 0 || base64->len + length > BASE64_LENGTH_MAX) {
            error_set(error, ERROR_INVALID,
                      "the key is cut short or damaged; copy the whole of the .pub file again");
            return NULL;
        }
        type = type_of(g_string_append_len(base64, *text, (gssize)length));
        *text += length;
    }
    PublicKey *key = g_new0(PublicKey, 1);
    key->type = g_strdup(type->name);
    key->base64 = g_strdup(base64->str);
    return key;
}

static PublicKey *take_block(const char **text, GError **error)
{
    g_autofree char *comment = NULL;
    g_free(take_line(text));
    for (bool continued = false; continued || memchr(*text, ':', strcspn(*text, "\n"));) {
        g_autofree char *header = take_line(text);
        continued = g_str_has_suffix(header, "\\");
        if (!comment && g_str_has_prefix(header, "Comment:")) {
            comment = g_strstrip(g_strdelimit(g_strdup(strchr(header, ':') + 1), "\"\\", ' '));
        }
    }
    PublicKey *key = take_key(text, error);
    if (key) {
        key->comment = g_strdup(comment ?: "");
        *text += strspn(*text, BLANKS);
        *text += g_str_has_prefix(*text, BLOCK_END) ? strlen(BLOCK_END) : 0;
    }
    return key;
}

static const char *explain_line(const char *line)
{
    if (g_str_has_prefix(line, "ssh-dss")) {
        return "DSA keys are too weak; make another with \"ssh-keygen -t ed25519\"";
    }
    if (strstr(line, "-cert-v01@openssh.com ")) {
        return "this is a certificate; give the key's own .pub file";
    }
    if (strstr(line, " AAAA")) {
        return "there is something before the key's type, and options such as from= would not be "
               "obeyed; remove it";
    }
    return "this is not an SSH public key; give a line that starts with \"ssh-ed25519\" or the "
           "like, from a file such as ~/.ssh/id_ed25519.pub";
}

static PublicKey *take_openssh(const char **text, GError **error)
{
    bool quoted = **text == '"';
    *text += quoted;
    size_t length = strcspn(*text, BLANKS);
    if (!type_named(*text, length)) {
        g_autofree char *line = take_line(text);
        error_set(error, ERROR_INVALID, "%s", explain_line(line));
        return NULL;
    }
    *text += length;
    PublicKey *key = take_key(text, error);
    if (key) {
        key->comment = take_line(text);
        g_strstrip(g_strdelimit(key->comment, quoted ? "\"" : "", ' '));
    }
    return key;
}

/* PowerShell's ">" writes UTF-16. Only a comment can have more than ASCII in it. */
static char *decode_utf16(const guchar *bytes, size_t size, bool high_first)
{
    g_autofree gunichar2 *units = g_new0(gunichar2, size / 2 + 1);
    for (size_t i = 0; i < size / 2; i++) {
        units[i] = bytes[2 * i + !high_first] << 8 | bytes[2 * i + high_first];
    }
    return g_utf16_to_utf8(units, -1, NULL, NULL, NULL) ?: g_strdup("");
}

static char *decode(const char *bytes, size_t size)
{
    bool low_first = size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || !bytes[1]);
    bool high_first = size >= 2 && (memcmp(bytes, "\xfe\xff", 2) == 0 || !bytes[0]);
    g_autofree char *utf8 = low_first || high_first
                                ? decode_utf16((const guchar *)bytes, size, high_first)
                                : g_utf8_make_valid(bytes, (gssize)size);
    GString *text = g_string_new(utf8);
    g_string_replace(text, "\ufeff", "", 0);
    g_string_replace(text, "\u00a0", " ", 0);
    g_string_replace(text, "\r\n", "\n", 0);
    g_string_replace(text, "\r", "\n", 0);
    return g_string_free(text, false);
}

GPtrArray *public_keys_parse(const char *bytes, size_t size, GError **error)
{
    g_autofree char *whole = decode(bytes, size);
    if (strstr(whole, "PRIVATE KEY-") || strstr(whole, "PRIVATE KEY -") ||
        strstr(whole, "PuTTY-User-Key-File-")) {
        error_set(error, ERROR_INVALID,
                  "this is a private key, which must stay with you; give the public one, whose "
                  "file's name ends in .pub");
        return NULL;
    }
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(public_key_free);
    for (const char *text = whole; *(text += strspn(text, BLANKS)) || keys->len == 0;) {
        if (*text == '#') {
            g_free(take_line(&text));
            continue;
        }
        PublicKey *key = g_str_has_prefix(text, BLOCK_BEGIN) ? take_block(&text, error)
                                                             : take_openssh(&text, error);
        if (!key) {
            if (keys->len) {
                g_prefix_error(error, "after key %u: ", keys->len);
            }
            return NULL;
        }
        g_ptr_array_add(keys, key);
    }
    return g_steal_pointer(&keys);
}

char *public_key_fingerprint(const char *base64)
{
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(base64, &size);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, bytes, (gssize)size);
    guint8 digest[32];
    gsize digest_size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &digest_size);
    g_autofree char *text = g_base64_encode(digest, digest_size);
    return g_strdup_printf("SHA256:%.*s", (int)strcspn(text, "="), text);
}

int public_key_rsa_bits(const PublicKey *key)
{
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(key->base64, &size);
    Part parts[PARTS_MAX];
    if (!g_str_equal(key->type, "ssh-rsa") || split(bytes, size, parts) != 3) {
        return 0;
    }
    Part modulus = parts[2];
    while (modulus.size > 1 && modulus.bytes[0] == 0) {
        modulus = (Part){modulus.bytes + 1, modulus.size - 1};
    }
    return modulus.size ? 8 * ((int)modulus.size - 1) + (int)g_bit_storage(modulus.bytes[0]) : 0;
}
