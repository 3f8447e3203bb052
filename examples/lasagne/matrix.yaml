# Which Theano does this network need?   gpumatrix run -f examples/lasagne/matrix.yaml
cuda: 12.4
cudnn: 8.9
theano: [0.8.2-patched, 1.0.5-patched]
gpus: T4

project:
  command: python train.py
  requirements: requirements.txt
