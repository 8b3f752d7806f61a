#include "daemon/server/status.h"

#include <sys/resource.h>
#include <unistd.h>

#include <bit>
#include <limits>

#include "daemon/server/describe.h"

namespace hopd::daemon {
namespace {

double seconds_in(std::chrono::duration<double> time) { return time.count(); }

std::uint64_t soft_limit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// Lowers the limits to what memory could ever hold, so that a client's file reader stops early.
wire::LoadLimits limits_for_readers(const Config& config, const Hardware& hardware) {
  const LoadLimits& limits = config.limits.loads;
  const std::uint64_t room =
      hardware.host_graphs.limit() / sizeof(std::uint32_t) * std::max(config.cluster.ranks(), 1U);
  // An edge takes one 32-bit word, and a node two.
  return {std::min(limits.nodes, room / 2), std::min(limits.edges, room), limits.line_bytes,
          limits.unpacked_bytes};
}

}  // namespace

void Counters::count_sample(const Sample& sample, const ReplyTo& reply_to) {
  for (const kernels::ResultMap::Group& relation : sample.map.relations)
    edges_ += relation.range.count;
  const Clock::duration latency = Clock::now() - reply_to.arrived;
  latency_sum_ += latency;
  ++latencies_.at(
      std::min<std::size_t>(std::bit_width<std::uint64_t>(latency / kFirstBound), kBounds));
}

void Counters::add_to(wire::StatusT& status) const {
  status.uptime_seconds = seconds_in(Clock::now() - started_);
  status.sampled_edges = edges_;
  status.failed_requests = failures_;
  status.latency_sum = seconds_in(latency_sum_);
  for (std::size_t i = 0; i < kBounds; ++i) {
    status.latency.emplace_back(seconds_in(kFirstBound * (1U << i)), latencies_.at(i));
  }
  status.latency.emplace_back(std::numeric_limits<double>::infinity(), latencies_.back());
}

wire::StatusT status_of(const Config& config, Hardware& hardware, const Catalog& catalog) {
  wire::StatusT status;
  status.version = HOPD_VERSION;
  status.pid = getpid();
  status.graphs = catalog.list().size();
  status.graphs_built = catalog.graphs_built();
  for (const auto& [listed, reasons] :
       {std::pair(&status.unserved, catalog.unserved()), {&status.unstored, catalog.unstored()}}) {
    for (const auto& [name, why] : reasons) protocol::append(*listed, {.name = name, .why = why});
  }
  status.host_graphs = describe(hardware.host_graphs);
  status.host_results = describe(hardware.host_results);
  const auto add_engine = [&](const std::unique_ptr<Device>& device) {
    auto& engine = protocol::append(status.engines);
    engine.device = device->description().name;
    engine.model = device->description().model;
    engine.uuid = device->description().uuid;
    engine.graphs = describe(device->graph_budget());
    engine.results = describe(device->result_budget());
  };
  std::ranges::for_each(hardware.devices, add_engine);
  if (hardware.cpu_beside_gpus) add_engine(hardware.cpu_beside_gpus);
  status.why_no_gpu = hardware.why_no_gpu;
  status.limits = std::make_unique<wire::LoadLimits>(limits_for_readers(config, hardware));
  status.descriptor_limit = soft_limit(RLIMIT_NOFILE);
  status.locked_memory_limit = soft_limit(RLIMIT_MEMLOCK);
  status.state_dir = catalog.store().dir().parent_path();
  std::error_code unknown;
  const std::filesystem::space_info disk = std::filesystem::space(catalog.store().dir(), unknown);
  if (!unknown)
    status.disk = std::make_unique<wire::MemoryUse>(disk.capacity - disk.available, disk.capacity);
  return status;
}

}  // namespace hopd::daemon
