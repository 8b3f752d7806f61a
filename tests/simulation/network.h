#pragma once

#include <array>
#include <deque>
#include <random>

#include "daemon/cluster/transport/environment.h"

namespace hopd::test {

using daemon::Rank;
using Random = std::mt19937_64;

inline constexpr Rank kRanks = 3;

// Connections as PeerTransport gives them, but each message waits until the schedule delivers it.
// The two ends learn of a loss at different times, and a message may also come twice.
class Network {
 public:
  bool is_up(Rank one, Rank other) const { return ways_[one][other].connection != 0; }
  void connect(Rank one, Rank other);

  // Of the messages under way, some first ones still arrive.
  void cut(Rank one, Rank other, Random& random);

  // Cuts all of the rank's connections, and forgets what it was still to hear.
  void crash(Rank rank, Random& random);

  void send(Rank from, Rank to, daemon::PeerMessage message);
  bool has_news(Rank from, Rank to) const { return !ways_[from][to].events.empty(); }
  void deliver(Rank from, Rank to, daemon::Environment::Observer& observer, bool repeats);

 private:
  struct Event {
    std::uint64_t opens = 0;  // A connection. With neither this nor a message, it is a loss.
    std::optional<daemon::PeerMessage> message{};
  };

  struct Way {
    std::uint64_t connection = 0;  // The one that is up, or 0.
    std::uint64_t believed = 0;    // The one that the sender takes to be up.
    std::deque<Event> events;
  };

  std::array<std::array<Way, kRanks>, kRanks> ways_;  // By sender, and then by receiver.
  std::uint64_t connections_ = 0;
};

}  // namespace hopd::test
