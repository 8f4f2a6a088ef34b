db_needs = [base_dep, dependency('sqlite3', version: '>= 3.35')]
db_lib = static_library('db', 'db.c', 'migrate.c', 'pool.c', 'rows.c', 'writer.c',
                        dependencies: db_needs)
db_dep = declare_dependency(link_with: db_lib, dependencies: db_needs)
