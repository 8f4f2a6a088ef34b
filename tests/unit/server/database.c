#include "base/error.h"
#include "base/file.h"
#include "db/dump.h"
#include "db/migrate.h"
#include "db/pool.h"
#include "db/postgres_sql.h"
#include "db/writer.h"

static const char *const schema[] = {"CREATE TABLE numbers (value BIGINT PRIMARY KEY)", NULL};

typedef struct {
    char *folder, *url;
    DbPool *readers;
    Writer *writer;
    GString *effects;
    int reads;
} Fixture;

static Writer *start_writer(Fixture *fixture)
{
    Db *db = db_open(fixture->url, DB_READ_WRITE, NULL);
    g_assert_true(db_migrate(db, schema, NULL));
    return writer_start(db, fixture, NULL);
}

static void set_up(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    fixture->folder = g_dir_make_tmp("berth-XXXXXX", NULL);
    fixture->url = g_strconcat("sqlite:", fixture->folder, "/test.db", NULL);
    fixture->writer = start_writer(fixture);
    fixture->readers = db_pool_new(fixture->url);
    fixture->effects = g_string_new("");
}

static void tear_down(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    db_pool_free(fixture->readers);
    writer_free(fixture->writer);
    tree_remove(fixture->folder, NULL);
    g_string_free(fixture->effects, true);
    g_free(fixture->folder);
    g_free(fixture->url);
}

static size_t count_visible(const Fixture *fixture)
{
    g_autoptr(Rows) rows = db_pool_query(fixture->readers, "SELECT * FROM numbers", NULL, NULL);
    return rows_count(rows);
}

static void note_effect(void *context, void *number)
{
    Fixture *fixture = context;
    g_string_append_printf(fixture->effects, "%d sees %zu; ", GPOINTER_TO_INT(number),
                           count_visible(fixture));
}

/* A negative number is stored, and then refused. */
static bool insert(Txn *txn, void *number, GError **error)
{
    txn_after_commit(txn, note_effect, number, NULL);
    return db_run(txn->db, "INSERT INTO numbers VALUES ($1)", WITH(INT(GPOINTER_TO_INT(number))),
                  error) &&
           (GPOINTER_TO_INT(number) > 0 || fail(error, ERROR_INVALID, "negative"));
}

static bool post_two(Txn *txn, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    const Fixture *fixture = txn->context;
    writer_post(fixture->writer, insert, GINT_TO_POINTER(1), NULL);
    writer_post(fixture->writer, insert, GINT_TO_POINTER(2), NULL);
    return true;
}

static bool do_nothing(Txn *txn G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED)
{
    return true;
}

static void test_waiting_changes_commit_together(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_assert_true(writer_run(fixture->writer, post_two, NULL, NULL));
    g_assert_true(writer_run(fixture->writer, do_nothing, NULL, NULL));
    g_assert_cmpstr(fixture->effects->str, ==, "1 sees 2; 2 sees 2; ");
}

static void test_a_failed_change_leaves_nothing(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    writer_post(fixture->writer, insert, GINT_TO_POINTER(1), NULL);
    g_assert_false(writer_run(fixture->writer, insert, GINT_TO_POINTER(-1), &error));
    g_assert_error(error, BERTH_ERROR, ERROR_INVALID);
    g_assert_cmpstr(fixture->effects->str, ==, "1 sees 1; ");
}

static void test_a_replaced_writer_cannot_commit(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    Writer *successor = start_writer(fixture);
    g_autoptr(GError) error = NULL;
    g_assert_false(writer_run(fixture->writer, insert, GINT_TO_POINTER(1), &error));
    g_assert_error(error, BERTH_ERROR, ERROR_UNAVAILABLE);
    g_assert_true(writer_run(successor, insert, GINT_TO_POINTER(2), NULL));
    g_assert_cmpstr(fixture->effects->str, ==, "2 sees 1; ");
    writer_free(successor);
}

static void test_migrations_run_once_and_all_or_none(Fixture *fixture,
                                                     const void *data G_GNUC_UNUSED)
{
    const char *scripts[] = {schema[0], "INSERT INTO numbers VALUES (1)", "NOT SQL", NULL};
    g_autoptr(Db) db = db_open(fixture->url, DB_READ_WRITE, NULL);
    g_assert_false(db_migrate(db, scripts, NULL));
    g_assert_cmpuint(count_visible(fixture), ==, 0);
    scripts[2] = NULL;
    g_assert_true(db_migrate(db, scripts, NULL) && db_migrate(db, scripts, NULL));
    g_assert_cmpuint(count_visible(fixture), ==, 1);
}

static void test_placeholders_go_by_number(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Rows) row = db_pool_query(fixture->readers, "SELECT $3 AS c, $1 AS a, $3 AS again",
                                        WITH(INT(G_MAXINT64), TEXT("unused"), TEXT("'")), NULL);
    g_assert_true(rows_next(row));
    g_assert_cmpint(rows_integer(row, "a"), ==, G_MAXINT64);
    g_assert_cmpstr(rows_text(row, "c"), ==, "'");
    g_assert_cmpstr(rows_text(row, "again"), ==, "'");
}

static bool loads(const Fixture *fixture, char *dump, size_t size)
{
    g_autofree char *url = g_strdup_printf("sqlite:%s/%zu.db", fixture->folder, size);
    g_autoptr(Db) db = db_open(url, DB_READ_WRITE, NULL);
    FILE *file = fmemopen(dump, size, "r");
    bool loaded = db_load(db, schema, file, NULL);
    fclose(file);
    g_autoptr(Rows) rows = db_query(db, "SELECT * FROM numbers", NULL, NULL);
    g_assert_cmpuint(rows ? rows_count(rows) : 0, ==, loaded);
    return loaded;
}

static void test_a_dump_loads_whole_or_not_at_all(Fixture *fixture, const void *data G_GNUC_UNUSED)
{
    g_assert_true(writer_run(fixture->writer, insert, GINT_TO_POINTER(7), NULL));
    g_auto(DbReader) reader = db_read(fixture->readers, NULL);
    g_autofree char *dump = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&dump, &size);
    g_assert_cmpint(db_dump(reader.db, file, NULL), >, 0);
    fclose(file);
    g_assert_true(loads(fixture, dump, size));
    for (size_t cut = 1; cut < size - 1; cut += 7) {
        g_assert_false(loads(fixture, dump, cut));
    }
}

static void *read_as_client_one(void *data)
{
    Fixture *fixture = data;
    db_read_on_behalf_of(1);
    count_visible(fixture);
    g_atomic_int_inc(&fixture->reads);
    return NULL;
}

static void test_a_greedy_reader_holds_up_only_itself(Fixture *fixture,
                                                      const void *data G_GNUC_UNUSED)
{
    DbReader held[4];
    GThread *waiting[8];
    db_read_on_behalf_of(1);
    for (size_t i = 0; i < G_N_ELEMENTS(held); i++) {
        held[i] = db_read(fixture->readers, NULL);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(waiting); i++) {
        waiting[i] = g_thread_new("greedy", read_as_client_one, fixture);
    }
    db_read_on_behalf_of(2);
    for (int i = 0; i < 100; i++) {
        g_assert_cmpuint(count_visible(fixture), ==, 0);
    }
    db_read_on_behalf_of(0);
    g_assert_cmpint(g_atomic_int_get(&fixture->reads), ==, 0);

    for (size_t i = 0; i < G_N_ELEMENTS(held); i++) {
        db_reader_return(&held[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(waiting); i++) {
        g_thread_join(waiting[i]);
    }
    g_assert_cmpint(fixture->reads, ==, G_N_ELEMENTS(waiting));
}

static void test_sql_is_rewritten_for_postgresql(Fixture *fixture G_GNUC_UNUSED,
                                                 const void *data G_GNUC_UNUSED)
{
    g_autofree char *script = postgres_rewrite_script(
        "CREATE TABLE a (b TEXT, c BIGINT REFERENCES d (e) ON DELETE CASCADE); CAST(1 AS TEXT)");
    g_assert_cmpstr(script, ==,
                    "CREATE TABLE a (b TEXT COLLATE \"C\", c BIGINT REFERENCES d (e) ON DELETE "
                    "CASCADE DEFERRABLE); CAST(1 AS TEXT)");
    g_autofree char *statement =
        postgres_rewrite_statement("SELECT lower($1), $2, '$2'", WITH(TEXT("a"), TEXT(NULL)));
    g_assert_cmpstr(statement, ==, "SELECT lower($1 COLLATE \"default\"), NULL, '$2'");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(Fixture *, const void *);
    } tests[] = {
        {"/waiting-changes-commit-together", test_waiting_changes_commit_together},
        {"/a-failed-change-leaves-nothing", test_a_failed_change_leaves_nothing},
        {"/a-replaced-writer-cannot-commit", test_a_replaced_writer_cannot_commit},
        {"/migrations-run-once-and-all-or-none", test_migrations_run_once_and_all_or_none},
        {"/placeholders-go-by-number", test_placeholders_go_by_number},
        {"/a-dump-loads-whole-or-not-at-all", test_a_dump_loads_whole_or_not_at_all},
        {"/a-greedy-reader-holds-up-only-itself", test_a_greedy_reader_holds_up_only_itself},
        {"/sql-is-rewritten-for-postgresql", test_sql_is_rewritten_for_postgresql},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_test_add(tests[i].name, Fixture, NULL, set_up, tests[i].run, tear_down);
    }
    return g_test_run();
}
