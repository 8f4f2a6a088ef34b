/* Brings a database's schema up to date. */
#pragma once

#include "db/db.h"

/* Runs the scripts that the database has not had, all or none; script N makes version N. `scripts`
 * ends with NULL. A database from a later release is refused. */
bool db_migrate(Db *db, const char *const *scripts, GError **error);
