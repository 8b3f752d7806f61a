#include "daemon/cluster/exchange/walks_in_rounds.h"

#include <algorithm>

namespace hopd::daemon {
namespace {

using kernels::Job;
using kernels::NodeId;
using kernels::Position;
using kernels::Verdict;

// A round takes the ranks about as long as drawing this many entries.
constexpr std::uint64_t kRoundWork = 1 << 17;

// One job's walkers. A job that is no walk has none.
class WalkGroup {
 public:
  explicit WalkGroup(const Job& job) : job_(job) {
    if (job.find<kernels::Walk>() == nullptr) return;
    rule_ = job.find<kernels::Walk>()->rule;
    nodes_.resize(job.num_seeds());
    for (std::size_t i = 0; i < job.seeds.size(); ++i) {
      walkers_.emplace_back(nodes_.data() + i * (rule_.length + 1), job.seeds[i]);
    }
  }

  bool is_done() const {
    return job_.is_cancelled() || work_ > rule_.most_work ||
           std::ranges::all_of(walkers_,
                               [&](const auto& each) { return each.steps == rule_.length; });
  }

  // A target's random key depends on its position, so walkers that have finished draw too.
  Job proposals(std::uint32_t round) {
    round_ = round;
    // Extra rounds count as work, or walkers that refuse most candidates could run for an hour.
    if (round > 2 * rule_.length && !is_done()) work_ += kRoundWork + walkers_.size() * rule_.draws;
    Job job{.seed = rule_.seed_of(round)};
    for (const kernels::Walker& walker : walkers_) job.seeds.push_back(walker.current);
    if (is_done()) job.seeds.clear();
    return one_hop(std::move(job), rule_.pick_rule());
  }

  // Judges the drawn candidates. The job returned searches for those whose verdict is in doubt.
  Job searches(const Picks& drawn) {
    Job job{.disjoint = true};
    candidates_.clear();
    if (is_done()) return one_hop(std::move(job), {});
    std::size_t next = 0;
    for (Position i = 0; i < walkers_.size(); ++i) {
      const std::size_t first = next;
      while (next < drawn.seeds.size() && drawn.seeds[next] == i) ++next;
      kernels::Walker& walker = walkers_[i];
      if (next == first) walker.stay(rule_);
      if (walker.steps == rule_.length) continue;
      const kernels::RandomKey key = rule_.key_of(round_, i);
      for (std::uint32_t draw = 0; draw < next - first; ++draw) {
        const NodeId node = drawn.sources[first + draw];
        const Verdict verdict = walker.judge(rule_, key, degree_of(walker.current), draw, node);
        candidates_.push_back({i, node, verdict});
        if (verdict == Verdict::accept) break;
        if (verdict == Verdict::refuse) continue;
        job.seeds.push_back(walker.last);
        job.limits.push_back(node);
      }
    }
    return one_hop(std::move(job), {Strategy::first, false, 1, kernels::Limit::source});
  }

  void move_on(const Picks& found) {
    Position asked = 0;
    Position moved = kernels::kNone;
    for (const auto [index, node, verdict] : candidates_) {
      const bool in_doubt = verdict == Verdict::if_near || verdict == Verdict::if_far;
      const bool near = in_doubt && std::ranges::binary_search(found.seeds, asked++);
      if (index == moved) continue;
      kernels::Walker& walker = walkers_[index];
      work_ += 1 + (in_doubt ? std::uint64_t{degree_of(walker.last)} : 0);
      if (in_doubt ? near != (verdict == Verdict::if_near) : verdict == Verdict::refuse) continue;
      walker.move_to(node);
      moved = index;
    }
  }

  Walked finish() && {
    if (job_.find<kernels::Walk>() == nullptr) return {job_};
    Walked walked{job_, work_};
    walked.job.operations.erase(walked.job.operations.begin());
    walked.job.seeds = std::move(nodes_);
    return walked;
  }

 private:
  struct Candidate {
    Position walker;
    NodeId node;
    Verdict verdict;
  };

  kernels::ColumnOffset degree_of(NodeId node) const {
    return job_.graph->on_host->relations[rule_.relation].part.degree(node);
  }

  Job one_hop(Job job, kernels::PickRule rule) const {
    job.graph = job_.graph;
    job.requested_at = job_.requested_at;
    job.operations = {kernels::Hop{0, job.seeds.empty() ? 0U : 1U}};
    if (job.seeds.empty()) return job;
    const auto targets = static_cast<Position>(job.seeds.size());
    job.seed_lists = {{job_.seed_lists.front().type, targets}};
    job.steps = {{0, rule_.relation, rule, {0, 1}, {targets * rule.fanout, 0}}};
    return job;
  }

  const Job& job_;
  kernels::WalkRule rule_{};
  std::vector<NodeId> nodes_;
  std::vector<kernels::Walker> walkers_;
  std::vector<Candidate> candidates_;
  std::uint32_t round_ = 0;
  std::uint64_t work_ = 0;
};

std::vector<Picks> draw_all(const std::vector<Job>& jobs, const DrawBurst& draw) {
  if (std::ranges::all_of(jobs, [](const Job& job) { return job.seeds.empty(); })) {
    return std::vector<Picks>(jobs.size());
  }
  std::vector<const Job*> burst(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) burst[i] = &jobs[i];
  return draw(burst);
}

}  // namespace

Picks picks_in(const Job& job, const kernels::Outcome& outcome, const std::int64_t* result) {
  const kernels::Range edges{0, outcome.back().edge_end};
  const std::int64_t* const nodes =
      result + kernels::result_layout(outcome.back(), job.extras()).node;
  Picks picks;
  for (Position i = 0; i < edges.count; ++i) {
    picks.sources.push_back(
        static_cast<NodeId>(nodes[result[kernels::ResultLayout::row(edges) + i]]));
    picks.seeds.push_back(static_cast<Position>(result[kernels::ResultLayout::col(edges) + i]));
  }
  return picks;
}

std::vector<Walked> walk_in_rounds(std::span<const Job* const> jobs, const DrawBurst& draw) {
  std::vector<WalkGroup> groups;
  groups.reserve(jobs.size());
  for (const Job* job : jobs) groups.emplace_back(*job);
  std::vector<Job> burst(jobs.size());
  for (std::uint32_t round = 0; !std::ranges::all_of(groups, &WalkGroup::is_done); ++round) {
    for (std::size_t i = 0; i < burst.size(); ++i) burst[i] = groups[i].proposals(round);
    const std::vector<Picks> drawn = draw_all(burst, draw);
    for (std::size_t i = 0; i < burst.size(); ++i) burst[i] = groups[i].searches(drawn[i]);
    const std::vector<Picks> found = draw_all(burst, draw);
    for (std::size_t i = 0; i < burst.size(); ++i) groups[i].move_on(found[i]);
  }
  std::vector<Walked> walked;
  walked.reserve(groups.size());
  for (WalkGroup& group : groups) walked.push_back(std::move(group).finish());
  return walked;
}

}  // namespace hopd::daemon
