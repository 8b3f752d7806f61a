#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "libclient/protocol/paths.h"
#include "libclient/src/transport/call.h"
#include "libclient/src/transport/fork_guard.h"
#include "shm/descriptor.h"

namespace hopd::detail {

// A client's conversation with the daemon, for any number of threads. Whoever waits reads the
// socket for all, so no reply has to be handed from thread to thread. Failures throw hopd::Error.
class Connection {
 public:
  Connection(protocol::SocketPaths paths, ConnectOptions options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Sends at most kMaxInFlight calls together, after waiting until that many may be in flight.
  void submit(std::span<const std::shared_ptr<Call>> calls);
  void submit(const std::shared_ptr<Call>& call) { submit({&call, 1}); }

  bool is_answered(const std::shared_ptr<Call>& call);

  // Waits for the answer without taking it. Returns whether the daemon deferred the call.
  bool is_deferred(const std::shared_ptr<Call>& call);

  // Waits for the answer, and throws it if it is an error. The call may then be submitted again.
  Answer take_answer(const std::shared_ptr<Call>& call);

  template <class Table>
  wire::ReplyBodyUnion ask(Table request, Recovery recovery = Recovery::resend) {
    const std::shared_ptr<Call> call = make_call(std::move(request), recovery);
    submit(call);
    return take_answer(call).body;
  }

  void close_handle(std::uint64_t handle) noexcept;

  // Gives back all the result memory that the caller does not hold, read-ahead included. Returns
  // whether any slot has been released since `refused` was sent.
  bool make_room(const Call& refused);

  shm::Descriptor fetch(wire::FetchT what);

  // What the daemon said of itself when it was last reached.
  std::shared_ptr<const wire::WelcomeT> welcome();
  const protocol::SocketPaths& paths() const { return paths_; }
  const ConnectOptions& options() const { return options_; }
  std::uint64_t new_handle() { return ++last_handle_; }

 private:
  class Shared;

  protocol::SocketPaths paths_;
  ConnectOptions options_;
  std::unique_ptr<Shared> shared_;
  std::shared_ptr<const wire::WelcomeT> first_welcome_;
  std::atomic<std::uint64_t> last_handle_ = 0;
  ForkHandler after_fork_;
};

// Dereferences a part of a reply, and throws if the daemon did not send that part.
template <class Table>
Table& expect(Table* reply) {
  if (reply != nullptr) return *reply;
  throw Error(ErrorCode::bad_message,
              "the daemon's answer made no sense. Use a client and a daemon from one release.");
}

}  // namespace hopd::detail
