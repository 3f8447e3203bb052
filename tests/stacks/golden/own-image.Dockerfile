# CUDA 10.2.89, cuDNN 7.6.5.32, Theano 0.9.0, Python 2.7. Written by gpumatrix.
# It needs NVIDIA driver 440.33 or later on the host, and holds no driver itself.
#
#   docker build -t cuda10.2-cudnn7.6-theano0.9.0 .
#   docker run --rm --gpus all -v "$PWD:/work" cuda10.2-cudnn7.6-theano0.9.0 python my_script.py
#
# The image holds NVIDIA's software, under NVIDIA's terms.

ARG BASE=debian:bookworm-slim
ARG STACK_BASE=example/cuda:10.2-cudnn7-devel
ARG CONDA_MIRROR=https://mirror.example/conda-forge
ARG PYPI_INDEX=https://mirror.example/simple

# The installer fetches the files that a lock lists, and checks each sha256. It stays out of the image.
FROM --platform=linux/amd64 ${BASE} AS installer
LABEL gpumatrix.stage=build
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3 python3-zstandard \
 && rm -rf /var/lib/apt/lists/*
# The certificates that the rendering host trusts, for a proxy or mirror with its own authority.
COPY ca-bundle.crt /tmp/
RUN cat /tmp/ca-bundle.crt >> /etc/ssl/certs/ca-certificates.crt
WORKDIR /build
COPY installer installer

# cuobjdump, with which the suite reads what cards a library holds code for.
FROM installer AS tools
ARG CONDA_MIRROR
COPY locks/tools-cuobjdump12.9.json .
RUN python3 -m installer tools-cuobjdump12.9.json /opt/stack/tools

# Python, with a NumPy that this Theano runs on.
FROM installer AS python
ARG CONDA_MIRROR
COPY locks/python-2.7-numpy1.16.json .
RUN python3 -m installer python-2.7-numpy1.16.json /opt/stack/python

# Theano, from its source release.
FROM installer AS theano
COPY --from=python /opt/stack/python /opt/stack/python
ARG PYPI_INDEX
COPY locks/theano-0.9.0.json .
RUN python3 -m installer theano-0.9.0.json /opt/stack/theano

FROM --platform=linux/amd64 ${STACK_BASE}
USER root
# The base's own g++, which this nvcc accepts.
RUN command -v g++ \
 || { apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*; }
# Link the base's own CUDA and cuDNN into the stack.
COPY adopt-cuda.sh /opt/stack/
RUN sh /opt/stack/adopt-cuda.sh cudnn nvcc
# What most stacks share comes first.
COPY --from=tools /opt/stack/tools /opt/stack/tools
COPY --from=python /opt/stack/python /opt/stack/python
COPY --from=theano /opt/stack/theano /opt/stack/theano
COPY theanorc theanorc-paths /opt/stack/
COPY smoke /opt/stack/suite/smoke
ENV GPUMATRIX_STACK=/opt/stack \
    PATH=/opt/stack/python/bin:/opt/stack/cuda/bin:/opt/stack/tools/bin:/opt/stack/extras/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LD_LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/cudnn/lib:/usr/local/nvidia/lib64 \
    LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/cudnn/lib:/opt/stack/python/lib \
    CPATH=/opt/stack/cuda/include:/opt/stack/cudnn/include:/opt/stack/python/include \
    CUDA_ROOT=/opt/stack/cuda \
    THEANORC=/opt/stack/theanorc \
    KERAS_BACKEND=theano \
    LANG=C.UTF-8 \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_REQUIRE_CUDA="cuda>=10.2"
WORKDIR /work
CMD ["python"]
