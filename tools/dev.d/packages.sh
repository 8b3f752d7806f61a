# shellcheck shell=bash disable=SC2034
# What tools/dev installs, under the names that Debian 12 and Ubuntu 24.04 share.

build_packages=(
  g++ cmake ninja-build pkg-config
  cppzmq-dev flatbuffers-compiler libboost-dev libcli11-dev libflatbuffers-dev libfmt-dev
  libmetis-dev libspdlog-dev libsystemd-dev libtomlplusplus-dev liburing-dev libxxhash-dev libzmq3-dev
  libarchive-dev libcctz-dev libyaml-cpp-dev nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev
  libgmock-dev libgtest-dev librapidcheck-dev
)
test_packages=(iproute2 systemd)

install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    say "No apt-get here. If the next step fails, install this system's equivalents of: $*"
    return
  fi
  for package; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}
