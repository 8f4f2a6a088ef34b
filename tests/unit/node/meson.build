unit_tests += {
  'http-server': [files('http_server.c', 'pair.c'), [http_server_dep]],
  'link': [files('link.c', 'link_end.c', 'pair.c'), [wire_dep]],
  'segments': [files('segments.c'), [wire_dep]],
  'websocket': [files('websocket.c', 'pair.c'), [http_dep]],
}
