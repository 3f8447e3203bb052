# CUDA 8.0.61, cuDNN 5.1.10, Theano 0.8.2, Python 2.7. Written by gpumatrix.
# It needs NVIDIA driver 375.26 or later on the host, and holds no driver itself.
#
#   docker build -t cuda8.0-cudnn5.1-theano0.8.2 .
#   docker run --rm --gpus all --user "$(id -u):$(id -g)" -v "$PWD:/work" -e USER -e HOME=/work cuda8.0-cudnn5.1-theano0.8.2 python my_script.py
#
# With rootless Docker, leave out --user. With Podman, build likewise, and end with:
#
#   podman run --rm --device nvidia.com/gpu=all -v "$PWD:/work" -e USER -e HOME=/work cuda8.0-cudnn5.1-theano0.8.2 python my_script.py
#
# With Apptainer, build the image elsewhere, and end with:
#
#   docker save -o image.tar cuda8.0-cudnn5.1-theano0.8.2
#   apptainer build --sandbox image docker-archive:image.tar
#   apptainer run --nv --cleanenv --contain --workdir "$(mktemp -d)" --pwd /work --home "$PWD:/work" image python my_script.py
#
# The image holds NVIDIA's software, under NVIDIA's terms.

ARG BASE=debian:bookworm-slim
ARG STACK_BASE=ubuntu:16.04
ARG CONDA_MIRROR=https://mirror.example/conda-forge
ARG NVIDIA_MIRROR=
ARG PYPI_INDEX=https://mirror.example/simple
# What each stage starts from. Name an image that has the stage's files, and they are not fetched again.
ARG INSTALLER_FROM=${BASE}
ARG CUDA_FROM=installer
ARG CUDNN_FROM=installer
ARG TOOLS_FROM=installer
ARG PYTHON_FROM=installer
ARG THEANO_FROM=for-theano

# The installer fetches the files that a lock lists, and checks each sha256. It stays out of the image.
# It takes a file from locks/NAME.files/ if it is there.
FROM --platform=linux/amd64 ${INSTALLER_FROM} AS installer
LABEL gpumatrix.stage=installer
RUN set -- ca-certificates python3 python3-zstandard; dpkg -s "$@" >/dev/null 2>&1 \
 || { apt-get update -o Acquire::Languages=none \
      && apt-get install -y --no-install-recommends -o DPkg::Options::=--force-unsafe-io "$@" \
      && apt-get clean && rm -rf /var/lib/apt/lists/*; } # gpumatrix: installer
# The certificates that the rendering host trusts, for a proxy or mirror with its own authority.
COPY ca-bundle.crt /tmp/
RUN cat /tmp/ca-bundle.crt >> /etc/ssl/certs/ca-certificates.crt
WORKDIR /build
COPY installer installer

# CUDA, less the libraries that Theano never loads.
FROM ${CUDA_FROM} AS cuda
LABEL gpumatrix.stage=cuda-8.0.61-runfile
ARG STALL_SECONDS
ARG NVIDIA_MIRROR
COPY locks/cuda-8.0.61-runfile.* ./
RUN test -d /opt/stack/cuda \
 || python3 -m installer cuda-8.0.61-runfile.json /opt/stack/cuda

# cuDNN.
FROM ${CUDNN_FROM} AS cudnn
LABEL gpumatrix.stage=cudnn-5.1.10-cuda8.0-tarball
ARG STALL_SECONDS
ARG NVIDIA_MIRROR
COPY locks/cudnn-5.1.10-cuda8.0-tarball.* ./
RUN test -d /opt/stack/cudnn \
 || python3 -m installer cudnn-5.1.10-cuda8.0-tarball.json /opt/stack/cudnn

# The suite's tools: cuobjdump reads what cards a library holds code for, and ccache saves time.
FROM ${TOOLS_FROM} AS tools
LABEL gpumatrix.stage=tools-cuobjdump12.9
ARG STALL_SECONDS
ARG CONDA_MIRROR
COPY locks/tools-cuobjdump12.9.* ./
RUN test -d /opt/stack/tools \
 || python3 -m installer tools-cuobjdump12.9.json /opt/stack/tools

# Python, with a NumPy that this Theano runs on.
FROM ${PYTHON_FROM} AS python
LABEL gpumatrix.stage=python-2.7-numpy1.16
ARG STALL_SECONDS
ARG CONDA_MIRROR
ARG PYPI_INDEX
COPY locks/python-2.7-numpy1.16.* ./
RUN test -d /opt/stack/python \
 || python3 -m installer python-2.7-numpy1.16.json /opt/stack/python

# Theano, from its source.
FROM installer AS for-theano
LABEL gpumatrix.stage=theano-0.8.2
COPY --from=python /opt/stack/python /opt/stack/python
FROM ${THEANO_FROM} AS theano
LABEL gpumatrix.stage=theano-0.8.2
ARG STALL_SECONDS
ARG PYPI_INDEX
COPY locks/theano-0.8.2.* ./
RUN test -d /opt/stack/theano \
 || python3 -m installer theano-0.8.2.json /opt/stack/theano

FROM --platform=linux/amd64 ${STACK_BASE}
USER root
# The base's own g++, which this nvcc accepts.
RUN command -v g++ \
 || { apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*; }
RUN mkdir -p /opt/stack && install -d -m 777 /var/cache/gpumatrix # gpumatrix: stack
# What most stacks share comes first.
COPY --from=tools /opt/stack/tools /opt/stack/tools
COPY --from=cuda /opt/stack/cuda /opt/stack/cuda
COPY --from=cudnn /opt/stack/cudnn /opt/stack/cudnn
COPY --from=python /opt/stack/python /opt/stack/python
COPY --from=theano /opt/stack/theano /opt/stack/theano
WORKDIR /work
COPY theanorc* /opt/stack/
COPY smoke /opt/stack/suite/smoke
ENV GPUMATRIX_STACK=/opt/stack \
    PATH=/opt/stack/python/bin:/opt/stack/cuda/bin:/opt/stack/tools/bin:/opt/stack/extras/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LD_LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/cudnn/lib:/opt/stack/libraries/lib64:/usr/local/nvidia/lib64 \
    LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/cuda/lib64/stubs:/opt/stack/cudnn/lib:/opt/stack/libraries/lib64:/opt/stack/python/lib \
    CPATH=/opt/stack/cuda/include:/opt/stack/cudnn/include:/opt/stack/libraries/include:/opt/stack/python/include \
    CUDA_ROOT=/opt/stack/cuda \
    THEANORC=/opt/stack/theanorc \
    KERAS_BACKEND=theano \
    SETUPTOOLS_USE_DISTUTILS=stdlib \
    LANG=C.UTF-8 \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_REQUIRE_CUDA="cuda>=8.0"
CMD ["python"]
