# The apps that every site has. docs/apps.md explains the keys.
apps:
  - name: jupyter
    title: JupyterLab
    command:
      - jupyter-lab
      - --no-browser
      - --ip=127.0.0.1
      - --port={port}
      - --ServerApp.port_retries=0
      - --ServerApp.allow_remote_access=True
      - --ServerApp.trust_xheaders=True
      - --LabApp.news_url=
    env: {JUPYTER_TOKEN: "{secret}"}
    credential: "Authorization: token {secret}"
    ready: /api/status
    busy_path: /api/kernels
    busy_pattern: '"execution_state": *"busy"'
    heartbeat: 0

  - name: code
    title: VS Code
    command:
      - code-server
      - --bind-addr=127.0.0.1:{port}
      - --auth=password
      - --disable-telemetry
      - --disable-update-check
      - --disable-workspace-trust
      - .
    env: {HASHED_PASSWORD: "{secret}"}
    credential: "Cookie: code-server-session={secret}"
    ready: /healthz
    heartbeat: 32

  - name: tensorboard
    title: TensorBoard
    command: [tensorboard, --logdir=., --host=127.0.0.1, "--port={port}"]
    ready: /data/environment
    heartbeat: 65536
    viewer: true
