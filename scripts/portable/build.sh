#!/bin/bash
# Leaves in build/dist a tarball and a wheel that need only glibc 2.28.
# It needs micromamba, and the packages that `make` installs.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$PWD/build/portable
prefix=$work/toolchain
build=$work/cmake
dist=$PWD/build/dist
# Otherwise the solver may choose builds for this machine's processor.
export CONDA_OVERRIDE_ARCHSPEC=x86_64

install_toolchain() {
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --file scripts/portable/environment.yml
  # This file makes the compiler write the prefix into every search path.
  rm "$prefix"/lib/gcc/*/*/specs
  # conda-forge has no static SUNDIALS. The system's calls only functions that glibc has long had.
  ln -s /usr/include/{cvode,ida,nvector,sundials,sunmatrix} "$prefix/include/"
  ln -s /usr/lib/x86_64-linux-gnu/libsundials_{cvode,ida}.a "$prefix/lib/"
  "$prefix/bin/python" -m pip install --quiet --root-user-action=ignore --constraint .ci/requirements.txt \
    auditwheel==6.8.2 nanobind nanobind-backend scikit-build-core
  cp scripts/portable/environment.yml "$prefix/"
}

# Only the routines that the engine names, under a name that no other package's OpenBLAS has.
link_openblas() {
  local routines
  mapfile -t routines < <(grep -oP '(?<=")(\w+_|openblas_\w+)(?=")' src/linalg/lapack.cpp)
  echo "{ global: ${routines[*]/%/;} local: *; };" >"$work/openblas.map"
  "$prefix/bin/x86_64-conda-linux-gnu-gcc" -shared -s -o "$work/libstanchion_openblas.so" \
    "${routines[@]/#/-Wl,--require-defined=}" -Wl,--version-script="$work/openblas.map",--gc-sections,--no-undefined \
    "$prefix/lib/libopenblas.a" -l:libgfortran.a -lm -pthread
}

collect_licences() {
  local package unpacked
  rm -rf "$work/licences"
  mkdir -p "$work"/licences/{gcc,nanobind,sundials}
  for package in cli11 eigen fmt libboost-headers llvmdev openblas rapidjson xxhash zlib zstd-static; do
    unpacked=$(grep -oP '"extracted_package_dir": "\K[^"]+' "$prefix/conda-meta/$package"-[0-9]*.json)
    cp -r "$unpacked/info/licenses" "$work/licences/$package"
  done
  cp "$prefix/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" "$work/licences/gcc/"
  cp "$prefix"/lib/python3.11/site-packages/nanobind-*/licenses/LICENSE "$work/licences/nanobind/"
  cp /usr/share/doc/libsundials-dev/copyright "$work/licences/sundials/"
}

build_wheel() {
  rm -rf "$work/wheel"
  "$prefix/bin/python" -m pip wheel --verbose --no-deps --no-build-isolation --wheel-dir "$work/wheel" \
    --config-settings=build-dir="$build" \
    --config-settings=cmake.define.CMAKE_TOOLCHAIN_FILE="$PWD/scripts/portable/toolchain.cmake" .
  PATH=$prefix/bin:$PATH auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$dist" "$work"/wheel/*
}

# From the wheel's own objects.
build_tarball() {
  local name
  name=stanchion-$(grep -oP '^CMAKE_PROJECT_VERSION:STATIC=\K.*' "$build/CMakeCache.txt")-linux-x86_64
  rm -rf "${work:?}/$name"
  cmake --install "$build" --strip --prefix "$work/$name" --component runtime
  cmake --install "$build" --prefix "$work/$name" --component development
  # The wheel's library also searches NVIDIA's wheels. From a tarball, those paths would lead out of the tree.
  "$prefix/bin/patchelf" --set-rpath \$ORIGIN "$work/$name/lib/libstanchion.so"
  tar --create --gzip --owner=0 --group=0 --file "$dist/$name.tar.gz" --directory "$work" "$name"
}

rm -rf "$dist"
mkdir -p "$work" "$dist"
cmp --silent {scripts/portable,"$prefix"}/environment.yml || install_toolchain
link_openblas
collect_licences
build_wheel
build_tarball
ls -l "$dist"
