#pragma once

#include <hopd/error.h>
#include <hopd/options.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

struct CUstream_st;  // What a cudaStream_t points to.

namespace hopd {

namespace detail {
class Lease;
struct Call;
class GraphHandle;
}  // namespace detail

// An array of int64 in host or GPU memory, which the caller may read and write. Copies share the
// values, which stay valid while any copy lives, even if the daemon has gone. A forked child gets a
// private copy of an array in host memory.
class HOPD_API Array {
 public:
  Array() = default;
  Array(std::shared_ptr<detail::Lease> lease, std::span<std::int64_t> values, Device device)
      : lease_(std::move(lease)), values_(values), device_(device) {}

  std::int64_t* data() const { return values_.data(); }
  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  Device device() const { return device_; }

  // begin(), end() and operator[] throw for an array on a GPU.
  std::int64_t* begin() const {
    if (device_.is_cuda()) refuse_host_access();
    return data();
  }
  std::int64_t* end() const { return begin() + size(); }
  std::int64_t& operator[](std::size_t i) const { return begin()[i]; }

  // A copy in host memory, from either device.
  std::vector<std::int64_t> to_vector() const;

  // Declares that `stream` reads the batch; the legacy default stream needs no such call. A dropped
  // batch's memory is then reused only after all GPU work that this process has queued by its next
  // request to the daemon. That request invalidates any CUDA graph capture under way on another
  // thread. The stream may be destroyed at any time.
  void record_stream(CUstream_st* stream) const;

  // An alternative to record_stream: keeps the batch's memory from reuse until the work now queued
  // on `stream` has run. Both calls do nothing for a host array.
  void fence(CUstream_st* stream) const;

 private:
  [[noreturn]] static void refuse_host_access();

  std::shared_ptr<detail::Lease> lease_;
  std::span<std::int64_t> values_;
  Device device_;
};

// A typed array, such as an attribute's rows for a batch's nodes. Its lifetime is as an Array's.
class HOPD_API Tensor {
 public:
  Tensor() = default;
  Tensor(Array words, DType dtype, std::vector<std::int64_t> shape)
      : words_(std::move(words)), dtype_(dtype), shape_(std::move(shape)) {}

  void* data() const { return words_.data(); }
  DType dtype() const { return dtype_; }
  const std::vector<std::int64_t>& shape() const { return shape_; }
  std::size_t size_bytes() const;
  Device device() const { return words_.device(); }

  // A copy in host memory, from either device.
  std::vector<std::byte> to_bytes() const;

  void record_stream(CUstream_st* stream) const { words_.record_stream(stream); }
  void fence(CUstream_st* stream) const { words_.fence(stream); }

 private:
  Array words_;
  DType dtype_ = DType::float32;
  std::vector<std::int64_t> shape_{0};
};

// The ends of a batch's links, as positions in their type's `node`, in host memory. The given links
// come first, then the negatives: negative i belongs to link i % positives. A triplet's negative
// has a target only.
struct Links {
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> targets;
  std::size_t positives = 0;
};

// A range of the columns of SampledNodes::features.
struct Columns {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// The edges of one relation that one layer reads, as int32 CSC. Its targets and its sources are
// each a prefix of their type's `node`. Padded targets have no edges.
struct Block {
  std::int64_t num_sources = 0;  // Both counts of nodes include any padding.
  std::int64_t num_targets = 0;
  std::int64_t num_edges = 0;  // Excludes the padding.
  Tensor offsets;              // Target t has sources[offsets[t]] up to sources[offsets[t + 1]].
  Tensor sources;

  // The same edges grouped by source: their targets, and their positions in `sources`.
  Tensor transposed_offsets;
  Tensor transposed_targets;
  Tensor transposed_edges;

  Tensor edge;  // int64 ids, if asked for.
  std::map<std::string, Tensor> edge_attrs;

  // With aggregation, the first block has only `offsets`, and this range of its targets' features.
  std::optional<Columns> aggregated;
};

struct SampledNodes {
  Array node;   // The seeds as given, then new nodes by first occurrence.
  Array batch;  // If disjoint: for each node, its seed's position among all the seeds.
  std::vector<std::int64_t> num_sampled_nodes;  // The seeds, then each hop's new nodes.
  std::map<std::string, Tensor> node_attrs;     // The attributes that were asked for.

  // With BlockOptions::features, a row for each of `node`: its own features, and then any
  // aggregates. Zeros between them let each start on a multiple of 8 columns.
  std::optional<Tensor> features;
  std::optional<Columns> own_features;
};

struct SampledEdges {
  Array row;   // For each edge, its source's position in `node`.
  Array col;   // The same for targets. It directly follows `row` in memory, forming a [2, E] array.
  Array edge;  // Edge ids, if asked for.
  std::vector<std::int64_t> num_sampled_edges;  // One count a hop.
  std::map<std::string, Tensor> edge_attrs;
  std::vector<Block> blocks;  // If asked for. They are in layer order, so the seeds' is last.
};

// For a typed graph, the inherited members are empty, and the maps hold every type and relation.
struct HOPD_API Batch : SampledNodes, SampledEdges {
  std::uint64_t seed = 0;  // The random seed that reproduces this batch.
  Links links;             // Filled by the calls that sample links.
  std::map<std::string, SampledNodes> node_types;
  std::map<std::string, SampledEdges> relations;

  // With blocks, the memory that holds all the arrays. Batches of equal shapes have equal layouts,
  // so one copy refills a CUDA graph's inputs.
  Tensor memory;

  std::uint64_t version = 0;  // The GraphInfo::version that it was drawn from.

  void record_stream(CUstream_st* stream) const;
  void fence(CUstream_st* stream) const;
};

struct Walks {
  Tensor node;  // int64, with a row for each walk: its start, and a node for each step.
  std::uint64_t seed = 0;
};

// A sample that has been asked for. Dropping it discards the result.
class HOPD_API PendingBatch {
 public:
  PendingBatch(std::shared_ptr<detail::GraphHandle> graph, std::shared_ptr<detail::Call> call)
      : graph_(std::move(graph)), call_(std::move(call)) {}
  PendingBatch(PendingBatch&&) = default;
  PendingBatch& operator=(PendingBatch&&) = default;

  // Whether the daemon has answered, with a batch or an error.
  bool ready() const;

  // Waits for the batch. Call it once.
  Batch get();

 private:
  std::shared_ptr<detail::GraphHandle> graph_;
  std::shared_ptr<detail::Call> call_;
};

}  // namespace hopd
