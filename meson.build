project('berth', 'c',
        version: '0.1.0',
        license: 'Apache-2.0',
        meson_version: '>= 0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-Wshadow', '-Wformat=2', '-Wvla', '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  '-D_GNU_SOURCE', '-D_DARWIN_C_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72', '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72',
  '-DBERTH_VERSION="@0@"'.format(meson.project_version()),
  language: 'c')

with_server = get_option('server')
src = include_directories('src')

threads = dependency('threads')
glib = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
jansson = dependency('jansson', version: '>= 2.13')
yaml = dependency('yaml-0.1')
curl = dependency('libcurl')
libarchive = dependency('libarchive')
wslay = cc.find_library('wslay', has_headers: 'wslay/wslay.h')

# This saves a third of a sanitized build's time. The plain one then shows any missing #include.
precompiled = []
if get_option('b_sanitize') != 'none'
  precompiled = meson.project_source_root() / 'src/base/precompiled/libraries.h'
endif

# From the bottom layer up. Each folder defines a NAME_dep.
subdir('src/base')
subdir('src/archive')
subdir('src/http')
subdir('src/slurm')
subdir('src/spec')
subdir('src/sched')
subdir('src/sim')
if with_server
  embed = find_program('scripts/embed.py')
  subdir('src/os')
  subdir('src/checkpoint')
  subdir('src/dataset')
  subdir('src/kube')
  subdir('src/db')
  subdir('src/wire')
  subdir('src/engine')
  subdir('src/launcher')
  subdir('src/gpulimit')
  subdir('src/agent')
  subdir('src/cache')
  subdir('src/check')
  subdir('web')
  subdir('src/server')
endif
subdir('src/cli')

# The programs are declared here so that they land at the top of the build folder.
berth = executable('berth', 'src/cli/main.c', dependencies: cli_dep, install: true)
link_slurm = find_program('scripts/link-slurm')
custom_target('slurm-links', output: 'slurm', command: [link_slurm, '@OUTPUT@', '../berth'],
              build_by_default: true)
meson.add_install_script(link_slurm, 'lib/berth/slurm', '../../..' / get_option('bindir') / 'berth')
if with_server
  executable('berthd', 'src/server/main.c', dependencies: server_dep, install: true)
  executable('berth-agent', 'src/agent/main.c', dependencies: agent_dep, install: true)
  executable('berth-cache', 'src/cache/main.c', dependencies: cache_dep, install: true)
  executable('berth-check', 'src/check/main.c', dependencies: check_dep, install: true)
  # It has to run in any image, and a sanitizer's runtime cannot be linked statically.
  executable('berth-launcher', launcher_sources, include_directories: src, link_args: '-static',
             override_options: ['b_sanitize=none'], install: true)
  gpulimit = shared_module('berth-gpu', gpulimit_sources, include_directories: src,
                           c_args: gpulimit_c_args, link_args: gpulimit_link_args,
                           link_depends: gpulimit_link_depends,
                           install: true, install_dir: 'lib/berth',
                           override_options: ['b_sanitize=none', 'optimization=2'])
endif

subdir('deploy')
if with_server and get_option('tests')
  subdir('bench')
  subdir('tests')
endif
