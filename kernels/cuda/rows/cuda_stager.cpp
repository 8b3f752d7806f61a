#include "kernels/cuda/rows/cuda_stager.h"

#include <algorithm>

namespace hopd::kernels {

void CudaStager::give_room(const StagingLaunch& staging, bool to_pinned_rows) {
  const auto lay_out = [&](Region region) {
    for (std::size_t i = 0; i < staging.stages.size(); ++i) {
      const auto& [source, task] = staging.stages[i];
      Position count = to_pinned_rows ? task.most_ids : 0;
      if (source->file != nullptr) count = static_cast<Position>(staging.tallies_on_host[i].marked);
      staging.copies_on_host[i] = {
          task.index, region.take<std::byte>(std::uint64_t{count} * task.row_bytes), count};
    }
    return region.bytes();
  };
  if (const std::size_t bytes = lay_out({}); rows_.size() < bytes) {
    rows_ = {};
    rows_ = DeviceBuffer(gpu_, bytes + bytes / 16);
  }
  lay_out(Region(rows_.data()));
}

// One piece is read from the file while the piece before it crosses PCIe.
void CudaStager::read_file(const StagingLaunch::Stage& stage, RowCopies copies,
                           std::span<const Job* const> jobs) {
  const std::size_t row_bytes = stage.task.row_bytes;
  const std::size_t piece = RowSource::rows_a_piece(stage.task.row_bytes);
  std::vector<std::uint64_t> ids(copies.count);
  if (ids.empty()) return;
  stream_.copy(std::as_bytes(std::span(stage.task.ids, ids.size())), ids.data());
  stream_.wait();
  if (pieces_.size() < 2 * piece * row_bytes) pieces_ = PinnedBuffer(gpu_, 2 * piece * row_bytes);
  for (std::size_t done = 0; done < ids.size(); done += piece) {
    require_wanted(jobs);
    const std::size_t count = std::min(piece, ids.size() - done);
    std::byte* const rows = pieces_.data() + done / piece % 2 * piece * row_bytes;
    stage.source->read(std::span(ids).subspan(done, count), rows);
    stream_.wait();
    stream_.copy({rows, count * row_bytes}, const_cast<std::byte*>(copies.rows) + done * row_bytes);
  }
}

void CudaStager::fetch(const StagingLaunch& staging, std::span<const Job* const> jobs,
                       ResidentGrid resident) {
  stream_.copy(std::as_bytes(staging.tallies), staging.tallies_on_host);
  if (std::ranges::any_of(jobs, &Job::reads_disk)) stream_.wait();
  try {
    give_room(staging, true);
  } catch (const std::bad_alloc&) {
    give_room(staging, false);  // Pinned rows are then read in place, which is only slower.
  }
  stream_.copy(std::as_bytes(std::span(staging.copies_on_host, staging.copies.size())),
               staging.copies.data());
  launch_fetch_pinned_rows(staging, resident, stream_.get());
  for (std::size_t i = 0; i < staging.stages.size(); ++i) {
    if (staging.stages[i].source->file != nullptr)
      read_file(staging.stages[i], staging.copies_on_host[i], jobs);
  }
}

void CudaStager::count(const StagingLaunch& staging) {
  for (std::size_t i = 0; i < staging.stages.size(); ++i) {
    const RowSource& source = *staging.stages[i].source;
    const RowTally tally = staging.tallies_on_host[i];
    source.counts->reads += tally.reads;
    source.counts->gpu_hits += tally.hits;
    const bool is_staged = staging.copies_on_host[i].count > 0;
    if (source.file == nullptr)
      source.counts->host_rows += is_staged ? tally.marked : tally.reads - tally.hits;
  }
}

}  // namespace hopd::kernels
