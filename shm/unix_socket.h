#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shm/descriptor.h"

namespace hopd::shm {

inline constexpr std::size_t kMaxSocketPath = 107;
inline constexpr std::size_t kMaxPacket = 16'384;

struct Peer {
  pid_t pid;
  uid_t uid;
  std::vector<gid_t> groups;  // The primary one first.
};

struct Packet {
  std::vector<std::uint8_t> bytes;  // Empty once the peer has gone. Cut at kMaxPacket.
  Descriptor descriptor;
  bool descriptor_lost = false;  // One was sent, but this process may open no more.
};

// A SOCK_SEQPACKET socket that never blocks. Failures throw std::system_error.
class UnixSocket {
 public:
  // The path must not exist.
  static UnixSocket listen(const std::string& path);
  static UnixSocket connect(const std::string& path);

  // These return nothing if no connection or packet is waiting.
  std::optional<UnixSocket> accept() const;
  std::optional<Packet> receive() const;

  // False if the peer has gone, or has left no room. A copy of `descriptor` travels along.
  bool send(std::span<const std::uint8_t> bytes, int descriptor = -1) const;

  // The peer's credentials when it connected, as the kernel reports them.
  Peer peer() const;

  int fd() const { return socket_.get(); }

 private:
  explicit UnixSocket(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace hopd::shm
