unit_tests += {
  'archive': [files('archive.c') + scratch, [archive_dep]],
  'arguments': [files('arguments.c'), [cli_dep]],
  'blame': [files('blame.c'), [cli_dep]],
  'ignore': [files('ignore.c') + scratch, [cli_dep]],
  'output': [files('output.c'), [cli_dep]],
  'slurm-display': [files('slurm_display.c'), [slurm_dep]],
  'slurm-listings': [files('slurm_listings.c'), [cli_dep]],
  'url': [files('url.c'), [http_client_dep]],
}
