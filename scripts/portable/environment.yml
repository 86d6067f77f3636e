# The compilers and libraries of the portable build. The sysroot sets the oldest glibc that the result runs on, and
# Python is the oldest that the wheel serves.
channels: [conda-forge]
dependencies:
  - sysroot_linux-64=2.28
  - gxx_impl_linux-64=16.2
  - gfortran_impl_linux-64=16.2
  - cli11=2.7
  - eigen=5.0
  - fmt=12.2
  - libboost-devel=1.91
  - llvmdev=22.1
  - openblas=0.3.34=pthreads*
  - patchelf=0.19
  - pip
  - python=3.11
  - rapidjson=1.1.0.post20250205
  - xxhash=0.8
  - zlib=1.3
  - zstd-static=1.5
