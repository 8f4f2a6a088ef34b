unit_tests += {
  'documents': [files('documents.c'), [base_dep]],
  'files': [files('files.c'), [base_dep]],
  'units': [files('units.c'), [base_dep]],
}
