# Builds against glibc 2.28 with the prefix that build.sh fills, and links every other library statically.
cmake_path(SET portable NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/portable)
set(prefix ${portable}/toolchain)

set(CMAKE_C_COMPILER ${prefix}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${prefix}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT "-isystem ${prefix}/include")
# libgcc_s stays shared: glibc itself loads it, and an exception cannot pass between two copies of the unwinder.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -Wl,--exclude-libs,libstdc++.a,--gc-sections,--as-needed")
endforeach()
string(APPEND CMAKE_SHARED_LINKER_FLAGS_INIT ",--no-undefined")
set(CMAKE_PREFIX_PATH ${prefix})
set(LLVM_CONFIG ${prefix}/bin/llvm-config CACHE FILEPATH "")
set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)

set(STANCHION_OPENBLAS ${portable}/libstanchion_openblas.so CACHE FILEPATH "")
set(STANCHION_NOTICES ${portable}/licences CACHE PATH "")
set(CMAKE_PROJECT_stanchion_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/archives.cmake)
