#pragma once

#include <hopd/batch.h>
#include <hopd/batch_queue.h>
#include <hopd/ids.h>
#include <hopd/info.h>
#include <hopd/options.h>
#include <hopd/partition_book.h>
#include <hopd/stream.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace hopd {

namespace detail {
class GraphHandle;
}

// The daemon's own copy of a graph, mapped read-only. The sources of the edges into node v are
// sources[offsets[v]] up to, but not including, sources[offsets[v + 1]].
//
// Of a partitioned graph it is this rank's part. Column i is then that of nodes[i], and if there
// are no `edge_ids`, its edges are numbered on from first_edge_ids[i]. All ids are global.
struct Csc {
  std::span<const std::int64_t> offsets;
  IdView sources;
  std::span<const std::int64_t> edge_ids;  // Empty if each edge's id is its place in `sources`.
  std::shared_ptr<const void> owner;       // The views are valid while this lives.
  IdView nodes;
  std::span<const std::int64_t> first_edge_ids;
};

// The daemon's own copy of an attribute, mapped read-only. A partitioned graph has none.
struct SharedAttribute : AttributeView {
  std::shared_ptr<const void> owner;  // `data` is valid while this lives.
};

// One version of a graph, which it keeps through `overwrite` and `drop`. Copies share the handle,
// and any thread may use it.
class HOPD_API Graph {
 public:
  explicit Graph(std::shared_ptr<detail::GraphHandle> handle) : handle_(std::move(handle)) {}

  const GraphInfo& info() const;
  std::int64_t num_nodes() const { return info().num_nodes; }
  std::int64_t num_edges() const { return info().num_edges; }

  // Each copies the ids before it returns.
  Batch sample(IdView seeds, const SampleOptions& options) const;
  PendingBatch sample_async(IdView seeds, const SampleOptions& options) const;
  Stream stream(IdView seeds, const SampleOptions& options, const StreamOptions& stream = {}) const;

  // A sample from the ends of links and of their negatives. Its seeds are those, sorted and
  // distinct; or if disjoint, all the sources and then all the targets.
  Batch sample_links(IdView sources, IdView targets, const SampleOptions& options,
                     const LinkOptions& links = {}) const;
  Stream stream_links(IdView sources, IdView targets, const SampleOptions& options,
                      const LinkOptions& links = {}, const StreamOptions& stream = {}) const;

  // For read-ahead where the caller chooses each batch.
  BatchQueue queue(const QueueOptions& options = {}) const;

  // Every edge between `nodes`, which must be distinct: by target as given, then in column order.
  Batch subgraph(IdView nodes, const SubgraphOptions& options = {}) const;

  // For a typed graph. Seed times, and a stream's order, count through the lists as given.
  Batch sample_typed(const std::vector<TypedIds>& seeds, const SampleOptions& options) const;
  Stream stream_typed(const std::vector<TypedIds>& seeds, const SampleOptions& options,
                      const StreamOptions& stream = {}) const;
  Batch subgraph_typed(const std::vector<TypedIds>& nodes,
                       const SubgraphOptions& options = {}) const;

  Walks walk(IdView starts, const WalkOptions& options) const;

  // From here on, a type or a relation is named only for a typed graph.
  Csc csc(std::string_view relation = {}, Mapping mapping = {}) const;
  SharedAttribute node_attr(const std::string& name, std::string_view type = {},
                            Mapping mapping = {}) const;
  SharedAttribute edge_attr(const std::string& name, std::string_view relation = {},
                            Mapping mapping = {}) const;
  std::vector<std::int64_t> split(const std::string& name, std::string_view type = {}) const;
  PartitionBook partition_book(std::string_view type = {}) const;

  // All but the holes. A hole is a number that none of the graph's files named, where their ids
  // were kept. It has no edges, and is never drawn as a negative.
  std::vector<std::int64_t> nodes(std::string_view type = {}) const;

  // Between the ids that the graph was loaded with and 0 .. num_nodes-1. Without an id map, an id
  // is the index in decimal.
  std::vector<std::int64_t> to_index(std::span<const std::string> ids,
                                     std::string_view type = {}) const;
  // Likewise, but it gives -1 for an id that the graph lacks, and for a hole.
  std::vector<std::int64_t> find_index(std::span<const std::string> ids,
                                       std::string_view type = {}) const;
  std::vector<std::string> to_ids(IdView indices, std::string_view type = {}) const;

 private:
  std::shared_ptr<detail::GraphHandle> handle_;
};

}  // namespace hopd
