#include "server/ssh/keys.h"

#include "base/error.h"
#include "base/file.h"

#include <stdio.h>

enum {
    RSA_BITS_MIN = 2048
};

char *key_line(ssh_key key)
{
    char *base64 = NULL;
    if (ssh_pki_export_pubkey_base64(key, &base64) != SSH_OK) {
        return NULL;
    }
    char *line = g_strconcat(ssh_key_type_to_char(ssh_key_type(key)), " ", base64, NULL);
    ssh_string_free_char(base64);
    return line;
}

char *key_check(const PublicKey *key, GError **error)
{
    int bits = public_key_rsa_bits(key);
    if (g_str_equal(key->type, "ssh-rsa") && bits < RSA_BITS_MIN) {
        error_set(error, ERROR_INVALID,
                  "an RSA key of %d bits is too weak; make another with \"ssh-keygen -t ed25519\"",
                  bits);
        return NULL;
    }
    g_autoptr(SshKey) imported = NULL;
    ssh_pki_import_pubkey_base64(key->base64, ssh_key_type_from_name(key->type), &imported);
    char *line = imported ? key_line(imported) : NULL;
    if (!line) {
        error_set(error, ERROR_INVALID, "the key is damaged; copy the whole .pub file again");
    }
    return line;
}

/* libssh 0.9 can give an Ed25519 key only as a file, which is then written again to be durable. */
static bool make_own(const char *path, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".draft", NULL);
    g_autoptr(SshKey) key = NULL;
    if (ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key) != SSH_OK ||
        ssh_pki_export_privkey_file(key, NULL, NULL, NULL, draft) != SSH_OK) {
        return fail_errno(error, "cannot write %s", draft);
    }
    size_t size = 0;
    g_autofree char *text = file_read(draft, PUBLIC_KEYS_BYTES_MAX, &size, error);
    remove(draft);
    return text && file_write(path, text, size, 0600, error);
}

ssh_key key_load_own(const char *path, GError **error)
{
    ssh_key key = NULL;
    if ((g_file_test(path, G_FILE_TEST_EXISTS) || make_own(path, error)) &&
        ssh_pki_import_privkey_file(path, "", NULL, NULL, &key) != SSH_OK) {
        error_set(error, ERROR_INVALID,
                  "%s is not an SSH host key; restore it, or remove it to have another made", path);
    }
    return key;
}
