#include "shm/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

namespace hopd::shm {
namespace {

// Room for one descriptor. The kernel closes any that do not fit.
struct alignas(cmsghdr) Control {
  std::array<char, CMSG_LEN(sizeof(int))> bytes;
};

using AddressCall = int (*)(int, const sockaddr*, socklen_t);

Descriptor open_at(const std::string& path, AddressCall call, const std::string& doing) {
  if (path.size() > kMaxSocketPath) {
    errno = ENAMETOOLONG;
    throw_errno(doing);
  }
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  path.copy(address.sun_path, path.size());
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || call(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    throw_errno(doing);
  }
  return socket;
}

}  // namespace

UnixSocket UnixSocket::listen(const std::string& path) {
  const std::string doing = "listening on " + path;
  Descriptor socket = open_at(path, ::bind, doing);
  if (::listen(socket.get(), SOMAXCONN) != 0) throw_errno(doing);
  return UnixSocket(std::move(socket));
}

UnixSocket UnixSocket::connect(const std::string& path) {
  return UnixSocket(open_at(path, ::connect, "connecting to " + path));
}

std::optional<UnixSocket> UnixSocket::accept() const {
  Descriptor socket(
      uninterrupted([&] { return accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); }));
  if (socket) return UnixSocket(std::move(socket));
  if (errno == EAGAIN || errno == ECONNABORTED) return std::nullopt;
  throw_errno("accepting a connection");
}

std::optional<Packet> UnixSocket::receive() const {
  Packet packet{.bytes = std::vector<std::uint8_t>(kMaxPacket)};
  iovec data{packet.bytes.data(), packet.bytes.size()};
  Control control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  const auto read = [&] { return recvmsg(fd(), &message, MSG_CMSG_CLOEXEC); };
  ssize_t size = uninterrupted(read);
  // If the peer closed with our packets unread, ECONNRESET comes before its own last packets.
  if (size < 0 && errno == ECONNRESET) size = uninterrupted(read);
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (size < 0) return Packet{};

  packet.bytes.resize(size);
  packet.descriptor_lost = (message.msg_flags & MSG_CTRUNC) != 0;
  const cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS &&
      header->cmsg_len == control.bytes.size()) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(header), sizeof received);
    packet.descriptor = Descriptor(received);
  }
  return packet;
}

bool UnixSocket::send(std::span<const std::uint8_t> bytes, int descriptor) const {
  iovec data{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  Control control{};
  if (descriptor >= 0) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = control.bytes.size();
    cmsghdr* const header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = control.bytes.size();
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  }
  return uninterrupted([&] { return sendmsg(fd(), &message, MSG_NOSIGNAL); }) >= 0;
}

Peer UnixSocket::peer() const {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(fd(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
    throw_errno("reading a peer's credentials");
  }
  // The first call only reports the size. Kernels without the option give the primary group alone.
  size = 0;
  getsockopt(fd(), SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  std::vector<gid_t> groups(1 + size / sizeof(gid_t), credentials.gid);
  getsockopt(fd(), SOL_SOCKET, SO_PEERGROUPS, groups.data() + 1, &size);
  return {credentials.pid, credentials.uid, std::move(groups)};
}

}  // namespace hopd::shm
