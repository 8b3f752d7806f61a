#include "daemon/server/service.h"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "daemon/graph/attributes.h"
#include "daemon/graph/views.h"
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
    while (service_.status().client_list.front().waiting() > 0) service_.tasks().run_posted();
    service_.take_replies();
    service_.close_session(client);
  }

  daemon::GraphPtr hold(std::string_view bytes) {
    daemon::ImageMemory memory(hardware_.host_graphs, bytes.size());
    std::ranges::copy(std::as_bytes(std::span(bytes)), memory.segment.bytes().begin());
    const shm::GraphImage image(memory.segment.bytes());
    image.finish();
    daemon::verify_graph(image);
    return catalog_.hold("fuzzed", std::move(memory));
  }

 private:
  FuzzedDaemon() {
    for (const std::string& name : catalog_.store().names()) catalog_.restore(name);
  }

  static daemon::Config small_config() {
    spdlog::set_level(spdlog::level::off);
    return {.device = {.automatic = false},
            .threads = 1,
            .limits = {.seeds = 1 << 12,
                       .sample_edges = 1 << 16,
                       .scored_entries = 1 << 18,
                       .loads = {.nodes = 1 << 16, .edges = 1 << 18}}};
  }

  daemon::Config config_ = small_config();
  daemon::Hardware hardware_{config_};
  daemon::Catalog catalog_{protocol::environment("HOPD_FUZZ_GRAPHS"), hardware_, config_.cluster};
  daemon::Service service_{config_, hardware_, catalog_, nullptr};
};

void add_list(std::vector<std::unique_ptr<wire::NumbersT>>& lists, std::uint32_t owner,
              std::vector<std::int64_t> values) {
  lists.push_back(std::make_unique<wire::NumbersT>());
  lists.back()->owner = owner;
  lists.back()->values = std::move(values);
}

// From each type's first nodes, along every relation, with every attribute.
wire::SampleT whole_sample(const daemon::Graph& graph) {
  const shm::Directory& directory = graph.image().directory();
  wire::SampleT sample;
  sample.graph = std::make_unique<wire::GraphRefT>(
      wire::GraphRefT{.handle = 1, .name = graph.name(), .version = graph.version()});
  for (std::uint32_t type = 0; type < directory.node_types.size(); ++type) {
    add_list(sample.seeds, type, {0, 1});
  }
  for (std::uint32_t relation = 0; relation < directory.relations.size(); ++relation) {
    add_list(sample.fanouts, relation, {1, 2});
  }
  for (const shm::ArrayEntry& array : directory.arrays) {
    if (!daemon::is_attribute(array)) continue;
    sample.gather.push_back(std::make_unique<wire::ArraySpecT>(
        wire::ArraySpecT{.name = array.name,
                         .domain = static_cast<wire::Domain>(array.domain),
                         .owner = array.owner}));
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
  for (const wire::Strategy strategy : wire::EnumValuesStrategy()) {
    wire::SampleT sample = whole_sample(graph);
    sample.strategy = strategy;
    ask(sample);
    wire::SampleT timed = sample;
    add_list(timed.seed_times, 0, std::vector<std::int64_t>(2 * sample.seeds.size(), 25));
    ask(std::move(timed));
    sample.replace = true;
    ask(std::move(sample));
  }
  flatbuffers::FlatBufferBuilder packed;
  packed.Finish(wire::Requests::Pack(packed, &message));
  FuzzedDaemon::get().handle(protocol::bytes_of(packed));
}

}  // namespace

void fuzz_image(std::string_view bytes) try {
  if (bytes.empty()) return;
  const daemon::GraphPtr graph = FuzzedDaemon::get().hold(bytes);
  // Only a cluster serves a part.
  if (!graph->is_part()) sample_in_every_way(*graph);
} catch (const shm::ImageError&) {  // NOLINT(bugprone-empty-catch): it would be set aside.
}

void fuzz_requests(std::string_view bytes) {
  FuzzedDaemon::get().handle({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

}  // namespace hopd::test
