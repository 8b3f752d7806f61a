#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "daemon/cluster/membership/membership.h"
#include "daemon/cluster/transport/environment.h"

namespace hopd::daemon {

// Replies to a rank's call with what `answer` returns or throws.
void answer_call(Environment& environment, Rank rank, const PeerMessage& call,
                 const std::function<peers::ReplyT()>& answer);

// Remote calls to each rank, this one included. A wait for a reply ends when
// the connection to that rank is lost. Any thread may call it.
class PeerCalls {
 public:
  PeerCalls(const ClusterConfig& config, Environment& environment, const Membership& membership)
      : ranks_(config.ranks()),
        environment_(environment),
        membership_(membership),
        connected_(only(config.rank)) {}

  // A call in flight. The caller may drop it without waiting for the reply.
  struct Call {
    Rank rank;
    std::optional<peers::ReplyT> reply;
    bool lost = false;  // The call was sent, but the connection was lost before the reply.
  };
  using Pending = std::shared_ptr<Call>;

  Environment& environment() const { return environment_; }

  Pending start(Rank rank, PeerMessage message);

  // Throws hopd::Error, naming the rank, if it refused or was lost.
  peers::ReplyT finish(const Pending& call);

  template <class Table>
  peers::ReplyT ask(Rank rank, Table table, std::span<const std::byte> payload = {}) {
    return finish(start(rank, message_of(std::move(table), payload)));
  }

  // Returns the replies by rank.
  template <class Table>
  std::vector<peers::ReplyT> ask_everyone(const Table& table,
                                          std::span<const std::byte> payload = {}) {
    std::vector<Pending> pending(ranks_);
    for (Rank rank = 0; rank < ranks_; ++rank)
      pending[rank] = start(rank, message_of(table, payload));
    std::vector<peers::ReplyT> replies(ranks_);
    for (Rank rank = 0; rank < ranks_; ++rank) replies[rank] = finish(pending[rank]);
    return replies;
  }

  // Has rank 0 commit a change, and returns once every rank that is still up has applied it. If
  // rank 0 is lost meanwhile, the error has the code `if_unknown`.
  void decide(PeerMessage request, ErrorCode if_unknown = ErrorCode::peer_unavailable);

  // Sends a message that gets no reply.
  template <class Table>
  void tell(Rank rank, Table table) {
    environment_.send(rank, message_of(std::move(table)));
  }

  void on_connected(Rank rank);
  void on_lost(Rank rank, const std::string& why);
  void on_reply(Rank rank, PeerMessage message);

 private:
  Rank ranks_;
  Environment& environment_;
  const Membership& membership_;
  std::mutex mutex_;
  std::condition_variable answered_;
  RankSet connected_;
  std::uint64_t last_call_ = 0;
  std::map<std::uint64_t, Pending> waiting_;
};

}  // namespace hopd::daemon
