# cuDNN builds. One release has an entry for each separate build of it.
#
#   cuda        the toolkits that it was built for, as leading parts of their versions
#   capability  the oldest and newest compute capability that NVIDIA supports with it
#   conda       true where conda-forge has this build
#   tarball     NVIDIA's archive: a site of toolkits.yaml, a path and its sha256
#   unverified  fields that no source has confirmed
#
# An entry with neither `conda` nor `tarball` exists, but only a user's own image can supply it.
sources:
  cuda: NVIDIA's cuDNN support matrices and container recipes; spack's cudnn/package.py
  capability: NVIDIA's cuDNN support matrices
  conda: conda-forge's linux-64 index
  tarball: nvidia-docker's history (up to 5.0), public Dockerfiles (5.1 for CUDA 7.5), spack (the rest)
entries:
  - {version: "2.0", cuda: ["6.5"], capability: ["3.0", "5.3"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v2/cudnn-6.5-linux-x64-v2.tgz,
               sha256: 4b02cb6bf9dfa57f63bfff33e532f53e2c5a12f9f1a1b46e980e626a55f380aa}}
  - {version: "3.0", cuda: ["7.0", "7.5"], capability: ["3.0", "5.3"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v3/cudnn-7.0-linux-x64-v3.0-prod.tgz,
               sha256: 98679d5ec039acfd4d81b8bfdc6a6352d6439e921523ff9909d364e706275c2b}}
  - {version: "4.0.8", cuda: ["7.0", "7.5"], capability: ["3.0", "5.3"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v4/cudnn-7.0-linux-x64-v4.0-prod.tgz,
               sha256: cd091763d5889f0efff1fbda83bade191f530743a212c6b0ecc2a64d64d94405}}
  # NVIDIA replaced this file with 4.0.8 in February 2017, so it can come only from a copy of the user's own.
  - {version: "4.0.7", cuda: ["7.0", "7.5"], capability: ["3.0", "5.3"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v4/cudnn-7.0-linux-x64-v4.0-prod.tgz,
               sha256: 4e64ef7716f20c87854b4421863328e17cce633330c319b5e13809b61a36f97d}}
  - {version: "5.0.5", cuda: ["7.5"], capability: ["3.0", "6.2"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v5/cudnn-7.5-linux-x64-v5.0-ga.tgz,
               sha256: c4739a00608c3b66a004a74fc8e721848f9112c5cb15f730c1be4964b3a23b3a}}
  - {version: "5.0.5", cuda: ["8.0"], capability: ["3.0", "6.2"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v5/cudnn-8.0-linux-x64-v5.0-ga.tgz,
               sha256: af80eb1ce0cb51e6a734b2bdc599e6d50b676eab3921e5bddfe5443485df86b6}}
  - {version: "5.1.5", cuda: ["7.5", "8.0"], capability: ["3.0", "6.2"], unverified: [capability]}
  - {version: "5.1.10", cuda: ["7.5"], capability: ["3.0", "6.2"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v5.1/cudnn-7.5-linux-x64-v5.1.tgz,
               sha256: 69ca71f7728b54b6e003393083f419b24774fecd3b08bbf41bceac9a9fe16345}}
  - {version: "5.1.10", cuda: ["8.0"], capability: ["3.0", "6.2"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v5.1/cudnn-8.0-linux-x64-v5.1.tgz,
               sha256: c10719b36f2dd6e9ddc63e3189affaa1a94d7d027e63b71c3f64d449ab0645ce}}
  - {version: "6.0.21", cuda: ["7.5"], capability: ["3.0", "6.2"], unverified: [cuda, capability]}
  - {version: "6.0.21", cuda: ["8.0"], capability: ["3.0", "6.2"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v6.0/cudnn-8.0-linux-x64-v6.0.tgz,
               sha256: 9b09110af48c9a4d7b6344eb4b3e344daa84987ed6177d5c44319732f3bb7f9c}}
  - {version: "7.0.5", cuda: ["8.0", "9.0", "9.1"], capability: ["3.0", "7.0"], unverified: [cuda, capability]}
  - {version: "7.1.3", cuda: ["8.0", "9.0", "9.2"], capability: ["3.0", "7.0"], unverified: [cuda, capability]}
  - {version: "7.1.3", cuda: ["9.1"], capability: ["3.0", "7.0"], unverified: [capability],
     tarball: {site: download, path: redist/cudnn/v7.1.3/cudnn-9.1-linux-x64-v7.1.tgz,
               sha256: dd616d3794167ceb923d706bf73e8d6acdda770751492b921ee6827cdf190228}}
  - {version: "7.2.1.38", cuda: ["8.0", "9.0", "9.2"], capability: ["3.0", "7.2"], unverified: [cuda, capability]}
  - {version: "7.3.1", cuda: ["9.0", "9.2", "10.0"], capability: ["3.0", "7.5"], unverified: [cuda, capability]}
  - {version: "7.4.2", cuda: ["9.0", "9.2", "10.0"], capability: ["3.0", "7.5"], unverified: [cuda, capability]}
  - {version: "7.5.1", cuda: ["9.0", "9.2", "10.0", "10.1"], capability: ["3.0", "7.5"]}
  - {version: "7.6.5.32", cuda: ["9.0"], capability: ["3.0", "7.2"],
     tarball: {site: download, path: redist/cudnn/v7.6.5/cudnn-9.0-linux-x64-v7.6.5.32.tgz,
               sha256: bd0a4c0090d5b02feec3f195738968690cc2470b9bc6026e6fe8ff245cd261c8}}
  - {version: "7.6.5.32", cuda: ["9.2"], capability: ["3.0", "7.2"], conda: true,
     tarball: {site: download, path: redist/cudnn/v7.6.5/cudnn-9.2-linux-x64-v7.6.5.32.tgz,
               sha256: a2a2c7a8ba7b16d323b651766ee37dcfdbc2b50d920f73f8fde85005424960e4}}
  - {version: "7.6.5.32", cuda: ["10.0"], capability: ["3.0", "7.5"], conda: true,
     tarball: {site: download, path: redist/cudnn/v7.6.5/cudnn-10.0-linux-x64-v7.6.5.32.tgz,
               sha256: 28355e395f0b2b93ac2c83b61360b35ba6cd0377e44e78be197b6b61b4b492ba}}
  - {version: "7.6.5.32", cuda: ["10.1"], capability: ["3.0", "7.5"], conda: true,
     tarball: {site: download, path: redist/cudnn/v7.6.5/cudnn-10.1-linux-x64-v7.6.5.32.tgz,
               sha256: 7eaec8039a2c30ab0bc758d303588767693def6bf49b22485a2c00bf2e136cb3}}
  - {version: "7.6.5.32", cuda: ["10.2"], capability: ["3.0", "7.5"], conda: true,
     tarball: {site: download, path: redist/cudnn/v7.6.5/cudnn-10.2-linux-x64-v7.6.5.32.tgz,
               sha256: 600267f2caaed2fd58eb214ba669d8ea35f396a7d19b94822e6b36f9f7088c20}}
  - {version: "8.0.5.39", cuda: ["10.1"], capability: ["3.0", "7.5"]}
  - {version: "8.0.5.39", cuda: ["10.2"], capability: ["3.0", "7.5"],
     tarball: {site: download, path: redist/cudnn/v8.0.5/cudnn-10.2-linux-x64-v8.0.5.39.tgz,
               sha256: 21f84c05c67bf1ec859e77c38ccd5bf154964fa1c308f449959be4c356e382f3}}
  - {version: "8.0.5.39", cuda: ["11.0"], capability: ["3.5", "8.0"], conda: true,
     tarball: {site: download, path: redist/cudnn/v8.0.5/cudnn-11.0-linux-x64-v8.0.5.39.tgz,
               sha256: 4e16ee7895deb4a8b1c194b812ba49586ef7d26902051401d3717511898a9b73}}
  - {version: "8.0.5.39", cuda: ["11.1"], capability: ["3.5", "8.6"]}
  - {version: "8.1.0.77", cuda: ["10.2"], capability: ["3.0", "7.5"], conda: true}
  - {version: "8.1.0.77", cuda: ["11"], capability: ["3.5", "8.6"], conda: true}
  - {version: "8.2.1.32", cuda: ["10.2"], capability: ["3.0", "7.5"]}
  - {version: "8.2.1.32", cuda: ["11"], capability: ["3.5", "8.6"], conda: true}
  - {version: "8.3.2.44", cuda: ["10.2"], capability: ["3.0", "7.5"]}
  - {version: "8.3.2.44", cuda: ["11"], capability: ["3.5", "8.6"], conda: true}
  - {version: "8.4.1.50", cuda: ["10.2"], capability: ["3.0", "7.5"]}
  - {version: "8.4.1.50", cuda: ["11"], capability: ["3.5", "8.6"], conda: true}
  - {version: "8.5.0", cuda: ["11"], capability: ["3.5", "8.6"]}
  - {version: "8.6.0", cuda: ["10.2", "11"], capability: ["3.5", "9.0"], unverified: [capability]}
  - {version: "8.7.0", cuda: ["11"], capability: ["3.5", "9.0"], unverified: [capability]}
  - {version: "8.8.1", cuda: ["11", "12"], capability: ["5.0", "9.0"]}
  - {version: "8.9.7.29", cuda: ["11"], capability: ["5.0", "9.0"], conda: true,
     tarball: {site: download, path: cudnn/redist/cudnn/linux-x86_64/cudnn-linux-x86_64-8.9.7.29_cuda11-archive.tar.xz,
               sha256: a3e2509028cecda0117ce5a0f42106346e82e86d390f4bb9475afc976c77402e}}
  - {version: "8.9.7.29", cuda: ["12"], capability: ["5.0", "9.0"], conda: true,
     tarball: {site: download, path: cudnn/redist/cudnn/linux-x86_64/cudnn-linux-x86_64-8.9.7.29_cuda12-archive.tar.xz,
               sha256: 475333625c7e42a7af3ca0b2f7506a106e30c93b1aa0081cd9c13efb6e21e3bb}}
  - {version: "9.2.1.18", cuda: ["11"], capability: ["5.0", "9.0"], conda: true}
  - {version: "9.7.1.26", cuda: ["11"], capability: ["5.0", "9.0"], conda: true}
  - {version: "9.8.0.87", cuda: ["11"], capability: ["5.0", "9.0"], conda: true}
  - {version: "9.9.0.52", cuda: ["11"], capability: ["5.0", "9.0"], conda: true}
  - {version: "9.10.1.4", cuda: ["11"], capability: ["5.0", "9.0"], conda: true}
  - {version: "9.2.1.18", cuda: ["12"], capability: ["5.0", "9.0"]}
  - {version: "9.7.1.26", cuda: ["12"], capability: ["5.0", "12.0"], unverified: [capability]}
  - {version: "9.8.0.87", cuda: ["12"], capability: ["5.0", "12.0"], unverified: [capability]}
  - {version: "9.9.0.52", cuda: ["12"], capability: ["5.0", "12.0"], unverified: [capability]}
  - {version: "9.10.2.21", cuda: ["12"], capability: ["5.0", "12.0"], conda: true, unverified: [capability]}
  - {version: "9.12.0.46", cuda: ["12"], capability: ["7.5", "12.1"], unverified: [capability]}
  - {version: "9.12.0.46", cuda: ["13"], capability: ["7.5", "12.1"], conda: true, unverified: [capability]}
  - {version: "9.17.0.29", cuda: ["12"], capability: ["7.5", "12.1"], unverified: [capability]}
  - {version: "9.17.0.29", cuda: ["13"], capability: ["7.5", "12.1"], conda: true, unverified: [capability]}
  - {version: "9.20.0.48", cuda: ["12"], capability: ["7.5", "12.1"], unverified: [capability]}
  - {version: "9.20.0.48", cuda: ["13"], capability: ["7.5", "12.1"], conda: true, unverified: [capability]}
