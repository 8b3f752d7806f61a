#include "libclient/src/upload/load.h"

#include <algorithm>
#include <numeric>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/content_hash.h"
#include "libclient/src/upload/arrays_to_send.h"
#include "libclient/src/upload/edges_to_send.h"
#include "libclient/src/upload/load_sender.h"

namespace hopd::detail {
namespace {

using Fields = EdgesToSend::Fields;

// The edges are read to check and hash them, to count them, and to place them. Finding the repeated
// ones takes as many passes again, and weights or times one more. Attributes are read to hash them,
// and to send them.
constexpr double kEdgePasses = 3;
constexpr double kArrayPasses = 2;
constexpr double kEdgeBytes = 2 * sizeof(std::uint32_t);

double bytes_in(const std::vector<AttributeView>& attributes) {
  double total = 0;
  for (const AttributeView& each : attributes) {
    auto bytes = static_cast<double>(bytes_of(each.info.dtype));
    for (const std::int64_t length : each.info.shape) bytes *= static_cast<double>(length);
    total += bytes;
  }
  return total;
}

double bytes_to_read(const GraphToSend& graph, const LoadOptions& options) {
  const double passes = kEdgePasses * (options.coalesce ? 2 : 1) +
                        (graph.weight_attr.empty() && graph.time_attr.empty() ? 0 : 1);
  double total = 1;
  for (const NodeSet& nodes : graph.node_types) total += kArrayPasses * bytes_in(nodes.attrs);
  for (const EdgeSet& edges : graph.relations) {
    total += passes * kEdgeBytes * static_cast<double>(edges.targets.size()) +
             kArrayPasses * bytes_in(edges.attrs);
  }
  return total;
}

class Upload {
 public:
  Upload(const HandleNumber& handle, const GraphToSend& graph, const LoadOptions& options)
      : handle_(handle),
        graph_(graph),
        options_(options),
        bytes_to_read_(bytes_to_read(graph, options)) {
    check_roles(graph);
    for (const NodeSet& nodes : graph.node_types) {
      naming_the_owner(nodes.type, [&] { num_nodes_.push_back(stated_nodes(nodes)); });
    }
    for (std::uint32_t i = 0; i < graph.relations.size(); ++i) {
      relations_.emplace_back(graph, i, options.undirected, num_nodes_, [this](std::size_t edges) {
        report_read(kEdgeBytes * static_cast<double>(edges));
      });
    }
  }

  wire::BeginLoadT describe(const std::string& name) {
    protocol::ContentHash hash;
    const std::vector<std::uint64_t> counts = count_nodes(hash);
    // Node ids now index the times, so bound them in case the caller's arrays change meanwhile.
    std::ranges::copy(counts, num_nodes_.begin());
    arrays_ = arrays_to_send(graph_, counts, options_.store);

    wire::BeginLoadT begin;
    begin.name = name;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      protocol::append(begin.node_types,
                       {.name = graph_.node_types[i].type, .num_nodes = counts[i]});
    }
    for (const EdgesToSend& edges : relations_) {
      begin.relations.push_back(edges.describe());
      if (edges.values().empty()) continue;
      edges.for_each_piece(Fields::all, [&](const wire::LoadEdgesT& piece) {
        hash.add_edge_values(piece.weights, piece.times, piece.reverse_times);
      });
    }
    for (ArrayToSend& array : arrays_) {
      array.for_each_piece([&](std::span<const std::uint8_t> piece, std::size_t share) {
        hash.add_array_bytes(piece);
        report_read(static_cast<double>(share));
      });
      protocol::append(begin.arrays, array.spec);
    }
    begin.undirected = options_.undirected;
    begin.coalesce = options_.coalesce;
    begin.overwrite = options_.overwrite;
    begin.temporary = options_.temporary;
    book_ =
        std::make_unique<BookToSend>(options_.partition, std::reduce(counts.begin(), counts.end()),
                                     handle_.connection().welcome()->ranks);
    begin.partitioning = std::make_unique<wire::PartitioningT>(book_->description);
    const protocol::Content content = hash.finish(begin);
    begin.content.resize(sizeof content);
    std::memcpy(begin.content.data(), content.data(), sizeof content);
    return begin;
  }

  wire::ReplyBodyUnion send_and_commit(LoadSender& sender) {
    const auto send_edges = [&](wire::LoadEdgesT piece) { sender.send(std::move(piece)); };
    sender.send_book(*book_, [&](std::size_t bytes) { report_read(static_cast<double>(bytes)); });
    for (const EdgesToSend& edges : relations_) {
      edges.for_each_piece(edges.is_undirected() ? Fields::ends : Fields::targets, send_edges);
    }
    for (const EdgesToSend& edges : relations_) edges.for_each_piece(Fields::all, send_edges);
    for (std::uint32_t array = 0; array < arrays_.size(); ++array) {
      arrays_[array].for_each_piece([&](std::span<const std::uint8_t> piece, std::size_t share) {
        sender.send(wire::LoadArrayT{.array = array, .bytes = {piece.begin(), piece.end()}});
        report_read(static_cast<double>(share));
      });
    }
    return sender.commit();
  }

 private:
  void report_read(double bytes) {
    bytes_read_ += bytes;
    if (options_.progress) options_.progress(std::min(bytes_read_ / bytes_to_read_, 1.0));
  }

  // Checks and hashes the edges on the way.
  std::vector<std::uint64_t> count_nodes(protocol::ContentHash& hash) {
    std::vector<std::uint64_t> counts(num_nodes_.size());
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = num_nodes_[i].value_or(0);
    const auto cover = [&](std::uint32_t type, const std::vector<std::uint32_t>& ids) {
      // kLeftOut + 1 wraps to 0. The edge that such an edge repeats covers its real target.
      std::uint32_t past = 0;
      for (const std::uint32_t id : ids) past = std::max(past, id + 1);
      counts[type] = std::max<std::uint64_t>(counts[type], past);
    };
    for (std::size_t i = 0; i < relations_.size(); ++i) {
      if (options_.coalesce) relations_[i].find_repeats();
      relations_[i].for_each_piece(Fields::ends, [&](const wire::LoadEdgesT& piece) {
        hash.add_edges(piece.sources, piece.targets);
        cover(graph_.relations[i].source_type, piece.sources);
        cover(graph_.relations[i].target_type, piece.targets);
      });
    }
    return counts;
  }

  const HandleNumber& handle_;
  const GraphToSend& graph_;
  const LoadOptions& options_;
  double bytes_to_read_;
  std::vector<std::optional<std::uint64_t>> num_nodes_;
  std::vector<EdgesToSend> relations_;
  std::vector<ArrayToSend> arrays_;
  std::unique_ptr<BookToSend> book_;
  double bytes_read_ = 0;
};

}  // namespace

std::shared_ptr<GraphHandle> load_graph(std::shared_ptr<Connection> connection,
                                        const std::string& name, const GraphToSend& graph,
                                        const LoadOptions& options) {
  protocol::check_graph_name(name);
  HandleNumber handle(std::move(connection));
  // A load may start on a restarted daemon, but does not outlive the one it starts on.
  handle.connection().ask(wire::PingT{});
  Upload upload(handle, graph, options);
  LoadSender sender(handle);
  wire::ReplyBodyUnion reply = sender.begin(upload.describe(name));
  if (reply.AsDone() != nullptr) reply = upload.send_and_commit(sender);
  if (options.progress) options.progress(1);
  return std::make_shared<GraphHandle>(std::move(handle), expect(reply.AsGraphInfo()));
}

}  // namespace hopd::detail
