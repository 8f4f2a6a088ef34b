/* Users, as other features need them. */
#pragma once

#include "base/fields.h"
#include "db/pool.h"
#include "db/writer.h"

/* Made at the first start. It is always an enabled administrator, so nobody can be locked out. */
#define FIRST_ADMINISTRATOR "admin"

/* For the name of a user or a group, in a char * slot. */
FieldReader field_account_name;

/* The whole row of the users table. */
Rows *user_find(Db *db, const char *name, GError **error);
bool user_find_id(Db *db, const char *name, int64_t *id, GError **error);

typedef struct {
    char *name;
    bool administrator;
    bool urgent; /* May give jobs that priority. */
    int64_t uid; /* 0 to have one chosen. */
    char *password_hash;
} NewUser;

bool user_insert(Txn *txn, const NewUser *user, GError **error);

/* Whether no enabled user has a password yet. */
bool users_need_setup(DbPool *readers, bool *needed, GError **error);

/* A Change that makes the first administrator unless there is one. */
Change user_ensure_first_administrator;
