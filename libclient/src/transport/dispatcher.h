#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "libclient/src/transport/call.h"
#include "libclient/src/transport/daemon_sockets.h"
#include "libclient/src/transport/lease.h"

namespace hopd::detail {

// Matches calls with replies, and carries them from one run of the daemon to the next. It neither
// locks nor sleeps: Connection does both. Failures become the answers of the calls they concern.
class Dispatcher {
 public:
  Dispatcher(protocol::SocketPaths paths, ConnectOptions options);

  // Throws if no daemon answers.
  void connect(std::chrono::milliseconds patience, const std::function<void()>& while_waiting = {});

  void submit(std::span<const std::shared_ptr<Call>> calls);

  // Sends a request that has no reply, if there is a daemon to hear it.
  void notify(wire::RequestBodyUnion body);

  // Takes in the replies that have arrived, and notices a daemon that has gone.
  void receive();

  // Calls receive(), releases the slots that are ready, and cancels the calls that no one holds.
  void tidy();

  // A waiting caller runs this to ping a silent daemon or to reconnect. It fails all calls once the
  // time allowed for either is up.
  void check_liveness();

  // Drops the read-ahead that has arrived and not been taken, to be asked for again.
  void drop_read_ahead();

  void release(std::vector<std::uint64_t> slots);

  // Needs a connection. Throws ConnectionLost if that is lost.
  shm::Descriptor fetch(wire::FetchT what);

  // Null while there is no daemon.
  const std::shared_ptr<DaemonSockets>& sockets() const { return sockets_; }
  const std::shared_ptr<ReturnedSlots>& returned_slots() const { return returned_; }
  std::size_t in_flight() const { return unanswered_.size(); }
  bool read_ahead_in_flight() const;
  std::uint64_t releases() const { return releases_; }

  // Grows whenever a waiting caller may have something new to look at.
  std::uint64_t news() const { return news_; }

 private:
  using Clock = std::chrono::steady_clock;

  void send(std::span<const std::shared_ptr<Call>> calls, std::vector<std::uint64_t> released = {});
  void cancel_abandoned();
  void deliver(wire::ReplyT& reply);
  std::shared_ptr<Lease> lease(const wire::SampledT& result, Device device);
  void lose_connection(const std::string& cause);
  void reconnect();
  void fail_all(const Error& error);

  protocol::SocketPaths paths_;
  ConnectOptions options_;
  std::shared_ptr<DaemonSockets> sockets_;

  // This client's side of the result arenas that the present run of the daemon keeps for it.
  std::map<std::uint64_t, std::shared_ptr<const MappedChunk>> chunks_;
  std::shared_ptr<ReturnedSlots> returned_ = std::make_shared<ReturnedSlots>();

  std::uint64_t last_id_ = 0;
  std::map<std::uint64_t, std::weak_ptr<Call>> unanswered_;
  std::set<std::uint64_t> cancelled_;            // A subset of `unanswered_`.
  std::vector<std::weak_ptr<Call>> read_ahead_;  // Answered, and perhaps not yet taken.
  std::uint64_t releases_ = 0;
  std::uint64_t news_ = 0;

  // Time spent waiting since the daemon last spoke, or since it went.
  Clock::duration waited_{};
  Clock::time_point last_attended_;
  bool pinged_ = false;
};

}  // namespace hopd::detail
