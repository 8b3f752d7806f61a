#pragma once

#include <functional>
#include <memory>

#include "daemon/cluster/membership/group.h"
#include "daemon/common/config.h"

namespace hopd::daemon {

// Who is up, and which group this rank runs rounds in. The lowest of the ranks that see each other
// forms their group; any member may end it, and then that rank forms the next. Any thread may call
// it, and only `require_everyone` waits.
class Membership {
 public:
  using Send = std::function<void(Rank, PeerMessage)>;

  // `make_nccl_id` is null on a rank that cannot use NCCL.
  Membership(const ClusterConfig& config, Send send,
             std::function<std::vector<std::uint8_t>()> make_nccl_id);

  // `wake` hears of a new View, and of mail in its group. It must not call back.
  void watch(std::function<void()> wake);
  void wake_at(Clock::time_point time);  // Or a tick later.

  // A peer counts once it is connected and this rank has applied its manifest.
  void on_connected(Rank rank);
  void on_manifest_applied(Rank rank);
  void on_manifest_refused(Rank rank, const std::string& why);
  void on_lost(Rank rank, const std::string& why);
  void on_message(Rank rank, PeerMessage message);
  void on_tick();

  // From the thread that runs the rounds.
  void joined(const Group& group);
  void leave(const Group& group, const GroupEnded& why);
  void give_up_nccl(const Group& group, const std::string& why);

  void stop();

  struct View {
    std::shared_ptr<Group> group;  // Null between groups.
    RankSet reachable = 0;         // Its members, once it has been joined; and this rank.
    RankSet awaited = 0;           // Others that are worth waiting for.
    RankSet up = 0;                // Reachable now, or until a moment ago.

    bool operator==(const View&) const = default;
  };
  View view() const;

  // "rank 2 (b:7400)"
  std::string name_of(Rank rank) const;
  std::string trouble_with(Rank rank) const;
  std::string nccl_trouble() const;

  // Waits for ranks that are joining. Throws hopd::Error, naming one that is down.
  void require_everyone(std::string_view to_do);

 private:
  struct Peer {
    bool connected = false;
    bool applied = false;
    std::optional<peers::HeartbeatT> heartbeat;
    std::optional<PeerMessage> early;  // Its first Counts, if they came before the group's Form.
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
  Send send_;
  std::function<std::vector<std::uint8_t>()> make_nccl_id_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> wake_;
  Clock::time_point alarm_ = Clock::time_point::max();
  std::vector<Peer> peers_;
  std::shared_ptr<Group> group_;
  bool joined_ = false;
  Clock::time_point spared_until_;  // A group that has not been joined is kept so long.
  bool stopping_ = false;
  peers::HeartbeatT heartbeat_;
  std::string nccl_trouble_;
  View view_;

  // As the leader.
  RankSet planned_ = 0;
  Clock::time_point next_forming_;
  Clock::duration forming_pause_{};
};

}  // namespace hopd::daemon
