#pragma once

#include <hopd/error.h>
#include <zmq.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <span>

#include "libclient/protocol/message.h"
#include "libclient/protocol/paths.h"
#include "shm/unix_socket.h"

namespace hopd::detail {

// The daemon has gone, or cannot be reached yet.
class ConnectionLost : public Error {
 public:
  explicit ConnectionLost(const std::string& message)
      : Error(ErrorCode::daemon_unavailable, message) {}
};

// The two sockets to one run of one daemon. They never reconnect, since ZeroMQ would hand what was
// queued for one daemon to the next. Only one thread may use them at a time.
class DaemonSockets {
 public:
  // `patience` limits the wait for the daemon's greeting.
  DaemonSockets(const protocol::SocketPaths& paths, bool only_watches,
                std::chrono::milliseconds patience, const std::function<void()>& while_waiting);
  DaemonSockets(const DaemonSockets&) = delete;
  DaemonSockets& operator=(const DaemonSockets&) = delete;
  ~DaemonSockets();

  const std::shared_ptr<const wire::WelcomeT>& welcome() const { return welcome_; }

  void send(std::span<const wire::RequestT* const> requests);

  // Nothing if no message is waiting.
  std::optional<wire::RepliesT> receive();

  bool daemon_has_gone() const;

  // Sleeps until either socket or `wake_fd` may be readable. Only this call may run concurrently
  // with the others, and it misses a message that arrived during one of them.
  void sleep(int wake_fd, std::chrono::milliseconds longest) const;

  shm::Descriptor fetch(wire::FetchT what, std::chrono::milliseconds patience);

 private:
  struct Answer {
    wire::ReplyBodyUnion body;
    shm::Descriptor descriptor;
  };

  Answer ask(wire::RequestBodyUnion body, std::chrono::milliseconds patience,
             const std::function<void()>& while_waiting = {});

  shm::UnixSocket control_;
  std::shared_ptr<const wire::WelcomeT> welcome_;

  zmq::socket_t jobs_;
  int jobs_fd_ = -1;
};

// Throws the error that `body` carries, if it is a Failure.
void throw_if_failure(const wire::ReplyBodyUnion& body);

}  // namespace hopd::detail
