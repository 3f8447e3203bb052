# Debian's packages of a CUDA toolkit, by its version and then by the component that they make.
# Paths, sizes and checksums are from the index of Debian 11.11.
"11.2.2":
  cuda:
    - {path: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-toolkit_11.2.2-3+deb11u3_amd64.deb,
       size: 60557632, sha256: d6dda1647ca72d6c5f601b21355c631aba9849ae99cc3cfa14a7e6796eae4cb8}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/nvidia-cuda-dev_11.2.2-3+deb11u3_amd64.deb,
       size: 557460688, sha256: 412b4900e53de43f020a8d0d362f68576f8ac5433d132a3de9d2d303d67f3a96}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcudart11.0_11.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 156756, sha256: 7d4904886b6bc32ab07a18a7372505ff12ac7053e06e4a6880d64312f85de2d1}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcublas11_11.4.1.1043~11.2.2-3+deb11u3_amd64.deb,
       size: 53234392, sha256: d03497137e46fcda0fb5fb9693e14d0dc54564666f3c2be0ce4ccaeab9625928}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcublaslt11_11.4.1.1043~11.2.2-3+deb11u3_amd64.deb,
       size: 80678020, sha256: c0af95904f379643457322c4849abbe83f42e387c500407c09dcc54e7e216f21}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcurand10_11.1.1+~10.2.3.152~11.2.2-3+deb11u3_amd64.deb,
       size: 39892360, sha256: aa53a9819b6e9278ecdf2f4aafe902ef586df29786a2184bc33473760d8b06ae}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnvrtc11.2_11.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 14574832, sha256: 335b32bb91ff2ec5a2bfa6c336d8626d61f62ca8e1cd9fa554d1a899d4ccf8b7}
  libraries:
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcufft10_11.1.1+~10.4.1.152~11.2.2-3+deb11u3_amd64.deb,
       size: 106886492, sha256: 6df2d11d48cd7db12b5b71c2f70ec27fced2edc258b7572f627302b7842b6531}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcufftw10_11.1.1+~10.4.1.152~11.2.2-3+deb11u3_amd64.deb,
       size: 165032, sha256: 2ec257a14cb5312b8c692ed9d9d1467c29c1298ab7252cef41ba1a7d133bdcd9}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcusolver11_11.1.1+~11.1.0.152~11.2.2-3+deb11u3_amd64.deb,
       size: 102428844, sha256: a0aff6e3a9285ea14ad25472a804390eb6be3a6fbf2af95fea89611521fdc3ed}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libcusparse11_11.4.1.1152~11.2.2-3+deb11u3_amd64.deb,
       size: 100724760, sha256: 1c4921ea9b995cd6a2f1dbff534a0fa1bc38e2aece5415654153013b2287494e}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnvjpeg11_11.4.0.152~11.2.2-3+deb11u3_amd64.deb,
       size: 1512428, sha256: f3e1b8556dfa95863073288a5d5a0864151be02cb42025798692051848405343}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnvtoolsext1_11.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 38428, sha256: 2b5d689c8fac64116141e758a443c43f7017fc763ee0af38ef6c6d99f85d4d7e}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppc11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 163244, sha256: a25d242ad4bd67511ec354988dd8c1406f18ec04b5a449685bfadff4183173da}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppial11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 4086820, sha256: 7eadaefe31cb9b345b29af4d417d0756a38b83f1947d05efc87c1e03218b623f}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppicc11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 1981808, sha256: 9d90da7493a9390b7f7a395e6fab0f4c8c39224c093797031b59a4a215058763}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppidei11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 2138592, sha256: 8992087a9fe00da27e51301362a8b4cc79b2a09c78f793eb6f97b3ca216b2ef5}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppif11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 28828664, sha256: d7841b02c90d4bc4c9b94d18ae9d3bff7207a208ed1e619526059c288ea29b1b}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppig11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 13316560, sha256: e402d1bea63dc121e2afb6ff1a79e1396d643a4cfed76a40049cd2b3fd2ce92c}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppim11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 3009796, sha256: 1da27f0c27f2ab14f60c2d0c0551fd82f6ab210f35c219607555836912223ef8}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppist11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 10818752, sha256: 53179b10356ede6106a54c06cc6faa1e6086dabb5093fbcc8fcdb7f84f2ba79c}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppisu11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 158140, sha256: 29d4dd6c3e51d60b8935dfbb33eb27b5ca4ecc9fca8ed5e7380d8be9c5f5e597}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnppitc11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 920012, sha256: 1e3d16d7e466c9ea3dd105389188a5c34491b632325f1fff5b89a747fe0d656f}
    - {path: pool/non-free/n/nvidia-cuda-toolkit/libnpps11_11.3.2.152~11.2.2-3+deb11u3_amd64.deb,
       size: 6186420, sha256: d8cb16193e80480774e37111ffc41074e911cdec7b30ce8b1717d1d4dda921cb}
    - {path: pool/main/c/cub/libcub-dev_1.11.0-1_all.deb,
       size: 181272, sha256: b02f0a2ccb072c1095356bbbc68d77cf2577f54011321081e844eb8f08959225}
    - {path: pool/main/libt/libthrust/libthrust-dev_1.11.0-1_all.deb,
       size: 439840, sha256: b7c6031cab5138fe0881438f02f6811c18e8f977e1b61363ce0cb2c91a6ca0aa}
