sched_lib = static_library('sched', 'resources.c', 'scheduler.c', dependencies: base_dep)
sched_dep = declare_dependency(link_with: sched_lib, dependencies: base_dep)
