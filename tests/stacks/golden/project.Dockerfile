# CUDA 12.4.1, no cuDNN, Theano 1.0.5, Python 3.8. Written by gpumatrix.
# It needs NVIDIA driver 550.54.14 or later on the host, and holds no driver itself.
#
#   docker build -t cuda12.4-nocudnn-theano1.0.5 .
#   docker run --rm --gpus all cuda12.4-nocudnn-theano1.0.5
#
# The image holds NVIDIA's software, under NVIDIA's terms.

ARG BASE=debian:bookworm-slim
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

# The C++ compiler. Theano compiles as it runs.
FROM installer AS toolchain
ARG CONDA_MIRROR
COPY locks/toolchain-gcc11.json .
RUN python3 -m installer toolchain-gcc11.json /opt/stack/toolchain

# CUDA, less the libraries that Theano never loads.
FROM installer AS cuda
ARG CONDA_MIRROR
COPY locks/cuda-12.4.1.json .
RUN python3 -m installer cuda-12.4.1.json /opt/stack/cuda

# Python, with a NumPy that this Theano runs on.
FROM installer AS python
ARG CONDA_MIRROR
COPY locks/python-3.8-numpy1.21-pygpu0.7.6.json .
RUN python3 -m installer python-3.8-numpy1.21-pygpu0.7.6.json /opt/stack/python

# Theano, from its source release.
FROM installer AS theano
COPY --from=python /opt/stack/python /opt/stack/python
ARG PYPI_INDEX
COPY locks/theano-1.0.5.json .
RUN python3 -m installer theano-1.0.5.json /opt/stack/theano

# The project's own packages.
FROM installer AS extras
COPY --from=toolchain /opt/stack/toolchain /opt/stack/toolchain
COPY --from=python /opt/stack/python /opt/stack/python
COPY --from=theano /opt/stack/theano /opt/stack/theano
ARG PYPI_INDEX
COPY locks/extras-python-3.8-numpy1.21-pygpu0.7.6-theano1.0.5-10198a98.json .
ENV PATH=/opt/stack/toolchain/bin:$PATH CPATH=/opt/stack/python/include
RUN python3 -m installer extras-python-3.8-numpy1.21-pygpu0.7.6-theano1.0.5-10198a98.json /opt/stack/extras

FROM --platform=linux/amd64 ${BASE}
# What most stacks share comes first.
COPY --from=tools /opt/stack/tools /opt/stack/tools
COPY --from=toolchain /opt/stack/toolchain /opt/stack/toolchain
COPY --from=cuda /opt/stack/cuda /opt/stack/cuda
COPY --from=python /opt/stack/python /opt/stack/python
COPY --from=theano /opt/stack/theano /opt/stack/theano
COPY --from=extras /opt/stack/extras /opt/stack/extras
COPY theanorc theanorc-paths /opt/stack/
COPY smoke /opt/stack/suite/smoke
ENV GPUMATRIX_STACK=/opt/stack \
    PATH=/opt/stack/python/bin:/opt/stack/toolchain/bin:/opt/stack/cuda/bin:/opt/stack/tools/bin:/opt/stack/extras/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LD_LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/toolchain/lib:/usr/local/nvidia/lib64 \
    LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/python/lib \
    CPATH=/opt/stack/cuda/include:/opt/stack/python/include \
    CUDA_ROOT=/opt/stack/cuda \
    THEANORC=/opt/stack/theanorc \
    KERAS_BACKEND=theano \
    LANG=C.UTF-8 \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_REQUIRE_CUDA="cuda>=12.4"
WORKDIR /work
COPY project .
CMD ["python", "train.py"]
