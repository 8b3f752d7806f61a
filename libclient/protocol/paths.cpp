#include "libclient/protocol/paths.h"

#include <fmt/format.h>
#include <hopd/error.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "libclient/protocol/text.h"

namespace hopd::protocol {

std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string user_runtime_dir() {
  const std::string base = environment("XDG_RUNTIME_DIR");
  return is_own_directory(base) ? base + "/hopd" : fmt::format("/tmp/hopd-{}", geteuid());
}

bool is_own_directory(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

SocketPaths socket_paths(const std::string& runtime_dir) {
  // Absolute, so that it survives a change of directory and ZeroMQ never reads '@' or '*' in it.
  const std::filesystem::path dir = std::filesystem::absolute(runtime_dir).lexically_normal();
  SocketPaths paths{dir / "control", dir / "jobs"};
  constexpr std::size_t kMaxPath = sizeof(sockaddr_un::sun_path) - 1;
  if (paths.control.size() > kMaxPath) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("the socket path {} has {} bytes, and Linux allows {}. Choose a shorter "
                    "runtime directory.",
                    quote(paths.control), paths.control.size(), kMaxPath));
  }
  return paths;
}

}  // namespace hopd::protocol
