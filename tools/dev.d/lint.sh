# shellcheck shell=bash
# tools/dev lint [--fix]

# sources PATTERN...: the project's files, each ended by a zero byte.
sources() {
  local pattern tests=()
  for pattern; do tests+=(-o -name "$pattern"); done
  find daemon kernels libclient shm tests tools -type f \( -false "${tests[@]}" \) -print0
}

cxx_sources() { sources '*.h' '*.cpp' '*.cu' '*.cuh'; }

# clang cannot take nvcc's command lines, so these get their own. It parses them for the host, and
# expects a header that CUDA 13 no longer has. Ours declares the cache hints that clang lacks.
tidy_cuda() {
  local cuda
  cuda=$(dirname "$(dirname "$(readlink -f "$(command -v nvcc)")")")
  mkdir -p build/lint
  cat >build/lint/texture_fetch_functions.h <<'END'
template <class T> __attribute__((device)) T __ldcg(const T*);
template <class T> __attribute__((device)) T __ldcs(const T*);
template <class T> __attribute__((device)) void __stcs(T*, T);
END
  sources '*.cu' | xargs -0 -P "$(nproc)" -I '{}' clang-tidy-19 --quiet '{}' -- \
    -x cuda --cuda-host-only "--cuda-path=$cuda" -Wno-unknown-cuda-version -std=c++20 \
    -I . -I libclient/include -isystem build/lint -isystem "$cuda/include/cccl"
}

# A file that this build leaves out borrows a neighbour's flags.
tidy_cxx() {
  local skip='^$'
  command -v nvcc >/dev/null || skip='/cuda/|/(gpu(_device)?|nccl_exchange)\.cpp$'
  sources '*.cpp' | grep -zEv "$skip" | xargs -0 -P "$(nproc)" -n 1 \
    clang-tidy-19 --quiet -p build --extra-arg=-Wno-unknown-warning-option
}

lint() {
  install_packages clang-format-19 clang-tidy-19 shellcheck
  install_python_tools
  if [[ ${1:-} == --fix ]]; then
    cxx_sources | xargs -0 clang-format-19 -i
    build/venv/bin/ruff format --quiet
    return
  fi

  say "clang-format, ruff, mypy, shellcheck"
  cxx_sources | xargs -0 clang-format-19 --dry-run --Werror
  build/venv/bin/ruff format --check --quiet
  build/venv/bin/ruff check --quiet
  build/venv/bin/mypy --no-error-summary
  shellcheck -x .ci/run tools/dev tools/dev.d/*

  configure_for_python build/venv
  compile build hopd_schemas
  say "clang-tidy"
  # It counts, on standard error, the warnings that it hid in system headers.
  tidy_cxx 2>&1 | sed -u '/ generated.*\.$/d'
  if command -v nvcc >/dev/null; then tidy_cuda 2>&1 | sed -u '/ generated.*\.$/d'; fi
}
