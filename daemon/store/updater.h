#pragma once

#include "daemon/store/compactor.h"

namespace hopd::daemon {

struct UpdateRequest {
  std::string name;
  std::uint64_t record_bytes = 0;
  User user{};
  std::optional<std::uint64_t> sent_after{};  // As in wire.fbs.
};

// Applies updates to this daemon's catalog. Any thread may call it. Failures throw hopd::Error, and
// leave the graph as it was; with the code graph_gone, the update is to be built and sent anew.
class Updater {
 public:
  Updater(Catalog& catalog, Hardware& hardware, const LoadLimits& limits);

  IncomingUpdate receive(const std::string& name, std::uint64_t record_bytes) const;
  void check_rights(const UpdateRequest& request) const;

  // Throws unless the update may be applied now. If it has been, returns a version that has it.
  GraphPtr check(const UpdateRequest& request, const update::Update& update);

  // On a daemon without a cluster. Returns once the new version is on disk and served.
  GraphPtr commit(const UpdateRequest& request, const IncomingUpdate& incoming);

  // ---- In a cluster

  // What a part can tell the other ranks of the update's effects, and what it wants of them.
  update::FactsT try_out(const std::string& name, const LogRecord& record);

  // Stores the next version without serving it. If it needed a fold, it has a timeline of its own,
  // for Catalog::adopt. Otherwise `conclude` decides on it.
  struct Staged {
    GraphPtr graph;
    TimelinePtr folded;
  };
  Staged stage(const std::string& name, const LogRecord& record, const GraphArrays& tables);

  // If the name has a staged update, verdict(version, ticket) says what becomes of it.
  enum class Verdict : std::uint8_t { undecided, commit, abort };
  void conclude(const std::string& name,
                const std::function<Verdict(std::uint64_t, std::uint64_t)>& verdict);

  // Folds the graph's overlay into its arrays now. Returns false, and logs why, if it could not.
  bool compact(const std::string& name) { return compactor_.compact(name); }

  void stop() { compactor_.stop(); }
  std::uint64_t updates() const { return updates_; }
  std::uint64_t compactions() const { return compactor_.compactions(); }

 private:
  template <class Step>
  auto with_timeline(const std::string& name, bool folds, Step step);
  TimelinePtr timeline_of(const std::string& name) const;
  void start_log(const TimelinePtr& timeline);
  void make_way(const std::string& name);
  TimelinePtr fold_in(Timeline& timeline, const LogRecord& record, const GraphArrays& tables);
  void publish(const std::string& name, Timeline& timeline);

  Catalog& catalog_;
  Hardware& hardware_;
  LoadLimits limits_;
  std::atomic<std::uint64_t> updates_ = 0;
  Compactor compactor_;
};

}  // namespace hopd::daemon
