# These run in jobs, beside a preloaded library, where the sanitizers' runtimes are not wanted.
plain = {'include_directories': src, 'dependencies': threads,
         'override_options': ['b_sanitize=none', 'optimization=2']}

# Like NVIDIA's libraries, they call their own functions whatever else is loaded.
shared_library('nvidia-ml', 'nvml.c', 'readings.c', 'processes.c', 'books.c', soversion: '1',
               link_args: '-Wl,-Bsymbolic', kwargs: plain)
stand_in_driver = shared_library(
  'cuda', 'driver.c', 'driver_memory.c', 'driver_modules.c', 'driver_work.c', 'books.c', 'ptx.c',
  soversion: '1',
  c_args: '-Wno-unused-parameter',
  link_args: ['-Wl,-Bsymbolic', '-lm'], kwargs: plain)

client_sources = ['client.c', 'client_memory.c']
executable('gpu-client', client_sources, build_rpath: '$ORIGIN', kwargs: plain)
executable('gpu-client-linked', client_sources, c_args: '-DLINKED', link_with: stand_in_driver,
           kwargs: plain)
