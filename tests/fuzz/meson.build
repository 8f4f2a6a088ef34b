fuzz_targets = files('agent.c', 'dataset_manifest.c', 'image_manifest.c', 'job_spec.c',
                     'json_lines.c', 'labels.c', 'link.c', 'main.c', 'node.c', 'output.c',
                     'peers.c', 'site.c', 'slurm.c', 'stand_in_engine.c', 'sweep.c', 'texts.c',
                     '../unit/node/pair.c')

# These are compiled again, to show libFuzzer its way. All else is the server's own.
parsers = {
  'base': ['clock', 'csv_reader', 'document', 'fields', 'units', 'worker_id', 'yaml_json'],
  'checkpoint': ['contents'],
  'dataset': ['manifest', 's3_page', 'source'],
  'engine/image': ['manifest'],
  'http': ['range', 'relay/upstream'],
  'server': ['checkpoints/commit', 'diagnosis/condition', 'faults/cards', 'images/reference',
             'monitor/blocks', 'monitor/sample', 'progress/number_line', 'runner/member',
             'runner/saving', 'runner/vigil', 'ssh/files/sftp_packet', 'sweeps/space',
             'usage/calendar'],
  'server/labelling/formats': ['class_table', 'coco', 'format', 'image_header', 'label_set',
                               'shape', 'shape_json', 'voc', 'yolo'],
  'slurm': ['array', 'binding', 'demand', 'dependency', 'export', 'format', 'hostlist',
            'job_choice', 'multi_prog', 'options', 'pattern', 'script', 'step', 'values'],
  'spec': ['blueprint', 'build', 'dataset', 'job_spec', 'mounts', 'parameters', 'public_key',
           'roles', 'slurm', 'values', 'variables', 'version_name', 'volume'],
  'wire': ['channel', 'frames', 'link', 'reading', 'receipt', 'record', 'stint'],
}

if not get_option('b_sanitize').contains('address') or cc.get_id() != 'clang'
  # This shows them to the linters.
  static_library('fuzz-targets', fuzz_targets, dependencies: server_dep, build_by_default: false)
  subdir_done()
endif

foreach folder, names : parsers
  foreach name : names
    fuzz_targets += files('../../src' / folder / name + '.c')
  endforeach
endforeach
fuzz = executable('fuzz', fuzz_targets, dependencies: server_dep, c_args: '-fsanitize=fuzzer',
                  link_args: '-fsanitize=fuzzer')

foreach name : ['agent', 'amounts', 'app-answer', 'checkpoint-contents', 'dataset-manifest',
                'dataset-source', 'frames', 'image-header', 'image-manifest', 'job-output',
                'job-spec', 'labels', 'link', 'pasted-text', 'sbatch', 'sftp-packet', 'slurm-words',
                'sweep', 'table']
  test('fuzz-' + name, find_program('run'), args: [name, '--brief'], depends: fuzz, timeout: 300,
       env: {'BERTH_BUILD': meson.project_build_root()})
endforeach
