#include "kernels/cpu/cpu_stager.h"

#include <algorithm>

namespace hopd::kernels {

void CpuStager::Staging::clear() {
  for (const std::uint64_t id : ids) index[id / 32] = {};
  ids.clear();
  source = nullptr;
}

void CpuStager::Staging::mark(const Workspace& work, const AttributeView& attribute) {
  const Position count = work.arranged.group(attribute.list).count;
  for (Position at = 0; at < count; ++at) {
    const std::uint64_t id = attribute.base_place(work.id_at(attribute.list, at));
    if (id == kNoRow) continue;
    const std::uint32_t bit = 1U << (id % 32);
    if ((index[id / 32].bits & bit) != 0) continue;
    ids.push_back(id);
    index[id / 32].bits |= bit;
  }
  source->counts->reads += count;
}

void CpuStager::Staging::number() {
  if (ids.size() >= kNone) throw std::bad_alloc();
  std::ranges::sort(ids);
  for (auto place = static_cast<Position>(ids.size()); place-- > 0;)
    index[ids[place] / 32].marked_before = place;
}

void CpuStager::Staging::read(std::span<const Job* const> jobs) {
  if (const std::size_t bytes = ids.size() * row_bytes; rows.size() < bytes) {
    rows = std::vector<std::byte>();  // The old and the new need not have room together.
    rows.resize(bytes + bytes / 16);
  }
  const std::size_t piece = RowSource::rows_a_piece(row_bytes);
  for (std::size_t done = 0; done < ids.size(); done += piece) {
    require_wanted(jobs);
    source->read(std::span(ids).subspan(done, std::min(piece, ids.size() - done)),
                 rows.data() + done * row_bytes);
  }
  copies = {index.data(), rows.data(), static_cast<Position>(ids.size())};
}

CpuStager::Staging& CpuStager::staging_for(const AttributeView& attribute) {
  const auto found = std::ranges::find_if(stagings_, [&](const Staging& each) {
    return each.source == attribute.source || each.source == nullptr;
  });
  Staging& staging = found != stagings_.end() ? *found : stagings_.emplace_back();
  grow_to(staging.index, divide_up<std::uint64_t>(attribute.source->num_rows, 32));
  staging.source = attribute.source;
  staging.row_bytes = attribute.stored_bytes;
  return staging;
}

void CpuStager::stage(std::span<Workspace> burst) {
  for (Staging& each : stagings_) each.clear();
  std::vector<const Job*> jobs;
  for (Workspace& work : burst) {
    if (work.is_abandoned() || !work.job->reads_disk()) continue;
    jobs.push_back(work.job);
    work.arrange();
    for (AttributeView& attribute : work.attributes) {
      if (attribute.source == nullptr) continue;
      Staging& staging = staging_for(attribute);
      staging.mark(work, attribute);
      attribute.staged = &staging.copies;
    }
  }
  for (Staging& each : stagings_) {
    if (each.source == nullptr) continue;
    each.number();
    each.read(jobs);
  }
}

}  // namespace hopd::kernels
