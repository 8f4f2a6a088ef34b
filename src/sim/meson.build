sim_needs = [sched_dep, libarchive]
sim_lib = static_library('sim',
  'csv.c',
  'fault_trace.c',
  'figures.c',
  'goodput.c',
  'history.c',
  'pack.c',
  'proposal.c',
  'replay.c',
  'site.c',
  'timeline.c',
  'week.c',
  c_pch: precompiled, dependencies: sim_needs)
sim_dep = declare_dependency(link_with: sim_lib, dependencies: sim_needs)
