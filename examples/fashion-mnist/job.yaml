# berth run -f examples/fashion-mnist/job.yaml
#
# This runs on the server's own software, so the server needs Debian's python3-torch and
# dataset-fashion-mnist. That PyTorch has no CUDA; with an image that has, add --gpus 1.
name: fashion-mnist
workdir: .
time: 30m
retries: 1
command: [/usr/bin/python3, train.py, --epochs, "3"]
