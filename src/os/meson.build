os_lib = static_library('os',
  'in_root.c',
  'process.c',
  'small_file.c',
  'spawn.c',
  'thread_identity.c',
  'user_namespace.c',
  dependencies: base_dep)
os_dep = declare_dependency(link_with: os_lib, dependencies: base_dep)
