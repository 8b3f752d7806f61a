#pragma once

#include <deque>
#include <unordered_set>

#include "daemon/store/update_log.h"
#include "daemon/update/apply.h"

namespace hopd::daemon {

// The versions of a stored graph that share one base, and the log from which they can be made
// again. Hold its name's NameLocks::state to use one that the catalog serves.
class Timeline {
 public:
  using Clock = std::chrono::steady_clock;

  // What only a compaction is rid of.
  struct Debt {
    Clock::duration replay_time{};
    std::optional<Clock::time_point> last_update;
    std::optional<Clock::time_point> first_erasure;
    std::optional<Clock::time_point> first_removal;
  };

  // `recent` is UpdateTrail::recent for the base.
  Timeline(const BasePtr& base, Hardware& hardware, std::vector<std::uint64_t> recent = {});

  // The newest version that has been committed.
  const GraphPtr& head() const { return head_; }
  const Debt& debt() const { return debt_; }

  // Null until there is one. Its first `committed_bytes` lead from the base to the head.
  const std::shared_ptr<UpdateLog>& log() const { return log_; }
  std::uint64_t committed_bytes() const { return committed_bytes_; }
  void set_log(std::shared_ptr<UpdateLog> log) { log_ = std::move(log); }
  UpdateTrail trail_of_base() const { return {recent_in_base_, log_ ? log_->id() : 0}; }

  // The last updates are remembered by what content_after gives for them.
  bool remembers(std::uint64_t content) const { return is_recent_.contains(content); }
  std::vector<std::uint64_t> recent() const { return {recent_.begin(), recent_.end()}; }
  std::size_t recent_count() const { return recent_.size(); }

  // Applies the update and takes it back. `use` may read the draft meanwhile.
  void try_out(const LogRecord& record, const LoadLimits& limits,
               const std::function<void(Draft&, Applied&)>& use);

  // `stage` builds the next version and logs it durably, or throws and changes nothing. Then either
  // `commit` makes it the head, or `abort` takes it back.
  struct Staged {
    LogRecord record;
    GraphPtr graph;
    Applied applied{};
    Clock::duration time{};
  };
  const GraphPtr& stage(const LogRecord& record, const LoadLimits& limits);
  const std::optional<Staged>& staged() const { return staged_; }
  void commit();
  void abort();

  // Replays a stored log. A last record that has a ticket stays staged.
  void recover(std::shared_ptr<UpdateLog> log);

  // Replays and logs a range of another timeline's log. The head shows it only after `publish`.
  void catch_up(const UpdateLog& other, std::uint64_t offset, std::uint64_t end);
  void publish();

 private:
  Staged apply_record(const LogRecord& record, const LoadLimits& limits);
  void settle(const Staged& staged);

  Draft draft_;
  GraphPtr head_;
  std::shared_ptr<UpdateLog> log_;
  std::uint64_t committed_bytes_ = 0;
  std::optional<Staged> staged_;
  std::vector<std::uint64_t> recent_in_base_;
  std::deque<std::uint64_t> recent_;
  std::unordered_set<std::uint64_t> is_recent_;
  Debt debt_;
};

using TimelinePtr = std::shared_ptr<Timeline>;

// A daemon's limits may have been lowered since it accepted an update.
inline constexpr LoadLimits kReplayLimits{.edges = UINT64_MAX};

}  // namespace hopd::daemon
