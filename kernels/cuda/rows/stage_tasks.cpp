#include <algorithm>

#include "kernels/cuda/rows/staging.h"

namespace hopd::kernels {
namespace {

// What a burst may read of one source.
struct Demanded {
  AttributeView attribute;
  std::uint64_t most_reads = 0;
  bool has_repeats = false;
};

// Pinned rows are staged only if that may spare more than it costs to go through the index.
bool is_worth_staging(const Demanded& demanded, std::uint64_t words) {
  constexpr std::uint64_t kWordsARead = 16;
  return demanded.has_repeats && demanded.most_reads >= words / kWordsARead;
}

StageTask task_for(const Demanded& demanded, Regions& memory) {
  const AttributeView& attribute = demanded.attribute;
  const RowSource& source = *attribute.source;
  StageTask task{.hot = attribute.hot.index,
                 .pinned_rows = attribute.rows,
                 .reads_by_row = source.reads_by_row,
                 .row_bytes = attribute.stored_bytes};
  const auto words = divide_up<std::uint64_t>(source.num_rows, 32);
  std::uint64_t most = std::min(demanded.most_reads, source.num_rows - attribute.hot.count);
  if (source.file == nullptr && (most > kMaxJobSize || !is_worth_staging(demanded, words)))
    return task;
  if (most > kMaxJobSize) throw std::bad_alloc();
  if (source.file == nullptr) most = std::min(most, source.most_staged_bytes / task.row_bytes);
  task.words = words;
  task.index = memory.scratch.take<HeldWord>(words);
  task.states = memory.blank.take<TileState>(divide_up<std::uint64_t>(words, kBlockThreads));
  task.ids = memory.scratch.take<std::uint64_t>(most);
  task.most_ids = static_cast<Position>(most);
  return task;
}

}  // namespace

std::vector<std::vector<AttributeView>> plan_staging(std::span<const Job* const> jobs,
                                                     StagingLaunch& launch, Regions& memory) {
  std::vector<std::vector<AttributeView>> attributes;
  std::vector<Demanded> all;
  std::vector<MarkTask> marks;
  const auto stage_of = [&](const AttributeView& attribute) {
    const auto source_of = [](const Demanded& each) { return each.attribute.source; };
    return static_cast<std::uint32_t>(std::ranges::find(all, attribute.source, source_of) -
                                      all.begin());
  };
  for (const Job* job : jobs) {
    const auto place = static_cast<std::uint32_t>(attributes.size());
    for (const AttributeView& attribute : attributes.emplace_back(job->attributes)) {
      if (attribute.source == nullptr) continue;
      const std::uint32_t stage = stage_of(attribute);
      if (stage == all.size()) all.push_back({attribute});
      all[stage].has_repeats |= all[stage].most_reads > 0 || job->aggregates() || job->disjoint;
      all[stage].most_reads += attribute.list.of_edges ? job->edge_capacity() : job->max_nodes();
      marks.push_back({place, stage, attribute});
    }
  }
  if (all.empty()) return attributes;

  const std::span tallies = memory.stage(std::vector<RowTally>(all.size()));
  launch.tallies = tallies;
  launch.copies = memory.stage(std::vector<RowCopies>(all.size()));
  launch.tallies_on_host = memory.io.take<RowTally>(all.size());
  launch.copies_on_host = memory.io.take<RowCopies>(all.size());
  std::vector<StageTask> tasks;
  for (std::size_t i = 0; i < all.size(); ++i) {
    StageTask& task = tasks.emplace_back(task_for(all[i], memory));
    task.tally = past(tallies.data(), i);
    task.staged = past(launch.copies.data(), i);
    launch.stages.push_back({all[i].attribute.source, task});
  }
  launch.tasks = memory.stage(tasks);
  launch.marks = memory.stage(marks);
  for (std::vector<AttributeView>& own : attributes) {
    for (AttributeView& attribute : own) {
      if (attribute.source != nullptr) attribute.staged = tasks[stage_of(attribute)].staged;
    }
  }
  return attributes;
}

}  // namespace hopd::kernels
