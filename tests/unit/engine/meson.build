foreach name : ['cdi', 'container', 'host_etc', 'layer', 'lifecycle', 'network']
  unit_tests += {'engine-' + name: [files(name + '.c', 'scratch.c'), [engine_dep]]}
endforeach
