# shellcheck shell=bash
# tools/dev lint [--fix]

# sources PATTERN...: the project's files, each ended by a zero byte.
sources() {
  local pattern tests=()
  for pattern; do tests+=(-o -name "$pattern"); done
  find daemon kernels libclient shm tests tools -type f \( -false "${tests[@]}" \) -print0
}

cxx_sources() { sources '*.h' '*.cpp' '*.cu' '*.cuh'; }

# Most of clang-tidy's time goes on the libraries' headers, so it takes a folder's sources as one.
# Names in their unnamed namespaces must therefore differ. This prints the arguments for each run.
# A program's or module's entry goes alone, as do a no_*.cpp and checked_new.cpp, which stand in
# for other code.
by_folder() {
  sort -z | tr '\0' '\n' | awk '{
    group = $0
    if (group !~ /\/(main|python_module|checked_new|no_[^\/]*)\.cpp$/) sub(/\/[^\/]*$/, "", group)
    runs[group] = runs[group] ? runs[group] " --extra-arg=-include" $0 : $0
  } END { for (group in runs) print length(runs[group]), runs[group] }' | sort -rn | cut -d' ' -f2-
}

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
  printf '%s\n' -xcuda --cuda-host-only "--cuda-path=$cuda" -Wno-unknown-cuda-version -std=c++20 \
    "-I$PWD" "-I$PWD/libclient/include" "-isystem$PWD/build/lint" "-isystem$cuda/include/cccl" \
    >build/lint/compile_flags.txt
  sources '*.cu' | by_folder | xargs -L 1 -P "$(nproc)" clang-tidy-19 --quiet -p build/lint
}

# A file that this build leaves out borrows a neighbour's flags.
tidy_cxx() {
  local skip='^$'
  command -v nvcc >/dev/null || skip='/cuda[/_]|/(gpu(_device)?|nccl_exchange)\.cpp$'
  sources '*.cpp' | grep -zEv "$skip" | by_folder | xargs -L 1 -P "$(nproc)" \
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
  shellcheck -x .ci/run tools/dev tools/dev.d/* systemd/debian/p* libclient/python/examples/*.sh

  configure_for_python build/venv
  compile build hopd_schemas
  say "clang-tidy"
  # It counts, on standard error, the warnings that it hid in system headers.
  tidy_cxx 2>&1 | sed -u '/ generated.*\.$/d'
  if command -v nvcc >/dev/null; then tidy_cuda 2>&1 | sed -u '/ generated.*\.$/d'; fi
}
