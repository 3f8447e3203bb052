#!/bin/sh
# Links the CUDA toolkit of a user's own image into /opt/stack. Arguments: what else it must have (cudnn, nvcc).
set -eu

fail() {
    echo "error: this image has no $1" >&2
    exit 1
}

for cuda in "${CUDA_HOME:-/usr/local/cuda}" /usr/local/cuda /opt/cuda; do
    [ -e "$cuda/include/cuda_runtime.h" ] && [ -d "$cuda/lib64" ] && break
    cuda=
done
[ -n "$cuda" ] || fail "CUDA toolkit with headers in \$CUDA_HOME or /usr/local/cuda; use a devel image"
ln -s "$cuda" /opt/stack/cuda

# Links the files like $2 from the first of the remaining folders that has $1, into $into.
adopt() {
    wanted=$1 pattern=$2
    shift 2
    for folder; do
        if [ -e "$folder/$wanted" ]; then
            mkdir -p "$into"
            ln -s "$folder"/$pattern "$into"
            return
        fi
    done
    fail "$wanted, though the cell names a cuDNN"
}

for need; do
    if [ "$need" = nvcc ]; then
        [ -x "$cuda/bin/nvcc" ] || fail "nvcc, which Theano's old backend needs"
    else
        into=/opt/stack/cudnn/include
        adopt cudnn.h 'cudnn*.h' "$cuda/include" /usr/include /usr/local/include
        into=/opt/stack/cudnn/lib
        adopt libcudnn.so 'libcudnn*.so*' "$cuda/lib64" /usr/lib/x86_64-linux-gnu /usr/lib64 /usr/local/lib
    fi
done
