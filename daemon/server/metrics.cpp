#include "daemon/server/metrics.h"

#include <fmt/format.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <spdlog/spdlog.h>

#include <future>

namespace hopd::daemon {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Families {
 public:
  template <class Number>
  void gauge(const char* name, const char* help, Number value, Labels labels = {}) {
    add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = static_cast<double>(value);
  }

  void counter(const char* name, const char* help, std::uint64_t value, Labels labels = {}) {
    add(name, help, MetricType::Counter, std::move(labels)).counter.value =
        static_cast<double>(value);
  }

  void memory(const std::string& device, const char* use, const wire::MemoryUse& bytes) {
    const Labels labels{{"device", device}, {"use", use}};
    gauge("hopd_memory_bytes", "Memory in use.", bytes.used(), labels);
    gauge("hopd_memory_limit_bytes", "Memory that may be used.", bytes.limit(), labels);
  }

  prometheus::ClientMetric& add(const char* name, const char* help, MetricType type,
                                Labels labels) {
    auto family = std::ranges::find(families_, name, &MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {name, help, type});
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }

  std::vector<MetricFamily> take() && { return std::move(families_); }

 private:
  std::vector<MetricFamily> families_;
};

// Sums over the graph's attributes, of which there may be thousands.
void add_tiers(Families& metrics, const wire::GraphInfoT& graph) {
  const auto total = [&](std::uint64_t wire::TiersT::* field) {
    std::uint64_t sum = 0;
    for (const auto& tiers : graph.tiers) sum += (*tiers).*field;
    return sum;
  };
  const auto in = [&](const char* tier) { return Labels{{"graph", graph.name}, {"tier", tier}}; };
  using Tiers = wire::TiersT;
  for (const auto& [tier, bytes, rows] : {std::tuple("gpu", &Tiers::gpu_bytes, &Tiers::gpu_hits),
                                          {"host", &Tiers::host_bytes, &Tiers::host_rows},
                                          {"disk", &Tiers::disk_only_bytes, &Tiers::disk_rows}}) {
    metrics.gauge("hopd_attribute_bytes", "A graph's attributes, by tier.", total(bytes), in(tier));
    metrics.counter("hopd_attribute_rows_total", "Rows that a tier gave to those reads.",
                    total(rows), in(tier));
  }
  metrics.counter("hopd_attribute_reads_total",
                  "Rows read of attributes that a device lacks in part.", total(&Tiers::reads),
                  {{"graph", graph.name}});
}

void add_work(Families& metrics, const wire::StatusT& status) {
  for (const auto& engine : status.engines) {
    const Labels device{{"device", engine->device}};
    metrics.counter("hopd_batches_total", "Samples and walks drawn.", engine->batches, device);
    metrics.counter("hopd_bursts_total", "Submissions to the device.", engine->bursts, device);
    if (engine->uuid.empty()) continue;
    metrics.memory(engine->device, "graphs", *engine->graphs);
    metrics.memory(engine->device, "results", *engine->results);
  }
  metrics.counter("hopd_sampled_edges_total", "Edges in all samples.", status.sampled_edges);
  metrics.counter("hopd_failed_requests_total", "Requests that got an error.",
                  status.failed_requests);
  auto& latency = metrics
                      .add("hopd_sample_seconds", "From a request's arrival to its answer.",
                           MetricType::Histogram, {})
                      .histogram;
  latency.sample_sum = status.latency_sum;
  for (const wire::LatencyBucket& bucket : status.latency) {
    latency.bucket.push_back({latency.sample_count += bucket.count(), bucket.seconds()});
  }
}

void add_cluster(Families& metrics, const wire::ClusterStatusT& cluster) {
  for (std::size_t rank = 0; rank < cluster.peers.size(); ++rank) {
    metrics.gauge("hopd_peer_up", "1 for a rank that is up.", cluster.peers[rank]->up,
                  {{"rank", std::to_string(rank)}});
  }
  metrics.counter("hopd_rounds_total", "Rounds with the peers.", cluster.rounds);
  for (const auto& [transport, bytes] : {std::pair("nccl", cluster.nccl_bytes),
                                         {"zeromq", cluster.zeromq_bytes + cluster.count_bytes}}) {
    metrics.counter("hopd_sent_bytes_total", "Sent to peers in rounds.", bytes,
                    {{"transport", transport}});
  }
}

std::vector<MetricFamily> metrics_of(const Service& service) {
  const wire::StatusT status = service.status();
  Families metrics;
  metrics.gauge("hopd_build_info", "Always 1.", 1, {{"version", status.version}});
  metrics.gauge("hopd_uptime_seconds", "Since the daemon started.", status.uptime_seconds);
  metrics.gauge("hopd_clients", "Clients that are connected.", status.clients);
  metrics.gauge("hopd_unserved_graphs", "Stored graphs that are not served.",
                status.unserved.size());
  metrics.gauge("hopd_unstored_graphs", "Served graphs whose files are missing or changed.",
                status.unstored.size());
  metrics.counter("hopd_graphs_built_total", "Loads that built a graph.", status.graphs_built);
  metrics.counter("hopd_updates_total", "Updates that were committed.", status.updates);
  metrics.counter("hopd_compactions_total", "Compactions that were finished.", status.compactions);
  metrics.memory("host", "graphs", *status.host_graphs);
  metrics.memory("host", "results", *status.host_results);
  for (const auto& graph : service.list_graphs().graphs) {
    std::uint64_t edges = 0;
    for (const auto& relation : graph->relations) edges += relation->num_edges;
    metrics.gauge("hopd_graph_edges", "A graph's edges.", edges, {{"graph", graph->name}});
    metrics.gauge("hopd_graph_overlay_bytes", "Its changes since the last compaction.",
                  graph->overlay_bytes, {{"graph", graph->name}});
    metrics.gauge("hopd_graph_bytes", "Its host memory here.", graph->host_bytes,
                  {{"graph", graph->name}});
    add_tiers(metrics, *graph);
  }
  add_work(metrics, status);
  if (status.cluster) add_cluster(metrics, *status.cluster);
  return std::move(metrics).take();
}

// Posts each scrape to the server's thread, since no other thread may call the service.
class AskingTheService final : public prometheus::Collectable {
 public:
  explicit AskingTheService(Service& service) : service_(service) {}

  std::vector<MetricFamily> Collect() const override {
    constexpr std::chrono::seconds kPatience(2);
    const auto task = std::make_shared<std::packaged_task<std::vector<MetricFamily>()>>(
        [&service = service_] { return metrics_of(service); });
    auto answer = task->get_future();
    service_.tasks().post([task] { (*task)(); });
    if (answer.wait_for(kPatience) != std::future_status::ready) return {};
    return answer.get();
  }

 private:
  Service& service_;
};

struct Endpoint {
  Endpoint(const std::string& address, Service& service)
      : collector(std::make_shared<AskingTheService>(service)),
        exposer({"listening_ports", address, "num_threads", "2", "request_timeout_ms", "5000"}) {
    exposer.RegisterCollectable(collector);
  }

  std::shared_ptr<prometheus::Collectable> collector;
  prometheus::Exposer exposer;
};

}  // namespace

std::shared_ptr<void> serve_metrics(const MetricsConfig& config, Service& service) {
  if (config.port == 0) return nullptr;
  const bool is_ipv6 = config.address.find(':') != std::string::npos;
  const std::string address =
      fmt::format("{}:{}", is_ipv6 ? "[" + config.address + "]" : config.address, config.port);
  try {
    auto endpoint = std::make_shared<Endpoint>(address, service);
    spdlog::info("metrics are at http://{}/metrics", address);
    return endpoint;
  } catch (const std::exception&) {
    throw Error(
        ErrorCode::system,
        fmt::format("cannot serve metrics at {}: the port is taken or barred, or the address is "
                    "not this machine's. Change metrics.port or metrics.address.",
                    address));
  }
}

}  // namespace hopd::daemon
