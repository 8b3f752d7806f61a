#include "daemon/catalog/whole_image.h"

#include <algorithm>
#include <numeric>

#include "daemon/catalog/columns.h"
#include "daemon/catalog/part.h"

namespace hopd::daemon {
namespace {

shm::Directory whole_directory(const LoadPlan& plan, CscSizes sizes) {
  shm::Directory directory = bare_directory(plan, sizes);
  shm::add_topology_arrays(directory, sizes.needs_edge_ids);
  directory.arrays.insert(directory.arrays.end(), plan.arrays.begin(), plan.arrays.end());
  return directory;
}

ColumnFiller start_columns(CscArrays csc, std::vector<std::uint64_t> degrees) {
  std::inclusive_scan(degrees.begin(), degrees.end(), csc.offsets.begin() + 1);
  return {csc, std::move(degrees)};
}

}  // namespace

shm::Directory bare_directory(const LoadPlan& plan, CscSizes sizes) {
  return {.content = plan.content,
          .node_types = {{.num_nodes = plan.num_nodes}},
          .relations = {{.num_edges = sizes.num_edges,
                         .max_in_degree = sizes.max_in_degree,
                         .roles = plan.roles}}};
}

std::uint64_t WholeImage::bytes_for(const LoadPlan& plan, CscSizes sizes) {
  shm::Directory directory = whole_directory(plan, sizes);
  return shm::lay_out(directory);
}

WholeImage::WholeImage(const LoadPlan& plan, EdgeCounter& counted, shm::Budget& budget)
    : directory_(whole_directory(plan, counted.sizes())),
      plan_arrays_(plan.arrays.size()),
      memory_(budget, shm::lay_out(directory_)),
      image_(shm::GraphImage::format(memory_.segment.bytes(), directory_)),
      columns_(start_columns(csc_of(image_), counted.take_degrees())) {}

void WholeImage::write_array(std::size_t array, std::uint64_t offset,
                             std::span<const std::byte> bytes) {
  const shm::ArrayEntry& entry = std::span(directory_.arrays).last(plan_arrays_)[array];
  std::ranges::copy(bytes, memory_.segment.bytes().subspan(entry.offset + offset).begin());
}

ImageMemory WholeImage::finish() && {
  require_as_planned(columns_.is_full());
  settle_columns(csc_of(image_));
  image_.verify_ids(0);
  image_.finish();
  return std::move(memory_);
}

}  // namespace hopd::daemon
