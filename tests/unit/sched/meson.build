foreach name : ['explanations', 'order', 'placement', 'properties', 'quotas']
  unit_tests += {'sched-' + name: [files(name + '.c', 'world.c'), [sched_dep]]}
endforeach
