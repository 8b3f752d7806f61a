#include "daemon/server/service.h"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "daemon/graph/verify.h"
#include "daemon/version/fold.h"
#include "libclient/protocol/options.h"
#include "libclient/protocol/paths.h"
#include "tests/fuzz/targets.h"

namespace hopd::test {
namespace {

// A daemon without its sockets.
class FuzzedDaemon {
 public:
  static FuzzedDaemon& get() {
    static FuzzedDaemon& only = *new FuzzedDaemon;
    return only;
  }

  // From a user who may drop nothing. It returns when all has been answered.
  void handle(std::span<const std::uint8_t> message) {
    const std::uint64_t client = service_.open_session(1, {54321, false});
    service_.handle(client, message);
    service_.submit_jobs();
    while (service_.status().client_list.front().waiting() > 0) service_.tasks().run_posted();
    service_.send_replies([](auto&&... /*unread*/) { return true; });
    service_.close_session(client);
  }

  // `bytes` is a manifest's size in 4 bytes, the manifest, and then its arrays. With no checksums
  // in the way, every change reaches the checks behind them.
  daemon::GraphPtr hold(std::span<const std::byte> bytes) {
    const auto take = [&](std::size_t most) {
      const std::span taken = bytes.first(std::min(most, bytes.size()));
      bytes = bytes.subspan(taken.size());
      return taken;
    };
    std::uint32_t size = 0;
    std::ranges::copy(take(sizeof size), reinterpret_cast<std::byte*>(&size));
    daemon::GraphArrays arrays(daemon::decode_manifest(take(size)), budget_);
    for (std::size_t i = 0; i < arrays.manifest().arrays.size(); ++i)
      std::ranges::copy(take(arrays.at(i).bytes().size()), arrays.at(i).bytes().begin());
    daemon::verify_graph(arrays);
    arrays.seal();
    return catalog_.hold("fuzzed", std::move(arrays));
  }

  // Applies the update to each stored graph that takes it, and then takes it back.
  void try_out(const daemon::IncomingUpdate& update,
               const std::function<void(const daemon::Graph&)>& use) {
    for (const std::string& name : catalog_.store().names()) {
      daemon::Timeline timeline(catalog_.get(name)->shared_base(), hardware_);
      try {
        timeline.try_out({update.record()}, config_.limits.loads,
                         [&](daemon::Draft& draft, daemon::Applied& applied) {
                           applied.replacements.tables = &update.tables();
                           const daemon::GraphPtr graph = draft.snapshot();
                           verify_fold(*graph, applied.replacements);
                           catalog_.register_version(graph);
                           use(*graph);
                         });
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it would be refused.
      }
    }
  }

  shm::Budget& budget() { return budget_; }

 private:
  // What a compaction writes must open again.
  void verify_fold(const daemon::Graph& graph, const daemon::Replacements& replacements) {
    const daemon::GraphArrays folded =
        daemon::fold(graph, daemon::plan_fold(graph, replacements, daemon::RemovedRows::left_out),
                     replacements, budget_, {});
    [&]() noexcept {
      daemon::decode_manifest(daemon::encode(folded.manifest()));
      daemon::verify_graph(folded);
    }();
  }

  FuzzedDaemon() {
    for (const std::string& name : catalog_.store().names()) catalog_.restore(name);
  }

  static daemon::Config small_config() {
    spdlog::set_level(spdlog::level::off);
    return {.device = {.automatic = false},
            .threads = 1,
            .memory = {.host_results = daemon::Amount::bytes(256 << 20)},
            .limits = {.seeds = 1 << 12,
                       .sample_edges = 1 << 16,
                       .scored_entries = 1 << 18,
                       .loads = {.nodes = 1 << 16, .edges = 1 << 18}}};
  }

  shm::Budget budget_{64 << 20};
  daemon::Config config_ = small_config();
  daemon::Hardware hardware_{config_};
  daemon::Catalog catalog_{protocol::environment("HOPD_FUZZ_GRAPHS"), hardware_, config_.cluster};
  daemon::Updater updater_{catalog_, hardware_, config_.limits.loads};
  daemon::Service service_{config_, hardware_, catalog_, updater_, nullptr};
};

void add_list(std::vector<std::unique_ptr<wire::NumbersT>>& lists, std::uint32_t owner,
              std::vector<std::int64_t> values) {
  lists.push_back(std::make_unique<wire::NumbersT>());
  lists.back()->owner = owner;
  lists.back()->values = std::move(values);
}

// From each type's first nodes, along every relation, with every attribute.
wire::SampleT whole_sample(const daemon::Graph& graph) {
  const daemon::GraphManifest& manifest = graph.manifest();
  wire::SampleT sample;
  sample.graph = std::make_unique<wire::GraphRefT>(
      wire::GraphRefT{.handle = 1, .name = graph.name(), .version = graph.version()});
  for (std::uint32_t type = 0; type < manifest.node_types.size(); ++type) {
    add_list(sample.seeds, type, {0, 1});
  }
  for (std::uint32_t relation = 0; relation < manifest.relations.size(); ++relation) {
    add_list(sample.fanouts, relation, {1, 2});
  }
  for (const daemon::ArrayEntry& array : manifest.arrays) {
    if (!array.is_attribute()) continue;
    sample.gather.push_back(std::make_unique<wire::ArraySpecT>(
        wire::ArraySpecT{.name = array.name, .domain = array.domain, .owner = array.owner}));
  }
  return sample;
}

void sample_in_every_way(const daemon::Graph& graph) {
  wire::RequestsT message;
  const auto ask = [&](auto body) {
    message.requests.push_back(std::make_unique<wire::RequestT>());
    message.requests.back()->id = message.requests.size();
    message.requests.back()->body.Set(std::move(body));
  };
  ask(wire::OpenGraphT{.handle = 1, .name = graph.name(), .version = graph.version()});
  for (std::size_t i = 0; i < kStrategies.size(); ++i) {
    const auto strategy = static_cast<Strategy>(i);
    wire::SampleT sample = whole_sample(graph);
    sample.options = protocol::encode_options({.strategy = strategy});
    ask(sample);
    wire::SampleT timed = sample;
    add_list(timed.seed_times, 0, std::vector<std::int64_t>(2 * sample.seeds.size(), 25));
    ask(std::move(timed));
    sample.options = protocol::encode_options({.strategy = strategy, .replace = true});
    ask(std::move(sample));
  }
  flatbuffers::FlatBufferBuilder packed;
  packed.Finish(wire::Requests::Pack(packed, &message));
  FuzzedDaemon::get().handle(protocol::bytes_of(packed));
}

}  // namespace

void fuzz_stored(std::string_view bytes) try {
  const daemon::GraphPtr graph = FuzzedDaemon::get().hold(std::as_bytes(std::span(bytes)));
  // Only a cluster serves a part.
  if (!graph->is_part()) sample_in_every_way(*graph);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it would not be served.
}

void fuzz_update(std::string_view bytes) try {
  constexpr std::size_t kTableBytes = 16;
  if (bytes.empty()) return;
  const std::size_t record = bytes.size() - 1;
  const std::size_t of_tables = std::min(record, kTableBytes * static_cast<std::uint8_t>(bytes[0]));
  daemon::IncomingUpdate update(record - of_tables, FuzzedDaemon::get().budget(), {});
  update.add({reinterpret_cast<const std::uint8_t*>(bytes.data()) + 1, record});
  FuzzedDaemon::get().try_out(update, sample_in_every_way);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): it would be refused.
}

void fuzz_requests(std::string_view bytes) {
  FuzzedDaemon::get().handle({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

}  // namespace hopd::test
