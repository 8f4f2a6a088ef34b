/* Usage: migrate-database URL
 * Gives a database today's tables, as berthd does before it puts anything in them. */
#include "db/migrate.h"
#include "server/embedded.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: migrate-database URL\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Db) db = db_open(argv[1], DB_READ_WRITE, &error);
    if (!db || !db_migrate(db, embedded_migrations, &error)) {
        fprintf(stderr, "migrate-database: %s\n", error->message);
        return 1;
    }
    return 0;
}
