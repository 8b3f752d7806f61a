#include <fcntl.h>
#include <unistd.h>

#include <deque>

#include "shm/descriptor.h"
#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::size_t kLargeCall = 100'000;
constexpr std::size_t kSmallCall = 1000;
constexpr std::size_t kHubDegree = 10'000'000;
constexpr int kReplacements = 10;

// Each end is one of a random edge's, so it is as skewed as the graph's own.
GeneratedEdges edges_like(const GeneratedEdges& graph, std::size_t count, std::mt19937_64& random) {
  GeneratedEdges drawn{std::vector<std::int32_t>(count), std::vector<std::int32_t>(count)};
  for (std::int32_t& node : drawn.sources) node = graph.sources[random() % graph.sources.size()];
  for (std::int32_t& node : drawn.targets) node = graph.targets[random() % graph.targets.size()];
  return drawn;
}

EdgeUpdate adding(const GeneratedEdges& edges, std::size_t first, std::size_t count) {
  count = std::min(count, edges.sources.size() - first);
  return {.sources = std::span(edges.sources).subspan(first, count),
          .targets = std::span(edges.targets).subspan(first, count)};
}

// Returns edges a second.
double add_all(const Graph& graph, const GeneratedEdges& edges) {
  const std::int64_t before = graph.newest().num_edges();
  const Clock::time_point start = Clock::now();
  for (std::size_t first = 0; first < edges.sources.size(); first += kLargeCall)
    graph.update({.edges = {adding(edges, first, kLargeCall)}});
  const double rate = static_cast<double>(edges.sources.size()) / seconds_since(start);
  if (graph.newest().num_edges() - before != std::ssize(edges.sources))
    throw std::runtime_error("edges were lost");
  return rate;
}

// Adds 100,000 edges a second, and returns the rate that it reached.
double trickle(const Graph& graph, const GeneratedEdges& edges, const std::atomic<bool>& stop) {
  const Clock::time_point start = Clock::now();
  std::size_t calls = 0;
  for (; !stop; ++calls) {
    std::this_thread::sleep_until(start + calls * std::chrono::milliseconds(10));
    graph.update({.edges = {adding(edges, calls * kSmallCall % (edges.sources.size() - kSmallCall),
                                   kSmallCall)}});
  }
  return static_cast<double>(calls * kSmallCall) / seconds_since(start);
}

// A small overlay is left as it is, so the wait has an end.
void await_compaction(const Graph& live) {
  const Clock::time_point start = Clock::now();
  while (live.newest().info().overlay_bytes > 0 && seconds_since(start) < 60)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

std::uint64_t bytes_under(const std::filesystem::path& folder) {
  std::uint64_t bytes = 0;
  std::error_code gone;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, gone)) {
    const std::uint64_t size = entry.file_size(gone);
    bytes += gone ? 0 : size;
  }
  return bytes;
}

class LiveBench {
 public:
  explicit LiveBench(const Settings& settings)
      : settings_(settings),
        edges_(generate_edges(settings.nodes)),
        tenth_(edges_like(edges_, edges_.sources.size() / 10, random_)) {}

  // The later tenths go on through compactions.
  Json add() {
    constexpr int kTenths = 5;
    const Testbed bed(settings_);
    const Graph graph = load(bed, edges_, settings_.nodes);
    const double first = add_all(graph, tenth_);
    double seconds_an_edge = 1 / first;
    for (int i = 1; i < kTenths; ++i)
      seconds_an_edge += 1 / add_all(graph, edges_like(edges_, tenth_.sources.size(), random_));
    return {{"model", bed.engine.model},
            {"first_tenth", first},
            {"first_half", kTenths / seconds_an_edge},
            {"compactions", bed.client.status().compactions}};
  }

  Json visible() {
    const Testbed bed(settings_);
    Json figures{{"bare_write", time_bare_writes(bed)},
                 {"standard", time_small_calls(load(bed, edges_, settings_.nodes), tenth_)}};
    GeneratedEdges hub = edges_like(edges_, kHubDegree * settings_.nodes / kStandardNodes, random_);
    std::ranges::fill(hub.targets, 0);
    figures["hub"] = time_small_calls(load(bed, hub, settings_.nodes), hub);
    const GeneratedEdges large = generate_edges(10 * settings_.nodes);
    figures["ten_times"] = time_small_calls(load(bed, large, 10 * settings_.nodes),
                                            edges_like(large, tenth_.sources.size(), random_));
    return figures;
  }

  Json stream() {
    const Testbed bed(settings_);
    const auto time_of = [&](const Graph& graph) {
      Workload workload(graph, bed.device, 1);
      return shown(repeat(settings_, [&] {
        return time_epoch(settings_, workload.stream(Strategy::uniform),
                          [](auto&&... /*unchecked*/) {});
      }));
    };
    const Graph live = load(bed, edges_, settings_.nodes);
    Json figures{{"never_updated", time_of(live)}};
    {
      Meanwhile writer([&](const std::atomic<bool>& stop) { return trickle(live, tenth_, stop); });
      figures["beside_updates"] = time_of(live);
      figures["edges_a_second"] = writer.finish();
    }
    add_all(load(bed, edges_, settings_.nodes), tenth_);
    figures["right_after_a_tenth"] = time_of(live);
    await_compaction(live);
    figures["once_compacted"] = time_of(live);
    Workload checked(live.newest(), bed.device, 2);
    checked.hold_for_check(0, checked.sample(0));
    checked.check_held();
    GeneratedEdges all = edges_;
    all.sources.insert(all.sources.end(), tenth_.sources.begin(), tenth_.sources.end());
    all.targets.insert(all.targets.end(), tenth_.targets.begin(), tenth_.targets.end());
    figures["fresh_load"] = time_of(load(bed, all, settings_.nodes));
    return figures;
  }

  Json serve() {
    constexpr std::int64_t kColumns = 100;
    const Testbed bed(settings_);
    const std::vector<float> features(settings_.nodes * kColumns, 1);
    const Graph live =
        bed.client
            .load(kGraphName, {.sources = edges_.sources,
                               .targets = edges_.targets,
                               .node_attrs = {{{"x", DType::float32, {settings_.nodes, kColumns}},
                                               features.data()}}})
            .following();
    const auto time_requests = [&] {
      return time_at_random_moments(settings_,
                                    [&](std::size_t number) { ask(live, number).get(); });
    };
    Json figures{{"alone", time_requests()}};
    Meanwhile writer([&, own = bed.daemon.connect().graph(kGraphName).following()](
                         const std::atomic<bool>& stop) { return trickle(own, tenth_, stop); });
    figures["beside_updates"] = time_requests();
    figures["requests_a_second"] = count_requests(bed);
    std::optional<Child> busy;
    if (bed.device.is_cuda())
      busy.emplace(std::vector<std::string>{program_dir() / "hopd-bench", "--play-busy",
                                            std::to_string(bed.device.index())});
    Workload standard(bed.daemon.connect().graph(kGraphName).following(), bed.device, 2);
    Meanwhile trainer([&](const std::atomic<bool>& stop) { return standard.stream_until(stop); });
    figures["beside_a_trainer_and_updates"] = time_requests();
    trainer.finish();
    figures["edges_a_second"] = writer.finish();
    return figures;
  }

  // Each call removes the oldest edges, and adds as many.
  Json replace() {
    const Testbed bed(settings_);
    GeneratedEdges held = shuffled(edges_);
    const Graph live = load(bed, held, settings_.nodes);
    const auto footprint = [&] {
      return std::array{bed.client.status().host_graphs.used, bytes_under(bed.daemon.state_dir())};
    };
    const std::array fresh = footprint();
    std::array peak = fresh;
    const Clock::time_point start = Clock::now();
    for (int round = 0; round < kReplacements; ++round) {
      GeneratedEdges next = edges_like(edges_, held.sources.size(), random_);
      for (std::size_t first = 0; first < held.sources.size(); first += kLargeCall) {
        const EdgeUpdate old = adding(held, first, kLargeCall);
        EdgeUpdate change = adding(next, first, kLargeCall);
        std::tie(change.removed_sources, change.removed_targets) =
            std::tie(old.sources, old.targets);
        live.update({.edges = {change}});
        std::ranges::transform(peak, footprint(), peak.begin(), std::ranges::max);
      }
      held = std::move(next);
      announce(fmt::format("replaced {} times, in {:.0f} s", round + 1, seconds_since(start)));
    }
    const double rate =
        static_cast<double>(kReplacements * held.sources.size()) / seconds_since(start);
    await_compaction(live);
    // Within a second, the daemon moves idle handles to the new arrays, and frees the old ones.
    std::this_thread::sleep_for(std::chrono::seconds(2));
    const std::array last = footprint();
    const auto share = [&](const auto& bytes, int i) {
      return static_cast<double>(bytes.at(i)) / static_cast<double>(fresh.at(i));
    };
    return {{"edges_a_second", rate},
            {"memory", share(last, 0)},
            {"disk", share(last, 1)},
            {"peak_memory", share(peak, 0)},
            {"peak_disk", share(peak, 1)},
            {"edges",
             static_cast<double>(live.num_edges()) / static_cast<double>(held.sources.size())}};
  }

 private:
  static Graph load(const Testbed& bed, const GeneratedEdges& edges, std::int64_t nodes) {
    return bed.client.load(kGraphName, {edges.sources, edges.targets, nodes}, {.overwrite = true})
        .following();
  }

  PendingBatch ask(const Graph& graph, std::size_t number) const {
    const std::int64_t seed = static_cast<std::int64_t>(number * 2'654'435'761 % settings_.nodes);
    return graph.sample_async({seed}, {.fanouts = {15, 10}, .seed = number, .node_attrs = {"x"}});
  }

  // Half the cores run clients, each with some requests in flight.
  double count_requests(const Testbed& bed) const {
    constexpr std::size_t kInFlight = 32;
    std::deque<Meanwhile> clients;
    for (unsigned i = 0; i < std::max(std::thread::hardware_concurrency() / 2, 1U); ++i) {
      clients.emplace_back([this, i, graph = bed.daemon.connect().graph(kGraphName).following()](
                               const std::atomic<bool>& stop) {
        const Clock::time_point start = Clock::now();
        std::deque<PendingBatch> pending;
        std::size_t answered = 0;
        for (; !stop; ++answered, pending.pop_front()) {
          while (pending.size() < kInFlight)
            pending.push_back(ask(graph, (std::size_t{i} << 24) + answered + pending.size()));
          pending.front().get();
        }
        return static_cast<double>(answered) / seconds_since(start);
      });
    }
    std::this_thread::sleep_for(
        std::chrono::duration<double>(settings_.seconds * settings_.repeats));
    double total = 0;
    for (Meanwhile& client : clients) total += client.finish();
    return total;
  }

  Json time_bare_writes(const Testbed& bed) const {
    const std::filesystem::path path = bed.daemon.state_dir() / "bare";
    const shm::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    const std::vector<std::int32_t> ends(2 * kSmallCall, 1);
    return shown(time_calls(settings_, [&](std::size_t /*number*/) {
      if (write(file.get(), ends.data(), ends.size() * sizeof(ends[0])) < 0 ||
          fdatasync(file.get()) != 0)
        shm::throw_errno("writing " + path.native());
    }));
  }

  // From the call until a sample has come from the new version.
  Json time_small_calls(const Graph& live, const GeneratedEdges& edges) const {
    return shown(time_calls(settings_, [&](std::size_t number) {
      const EdgeUpdate change =
          adding(edges, number * kSmallCall % (edges.sources.size() - kSmallCall), kSmallCall);
      const Graph made = live.update({.edges = {change}});
      const Batch seen = live.sample({change.targets[kSmallCall - 1]}, {.fanouts = {1}});
      if (seen.version != made.info().version)
        throw std::runtime_error("an update was not visible once it had returned");
    }));
  }

  const Settings& settings_;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc*): every run has the same edges.
  GeneratedEdges edges_;
  GeneratedEdges tenth_;
};

}  // namespace

Json measure_live(const Settings& settings) {
  constexpr std::array kMeasures{&LiveBench::add, &LiveBench::visible, &LiveBench::stream,
                                 &LiveBench::serve, &LiveBench::replace};
  LiveBench bench(settings);
  Json figures;
  for (std::size_t i = 0; i < kLiveParts.size(); ++i) {
    if (!settings.jobs.empty() && std::ranges::count(settings.jobs, kLiveParts.at(i)) == 0)
      continue;
    announce(kLiveParts.at(i));
    figures[kLiveParts.at(i)] = (bench.*kMeasures.at(i))();
  }
  return figures;
}

std::string report_live(const Json& figures) {
  const std::map<std::string, const char*> titles{
      {"add", "Adding 100,000 edges a call, in edges a second"},
      {"visible", "1,000 edges from the call until a sample sees them, in microseconds"},
      {"stream", "The standard job, in microseconds a batch"},
      {"serve", "One seed with fanouts 15,10 and features, in microseconds"},
      {"replace", "After replacing every edge ten times, as shares of a fresh load"}};
  std::string text;
  for (const auto& [part, rows] : figures.items()) {
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", titles.at(part));
    for (const auto& [key, value] : rows.items()) {
      std::string name = key;
      std::ranges::replace(name, '_', ' ');
      std::string shown = value.is_string() ? value.get<std::string>() : "";
      if (value.is_number())
        shown = fmt::format("{:.{}f}", value.get<double>(),
                            value.is_number_float() && value < 100 ? 2 : 0);
      if (value.contains("min")) shown = spread_text(value, 0);
      if (value.contains("p99"))
        shown =
            fmt::format("median {:.0f}, 99th {:.0f}", median_of(value), value["p99"].get<double>());
      text += fmt::format("  {:<32}{}\n", name, shown);
    }
  }
  return text;
}

}  // namespace hopd::bench
