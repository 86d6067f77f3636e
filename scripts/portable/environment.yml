# The compilers and libraries of the portable build. The sysroot sets the oldest glibc that the result runs on.
channels: [conda-forge]
dependencies:
  - sysroot_linux-64=2.28
  - gxx_impl_linux-64=14.4
  - gfortran_impl_linux-64=14.4
  - cli11=2.7
  - eigen=3.4
  - fmt=10.2
  - libboost-headers=1.91
  - llvmdev=19.1
  - openblas=0.3.34=pthreads*
  - pip
  - python=3.11
  - rapidjson=1.1
  - xxhash=0.8
  - zlib=1.3
  - zstd-static=1.5
