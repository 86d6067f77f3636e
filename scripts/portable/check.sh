#!/bin/bash
# Installs the packages of build/dist as a user would, outside the checkout, and runs tests/portable on them.
# Any arguments go to pytest. PYTHON names another interpreter.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
home=$(mktemp --directory)
trap 'rm -rf "$home"' EXIT
cd "$home"

"${PYTHON:-/usr/bin/python3}" -m venv venv
venv/bin/pip install --quiet --no-compile "$root"/build/dist/stanchion-*.whl bridgestan cmdstanpy numba pytest scipy
tar --extract --file "$root"/build/dist/stanchion-*.tar.gz
mv stanchion-* "déjà moved"

# The clients call make, and PoCL links its kernels with ld.
mkdir tools
ln -s /usr/bin/{ld,make} tools/

# Debian's own C++ runtime, by its files: a newer compiler may have taken over the usual names.
mkdir runtime
ln -s "$(dpkg --listfiles libstdc++6 | grep '/libstdc++\.so\.6\.[0-9.]*$')" runtime/libstdc++.so.6
ln -s "$(dpkg --listfiles libgcc-s1 | grep '/libgcc_s\.so\.1$')" runtime/

env --ignore-environment HOME="$home" LANG=C.UTF-8 PATH="$home/venv/bin:$home/tools" \
  LD_LIBRARY_PATH="$home/runtime" TARBALL="$home/déjà moved" PATH_WITH_COMPILERS="$PATH" \
  pytest --noconftest -p no:cacheprovider --basetemp "$home/tests" "$root/tests/portable" "$@"
