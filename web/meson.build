console_assets = custom_target('console',
  input: ['build.js', 'package-lock.json'], output: 'assets.c', depfile: 'assets.d',
  command: ['sh', '-c', '"$0" && "$@"', find_program('../scripts/install-web-packages'),
            find_program('node', 'nodejs', version: '>= 18'), '@INPUT0@', '@OUTPUT@', '@DEPFILE@'])
