#pragma once

#include <hopd/batch.h>
#include <hopd/batch_queue.h>
#include <hopd/ids.h>
#include <hopd/info.h>
#include <hopd/options.h>
#include <hopd/partition_book.h>
#include <hopd/stream.h>
#include <hopd/update.h>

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
// For a partitioned graph, this is the local rank's part. Column i then belongs to nodes[i], and
// without `edge_ids` its edges are numbered from first_edge_ids[i]. All ids are global.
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

// A handle to one version of a graph, which stays usable if the graph is updated, overwritten or
// dropped. Copies share the handle, and any thread may use it.
class HOPD_API Graph {
 public:
  explicit Graph(std::shared_ptr<detail::GraphHandle> handle) : handle_(std::move(handle)) {}

  // For a handle that follows, `info` stays as it was at first. The two counts are the newest.
  const GraphInfo& info() const;
  std::int64_t num_nodes() const { return pinned().info().num_nodes; }
  std::int64_t num_edges() const { return pinned().info().num_edges; }

  // Changes the newest version of this name, whole or not at all. Returns the version that it made,
  // once that is on disk.
  Graph update(const Update& update) const;

  // Opens the version that this name holds now.
  Graph newest() const;

  // Returns a handle that holds no version. Each of its calls, streams and queues takes the newest.
  Graph following() const;
  bool follows() const;

  // The sampling calls copy the ids before they return.
  Batch sample(IdView seeds, const SampleOptions& options) const;
  PendingBatch sample_async(IdView seeds, const SampleOptions& options) const;
  Stream stream(IdView seeds, const SampleOptions& options, const StreamOptions& stream = {}) const;

  // Samples around the ends of links and of their negatives. The seeds are those ends, sorted and
  // distinct; in a disjoint sample they are all the sources and then all the targets.
  Batch sample_links(IdView sources, IdView targets, const SampleOptions& options,
                     const LinkOptions& links = {}) const;
  Stream stream_links(IdView sources, IdView targets, const SampleOptions& options,
                      const LinkOptions& links = {}, const StreamOptions& stream = {}) const;

  // Returns a queue, which reads ahead as a Stream does but lets the caller choose each batch.
  BatchQueue queue(const QueueOptions& options = {}) const;

  // Returns every edge among `nodes`, which must be distinct, by target and then in column order.
  Batch subgraph(IdView nodes, const SubgraphOptions& options = {}) const;

  // For a typed graph, seed times and a stream's order index the concatenation of the lists.
  Batch sample_typed(const std::vector<TypedIds>& seeds, const SampleOptions& options) const;
  Stream stream_typed(const std::vector<TypedIds>& seeds, const SampleOptions& options,
                      const StreamOptions& stream = {}) const;
  Batch subgraph_typed(const std::vector<TypedIds>& nodes,
                       const SubgraphOptions& options = {}) const;

  Walks walk(IdView starts, const WalkOptions& options) const;

  // In the calls below, name a `type` or a `relation` only for a typed graph.
  Csc csc(std::string_view relation = {}, Mapping mapping = {}) const;
  SharedAttribute node_attr(const std::string& name, std::string_view type = {},
                            Mapping mapping = {}) const;
  SharedAttribute edge_attr(const std::string& name, std::string_view relation = {},
                            Mapping mapping = {}) const;
  std::vector<std::int64_t> split(const std::string& name, std::string_view type = {}) const;
  PartitionBook partition_book(std::string_view type = {}) const;

  // Returns every node number except the holes. When a file's ids are kept as node numbers, a hole
  // is a number that the files skip. It has no edges, and is never drawn as a negative.
  std::vector<std::int64_t> nodes(std::string_view type = {}) const;

  // to_index maps the ids that the graph was loaded with to node numbers, and to_ids maps back.
  // Without an id map, an id is the node number in decimal. With one, an erased node's is empty.
  std::vector<std::int64_t> to_index(std::span<const std::string> ids,
                                     std::string_view type = {}) const;
  // Unlike to_index, which throws, this gives -1 for an unknown id. It also gives -1 for a hole.
  std::vector<std::int64_t> find_index(std::span<const std::string> ids,
                                       std::string_view type = {}) const;
  std::vector<std::string> to_ids(IdView indices, std::string_view type = {}) const;

 private:
  Graph pinned() const { return follows() ? newest() : *this; }

  std::shared_ptr<detail::GraphHandle> handle_;
};

}  // namespace hopd
