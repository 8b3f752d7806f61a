# shellcheck shell=bash
# tools/dev fuzz [SECONDS [TARGET...]]

fuzz() {
  local seconds=${1:-600} targets=("${@:2}") target corpus=build/fuzz/corpus
  ((${#targets[@]} > 0)) || targets=(file dataset stored requests update)
  install_packages clang-19 libclang-rt-19-dev llvm-19
  install_python_tools
  configure build/fuzz -DHOPD_CUDA=OFF -DHOPD_FUZZ=ON -DHOPD_WERROR=OFF \
    -DCMAKE_CXX_COMPILER=clang++-19 -DHOPD_SANITIZE=address,undefined \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g1"
  compile build/fuzz fuzz
  build/venv/bin/python tests/fuzz/seeds.py "$corpus"
  for target in "${targets[@]}"; do
    say "Fuzzing '$target' for $seconds s"
    HOPD_FUZZ_TARGET=$target HOPD_FUZZ_GRAPHS=$corpus/state build/fuzz/bin/fuzz \
      "-max_total_time=$seconds" -timeout=20 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
      "-artifact_prefix=build/fuzz/$target-" "$corpus/$target" ||
      die "'$target' found a fault, and left its input in build/fuzz/"
  done
}
