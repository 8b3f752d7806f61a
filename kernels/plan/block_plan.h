// Which arrays a job's blocks have.
#pragma once

#include <vector>

#include "kernels/plan/job.h"
#include "kernels/rules/blocks.h"

namespace hopd::kernels {

// Owns the arrays that a BlockLayout points to.
struct BlockPlan {
  // A block whose edges are also wanted sorted by source.
  struct Transpose {
    std::uint32_t hop;
    std::uint32_t relation;
  };

  BlockPlan() = default;
  BlockPlan(const Job& job, const BlockRequest& request);

  // address_of(vector) gives the address at which the device has that vector.
  template <class AddressOf>
  BlockLayout view(AddressOf address_of) {
    BlockLayout layout = counts;
    layout.owners = address_of(owners);
    layout.extents = address_of(extents);
    layout.arrays = address_of(arrays);
    layout.bytes = address_of(bytes);
    layout.num_arrays = static_cast<std::uint32_t>(arrays.size());
    return layout;
  }

  // Places the arrays on the host. The layout that is returned borrows from this plan.
  BlockLayout place(const Arrangement& arranged);

  BlockLayout counts{};  // Only the counts are set here: `view` adds the pointers.
  std::vector<MarkOwner> owners;
  std::vector<Extent> extents;
  std::vector<BlockArray> arrays;
  std::vector<std::uint64_t> bytes{0};
  std::vector<FeatureColumns> columns;
  std::vector<Transpose> transposes;

 private:
  void add_nodes(const Job& job, const BlockRequest& request, std::uint32_t type);
  void add_features(const Job& job, const BlockRequest& request, BlockArray array);
  void add_block(const Job& job, const BlockRequest& request, std::uint32_t hop,
                 std::uint32_t relation);
};

}  // namespace hopd::kernels
