// Options are meant for designated initialisers. Later releases add members only at the end.
#pragma once

#include <hopd/attribute.h>
#include <hopd/ids.h>
#include <hopd/strategy.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace hopd {

// The device that a result is written to.
class Device {
 public:
  constexpr Device() = default;
  static constexpr Device cpu() { return {}; }

  // `index` is in this process's own numbering, after CUDA_VISIBLE_DEVICES.
  static constexpr Device cuda(int index = 0) { return Device(index); }

  constexpr bool is_cuda() const { return cuda_; }
  constexpr int index() const { return index_; }
  constexpr bool operator==(const Device&) const = default;

 private:
  constexpr explicit Device(int index) : cuda_(true), index_(index) {}

  bool cuda_ = false;
  int index_ = 0;
};

// Seed times. Each must be exactly representable in the type of the graph's own times.
using Times = std::variant<std::vector<std::int64_t>, std::vector<double>>;

enum class Reduce : std::uint8_t { mean, sum, max };

// Asks for a sample as blocks, one for each layer of a model: see Block.
struct BlockOptions {
  // A node attribute of numbers to get as SampledNodes::features, in `dtype`: float32, bfloat16 or
  // float16. Types that lack it get none.
  std::string features{};
  DType dtype = DType::float32;

  // Reduces the sources' features for each first-layer target, and leaves those sources out.
  std::optional<Reduce> aggregate{};

  bool transposed = true;  // Adds Block::transposed_*, which only a backward pass needs.

  // Sizes to pad to, so that most batches have the same shapes; -1 does not pad. A larger count
  // gets one of a few larger sizes. A plain graph's type and relation have the name "".
  std::map<std::string, std::vector<std::int64_t>>
      padded_nodes{};  // By type: the seeds, then the running total after each hop.
  std::map<std::string, std::vector<std::int64_t>>
      padded_edges{};  // By relation: a size for each block, the seeds' block first.
};

struct SampleOptions {
  std::vector<std::int64_t> fanouts{};  // One a hop, from the seeds out. 0 takes none, -1 all.
  Strategy strategy = Strategy::uniform;
  bool replace = false;  // Only with `uniform` or `weighted`.
  Frontier frontier = Frontier::newest;
  bool edge_ids = false;
  std::optional<std::uint64_t> seed{};  // Chosen at random if absent.
  Device device{};
  std::vector<std::string> node_attrs{};  // The attributes to gather with the sample.
  std::vector<std::string> edge_attrs{};
  bool disjoint = false;  // Each seed gets a tree of nodes of its own.

  // One time for each seed or link. Times imply `disjoint`, and every hop of a tree admits only
  // edges that are not later than its seed; with `strict`, only earlier ones.
  std::optional<Times> seed_times{};
  bool strict = false;

  // Overrides `fanouts` by relation. If `fanouts` is empty, only these relations are followed.
  std::map<std::string, std::vector<std::int64_t>> relation_fanouts{};

  // Ids of edges to drop wherever they are drawn, by relation. Not with LinkOptions::exclude.
  std::map<std::string, std::vector<std::int64_t>> excluded_edges{};

  std::optional<BlockOptions>
      blocks{};  // The same sample, with blocks in place of `row` and `col`.

  // With seed times, admits only edges that are at most this much earlier than their seed. It
  // counts in the unit of the graph's times: microseconds for dates.
  double window = std::numeric_limits<double>::infinity();
};

// A walk follows columns: from a node to one of its sources. At a dead end it repeats its node.
struct WalkOptions {
  std::int64_t length = 0;  // In steps.
  bool weighted = false;

  // As in node2vec, a step back to the previous node has the weight 1/p, a step to one of that
  // node's sources has 1, and any other step has 1/q.
  double p = 1;
  double q = 1;

  std::optional<std::uint64_t> seed{};
  Device device{};
  std::string relation{};  // For a typed graph. Both its ends must be of one node type.
};

// Where links and nodes both have times, a negative is drawn among the nodes that exist at its
// link's time. If there is none yet, it is the earliest.
enum class Negatives : std::uint8_t {
  none,
  binary,   // Pairs of random nodes.
  triplet,  // Random targets, for each link's source.
};

// The edges that a sample of links drops wherever it has drawn them.
enum class Exclude : std::uint8_t {
  none,
  self,     // Every edge from a link's source to its target.
  reverse,  // The edges of `self`, and every edge the other way.
};

struct LinkOptions {
  Negatives negatives = Negatives::none;
  double amount = 1;  // Negatives per link. The total is rounded up; triplets need an integer.
  bool check_negatives = false;  // Redraws any negative that is an edge of the graph.
  Exclude exclude = Exclude::none;
  std::string relation{};  // For a typed graph, the relation that the links belong to.

  // The relation in which Exclude::reverse looks. By default it is rev_REL, or the links' own
  // relation if both its ends are of one type.
  std::string reverse_relation{};

  // If given, a weight for each node of the type, by which the negatives' ends are drawn.
  std::vector<double> source_weights{};
  std::vector<double> target_weights{};

  // `avoid_loops` redraws a negative from a node to itself. `avoid_repeats` redraws one that the
  // batch already has, unless there are too few others.
  bool avoid_loops = false;
  bool avoid_repeats = false;
};

struct SubgraphOptions {
  bool edge_ids = false;
  Device device{};
  std::vector<std::string> node_attrs{};
  std::vector<std::string> edge_attrs{};

  // Allows repeated nodes. Each is a target at all its positions, and a source only at the first.
  bool allow_repeats = false;
};

struct StreamOptions {
  std::size_t batch_size = 1024;
  bool shuffle = false;
  bool drop_last = false;
  std::uint64_t epoch = 0;

  // Ranks take equal shares. The first few seeds are repeated to even them out, or with `drop_last`
  // the last few are left out. To shuffle alike, all ranks need the same SampleOptions::seed.
  std::size_t rank = 0;
  std::size_t world_size = 1;

  // The most batches, and roughly the most bytes, to ask for before they are needed. By default
  // as many batches as keep the daemon busy, within 1 GiB, or on a large GPU about 5% of its
  // memory. A stream whose rows must be fetched from elsewhere may take up to 8%.
  std::optional<std::size_t> read_ahead{};
  std::optional<std::size_t> read_ahead_bytes{};

  // If false, the ranks together take each seed exactly once, and some may have a batch more.
  bool even = true;

  // Skips the batches before this one, to resume an epoch.
  std::size_t first_batch = 0;
};

struct QueueOptions {
  std::optional<std::size_t> read_ahead{};  // Both limits are as in StreamOptions.
  std::optional<std::size_t> read_ahead_bytes{};
  LinkOptions links{};  // For BatchQueue::push_links.
};

// How a graph's own arrays appear in this process.
enum class Mapping : std::uint8_t {
  read_only,      // A write is a segmentation fault.
  copy_on_write,  // Each call makes a private mapping, in which a write copies its page.
};

// A named set of nodes, such as those to train on.
struct SplitView {
  std::string name{};
  IdView nodes{};
};

// Edge i runs from sources[i] to targets[i], and has the id i. All arrays are borrowed.
struct EdgeList {
  IdView sources{};
  IdView targets{};
  std::optional<std::int64_t> num_nodes{};  // Default: from `ids`, `node_attrs` or the edges.
  std::span<const std::string> ids{};       // Each node's own id, to keep with the graph. Optional.
  std::vector<AttributeView> node_attrs{};
  std::vector<AttributeView> edge_attrs{};
  std::vector<SplitView> splits{};

  // These name attributes of one number a row. Weights belong to edges. Times belong to edges, or
  // to nodes, and an edge then has its source's. With times, columns are kept in time order.
  std::string weight_attr{};
  std::string time_attr{};
  bool times_are_dates = false;  // Microseconds since 1970. Only then may a seed's time be a date.

  // The numbers that stand for no node, in ascending order: see Graph::nodes.
  IdView unused_ids{};
};

// NodeSet, EdgeSet and TypedEdgeList describe a typed graph. Their members are as in EdgeList.
struct NodeSet {
  std::string type{};
  std::optional<std::int64_t> num_nodes{};
  std::span<const std::string> ids{};
  std::vector<AttributeView> attrs{};
  std::vector<SplitView> splits{};
  IdView unused_ids{};
};

struct EdgeSet {
  std::string relation{};  // "SRC:REL:DST".
  IdView sources{};
  IdView targets{};
  std::vector<AttributeView> attrs{};
};

struct TypedEdgeList {
  std::vector<NodeSet> node_types{};  // Types that only a relation names are added after these.
  std::vector<EdgeSet> relations{};
  std::string weight_attr{};  // A relation may lack the weights or the times.
  std::string time_attr{};
  bool times_are_dates = false;
};

// How a cluster chooses each node's owner, which stores the edges into it.
enum class Partitioner : std::uint8_t {
  automatic,  // No partitioning if every rank has room for the whole graph, else `hash`.
  range,      // Balanced runs of node numbers.
  hash,
  table,
};

// The arrays are borrowed. A daemon without peers checks them, but holds the whole graph. A typed
// graph's nodes are numbered consecutively here, type after type.
struct Partitioning {
  Partitioner method = Partitioner::automatic;
  IdView owners{};      // With `table`: each node's rank.
  IdView copied{};      // Nodes whose edges every rank gets as well.
  std::string label{};  // With `table`: what made it, for GraphInfo::partitioner.
  int replicas = 1;     // How many ranks hold each part. Sampling goes on while one of them is up.
};

struct LoadOptions {
  // Adds each edge's reverse under the same id; a self loop stays single. The reverses of edges
  // between two types form a new relation, DST:rev_REL:SRC.
  bool undirected = false;
  bool coalesce = false;                   // Keeps only the first of repeated edges or reverses.
  bool overwrite = false;                  // Replaces other content of the same name.
  std::function<void(double)> progress{};  // Gets the share done, from 0 to 1. May throw to abort.
  Partitioning partition{};

  // Keeps the graph on this daemon only, until its last handle closes. It is not stored or listed,
  // and leaves the name free. Clients that give the same name and content share one copy.
  bool temporary = false;

  // Attributes of floats to keep narrower, by name: as bfloat16, as float16, or as int8 with a
  // scale for each row. Batches still have the type that was given.
  std::map<std::string, DType> store{};
};

struct ConnectOptions {
  // By default HOPD_RUNTIME_DIR, else that of the user's own daemon, else the system's.
  std::string runtime_dir{};

  // How long a request waits for a lost daemon to come back, and how long a stream waits for a lost
  // peer. By default HOPD_RECONNECT_WAIT, in seconds, or else 30 s.
  std::optional<std::chrono::milliseconds> reconnect_wait{};

  // How long a call waits for a daemon that is connected but silent. A busy one answers pings.
  std::chrono::milliseconds silence_limit = std::chrono::seconds(30);

  // Called on a thread that waits for the daemon, at least ten times a second. It may throw to
  // give up the call; after that a Stream carries on with the same batch.
  std::function<void()> while_waiting{};

  // Connects as a monitor, which a daemon at its client limit still admits for `status` and `list`.
  bool only_watches = false;
};

}  // namespace hopd
