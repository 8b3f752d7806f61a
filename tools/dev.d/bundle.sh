# shellcheck shell=bash
# tools/dev bundle [DIR]

# The host has these, and its driver needs its own.
host_libraries='^(ld-linux|linux-vdso|lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s|cuda|nccl)\.)'

bundle() {
  local dir=build/bundle program name path
  if (($# > 0)); then dir=$(from_caller "$1"); fi
  if [[ -n $(ls -A "$dir" 2>/dev/null) && ! -f $dir/bin/hopd ]]; then
    die "$dir holds something other than a bundle; name a new folder"
  fi
  install_python_tools
  configure_for_python build/venv
  compile build

  mkdir -p "$dir"/{bin,lib}
  for program in build/bin/*; do strip -o "$dir/bin/${program##*/}" "$program"; done
  ldd build/bin/* | awk '$2 == "=>" { print $1, $3 }' | sort -u | while read -r name path; do
    [[ $name =~ $host_libraries ]] || strip -o "$dir/lib/$name" "$path"
  done
  rm -rf "$dir"/{python,stand-in,tests}
  if [[ -d build/stand-in ]]; then cp -a build/stand-in "$dir"; fi
  mkdir -p "$dir/python/hopd"
  cp -rL build/python/hopd/{*.py,*.so,_loaders,dgl,pyg,torch} "$dir/python/hopd"
  ln -s ../../bin "$dir/python/hopd/bin"
  cp --parents pyproject.toml tests/{launchers,programs,python,support}/*.py tests/conftest.py \
    tests/stored/* tests/support/tsan.supp \
    libclient/python/examples/*.py tools/bench/{chart,trainers/*}.py "$dir"
  cp tools/dev.d/run-bundle "$dir/run"
  say "Bundled $(du -sh "$dir" | cut -f1) in $dir. On the other host, start with: ./run"
}
