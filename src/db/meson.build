db_needs = [base_dep, dependency('sqlite3', version: '>= 3.35'),
            dependency('libpq', version: '>= 12', include_type: 'system')]
db_lib = static_library('db',
  'db.c',
  'dump.c',
  'like.c',
  'migrate.c',
  'pool.c',
  'postgres.c',
  'postgres_sql.c',
  'rows.c',
  'sqlite.c',
  'writer.c',
  c_pch: precompiled, dependencies: db_needs)
db_dep = declare_dependency(link_with: db_lib, dependencies: db_needs)
