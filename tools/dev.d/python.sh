# shellcheck shell=bash disable=SC2154
# Python environments, tools/dev dgl, and tools/dev wheel.

# pyg-lib, without which PyG's own loader does not run, and this DGL are on conda-forge alone.
pyg_packages=(python=3.12 pytorch_geometric=2.7.0 pyg-lib=0.4.0 pytorch_sparse pytorch-cpu=2.7.1 pip)
dgl_packages=(python=3.11 dgl=2.3.0=py311h1772aec_0 'pytorch=2.3.1=cpu_mkl*' torchdata=0.7.1 'numpy<2' pip)
# A wheel that is built with these runs on the drivers of CUDA 12 and of 13.
cuda_packages=(cuda-version=12.4 cuda-nvcc-tools cuda-nvcc-dev_linux-64 cuda-nvvm-impl cuda-cudart-dev
  cuda-cudart-static cuda-cccl nccl)

pip_install() {
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    "${@:2}" >&2
}

# is_made_from DIR TEXT: whether the environment is there, and from these packages. If not, it goes.
is_made_from() {
  [[ $(cat "$1/made-from" 2>/dev/null) == "$2" ]] && return
  rm -rf "$1"
  say "Installing into $1/: $(xargs <<<"$2")"
  return 1
}

site_packages() { "$1/bin/python" -c 'import site; print(site.getsitepackages()[0])'; }

# finish_environment DIR TEXT: its `import hopd` then finds the package in build/python.
finish_environment() {
  echo "$PWD/build/python" >"$(site_packages "$1")/hopd.pth"
  echo "$2" >"$1/made-from"
}

# conda_environment DIR PACKAGE...
conda_environment() { micromamba create --yes --quiet --prefix "$PWD/$1" -c conda-forge "${@:2}" >&2; }

install_python_tools() {
  local packages=("${pyg_packages[@]}") recipe
  command -v micromamba >/dev/null || packages=(torch torch-geometric)
  recipe="${packages[*]} $(<tests/requirements.txt)"
  is_made_from build/venv "$recipe" && return
  if command -v micromamba >/dev/null; then
    conda_environment build/venv "${packages[@]}"
  else
    say "No micromamba found: the comparisons with PyG's own loader will be skipped"
    install_packages python3-dev python3-venv
    python3 -m venv build/venv
    pip_install build/venv "${packages[@]}"
  fi
  pip_install build/venv -r tests/requirements.txt
  finish_environment build/venv "$recipe"
}

# configure_for_python ENVIRONMENT: each Python's module has its own name, so they lie side by side.
configure_for_python() {
  configure build -DHOPD_PYTHON=ON -U '*Python_*' "-DPython_EXECUTABLE=$PWD/$1/bin/python"
}

test_dgl() {
  command -v micromamba >/dev/null || die "DGL comes from conda-forge: install micromamba first"
  if ! is_made_from build/dgl "${dgl_packages[*]}"; then
    conda_environment build/dgl "${dgl_packages[@]}"
    pip_install build/dgl "$(grep nanobind tests/requirements.txt)" pytest
    finish_environment build/dgl "${dgl_packages[*]}"
  fi
  configure_for_python build/dgl
  compile build hopd hopctl hopd-bench hopd_python hopd_python_hopctl
  DGLBACKEND=pytorch build/dgl/bin/python -m pytest tests/python/test_dgl.py tests/python/test_client.py
}

# The libraries that auditwheel copies in ask for their notices to go along.
add_licences() {
  local unpacked=$1 library package notices
  notices=$(echo "$unpacked"/*.dist-info)/licenses
  mkdir -p "$notices"
  for library in "$unpacked"/hopd.libs/*; do
    library=$(sed -E 's/-[0-9a-f]{8}\././' <<<"${library##*/}")
    package=$(dpkg-query -S "*/$library" | sed -n '1s/[:,].*//p')
    cp "/usr/share/doc/$package/copyright" "$notices/$package"
  done
}

# Prints CMake's flags for them.
install_cuda_12() {
  local dir=build/cuda-12
  if ! command -v micromamba >/dev/null; then
    say "No micromamba found: the wheel will need a driver as new as this machine's nvcc"
    return
  fi
  if ! is_made_from $dir "${cuda_packages[*]}"; then
    conda_environment $dir "${cuda_packages[@]}" || die "CUDA 12 could not be installed"
    echo "${cuda_packages[*]}" >$dir/made-from
  fi
  echo "-DCMAKE_CUDA_COMPILER=$PWD/$dir/bin/nvcc -DNCCL_INCLUDE_DIR=$PWD/$dir/include"
}

# build_wheel PYTHON
build_wheel() {
  local tools=$PWD/build/wheel/tools work=build/wheel/work cuda
  cuda=$(install_cuda_12)
  rm -rf "$tools" "$work"
  "$1" -m venv "$tools"
  pip_install "$tools" auditwheel patchelf wheel 'scikit-build-core>=0.11' \
    "$(grep nanobind tests/requirements.txt)"
  say "Building a wheel for $("$1" --version)"
  CMAKE_ARGS="$cuda ${HOPD_CMAKE_FLAGS:-}" "$tools/bin/python" -m pip wheel --quiet --no-deps \
    --disable-pip-version-check --no-build-isolation -Cbuild-dir=build/wheel/cmake -w "$work/bare" . >&2
  PATH=$tools/bin:$PATH auditwheel repair -w "$work/repaired" "$work"/bare/*.whl 2>"$work/log" ||
    die "auditwheel failed: $(tail "$work/log")"
  "$tools/bin/wheel" unpack -d "$work/unpacked" "$work"/repaired/*.whl >/dev/null
  if command -v dpkg-query >/dev/null; then add_licences "$work"/unpacked/*; fi
  mkdir -p build/dist
  "$tools/bin/wheel" pack -d build/dist "$work"/unpacked/* >&2
}

# shellcheck disable=SC2120
wheel() {
  local python pythons=("$@")
  install_packages "${build_packages[@]}" python3-dev python3-venv
  if (($# == 0)); then
    pythons=(python3)
    # From Python 3.12 on, one wheel serves every later version.
    if [[ -d build/venv/conda-meta ]] && python3 -c 'import sys; exit(sys.version_info >= (3, 12))'; then
      pythons+=(build/venv/bin/python)
    fi
  fi
  for python in "${pythons[@]}"; do
    if [[ $python == */* && $# -gt 0 && $python != /* ]]; then python=$caller_dir/$python; fi
    build_wheel "$python"
  done
}

# Installs each wheel, the Debian package, and the last commit from source, into fresh environments.
test_installs() {
  install_python_tools
  install_packages systemd-container
  wheel
  deb
  HOPD_TEST_PACKAGES=$PWD/build/dist build/venv/bin/python -m pytest tests/packages
}
