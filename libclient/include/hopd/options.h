// Options are meant for designated initialisers. Later releases add members only at the end.
#pragma once

#include <hopd/attribute.h>
#include <hopd/ids.h>
#include <hopd/strategy.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace hopd {

// Where a result lies.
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

// They are compared exactly with the graph's, so each must be a value of that type too.
using Times = std::variant<std::vector<std::int64_t>, std::vector<double>>;

enum class Reduce : std::uint8_t { mean, sum, max };

// For a sample as blocks, one for each layer of a model: see Block.
struct BlockOptions {
  // A node attribute of numbers to get as SampledNodes::features, in `dtype`: float32, bfloat16 or
  // float16. Types that lack it get none.
  std::string features{};
  DType dtype = DType::float32;

  // Reduces the features over each of the first layer's targets. Its sources are then left out.
  std::optional<Reduce> aggregate{};

  bool transposed = true;  // Only a backward pass needs that.

  // Sizes to pad to, so that most batches have the same shapes; -1 does not pad. A larger count
  // gets one of a few larger sizes. A plain graph's type and relation have the name "".
  std::map<std::string, std::vector<std::int64_t>>
      padded_nodes{};  // The seeds, and the sum after each hop.
  std::map<std::string, std::vector<std::int64_t>>
      padded_edges{};  // Each block's, the seeds' first.
};

struct SampleOptions {
  std::vector<std::int64_t> fanouts{};  // The seeds' first. 0 takes no neighbour, -1 takes all.
  Strategy strategy = Strategy::uniform;
  bool replace = false;  // Only with `uniform` or `weighted`.
  Frontier frontier = Frontier::newest;
  bool edge_ids = false;
  std::optional<std::uint64_t> seed{};  // Chosen at random if absent.
  Device device{};
  std::vector<std::string> node_attrs{};  // The attributes to gather with the sample.
  std::vector<std::string> edge_attrs{};
  bool disjoint = false;  // Each seed gets a tree of nodes of its own.

  // One for each seed or link. They imply `disjoint`, and every hop of a tree admits only edges
  // that are not later than its seed; with `strict`, only earlier ones.
  std::optional<Times> seed_times{};
  bool strict = false;

  // For these relations in place of `fanouts`. If that is empty, the others are not followed.
  std::map<std::string, std::vector<std::int64_t>> relation_fanouts{};

  // Ids of edges to drop wherever they are drawn, by relation. Not with LinkOptions::exclude.
  std::map<std::string, std::vector<std::int64_t>> excluded_edges{};

  std::optional<BlockOptions>
      blocks{};  // The same sample, with blocks in place of `row` and `col`.
};

// A walk follows columns: from a node to one of its sources. At a dead end it repeats its node.
struct WalkOptions {
  std::int64_t length = 0;  // In steps.
  bool weighted = false;

  // As in node2vec: a step back is 1/p times as likely as one to a source of the node before, and
  // any other 1/q times.
  double p = 1;
  double q = 1;

  std::optional<std::uint64_t> seed{};
  Device device{};
  std::string relation{};  // Of a typed graph: one within a type.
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
  reverse,  // Those, and every edge the other way.
};

struct LinkOptions {
  Negatives negatives = Negatives::none;
  double amount = 1;  // Negatives a link. Their count is rounded up; triplets need a whole number.
  bool check_negatives = false;  // Draws again for any that is an edge of the graph.
  Exclude exclude = Exclude::none;
  std::string relation{};  // Of a typed graph: the links' own.

  // Where Exclude::reverse looks. By default it is the twin rev_REL, or the relation itself if that
  // lies within a type.
  std::string reverse_relation{};

  // One for each node of the type. Negatives' ends are drawn in proportion to them, if given.
  std::vector<double> source_weights{};
  std::vector<double> target_weights{};

  // Each draws again, for a negative from a node to itself, or for one that the batch already has.
  // Negatives repeat after all where there are too few others.
  bool avoid_loops = false;
  bool avoid_repeats = false;
};

struct SubgraphOptions {
  bool edge_ids = false;
  Device device{};
  std::vector<std::string> node_attrs{};
  std::vector<std::string> edge_attrs{};

  // A repeated node is then a target at each of its positions, and a source at the first.
  bool allow_repeats = false;
};

struct StreamOptions {
  std::size_t batch_size = 1024;
  bool shuffle = false;
  bool drop_last = false;
  std::uint64_t epoch = 0;

  // Ranks take equal shares of the seeds. The last few repeat the first to even them out, or with
  // `drop_last` are left out. To shuffle alike, all ranks need the same SampleOptions::seed.
  std::size_t rank = 0;
  std::size_t world_size = 1;

  // The most batches, and roughly the most bytes, to ask for before they are needed. By default
  // as many batches as keep the daemon busy.
  std::optional<std::size_t> read_ahead{};
  std::size_t read_ahead_bytes = std::size_t{1} << 30;

  // If false, the ranks together take each seed exactly once, and some may have a batch more.
  bool even = true;

  // Passes over the batches before this one, to resume an epoch.
  std::size_t first_batch = 0;
};

struct QueueOptions {
  std::optional<std::size_t> read_ahead{};  // As in StreamOptions, like the next.
  std::size_t read_ahead_bytes = std::size_t{1} << 30;
  LinkOptions links{};  // For BatchQueue::push_links.
};

// How a graph's own arrays appear in this process.
enum class Mapping : std::uint8_t {
  read_only,      // A write is a segmentation fault.
  copy_on_write,  // A mapping of their own, in which a write copies its page.
};

// Such as the nodes to train on.
struct SplitView {
  std::string name{};
  IdView nodes{};
};

// Edge i runs from sources[i] to targets[i], and has the id i. All of it is borrowed.
struct EdgeList {
  IdView sources{};
  IdView targets{};
  std::optional<std::int64_t> num_nodes{};  // Else as `ids` or `node_attrs`, or the largest + 1.
  std::span<const std::string> ids{};       // Each node's own id, to keep with the graph. Optional.
  std::vector<AttributeView> node_attrs{};
  std::vector<AttributeView> edge_attrs{};
  std::vector<SplitView> splits{};

  // Name attributes of one number a row. Weights are of edges. Times are of edges, or else of
  // nodes, where an edge has its source's. Columns are then kept in time order.
  std::string weight_attr{};
  std::string time_attr{};
  bool times_are_dates = false;  // Microseconds since 1970. Only then may a seed's time be a date.

  // The numbers that stand for no node, in ascending order: see Graph::nodes.
  IdView unused_ids{};
};

// The next three borrow as an EdgeList does, and their members mean the same.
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
  std::vector<NodeSet> node_types{};  // Any that only a relation names follow these.
  std::vector<EdgeSet> relations{};
  std::string weight_attr{};  // A relation need not have either.
  std::string time_attr{};
  bool times_are_dates = false;
};

// How a cluster chooses each node's owner, which stores the edges into it.
enum class Partitioner : std::uint8_t {
  automatic,  // None if every rank has room for the whole graph, else `hash`.
  range,      // Balanced runs of node numbers.
  hash,
  table,
};

// All of it is borrowed. A daemon without peers checks it, and holds the whole graph. A typed
// graph's nodes are counted through, type after type.
struct Partitioning {
  Partitioner method = Partitioner::automatic;
  IdView owners{};      // With `table`: each node's rank.
  IdView copied{};      // Nodes whose edges every rank gets as well.
  std::string label{};  // With `table`: what made it, for GraphInfo::partitioner.
};

struct LoadOptions {
  // Adds each reverse edge under the same id; a self loop stays single. Those between two types
  // make a relation of their own, DST:rev_REL:SRC.
  bool undirected = false;
  bool coalesce = false;                   // Then keeps only the first of repeated edges.
  bool overwrite = false;                  // Replaces other content of the same name.
  std::function<void(double)> progress{};  // Hears the share done, from 0 to 1. May throw to abort.
  Partitioning partition{};

  // Keeps it on this daemon alone, until its last handle closes. It is not stored or listed, and
  // leaves the name free. Clients that give the same name and content share one copy.
  bool temporary = false;
};

struct ConnectOptions {
  // By default HOPD_RUNTIME_DIR, else that of the user's own daemon, else the system's.
  std::string runtime_dir{};

  // How long a request waits for a daemon that has gone to come back, and a stream for a peer. By
  // default HOPD_RECONNECT_WAIT, in seconds, or else 30 s.
  std::optional<std::chrono::milliseconds> reconnect_wait{};

  // How long it waits for a daemon that is there but says nothing. A busy one still answers pings.
  std::chrono::milliseconds silence_limit = std::chrono::seconds(30);

  // Called on a thread that waits for the daemon, at least ten times a second. It may throw to
  // give up the call; after that a Stream carries on with the same batch.
  std::function<void()> while_waiting{};

  // For a monitor. A daemon that has all the clients it may still admits it, for `status` and
  // `list`.
  bool only_watches = false;
};

}  // namespace hopd
