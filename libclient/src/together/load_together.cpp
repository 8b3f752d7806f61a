#include "libclient/src/together/load_together.h"

#include <fmt/format.h>

#include <random>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/limits.h"
#include "libclient/src/together/join_shares.h"
#include "libclient/src/together/share_to_send.h"
#include "libclient/src/transport/errors.h"
#include "libclient/src/upload/load_sender.h"

namespace hopd::detail {
namespace {

using Reports = std::vector<wire::ShareReportT>;

std::span<const std::uint8_t> bytes_of(const std::string& text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

// Runs `step` on every trainer. Returns all their reports, or throws the error of the first to
// fail.
Reports on_each(const Trainers& trainers, const std::function<void(wire::ShareReportT&)>& step) {
  wire::ShareReportT own;
  try {
    step(own);
  } catch (const std::exception&) {
    const Error error = current_error();
    own.failure = std::make_unique<wire::FailureT>(wire::FailureT{
        .code = static_cast<std::uint16_t>(error.code()), .message = error.marked()});
  }
  own.protocol = protocol::kVersion;
  const flatbuffers::FlatBufferBuilder packed = protocol::packed(own);
  Reports reports;
  for (const std::string& each : trainers.all_gather(
           {protocol::bytes_of(packed).begin(), protocol::bytes_of(packed).end()})) {
    const std::string who = fmt::format("trainer {}", reports.size());
    const protocol::Message<wire::ShareReport> message(bytes_of(each));
    if (message->protocol() != protocol::kVersion)
      throw Error(ErrorCode::bad_message,
                  who + " has another version of hopd. Install one on every host.");
    message->UnPackTo(&reports.emplace_back());
    if (const auto& failure = reports.back().failure)
      throw Error(static_cast<ErrorCode>(failure->code), who + ": " + failure->message);
  }
  if (trainers.rank >= 0 && trainers.rank < std::ssize(reports)) return reports;
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("there are {} trainers, and this one has the rank {}. Number them from 0.",
                  reports.size(), trainers.rank));
}

class SharedLoad {
 public:
  SharedLoad(const std::shared_ptr<Connection>& connection, const Trainers& trainers,
             const LoadOptions& options)
      : connection_(connection),
        trainers_(trainers),
        options_(options),
        handle_(connection),
        sender_(handle_) {}

  std::shared_ptr<GraphHandle> run(const std::string& name, const Share& given) {
    std::unique_ptr<ShareToSend> share;
    const Reports reports = on_each(trainers_, [&](wire::ShareReportT& report) {
      protocol::check_graph_name(name);
      connection_->ask(wire::PingT{});
      share = std::make_unique<ShareToSend>(given, options_);
      report = share->describe(name);
      report.rank = connection_->welcome()->rank;
      report.ranks = connection_->welcome()->ranks;
      std::random_device entropy;
      report.share->secret = std::uniform_int_distribution<std::uint64_t>(1)(entropy);
    });
    const wire::BeginLoadT whole = join_shares(reports);
    std::optional<std::uint64_t> version = on_first([&] { return begin(whole); });
    if (!version) {
      const auto send = [&](wire::LoadShareT piece) {
        piece.secret = whole.secret;
        piece.rank = reports.front().rank;
        sender_.send(std::move(piece));
      };
      take_turns(reports.size(), [&] { share->send_for_counting(send); });
      take_turns(reports.size(), [&] { share->send_edges_and_arrays(send); });
      version = on_first([&] { return sender_.commit(); });
    }
    on_each(trainers_, [&](wire::ShareReportT& /*report*/) {
      if (!graph_) graph_ = GraphHandle::open(connection_, name, version);
    });
    return graph_;
  }

 private:
  wire::ReplyBodyUnion begin(wire::BeginLoadT whole) {
    Partitioning partition = options_.partition;
    if (partition.method == Partitioner::automatic) partition.method = Partitioner::hash;
    std::uint64_t nodes = 0;
    for (const auto& type : whole.node_types) nodes += type->num_nodes;
    const BookToSend book(partition, nodes, connection_->welcome()->ranks);
    whole.partitioning = std::make_unique<wire::PartitioningT>(book.description);
    whole.overwrite = options_.overwrite;
    wire::ReplyBodyUnion reply = sender_.begin(std::move(whole));
    if (reply.AsDone() != nullptr) sender_.send_book(book, [](std::size_t /*bytes*/) {});
    sender_.flush();
    return reply;
  }

  // Returns the graph's version, if that was the daemon's answer to the first trainer.
  std::optional<std::uint64_t> on_first(const std::function<wire::ReplyBodyUnion()>& ask) {
    const Reports reports = on_each(trainers_, [&](wire::ShareReportT& report) {
      if (trainers_.rank != 0) return;
      const wire::ReplyBodyUnion reply = ask();
      if (reply.AsGraphInfo() == nullptr) return;
      report.version = reply.AsGraphInfo()->version;
      graph_ = std::make_shared<GraphHandle>(std::move(handle_), *reply.AsGraphInfo());
    });
    return reports.front().version;
  }

  // An edge's id is its place among all the edges, so the shares must arrive in order.
  void take_turns(std::size_t count, const std::function<void()>& send) {
    for (int turn = 0; std::cmp_less(turn, count); ++turn) {
      on_each(trainers_, [&](wire::ShareReportT& /*report*/) {
        if (turn == trainers_.rank) send();
        sender_.flush();
      });
    }
  }

  std::shared_ptr<Connection> connection_;
  const Trainers& trainers_;
  const LoadOptions& options_;
  HandleNumber handle_;
  LoadSender sender_;
  std::shared_ptr<GraphHandle> graph_;
};

}  // namespace

std::shared_ptr<GraphHandle> load_together(const std::shared_ptr<Connection>& connection,
                                           const std::string& name, const Share& share,
                                           const Trainers& trainers, const LoadOptions& options) {
  return SharedLoad(connection, trainers, options).run(name, share);
}

}  // namespace hopd::detail
