# CUDA 12.4.1, no cuDNN, Theano 0.9.0-patched, Python 2.7. Written by gpumatrix.
# It needs NVIDIA driver 550.54.14 or later on the host, and holds no driver itself.
#
#   docker build -t cuda12.4-nocudnn-theano0.9.0-patched .
#   docker run --rm --gpus all --user "$(id -u):$(id -g)" -v "$PWD:/work" -e USER -e HOME=/work cuda12.4-nocudnn-theano0.9.0-patched python my_script.py
#
# With rootless Docker, leave out --user. With Podman, build likewise, and end with:
#
#   podman run --rm --device nvidia.com/gpu=all -v "$PWD:/work" -e USER -e HOME=/work cuda12.4-nocudnn-theano0.9.0-patched python my_script.py
#
# With Apptainer, build the image elsewhere, and end with:
#
#   docker save -o image.tar cuda12.4-nocudnn-theano0.9.0-patched
#   apptainer build --sandbox image docker-archive:image.tar
#   apptainer run --nv --cleanenv --contain --workdir "$(mktemp -d)" --pwd /work --home "$PWD:/work" image python my_script.py
#
# The image holds NVIDIA's software, under NVIDIA's terms.

ARG BASE=debian:bookworm-slim
ARG CONDA_MIRROR=https://mirror.example/conda-forge
ARG PYPI_INDEX=https://mirror.example/simple
# What each stage starts from. Name an image that has the stage's files, and they are not fetched again.
ARG INSTALLER_FROM=${BASE}
ARG TOOLS_FROM=installer
ARG TOOLCHAIN_FROM=installer
ARG CUDA_FROM=installer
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

# The suite's tools: cuobjdump reads what cards a library holds code for, and ccache saves time.
FROM ${TOOLS_FROM} AS tools
LABEL gpumatrix.stage=tools-cuobjdump12.9
ARG STALL_SECONDS
ARG CONDA_MIRROR
COPY locks/tools-cuobjdump12.9.* ./
RUN test -d /opt/stack/tools \
 || python3 -m installer tools-cuobjdump12.9.json /opt/stack/tools

# The C++ compiler. Theano compiles as it runs.
FROM ${TOOLCHAIN_FROM} AS toolchain
LABEL gpumatrix.stage=toolchain-gcc11
ARG STALL_SECONDS
ARG CONDA_MIRROR
COPY locks/toolchain-gcc11.* ./
RUN test -d /opt/stack/toolchain \
 || python3 -m installer toolchain-gcc11.json /opt/stack/toolchain

# CUDA, less the libraries that Theano never loads.
FROM ${CUDA_FROM} AS cuda
LABEL gpumatrix.stage=cuda-12.4.1
ARG STALL_SECONDS
ARG CONDA_MIRROR
COPY locks/cuda-12.4.1.* ./
RUN test -d /opt/stack/cuda \
 || python3 -m installer cuda-12.4.1.json /opt/stack/cuda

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
LABEL gpumatrix.stage=theano-0.9.0
COPY --from=python /opt/stack/python /opt/stack/python
FROM ${THEANO_FROM} AS theano
LABEL gpumatrix.stage=theano-0.9.0
ARG STALL_SECONDS
ARG PYPI_INDEX
COPY locks/theano-0.9.0.* ./
COPY patches patches
RUN test -d /opt/stack/theano \
 || python3 -m installer theano-0.9.0.json /opt/stack/theano --patches patches

FROM --platform=linux/amd64 ${BASE}
RUN mkdir -p /opt/stack && install -d -m 777 /var/cache/gpumatrix # gpumatrix: stack
# What most stacks share comes first.
COPY --from=tools /opt/stack/tools /opt/stack/tools
COPY --from=toolchain /opt/stack/toolchain /opt/stack/toolchain
COPY --from=cuda /opt/stack/cuda /opt/stack/cuda
COPY --from=python /opt/stack/python /opt/stack/python
COPY --from=theano /opt/stack/theano /opt/stack/theano
WORKDIR /work
COPY theanorc* /opt/stack/
COPY smoke /opt/stack/suite/smoke
ENV GPUMATRIX_STACK=/opt/stack \
    PATH=/opt/stack/python/bin:/opt/stack/toolchain/bin:/opt/stack/cuda/bin:/opt/stack/tools/bin:/opt/stack/extras/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LD_LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/libraries/lib64:/opt/stack/toolchain/lib:/usr/local/nvidia/lib64 \
    LIBRARY_PATH=/opt/stack/cuda/lib64:/opt/stack/cuda/lib64/stubs:/opt/stack/libraries/lib64:/opt/stack/python/lib \
    CPATH=/opt/stack/cuda/include:/opt/stack/libraries/include:/opt/stack/python/include \
    CUDA_ROOT=/opt/stack/cuda \
    THEANORC=/opt/stack/theanorc \
    KERAS_BACKEND=theano \
    SETUPTOOLS_USE_DISTUTILS=stdlib \
    LANG=C.UTF-8 \
    GPUMATRIX_CELL_WITH_CUDNN=cuda12.4-cudnn8.9-theano0.9.0-patched \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_REQUIRE_CUDA="cuda>=12.4"
CMD ["python"]
