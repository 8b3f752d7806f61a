#pragma once

#include <functional>
#include <memory>

#include "daemon/cluster/membership/group.h"
#include "daemon/cluster/transport/environment.h"
#include "daemon/common/config.h"

namespace hopd::daemon {

// Tracks who is up, and which group this rank runs rounds in. The lowest of the ranks that see each
// other is the leader, and forms their group. Any member may end a group, and the leader then forms
// the next. Any thread may call it, and only `require_everyone` waits.
class Membership {
 public:
  // `make_nccl_id` is null on a rank that cannot use NCCL.
  Membership(const ClusterConfig& config, Environment& environment,
             std::function<std::vector<std::uint8_t>()> make_nccl_id);

  // `wake` is called when the View changes, a peer starts a round, or Rows arrive. It must not call
  // this object.
  void watch(std::function<void()> wake);
  void wake_at(Clock::time_point time);  // Calls `wake` at the first tick after `time`.

  // A peer counts once it is connected and this rank has applied its manifest.
  void on_connected(Rank rank);
  void on_manifest_applied(Rank rank);
  void on_manifest_refused(Rank rank, const std::string& why);
  void on_lost(Rank rank, const std::string& why);
  void on_message(Rank rank, PeerMessage message);
  void on_tick();

  // The thread that runs the rounds calls these.
  void joined(const Group& group);
  void leave(const Group& group, const GroupEnded& why);
  void give_up_nccl(const Group& group, const std::string& why);

  void stop();

  struct View {
    std::shared_ptr<Group> group;  // Null between groups.
    RankSet reachable = 0;         // This rank, and the group's members once this rank has joined.
    RankSet awaited = 0;           // Unreachable ranks that may soon join, so jobs wait for them.
    RankSet up = 0;                // Reachable ranks, and those that were and are still awaited.

    RankSet down(Rank ranks) const { return first_ranks(ranks) & ~reachable & ~awaited; }
    bool operator==(const View&) const = default;
  };
  View view() const;

  // Returns a name such as "rank 2 (b:7400)".
  std::string name_of(Rank rank) const;
  std::string trouble_with(Rank rank) const;
  std::string nccl_trouble() const;

  // Waits for ranks that are joining. Throws hopd::Error, naming one that is down.
  void require_everyone(std::string_view to_do);

 private:
  struct Peer {
    bool connected = false;
    bool applied = false;
    peers::HeartbeatT heartbeat;       // Until the first one comes, the peer sees no rank.
    std::optional<PeerMessage> early;  // The peer's Counts, if it overtook the group's Form.
    Clock::time_point awaited_until;
    std::string trouble;
  };

  RankSet seen() const;
  RankSet best_group() const;
  bool is_connecting() const;
  void lead();
  void consider(Rank leader, std::uint64_t epoch, const peers::FormT& form);
  void end_group(const GroupEnded& why);
  void send_heartbeat();
  void publish();

  const ClusterConfig& config_;
  Environment& environment_;
  std::function<std::vector<std::uint8_t>()> make_nccl_id_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> wake_;
  Clock::time_point alarm_ = Clock::time_point::max();
  std::vector<Peer> peers_;
  std::shared_ptr<Group> group_;
  bool joined_ = false;
  Clock::time_point spared_until_;  // Until then, a group that is connecting is not replaced.
  bool stopping_ = false;
  peers::HeartbeatT heartbeat_;
  std::string nccl_trouble_;
  View view_;

  // Only the leader uses these.
  RankSet planned_ = 0;
  Clock::time_point next_forming_;
  Clock::duration forming_pause_{};
};

}  // namespace hopd::daemon
