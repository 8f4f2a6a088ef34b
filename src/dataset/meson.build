dataset_needs = [os_dep, http_client_dep, dependency('gnutls')]
dataset_lib = static_library('dataset',
  'listing.c',
  'manifest.c',
  'posix.c',
  'reader.c',
  'remote.c',
  's3.c',
  's3_page.c',
  'sigv4.c',
  'source.c',
  'tap.c',
  'tree.c',
  'webhdfs.c',
  c_pch: precompiled, dependencies: dataset_needs)
dataset_dep = declare_dependency(link_with: dataset_lib, dependencies: dataset_needs)
