#include "daemon/load/whole_image.h"

#include <algorithm>
#include <numeric>

#include "daemon/graph/views.h"
#include "daemon/load/columns.h"

namespace hopd::daemon {
namespace {

shm::Directory whole_directory(const LoadPlan& plan, const EdgeCounters& counted) {
  auto [directory, forms] = bare_directory(plan, counted);
  shm::add_topology_arrays(directory, forms);
  directory.arrays.insert(directory.arrays.end(), plan.arrays.begin(), plan.arrays.end());
  return directory;
}

}  // namespace

std::pair<shm::Directory, std::vector<shm::RelationForm>> bare_directory(
    const LoadPlan& plan, const EdgeCounters& counted) {
  shm::Directory directory{plan.content, plan.node_types, plan.relations};
  directory.loaded_by = plan.loaded_by;
  std::vector<shm::RelationForm> forms;
  for (std::size_t i = 0; i < counted.size(); ++i) {
    const CscSizes sizes = counted[i].sizes();
    directory.relations[i].num_edges = sizes.num_edges;
    directory.relations[i].max_in_degree = sizes.max_in_degree;
    forms.push_back({sizes.needs_edge_ids});
  }
  return {directory, forms};
}

std::uint64_t WholeImage::bytes_for(const LoadPlan& plan, const EdgeCounters& counted) {
  shm::Directory directory = whole_directory(plan, counted);
  return shm::lay_out(directory);
}

WholeImage::WholeImage(const LoadPlan& plan, EdgeCounters& counted, shm::Budget& budget)
    : directory_(whole_directory(plan, counted)),
      plan_arrays_(plan.arrays.size()),
      memory_(budget, shm::lay_out(directory_)),
      image_(shm::GraphImage::format(memory_.segment.bytes(), directory_)) {
  for (std::uint32_t i = 0; i < counted.size(); ++i) {
    const CscArrays csc = csc_of(image_, i);
    std::vector<std::uint64_t> degrees = counted[i].take_degrees();
    std::inclusive_scan(degrees.begin(), degrees.end(), csc.offsets.begin() + 1);
    columns_.emplace_back(csc, std::move(degrees));
  }
}

void WholeImage::write_array(std::size_t array, std::uint64_t offset,
                             std::span<const std::byte> bytes) {
  const shm::ArrayEntry& entry = std::span(directory_.arrays).last(plan_arrays_)[array];
  std::ranges::copy(bytes, memory_.segment.bytes().subspan(entry.offset + offset).begin());
}

ImageMemory WholeImage::finish() && {
  for (BlockFiller& columns : columns_) columns.finish();
  for (std::uint32_t i = 0; i < columns_.size(); ++i) settle_columns(csc_of(image_, i));
  for (std::uint32_t i = 0; i < directory_.node_types.size(); ++i) image_.verify_ids(i);
  image_.finish();
  return std::move(memory_);
}

}  // namespace hopd::daemon
