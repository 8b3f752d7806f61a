#include "tests/simulation/changes.h"

#include "daemon/update/draft.h"

namespace hopd::test {
namespace {

constexpr std::uint64_t kLineage = 7;

std::uint64_t layout_for(std::uint32_t holders) {
  return holders == kRanks ? 0 : std::uint64_t{holders} << 60;
}

}  // namespace

std::optional<std::uint64_t> load(SimulatedRank& rank, std::uint64_t number,
                                  std::uint32_t holders) {
  const std::vector<std::uint32_t> sources{1, 2, 3, 0};
  const std::vector<std::uint32_t> targets{0, 1, 2, 3};
  daemon::LoadPlan plan{.name = kName,
                        .content = {kLineage, number},
                        .node_types = {{"", 4}},
                        .relations = {{.input_edges = sources.size()}},
                        .overwrite = true};
  if (holders < kRanks)
    plan.partition = {
        .method = wire::PartitionMethod::range, .layout = layout_for(holders), .replicas = holders};
  const daemon::LoadTarget::Start start = rank.control().load_target().begin(plan);
  if (!start.transaction) return std::nullopt;
  daemon::EdgeCounters counters;
  counters.emplace_back(4, 4, sources.size(), false).count(sources, targets);
  start.transaction->open(plan, counters).place({sources, targets, 0, false});
  start.transaction->commit(plan);
  return number ^ layout_for(holders);
}

std::optional<std::uint64_t> update(SimulatedRank& rank, std::uint64_t number) {
  update::UpdateT record;
  record.id = number;
  record.schema = rank.catalog().get(kName)->base().schema();
  update::EdgeChangesT& edges = protocol::append(record.edges);
  edges.sources = {0};
  edges.targets = {static_cast<std::uint32_t>(number % 4)};
  const flatbuffers::FlatBufferBuilder packed = protocol::packed(record);
  const auto transaction = rank.control().update_target().begin({kName, packed.GetSize()});
  transaction->add(protocol::bytes_of(packed));
  return transaction->commit()->version();
}

std::vector<std::uint64_t> versions_of(std::uint64_t number) {
  const std::uint64_t updated = daemon::content_after({.content = {kLineage, 0}}, number);
  std::vector<std::uint64_t> versions;
  for (std::uint32_t holders = 1; holders <= kRanks; ++holders)
    versions.insert(versions.end(), {number ^ layout_for(holders), updated ^ layout_for(holders)});
  return versions;
}

}  // namespace hopd::test
