#include "daemon/store/updater.h"

#include <fmt/format.h>

#include "daemon/common/current_error.h"
#include "daemon/version/fold.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/checks.h"

namespace hopd::daemon {
namespace {

void require_same_schema(const Graph& head, const update::Update& update) {
  if (update.schema() != head.base().schema())
    throw Error(ErrorCode::graph_gone,
                "the graph's attributes have changed meanwhile. Send the update again.");
}

}  // namespace

Updater::Updater(Catalog& catalog, Hardware& hardware, const LoadLimits& limits)
    : catalog_(catalog), hardware_(hardware), limits_(limits), compactor_(catalog, hardware) {
  // Nodes cost an overlay nothing, but a compaction must find room for their offsets.
  limits_.nodes =
      std::min(limits.nodes, hardware.host_graphs.limit() / (2 * sizeof(std::uint64_t)));
}

IncomingUpdate Updater::receive(const std::string& name, std::uint64_t record_bytes) const {
  protocol::check_graph_name(name);
  return {record_bytes, hardware_.host_graphs, catalog_.tier_for_loading(name)};
}

TimelinePtr Updater::timeline_of(const std::string& name) const {
  while (true) {
    if (TimelinePtr timeline = catalog_.timeline(name)) return timeline;
    catalog_.get(name);  // It says why not.
  }
}

void Updater::check_rights(const UpdateRequest& request) const {
  catalog_.get(request.name);
  if (const std::optional<Error> refusal = catalog_.refusal_to_change(request.name, request.user))
    throw Error(*refusal);
}

GraphPtr Updater::check(const UpdateRequest& request, const update::Update& update) {
  const std::shared_ptr<NameLocks> locks = catalog_.locks_of(request.name);
  const std::lock_guard state(locks->state);
  check_rights(request);
  const TimelinePtr timeline = timeline_of(request.name);
  const GraphPtr& head = timeline->head();
  const std::uint64_t content = content_after(head->manifest(), update.id());
  if (timeline->remembers(content)) {
    const GraphPtr made =
        catalog_.find(request.name, content ^ head->manifest().content[1] ^ head->version());
    return made ? made : head;
  }
  if (request.sent_after &&
      head->manifest().updates - timeline->recent_count() > *request.sent_after) {
    throw Error(
        ErrorCode::daemon_unavailable,
        fmt::format("the update was cut short, and graph '{}' has had too many others since "
                    "to tell whether it was applied. Look at the graph before you repeat it.",
                    request.name));
  }
  require_same_schema(*head, update);
  return nullptr;
}

void Updater::start_log(const TimelinePtr& timeline) try {
  const std::filesystem::path dir = catalog_.store().arrays_dir(timeline->head()->name());
  NewFiles files = catalog_.write_arrays(timeline->head()->base());
  timeline->set_log(std::make_shared<UpdateLog>(dir));
  files.add(UpdateLog::path_of(dir, timeline->log()->id()));
  catalog_.install(timeline, std::move(files));
} catch (...) {
  timeline->set_log(nullptr);
  throw;
}

// Compacts first if the overlay is far too large, or if someone has deleted the log.
void Updater::make_way(const std::string& name) {
  const std::shared_ptr<NameLocks> locks = catalog_.locks_of(name);
  std::unique_lock state(locks->state);
  TimelinePtr timeline = timeline_of(name);
  const bool has_lost_log = timeline->log() && timeline->log()->is_deleted();
  if (!has_lost_log && !compactor_.is_overdue(*timeline->head())) return;
  timeline.reset();
  state.unlock();
  if (compactor_.compact(name) || !has_lost_log) return;
  throw Error(
      ErrorCode::system,
      fmt::format("the files of graph '{}' have been deleted, and could not be written again. "
                  "See the daemon's log.",
                  name));
}

// Returns step(timeline), under the locks that it needs. If memory runs out, a compaction may free
// some.
template <class Step>
auto Updater::with_timeline(const std::string& name, bool folds, Step step) {
  make_way(name);
  const std::shared_ptr<NameLocks> locks = catalog_.locks_of(name);
  for (bool has_compacted = false;; has_compacted = true) {
    try {
      std::unique_lock files(locks->files, std::defer_lock);
      std::unique_lock state(locks->state);
      if (folds || !timeline_of(name)->log()) {
        state.unlock();
        files.lock();
        state.lock();
      }
      const TimelinePtr timeline = timeline_of(name);
      if (timeline->staged())
        throw Error(ErrorCode::graph_gone,
                    "another update is being committed. Send this one again.");
      if (!folds && !timeline->log()) start_log(timeline);
      return step(*timeline);
    } catch (const std::system_error& error) {
      throw disk_failure(fmt::format("store the update of graph '{}'", name), error);
    } catch (const std::exception&) {
      const Error error = current_error();
      if (error.code() != ErrorCode::out_of_memory || has_compacted ||
          !catalog_.get(name)->has_overlay() || !compactor_.compact(name)) {
        throw Error(error);
      }
    }
  }
}

TimelinePtr Updater::fold_in(Timeline& timeline, const LogRecord& record,
                             const GraphArrays& tables) {
  TimelinePtr next;
  timeline.try_out(record, limits_, [&](Draft& draft, Applied& applied) {
    require_all_facts(applied);
    applied.replacements.tables = &tables;
    const GraphPtr graph = draft.snapshot();
    FoldPlan plan = plan_fold(*graph, applied.replacements, RemovedRows::left_out);
    const auto is_given = [](const ArrayEntry& each) {
      return each.is_attribute() || each.name.starts_with(protocol::kSplitPrefix);
    };
    if (std::cmp_greater(std::ranges::count_if(plan.manifest.arrays, is_given),
                         protocol::kMaxArrays)) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("a graph may have {} attributes and splits. Drop or join some.",
                              protocol::kMaxArrays));
    }
    std::vector<std::uint64_t> recent = timeline.recent();
    recent.push_back(graph->manifest().content[1]);
    next = catalog_.place(graph->name(),
                          fold(*graph, std::move(plan), applied.replacements, hardware_.host_graphs,
                               catalog_.tier_for_loading(graph->name())),
                          &graph->base(), std::move(recent));
  });
  return next;
}

void Updater::publish(const std::string& name, Timeline& timeline) {
  timeline.commit();
  catalog_.advance(name);
  ++updates_;
  compactor_.on_update();
}

GraphPtr Updater::commit(const UpdateRequest& request, const IncomingUpdate& incoming) {
  const LogRecord record{incoming.record()};
  if (GraphPtr applied = check(request, *record.update)) return applied;
  const bool folds = needs_fold(*record.update);
  return with_timeline(request.name, folds, [&](Timeline& timeline) -> GraphPtr {
    check(request, *record.update);  // A load may have taken the name meanwhile.
    if (folds) {
      const TimelinePtr next = fold_in(timeline, record, incoming.tables());
      catalog_.save(next);
      ++updates_;
      return next->head();
    }
    catalog_.register_version(timeline.stage(record, limits_));
    publish(request.name, timeline);
    return timeline.head();
  });
}

update::FactsT Updater::try_out(const std::string& name, const LogRecord& record) {
  return with_timeline(name, false, [&](Timeline& timeline) {
    require_same_schema(*timeline.head(), *record.update);
    update::FactsT learned;
    timeline.try_out(record, limits_, [&](Draft& /*draft*/, Applied& applied) {
      learned = std::move(applied.learned);
    });
    return learned;
  });
}

Updater::Staged Updater::stage(const std::string& name, const LogRecord& record,
                               const GraphArrays& tables) {
  const bool folds = needs_fold(*record.update);
  return with_timeline(name, folds, [&](Timeline& timeline) -> Staged {
    require_same_schema(*timeline.head(), *record.update);
    if (!folds) {
      const GraphPtr& graph = timeline.stage(record, limits_);
      catalog_.register_version(graph);
      return {graph, nullptr};
    }
    const TimelinePtr next = fold_in(timeline, record, tables);
    catalog_.stage(next, record.ticket);
    return {next->head(), next};
  });
}

void Updater::conclude(const std::string& name,
                       const std::function<Verdict(std::uint64_t, std::uint64_t)>& verdict) {
  const std::shared_ptr<NameLocks> locks = catalog_.locks_of(name);
  const std::lock_guard state(locks->state);
  const TimelinePtr timeline = catalog_.timeline(name);
  if (!timeline) return;
  const std::optional<Timeline::Staged>& staged = timeline->staged();
  if (!staged) return;
  const Verdict decided = verdict(staged->graph->version(), staged->record.ticket);
  if (decided == Verdict::commit) publish(name, *timeline);
  if (decided != Verdict::abort) return;
  catalog_.forget_version(*staged->graph);
  timeline->abort();
}

}  // namespace hopd::daemon
