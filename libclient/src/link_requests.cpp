// A batch of links is a sample from their ends. Negatives are drawn here, from the batch's seed.
#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "libclient/protocol/checks.h"
#include "libclient/src/requests.h"

namespace hopd::detail {
namespace {

using Nodes = std::vector<std::int64_t>;
using Pair = std::pair<std::int64_t, std::int64_t>;

constexpr double kMostAmount = 1 << 20;

// With 9 in 10 of the candidates edges, one negative in 10^11 would still be after so many draws.
constexpr int kMostRedraws = 256;

Nodes distinct(Nodes nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

// A whole graph is looked up in the shared copy. A partitioned one must be asked.
std::set<Pair> edges_among(const Graph& graph, const std::vector<Pair>& pairs) {
  std::set<Pair> found;
  if (graph.info().parts.empty()) {
    const Csc csc = graph.csc();
    const auto* const sources = static_cast<const std::uint32_t*>(csc.sources.data());
    for (const auto& [source, target] : pairs) {
      const std::span column(sources + csc.offsets[target], sources + csc.offsets[target + 1]);
      if (std::ranges::find(column, source) != column.end()) found.emplace(source, target);
    }
    return found;
  }
  Nodes ends;
  for (const auto& [source, target] : pairs) ends.insert(ends.end(), {source, target});
  const Batch among = graph.subgraph(distinct(std::move(ends)));
  for (std::size_t i = 0; i < among.row.size(); ++i) {
    found.emplace(among.node[among.row[i]], among.node[among.col[i]]);
  }
  return found;
}

void check_amount(const LinkOptions& links) {
  const bool whole =
      links.negatives != Negatives::triplet || std::floor(links.amount) == links.amount;
  if (links.amount > 0 && links.amount <= kMostAmount && whole) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("the amount of negatives is {}. Give one above 0 and up to {}; for "
                          "triplets, a whole number.",
                          links.amount, kMostAmount));
}

class LinkRequests final : public Requests {
 public:
  LinkRequests(const std::shared_ptr<GraphHandle>& graph, IdView sources, IdView targets,
               const SampleOptions& options, const LinkOptions& links)
      : graph_(graph),
        template_(*graph, options),
        links_(links),
        disjoint_(options.disjoint || options.seed_times),
        sources_(checked_nodes(graph->info(), sources, "sources")),
        targets_(checked_nodes(graph->info(), targets, "targets")),
        times_(checked_times(graph->info(), options, sources.size(), "link")) {
    check_amount(links);
    if (sources.size() == targets.size()) return;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are {} sources but {} targets. Give one of each for every link.",
                            sources.size(), targets.size()));
  }

  std::size_t size() const override { return sources_.size(); }

  std::shared_ptr<Call> call_for(std::span<const std::int64_t> places, std::uint64_t seed,
                                 bool ahead) const override {
    Nodes sources = values_at(sources_, places);
    Nodes targets = values_at(targets_, places);
    Seeds seeds{.excluded = excluded_pairs(sources, targets)};
    for (const auto& [source, target] : negatives_for(sources, seed)) {
      if (links_.negatives == Negatives::binary) sources.push_back(source);
      targets.push_back(target);
    }
    for (const Nodes* ends : {&sources, &targets}) {
      seeds.nodes.insert(seeds.nodes.end(), ends->begin(), ends->end());
      for (std::size_t i = 0; i < ends->size() && !times_.empty(); ++i) {
        seeds.times.push_back(times_[places[i % places.size()]]);
      }
    }

    if (!disjoint_) seeds.nodes = distinct(std::move(seeds.nodes));
    std::int64_t next = 0;
    for (Nodes* ends : {&sources, &targets}) {
      for (std::int64_t& end : *ends) {
        end = disjoint_ ? next++ : std::ranges::lower_bound(seeds.nodes, end) - seeds.nodes.begin();
      }
    }
    std::shared_ptr<Call> call = template_.call_for(std::move(seeds), seed, ahead);
    call->links = {std::move(sources), std::move(targets), places.size()};
    return call;
  }

 private:
  std::vector<std::uint64_t> excluded_pairs(const Nodes& sources, const Nodes& targets) const {
    std::vector<std::uint64_t> pairs;
    for (std::size_t i = 0; i < sources.size() && links_.exclude != Exclude::none; ++i) {
      const auto source = static_cast<std::uint64_t>(sources[i]);
      const auto target = static_cast<std::uint64_t>(targets[i]);
      pairs.push_back((source << 32) | target);
      if (links_.exclude == Exclude::reverse) pairs.push_back((target << 32) | source);
    }
    std::ranges::sort(pairs);
    return pairs;
  }

  // Negative i belongs to positive i % sources.size().
  std::vector<Pair> negatives_for(const Nodes& sources, std::uint64_t seed) const {
    if (links_.negatives == Negatives::none) return {};
    const auto count =
        static_cast<std::size_t>(std::ceil(static_cast<double>(sources.size()) * links_.amount));
    template_.check_seed_count(count);
    std::mt19937_64 random(seed);
    const auto any_node = [&] {
      return static_cast<std::int64_t>((__uint128_t{random()} * graph_.num_nodes()) >> 64);
    };
    std::vector<Pair> negatives(count);
    std::vector<std::size_t> open(count);
    std::iota(open.begin(), open.end(), 0);
    for (int draws = 0; !open.empty(); ++draws) {
      if (draws > kMostRedraws) refuse_to_redraw(negatives[open.front()]);
      std::vector<Pair> drawn;
      for (const std::size_t i : open) {
        negatives[i].first =
            links_.negatives == Negatives::binary ? any_node() : sources[i % sources.size()];
        negatives[i].second = any_node();
        drawn.push_back(negatives[i]);
      }
      if (!links_.check_negatives) break;
      const std::set<Pair> edges = edges_among(graph_, drawn);
      std::erase_if(open, [&](std::size_t i) { return !edges.contains(negatives[i]); });
    }
    return negatives;
  }

  [[noreturn]] static void refuse_to_redraw(Pair last) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("{} draws found no negative that is not an edge; the last was {} to {}. "
                    "The graph is too dense there: leave the negatives unchecked.",
                    kMostRedraws, last.first, last.second));
  }

  Graph graph_;
  SampleTemplate template_;
  LinkOptions links_;
  bool disjoint_;
  Nodes sources_;
  Nodes targets_;
  Nodes times_;
};

}  // namespace

std::unique_ptr<Requests> link_requests(const std::shared_ptr<GraphHandle>& graph, IdView sources,
                                        IdView targets, const SampleOptions& options,
                                        const LinkOptions& links) {
  return std::make_unique<LinkRequests>(graph, sources, targets, options, links);
}

}  // namespace hopd::detail
