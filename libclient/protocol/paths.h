// Where a daemon and its clients meet.
#pragma once

#include <string>

namespace hopd::protocol {

inline constexpr const char* kSystemRuntimeDir = "/run/hopd";

// An environment variable, or "" if it is not set.
std::string environment(const char* name);

// $XDG_RUNTIME_DIR/hopd, or else /tmp/hopd-UID.
std::string user_runtime_dir();

// Whether `path` is a directory, not a symlink to one, and belongs to this user. Anyone could have
// made the runtime directory in /tmp.
bool is_own_directory(const std::string& path);

struct SocketPaths {
  std::string control;  // The Unix socket.
  std::string jobs;     // The ZeroMQ socket.
};

// Throws hopd::Error if the paths would be too long for sockets.
SocketPaths socket_paths(const std::string& runtime_dir);

}  // namespace hopd::protocol
