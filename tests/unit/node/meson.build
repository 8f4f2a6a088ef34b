node_rig = files('link_end.c', 'node.c', 'pair.c')
unit_tests += {
  'agent': [files('agent.c') + node_rig, [agent_dep]],
  'checkpoints': [files('checkpoints.c') + node_rig, [agent_dep]],
  'filter': [files('filter.c'), [agent_dep]],
  'furnish': [files('furnish.c'), [agent_dep]],
  'http-server': [files('http_server.c', 'pair.c'), [http_server_dep]],
  'judgement': [files('judgement.c'), [agent_dep]],
  'launcher': [files('launcher.c') + node_rig, [agent_dep]],
  'link': [files('link.c', 'link_end.c', 'pair.c'), [wire_dep]],
  'segments': [files('segments.c'), [wire_dep]],
  'spawn': [files('spawn.c') + scratch, [os_dep]],
  'tunnels': [files('tunnels.c') + node_rig, [agent_dep]],
  'websocket': [files('websocket.c', 'pair.c'), [http_dep]],
}
