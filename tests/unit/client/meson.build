unit_tests += {
  'archive': [files('archive.c', 'scratch.c'), [archive_dep]],
  'arguments': [files('arguments.c'), [cli_dep]],
  'ignore': [files('ignore.c', 'scratch.c'), [cli_dep]],
  'output': [files('output.c'), [cli_dep]],
  'url': [files('url.c'), [http_client_dep]],
}
