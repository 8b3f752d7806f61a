#include "libclient/src/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/content_hash.h"
#include "libclient/protocol/limits.h"
#include "libclient/src/arrays_to_send.h"
#include "libclient/src/book_to_send.h"
#include "libclient/src/edge_values.h"
#include "libclient/src/repeated_edges.h"

namespace hopd::detail {
namespace {

constexpr std::size_t kPieceEdges = protocol::kMessageBytes / (2 * sizeof(std::uint32_t));
constexpr std::size_t kPiecesInFlight = 4;
constexpr std::chrono::milliseconds kAskAgainAfter(50);

// The edges are read to check and hash them, to count them, and to place them. Finding the repeated
// ones takes as many passes again, and weights or times one more. Attributes are read to hash them,
// and to send them.
constexpr double kEdgePasses = 3;
constexpr double kArrayPasses = 2;
constexpr double kEdgeBytes = 2 * sizeof(std::uint32_t);

double bytes_to_read(const EdgeList& edges, const LoadOptions& options) {
  double total = (kEdgePasses * (options.coalesce ? 2 : 1) +
                  (edges.weight_attr.empty() && edges.time_attr.empty() ? 0 : 1)) *
                 kEdgeBytes * static_cast<double>(edges.targets.size());
  for (const auto* attributes : {&edges.node_attrs, &edges.edge_attrs}) {
    for (const AttributeView& each : *attributes) {
      auto bytes = static_cast<double>(bytes_of(each.info.dtype));
      for (const std::int64_t length : each.info.shape) bytes *= static_cast<double>(length);
      total += kArrayPasses * bytes;
    }
  }
  return std::max(total, 1.0);
}

template <class T, class Use>
void in_pieces(std::span<const T> values, Use use) {
  constexpr std::size_t kPiece = protocol::kMessageBytes / sizeof(T);
  for (std::size_t done = 0; done < values.size(); done += kPiece) {
    use(values.subspan(done, std::min(kPiece, values.size() - done)));
  }
}

class Upload {
 public:
  Upload(const HandleNumber& handle, const EdgeList& edges, const LoadOptions& options)
      : handle_(handle),
        edges_(edges),
        options_(options),
        values_(edges, options.undirected),
        stated_nodes_(stated_nodes(edges)),
        bytes_to_read_(bytes_to_read(edges, options)) {
    if (edges.sources.size() == edges.targets.size()) return;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are {} sources but {} targets. Give one of each for every edge.",
                            edges.sources.size(), edges.targets.size()));
  }

  wire::BeginLoadT describe(const std::string& name) {
    if (options_.coalesce) find_repeats();
    protocol::ContentHash hash;
    std::uint64_t num_nodes = stated_nodes_.value_or(0);
    for_each_piece(Fields::ends, [&](const wire::LoadEdgesT& piece) {
      hash.add_edges(piece.sources, piece.targets);
      // kLeftOut wraps to 0, and the edge that it repeats has its target.
      std::uint32_t past = std::ranges::max(piece.sources) + 1;
      for (const std::uint32_t target : piece.targets) past = std::max(past, target + 1);
      num_nodes = std::max<std::uint64_t>(num_nodes, past);
    });

    wire::BeginLoadT begin;
    begin.handle = handle_.get();
    begin.name = name;
    begin.node_types.push_back(std::make_unique<wire::NodeTypeT>());
    begin.node_types[0]->num_nodes = num_nodes;
    begin.relations.push_back(std::make_unique<wire::RelationT>());
    begin.relations[0]->num_edges = edges_.sources.size();
    arrays_ = arrays_to_send(edges_, num_nodes);
    wire::RelationT& relation = *begin.relations[0];
    values_.describe(relation);
    relation.times_are_dates = edges_.times_are_dates && !edges_.time_attr.empty();
    hash.add_roles(relation.weight_attr, relation.time_attr, relation.times_of_nodes,
                   relation.times_are_dates);
    if (!values_.empty()) {
      stated_nodes_ =
          num_nodes;  // Nodes now choose rows of times, and the caller's ids may change.
      for_each_piece(Fields::all, [&](const wire::LoadEdgesT& piece) {
        hash.add_edge_values(piece.weights, piece.times, piece.reverse_times);
      });
    }
    for (const ArrayToSend& array : arrays_) {
      const wire::ArraySpecT& spec = array.spec;
      hash.add_array(spec.name, spec.domain == wire::Domain::edge, spec.dtype, spec.shape);
    }
    for (const ArrayToSend& array : arrays_) {
      in_pieces(array.bytes, [&](auto piece) {
        hash.add_array_bytes(piece);
        report_read(static_cast<double>(piece.size()));
      });
      begin.arrays.push_back(std::make_unique<wire::ArraySpecT>(array.spec));
    }
    begin.undirected = options_.undirected;
    begin.overwrite = options_.overwrite;
    begin.temporary = options_.temporary;
    book_ = std::make_unique<BookToSend>(options_.partition, num_nodes,
                                         handle_.connection().welcome()->ranks);
    begin.partitioning = std::make_unique<wire::PartitioningT>(book_->description);
    const protocol::Content content = hash.finish(num_nodes, begin.undirected);
    begin.content.resize(sizeof content);
    std::memcpy(begin.content.data(), content.data(), sizeof content);
    return begin;
  }

  wire::ReplyBodyUnion send_and_commit() {
    const auto send_edges = [&](wire::LoadEdgesT piece) { send(std::move(piece)); };
    send_in_pieces(&wire::LoadBookT::owners, book_->owners);
    send_in_pieces(&wire::LoadBookT::copied, book_->copied);
    for_each_piece(options_.undirected ? Fields::ends : Fields::targets, send_edges);
    for_each_piece(Fields::all, send_edges);
    wire::LoadArrayT array;
    for (; array.array < arrays_.size(); ++array.array) {
      send_in_pieces(&wire::LoadArrayT::bytes, arrays_[array.array].bytes, array);
    }
    leave_in_flight(0);
    wire::CommitLoadT commit;
    commit.handle = handle_.get();
    return handle_.connection().ask(commit, Recovery::none);
  }

 private:
  enum class Fields : std::uint8_t { targets, ends, all };

  void report_read(double bytes) {
    bytes_read_ += bytes;
    if (options_.progress) options_.progress(std::min(bytes_read_ / bytes_to_read_, 1.0));
  }

  void find_repeats() {
    const auto for_each_edge = [&](auto visit) {
      for_each_piece(Fields::ends, [&](const wire::LoadEdgesT& piece) {
        for (std::size_t i = 0; i < piece.targets.size(); ++i) {
          visit(piece.sources[i], piece.targets[i]);
        }
      });
    };
    try {
      repeats_ = repeated_edges(options_.undirected, for_each_edge);
    } catch (const std::out_of_range&) {
      throw Error(ErrorCode::invalid_argument,
                  "the edges changed while they were being loaded. Leave them alone until the load "
                  "returns.");
    }
  }

  template <class Use>
  void for_each_piece(Fields fields, Use use) {
    const std::size_t most = values_.empty() ? kPieceEdges : kPieceEdges / 4;
    const std::size_t total = edges_.targets.size();
    for (std::size_t begin = 0; begin < total; begin += most) {
      const std::size_t count = std::min(most, total - begin);
      wire::LoadEdgesT piece;
      piece.handle = handle_.get();
      if (fields != Fields::targets) {
        piece.sources = narrow(edges_.sources, "sources", begin, count);
      }
      piece.targets = narrow(edges_.targets, "targets", begin, count);
      for (std::size_t i = 0; i < count && !repeats_.empty(); ++i) {
        if (repeats_[begin + i]) piece.targets[i] = protocol::kLeftOut;
      }
      if (fields == Fields::all) values_.add_to(piece, begin);
      use(std::move(piece));
      report_read(kEdgeBytes * static_cast<double>(count));
    }
  }

  std::vector<std::uint32_t> narrow(IdView ids, const char* what, std::size_t begin,
                                    std::size_t count) const {
    const std::uint64_t limit = stated_nodes_.value_or(shm::kMaxNodes);
    std::vector<std::uint32_t> piece(count);
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t id = ids[begin + i];
      if (static_cast<std::uint64_t>(id) >= limit) refuse_id(what, begin + i, id);
      piece[i] = static_cast<std::uint32_t>(id);
    }
    return piece;
  }

  [[noreturn]] void refuse_id(const char* what, std::size_t at, std::int64_t id) const {
    const std::string remedy =
        stated_nodes_ && id >= 0
            ? fmt::format("the graph is to have {} nodes, numbered from 0. Raise the node count.",
                          *stated_nodes_)
            : fmt::format("nodes are numbered from 0, below {}. Renumber them.", shm::kMaxNodes);
    throw Error(ErrorCode::node_out_of_range,
                fmt::format("{}[{}] is {}, but {}", what, at, id, remedy));
  }

  // Each piece is `blank`, with some of `values` in `field`.
  template <class Piece, class T>
  void send_in_pieces(std::vector<T> Piece::* field,
                      std::type_identity_t<std::span<const T>> values, const Piece& blank = {}) {
    in_pieces(values, [&](std::span<const T> some) {
      Piece piece = blank;
      piece.handle = handle_.get();
      (piece.*field).assign(some.begin(), some.end());
      send(std::move(piece));
      report_read(static_cast<double>(some.size_bytes()));
    });
  }

  template <class Piece>
  void send(Piece piece) {
    leave_in_flight(kPiecesInFlight - 1);
    in_flight_.push_back(make_call(std::move(piece), Recovery::none));
    handle_.connection().submit(in_flight_.back());
  }

  void leave_in_flight(std::size_t most) {
    for (; in_flight_.size() > most; in_flight_.pop_front()) {
      handle_.connection().take_answer(in_flight_.front());
    }
  }

  const HandleNumber& handle_;
  const EdgeList& edges_;
  const LoadOptions& options_;
  EdgeValues values_;
  std::optional<std::uint64_t> stated_nodes_;
  double bytes_to_read_;
  std::vector<ArrayToSend> arrays_;
  std::vector<bool> repeats_;
  std::unique_ptr<BookToSend> book_;
  std::deque<std::shared_ptr<Call>> in_flight_;
  double bytes_read_ = 0;
};

}  // namespace

std::shared_ptr<GraphHandle> load_graph(std::shared_ptr<Connection> connection,
                                        const std::string& name, const EdgeList& edges,
                                        const LoadOptions& options) {
  protocol::check_graph_name(name);
  HandleNumber handle(std::move(connection));
  // A load may start on a restarted daemon, but does not outlive the one it starts on.
  handle.connection().ask(wire::PingT{});
  Upload upload(handle, edges, options);
  const wire::BeginLoadT begin = upload.describe(name);

  // The daemon says "later" only while another client's load of this content makes progress.
  wire::ReplyBodyUnion reply = handle.connection().ask(wire::BeginLoadT(begin), Recovery::none);
  while (reply.AsLater() != nullptr) {
    std::this_thread::sleep_for(kAskAgainAfter);
    reply = handle.connection().ask(wire::BeginLoadT(begin), Recovery::none);
  }
  if (reply.AsDone() != nullptr) reply = upload.send_and_commit();
  if (options.progress) options.progress(1);
  return std::make_shared<GraphHandle>(std::move(handle), expect(reply.AsGraphInfo()));
}

}  // namespace hopd::detail
