#include "daemon/store/timeline.h"

namespace hopd::daemon {
namespace {

// A client sends an update again as soon as it can. This many others may come between.
constexpr std::size_t kRememberedUpdates = 16'384;

}  // namespace

Timeline::Timeline(const BasePtr& base, Hardware& hardware, std::vector<std::uint64_t> recent)
    : draft_(base, hardware),
      head_(std::make_shared<const Graph>(base)),
      recent_in_base_(std::move(recent)) {
  if (recent_in_base_.size() > kRememberedUpdates)
    recent_in_base_.erase(recent_in_base_.begin(), recent_in_base_.end() - kRememberedUpdates);
  recent_.assign(recent_in_base_.begin(), recent_in_base_.end());
  is_recent_.insert(recent_.begin(), recent_.end());
}

Timeline::Staged Timeline::apply_record(const LogRecord& record, const LoadLimits& limits) {
  const Clock::time_point start = Clock::now();
  Applied applied = apply(draft_, *record.update, record.facts ? &**record.facts : nullptr, limits);
  return {record, nullptr, std::move(applied), Clock::now() - start};
}

void Timeline::settle(const Staged& staged) {
  draft_.settle();
  committed_bytes_ = log_->size();
  is_recent_.insert(recent_.emplace_back(draft_.manifest().content[1]));
  if (recent_.size() > kRememberedUpdates) {
    is_recent_.erase(recent_.front());
    recent_.pop_front();
  }
  debt_.replay_time += staged.time;
  debt_.last_update = Clock::now();
  if (staged.applied.has_erased && !debt_.first_erasure) debt_.first_erasure = Clock::now();
  if (staged.applied.has_removed && !debt_.first_removal) debt_.first_removal = Clock::now();
}

void Timeline::try_out(const LogRecord& record, const LoadLimits& limits,
                       const std::function<void(Draft&, Applied&)>& use) try {
  Staged tried = apply_record(record, limits);
  use(draft_, tried.applied);
  draft_.undo();
} catch (...) {
  draft_.undo();
  throw;
}

// The update is logged only once it has been applied, so a log holds none that would be refused.
// The disk then works while the snapshot goes to the GPUs.
const GraphPtr& Timeline::stage(const LogRecord& record, const LoadLimits& limits) try {
  Staged next = apply_record(record, limits);
  require_all_facts(next.applied);
  log_->append(record);
  next.graph = draft_.snapshot();
  log_->sync();
  return staged_.emplace(std::move(next)).graph;
} catch (...) {
  abort();
  throw;
}

void Timeline::commit() {
  if (!staged_) return;
  settle(*staged_);
  head_ = std::move(staged_->graph);
  staged_.reset();
}

void Timeline::abort() {
  staged_.reset();
  log_->cut_to(committed_bytes_);
  draft_.undo();
}

void Timeline::recover(std::shared_ptr<UpdateLog> log) {
  log_ = std::move(log);
  std::uint64_t offset = 0;
  std::uint64_t committed = 0;
  std::optional<LogRecord> record = log_->read(offset, log_->size());
  while (record) {
    const std::uint64_t end = offset;
    std::optional<LogRecord> next = log_->read(offset, log_->size());
    if (!next && record->ticket != 0) break;
    settle(apply_record(*record, kReplayLimits));
    committed = end;
    record = std::move(next);
  }
  log_->cut_torn_end(offset);
  committed_bytes_ = committed;
  publish();
  if (!record) return;
  Staged undecided = apply_record(*record, kReplayLimits);
  undecided.graph = draft_.snapshot();
  staged_ = std::move(undecided);
}

void Timeline::catch_up(const UpdateLog& other, std::uint64_t offset, std::uint64_t end) {
  while (const std::optional<LogRecord> record = other.read(offset, end)) {
    log_->append(*record);
    settle(apply_record(*record, kReplayLimits));
  }
  require_sound(offset == end, "an update in its log is damaged");
  log_->sync();
}

void Timeline::publish() { head_ = draft_.snapshot(); }

}  // namespace hopd::daemon
