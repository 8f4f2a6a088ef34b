unit_tests += {
  'counters': [files('counters.c') + scratch, [agent_dep]],
  'findings': [files('findings.c'), [server_dep]],
  'history': [files('history.c'), [server_dep]],
  'reading-store': [files('store.c') + scratch, [server_dep]],
  'scene': [files('scene.c'), [server_dep]],
}
