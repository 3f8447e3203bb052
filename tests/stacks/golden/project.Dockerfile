# CUDA 12.4.1, no cuDNN, Theano 1.0.5, Python 3.8. Written by gpumatrix.
# It needs NVIDIA driver 550.54.14 or later on the host, and holds no driver itself.
#
#   docker build -t cuda12.4-nocudnn-theano1.0.5 .
#   cp -Ru --backup=numbered project/. work
#   docker run --rm --gpus all --user "$(id -u):$(id -g)" -v "$PWD/work:/work" -e USER -e HOME=/work cuda12.4-nocudnn-theano1.0.5
#
# What the command writes is kept in work/, and is yours.
# With rootless Docker, leave out --user. With Podman, build likewise, and end with:
#
#   podman run --rm --device nvidia.com/gpu=all -v "$PWD/work:/work" -e USER -e HOME=/work cuda12.4-nocudnn-theano1.0.5
#
# With Apptainer, build the image elsewhere, and end with:
#
#   docker save -o image.tar cuda12.4-nocudnn-theano1.0.5
#   apptainer build --sandbox image docker-archive:image.tar
#   apptainer run --nv --cleanenv --contain --workdir "$(mktemp -d)" --pwd /work --home "$PWD/work:/work" image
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
ARG EXTRAS_FROM=for-extras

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
LABEL gpumatrix.stage=python-3.8-numpy1.21-pygpu0.7.6
ARG STALL_SECONDS
ARG CONDA_MIRROR
ARG PYPI_INDEX
COPY locks/python-3.8-numpy1.21-pygpu0.7.6.* ./
RUN test -d /opt/stack/python \
 || python3 -m installer python-3.8-numpy1.21-pygpu0.7.6.json /opt/stack/python

# Theano, from its source.
FROM installer AS for-theano
LABEL gpumatrix.stage=theano-1.0.5
COPY --from=python /opt/stack/python /opt/stack/python
FROM ${THEANO_FROM} AS theano
LABEL gpumatrix.stage=theano-1.0.5
ARG STALL_SECONDS
ARG PYPI_INDEX
COPY locks/theano-1.0.5.* ./
RUN test -d /opt/stack/theano \
 || python3 -m installer theano-1.0.5.json /opt/stack/theano

# The project's own packages.
FROM installer AS for-extras
LABEL gpumatrix.stage=extras-python-3.8-numpy1.21-pygpu0.7.6-theano1.0.5-10198a98
COPY --from=toolchain /opt/stack/toolchain /opt/stack/toolchain
COPY --from=python /opt/stack/python /opt/stack/python
COPY --from=theano /opt/stack/theano /opt/stack/theano
FROM ${EXTRAS_FROM} AS extras
LABEL gpumatrix.stage=extras-python-3.8-numpy1.21-pygpu0.7.6-theano1.0.5-10198a98
ARG STALL_SECONDS
ARG PYPI_INDEX
COPY locks/extras-python-3.8-numpy1.21-pygpu0.7.6-theano1.0.5-10198a98.* ./
ENV PATH=/opt/stack/toolchain/bin:$PATH CPATH=/opt/stack/python/include
RUN test -d /opt/stack/extras \
 || python3 -m installer extras-python-3.8-numpy1.21-pygpu0.7.6-theano1.0.5-10198a98.json /opt/stack/extras

FROM --platform=linux/amd64 ${BASE}
RUN mkdir -p /opt/stack && install -d -m 777 /var/cache/gpumatrix # gpumatrix: stack
# What most stacks share comes first.
COPY --from=tools /opt/stack/tools /opt/stack/tools
COPY --from=toolchain /opt/stack/toolchain /opt/stack/toolchain
COPY --from=python /opt/stack/python /opt/stack/python
COPY --from=cuda /opt/stack/cuda /opt/stack/cuda
COPY --from=theano /opt/stack/theano /opt/stack/theano
COPY --from=extras /opt/stack/extras /opt/stack/extras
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
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    NVIDIA_REQUIRE_CUDA="cuda>=12.4"
ENV MPLBACKEND="agg"
ENV GPUMATRIX_PRESETS="float32"
COPY project .
RUN find . -type d -exec chmod a+w {} +
CMD ["python", "train.py"]
