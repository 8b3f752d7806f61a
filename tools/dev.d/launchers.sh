# shellcheck shell=bash
# tools/dev slurm, and tools/dev ray.

# Installing these packages would enable their services, so they are only unpacked. The tests lay
# build/slurm/usr over /usr on their own hosts.
unpack_slurm() {
  local dir=$PWD/build/slurm packages=(slurm-wlm munge) deb program
  is_made_from build/slurm "${packages[*]}" && return
  command -v apt-get >/dev/null || die "Slurm comes from Debian's packages, and there is no apt-get"
  mkdir -p "$dir"/{debs/partial,usr/lib}
  ln -s usr/lib "$dir/lib"
  apt-get update -qq >&2
  apt-get install -qq --download-only --reinstall --no-install-recommends \
    -o "Dir::Cache::Archives=$dir/debs" -o APT::Sandbox::User=root "${packages[@]}" >&2
  for deb in "$dir"/debs/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$dir"
  done
  rm -r "$dir/debs"
  # Debian's alternatives would make these links.
  for program in "$dir"/usr/sbin/*-wlm; do
    if [[ -f $program ]]; then ln -sf "${program##*/}" "${program%-wlm}"; fi
  done
  echo "${packages[*]}" >"$dir/made-from"
}

# It takes torch from build/venv, which stays without Ray. The version is fixed, because the tests
# keep Ray from looking beyond their hosts in ways that depend on it.
install_ray() {
  local packages=('ray[train]==2.61.*') recipe
  recipe="${packages[*]} $(build/venv/bin/python --version)"
  is_made_from build/ray "$recipe" && return
  build/venv/bin/python -m venv --without-pip build/ray
  site_packages build/venv >"$(site_packages build/ray)/torch.pth"
  pip_install build/ray "${packages[@]}"
  finish_environment build/ray "$recipe"
}

prepare_for_launcher() {
  ((EUID == 0)) || die "the hosts are network namespaces, so run this as root"
  install_packages iproute2
  install_python_tools
  configure_for_python build/venv
  compile build hopd hopctl hopd_python hopd_python_hopctl
}

test_slurm() {
  prepare_for_launcher
  unpack_slurm
  HOPD_TEST_SLURM=$PWD/build/slurm build/venv/bin/python -m pytest tests/launchers/test_slurm.py
}

test_ray() {
  prepare_for_launcher
  install_ray
  HOPD_TEST_RAY=$PWD/build/ray build/venv/bin/python -m pytest tests/launchers/test_ray.py
}
