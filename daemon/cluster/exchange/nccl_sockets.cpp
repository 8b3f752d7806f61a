#include "daemon/cluster/exchange/nccl_sockets.h"

#include <dlfcn.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/cluster/exchange/exchange.h"

namespace hopd::daemon {
namespace {

using Clock = std::chrono::steady_clock;

// Closing a socket that its thread is about to close could hit another file of the same number.
constexpr std::chrono::seconds kTimeToCloseItself(3);

struct Socket {
  int fd;
  ino_t inode;  // Identifies the socket, since descriptor numbers are reused.
  SocketMark opened;
  std::optional<Clock::time_point> shut_down{};
};

struct Sockets {
  std::atomic<const void*> library = nullptr;  // NCCL's base address.
  std::mutex mutex;
  std::vector<Socket> listed;
  SocketMark count = 0;
};

// Never destroyed, since NCCL's threads may outlast main.
Sockets& sockets() {
  static Sockets& kept = *new Sockets;
  return kept;
}

const void* library_at(const void* address) {
  Dl_info found{};
  return dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
}

ino_t inode_of(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

bool is_closed(const Socket& listed) { return inode_of(listed.fd) != listed.inode; }

int noted(long result, const void* caller) {
  const auto fd = static_cast<int>(result);
  const void* const library = sockets().library;
  if (fd < 0 || library == nullptr || library_at(caller) != library) return fd;
  const std::lock_guard lock(sockets().mutex);
  sockets().listed.push_back({fd, inode_of(fd), sockets().count++});
  return fd;
}

}  // namespace

void watch_sockets_of(const void* library) { sockets().library = library_at(library); }

SocketMark mark_nccl_sockets() {
  const std::lock_guard lock(sockets().mutex);
  return sockets().count;
}

void shut_down_nccl_sockets(SocketMark mark) {
  const std::lock_guard lock(sockets().mutex);
  std::erase_if(sockets().listed, is_closed);
  for (Socket& each : sockets().listed) {
    if (each.opened >= mark || each.shut_down) continue;
    shutdown(each.fd, SHUT_RDWR);
    each.shut_down = Clock::now();
  }
}

void close_stray_nccl_sockets() {
  const std::lock_guard lock(sockets().mutex);
  std::erase_if(sockets().listed, [](const Socket& each) {
    if (!each.shut_down || Clock::now() - *each.shut_down < kTimeToCloseItself) return false;
    if (!is_closed(each)) {
      spdlog::debug("closing a socket that NCCL has left behind");
      close(each.fd);
    }
    return true;
  });
}

}  // namespace hopd::daemon

// These take the place of the C library's, for every library in the process.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int socket(int domain, int type, int protocol) noexcept {
  return hopd::daemon::noted(syscall(SYS_socket, domain, type, protocol),
                             __builtin_return_address(0));
}

extern "C" [[gnu::visibility("default")]] int accept(int listener, sockaddr* peer,
                                                     socklen_t* size) {
  return hopd::daemon::noted(syscall(SYS_accept4, listener, peer, size, 0),
                             __builtin_return_address(0));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
