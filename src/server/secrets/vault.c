#include "server/secrets/vault.h"

#include "base/error.h"
#include "base/file.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

enum {
    NONCE_BYTES = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    TAG_BYTES = crypto_aead_xchacha20poly1305_ietf_ABYTES,
};

struct Vault {
    unsigned char key[crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
};

static bool read_key(Vault *vault, const char *key_file, GError **error)
{
    size_t size = 0;
    g_autofree char *key = file_read(key_file, 1024, &size, error);
    if (!key) {
        return false;
    }
    if (size != sizeof vault->key) {
        return fail(error, ERROR_INTERNAL, "%s is damaged; restore it from a backup", key_file);
    }
    memcpy(vault->key, key, size);
    return true;
}

static bool make_key(Vault *vault, const char *key_file, Db *db, GError **error)
{
    bool has_secrets = false;
    if (!db_any(db, "SELECT 1 FROM secrets UNION SELECT 1 FROM webhooks", NULL, &has_secrets,
                error)) {
        return false;
    }
    if (has_secrets) {
        return fail(error, ERROR_INTERNAL,
                    "%s is missing, and the stored secrets need it; restore it from a backup",
                    key_file);
    }
    crypto_aead_xchacha20poly1305_ietf_keygen(vault->key);
    return file_write(key_file, vault->key, sizeof vault->key, 0600, error);
}

Vault *vault_open(const char *key_file, Db *db, GError **error)
{
    g_autofree Vault *vault = g_new0(Vault, 1);
    bool ready = g_file_test(key_file, G_FILE_TEST_EXISTS) ? read_key(vault, key_file, error)
                                                           : make_key(vault, key_file, db, error);
    return ready ? g_steal_pointer(&vault) : NULL;
}

void vault_free(Vault *vault)
{
    sodium_memzero(vault, sizeof *vault);
    g_free(vault);
}

/* Authenticated with the value, so that a row copied to another user or name does not open. */
static char *label_of(int64_t user_id, const char *name)
{
    return g_strdup_printf("%" PRId64 "/%s", user_id, name);
}

char *vault_seal(const Vault *vault, const char *label, const char *value)
{
    size_t size = NONCE_BYTES + strlen(value) + TAG_BYTES;
    g_autofree unsigned char *box = g_malloc(size);
    randombytes_buf(box, NONCE_BYTES);
    crypto_aead_xchacha20poly1305_ietf_encrypt(
        box + NONCE_BYTES, NULL, (const unsigned char *)value, strlen(value),
        (const unsigned char *)label, strlen(label), NULL, box, vault->key);
    return g_base64_encode(box, size);
}

char *vault_unseal(const Vault *vault, const char *label, const char *sealed)
{
    gsize size = 0;
    g_autofree unsigned char *box = g_base64_decode(sealed, &size);
    g_autofree char *value = g_malloc0(size + 1);
    if (size < NONCE_BYTES + TAG_BYTES ||
        crypto_aead_xchacha20poly1305_ietf_decrypt(
            (unsigned char *)value, NULL, NULL, box + NONCE_BYTES, size - NONCE_BYTES,
            (const unsigned char *)label, strlen(label), box, vault->key) != 0) {
        return NULL;
    }
    return g_steal_pointer(&value);
}

bool vault_put(const Vault *vault, Txn *txn, int64_t user_id, const char *name, const char *value,
               GError **error)
{
    g_autofree char *label = label_of(user_id, name);
    g_autofree char *sealed = vault_seal(vault, label, value);
    return db_run(txn->db,
                  "INSERT INTO secrets (user_id, name, sealed, updated_ms) VALUES ($1, $2, $3, $4)"
                  " ON CONFLICT (user_id, name) DO UPDATE SET sealed = $3, updated_ms = $4",
                  WITH(INT(user_id), TEXT(name), TEXT(sealed), INT(txn->now_ms)), error);
}

char *vault_get(const Vault *vault, Db *db, int64_t user_id, const char *name, GError **error)
{
    g_autoptr(Rows) row =
        db_query_one(db, "SELECT sealed FROM secrets WHERE user_id = $1 AND name = $2",
                     WITH(INT(user_id), TEXT(name)), error,
                     "there is no secret %s; store it with \"berth secret create %s\"", name, name);
    if (!row) {
        return NULL;
    }
    g_autofree char *label = label_of(user_id, name);
    char *value = vault_unseal(vault, label, rows_text(row, "sealed"));
    if (!value) {
        error_set(error, ERROR_CONFLICT, "the secret %s cannot be decrypted; store it again", name);
    }
    return value;
}
