http_server_needs = [
  http_dep,
  dependency('gnutls', version: '>= 3.7'),
  dependency('libmicrohttpd', version: '>= 0.9.75'),
]
http_server_lib = static_library('http-server',
  'certificate.c',
  'listener.c',
  'refusal.c',
  'request.c',
  'server.c',
  'sockets.c',
  'tcp.c',
  'tls.c',
  c_pch: precompiled, dependencies: http_server_needs)
http_server_dep = declare_dependency(link_with: http_server_lib, dependencies: http_server_needs)
