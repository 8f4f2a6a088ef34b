subdir('gpu/stand-in')
# Its tests build it with several compilers. This shows it to the linters.
executable('gpu-bystander', 'gpu/bystander.c', build_by_default: false)
# The same, for what tests/races/run links in.
static_library('races-clone', 'races/clone.c', build_by_default: false)
subdir('fuzz')
subdir('tools')

# Each folder adds {test name: [sources, dependencies]} entries.
unit_tests = {}
scratch = files('unit/scratch.c')
subdir('unit/base')
subdir('unit/checkpoint')
subdir('unit/client')
subdir('unit/dataset')
subdir('unit/diagnosis')
subdir('unit/engine')
subdir('unit/kube')
subdir('unit/labelling')
subdir('unit/monitor')
subdir('unit/node')
subdir('unit/sched')
subdir('unit/server')
subdir('unit/slurm')
subdir('unit/usage')

foreach name, parts : unit_tests
  program = executable('test-' + name, parts[0], dependencies: parts[1])
  test(name, program, protocol: 'tap', timeout: 300,
       env: {'G_TEST_SRCDIR': meson.project_source_root(),
             'G_TEST_BUILDDIR': meson.project_build_root()})
endforeach
