executable('list-dataset', 'list_dataset.c', dependencies: dataset_dep)
executable('read-commands', 'read_commands.c', dependencies: cli_dep)
executable('migrate-database', 'migrate_database.c', dependencies: server_dep)
