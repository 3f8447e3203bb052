# yaml-language-server: $schema=docs/matrix.schema.json
# Every combination of these lists is a cell, unless it cannot exist. docs/matrix.md has the keys.
cuda: [10.2, 11.8, 12.4]
cudnn: [none, 7.6, 8.9]
theano: [0.9.0, 1.0.5, 1.0.5-patched]
gpus: [T4, A100]
include:
  - {cuda: 12.4, cudnn: 8.9, theano: 0.9.0-patched}

profiles:
  full:
    cuda: [9.2, 10.2, 11.2, 11.8, 12.2, 12.4, 12.8, 13.0]
    cudnn: [none, 7.6, 8.9, 9]
    theano: [1.0.5, 1.0.5-patched]
    # One card for each compute capability from 3.0 on that an x86-64 host can have.
    gpus: [GTX 680, K40, K80, GTX 750 Ti, GTX 980, P100, GTX 1080 Ti, V100, T4, A100, RTX 3090, RTX 4090, H100,
           B200, B300, RTX 5090]
    include:
      - {cuda: [10.2, 11.2], cudnn: 8.1, theano: [1.0.5, 1.0.5-patched]}
      - {cuda: 10.2, cudnn: 7.6, theano: [1.0.0, 1.0.4]}
      - {cuda: 11.2, cudnn: [none, 8.1], theano: [0.8.2-patched, 0.9.0-patched]}
      - {cuda: 12.4, cudnn: [none, 8.9], theano: 0.9.0}
      - {cuda: 12.4, cudnn: none, theano: 0.8.2}
      - {cuda: [12.2, 12.4], cudnn: none, theano: 0.9.0-patched}
      - {cuda: 12.4, cudnn: none, theano: 0.8.2-patched}
      - {cuda: 12.4, cudnn: 8.9, theano: [0.8.2-patched, 0.9.0-patched]}
      - {cuda: [12.8, 13.0], cudnn: 9, theano: [0.8.2-patched, 0.9.0-patched]}
      - {cuda: 12.4, cudnn: 8.9, theano: [0.8.2-patched, 0.9.0-patched], python: 3.6}
      - {cuda: 11.8, cudnn: [none, 8.9], theano: [1.1.2, 1.1.2-patched]}
      - {cuda: 12.8, cudnn: 9, theano: 1.1.2-patched}

  # From NVIDIA's runfiles and tarballs; see docs/sources.md.
  legacy:
    cuda: [7.5, 8.0, 9.0, 9.1]
    cudnn: [none, 4, 5.1, 6, 7]
    theano: [0.7.0, 0.8.2, 0.9.0, 1.0.5]
    gpus: [K40, GTX 980, GTX 1080, V100]
    include: []
