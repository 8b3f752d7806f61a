#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#define HOPD_API __attribute__((visibility("default")))

namespace hopd {

// The numbers travel on the wire. Later releases may add codes.
enum class ErrorCode : std::uint16_t {  // NOLINT(performance-enum-size)
  internal = 0,
  invalid_argument = 1,
  node_out_of_range = 2,
  graph_not_found = 3,
  graph_exists = 4,
  graph_gone = 5,  // The handle's version did not outlive a restart.
  limit_exceeded = 6,
  quota_exceeded = 7,  // This client holds too many batches.
  out_of_memory = 8,
  device_unavailable = 9,
  daemon_unavailable = 10,
  permission_denied = 11,
  bad_message = 12,
  bad_file = 13,
  system = 14,            // The operating system refused: a full disk, too many open files.
  peer_unavailable = 15,  // Another rank of the cluster is down. Asking again later is safe.
};

// Every failure of the library. what() gives the cause and the remedy.
class HOPD_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace hopd
