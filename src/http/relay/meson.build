http_relay_lib = static_library('http-relay', 'splice.c', 'upstream.c', dependencies: base_dep)
http_relay_dep = declare_dependency(link_with: http_relay_lib, dependencies: base_dep)
