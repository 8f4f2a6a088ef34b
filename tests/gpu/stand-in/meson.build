shared_library('nvidia-ml', 'nvml.c', 'readings.c', soversion: '1', include_directories: src,
               override_options: ['b_sanitize=none'])
