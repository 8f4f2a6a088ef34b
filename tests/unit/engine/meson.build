foreach name : ['cdi', 'container', 'host_etc', 'layer', 'lifecycle', 'network']
  unit_tests += {'engine-' + name: [files(name + '.c') + scratch, [engine_dep]]}
endforeach
