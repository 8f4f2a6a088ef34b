# What `meson install` puts beside the programs.
fs = import('fs')
datadir = get_option('datadir')
docdir = datadir / 'doc/berth'

# berth writes its own manual pages and completions, so a cross build that cannot run it has none.
if meson.can_run_host_binaries()
  custom_target('manuals', output: 'man1', command: [berth, '__manuals', '@OUTPUT@'],
                install: true, install_dir: get_option('mandir'))
  foreach shell, place : {'bash': 'bash-completion/completions/berth',
                          'fish': 'fish/vendor_completions.d/berth.fish',
                          'zsh': get_option('zsh_completions') / '_berth'}
    custom_target('completion-' + shell, output: fs.name(place), capture: true,
                  command: [berth, 'completion', shell],
                  install: true, install_dir: datadir / fs.parent(place))
  endforeach
endif

install_data('../LICENSE', install_dir: docdir)
install_subdir('../docs', install_dir: docdir)
install_subdir('../examples', install_dir: datadir / 'berth')

if with_server
  config = get_option('prefix') / get_option('sysconfdir') / 'berth/berthd.yaml'
  install_data('berth-tools', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
  install_man('man/berthd.8', 'man/berth-tools.8')
  custom_target('unit', input: 'systemd/berthd.service', output: 'berthd.service', capture: true,
                command: [find_program('sed'),
                          '-e', 's|/usr/bin|@0@|'.format(get_option('prefix') / get_option('bindir')),
                          '-e', 's|/etc/berth/berthd.yaml|@0@|'.format(config), '@INPUT@'],
                install: true, install_dir: 'lib/systemd/system')
  meson.add_install_script('install-config', meson.current_source_dir() / 'berthd.yaml', config)
endif
