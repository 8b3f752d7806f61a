#include <fmt/format.h>

#include <array>

#include "tools/bench/modes.h"

namespace hopd::bench {
namespace {

struct Row {
  const char* key;
  const char* label;
  const char* baseline;
};

constexpr std::array kRows{
    Row{"classic", "classic design, in process", nullptr},
    Row{"floor", "floor", "classic"},
    Row{"uniform", "streaming, uniform", "classic"},
    Row{"reservoir", "streaming, reservoir", "classic"},
    Row{"one_at_a_time", "one request at a time", "classic"},
    Row{"classic_beside_busy", "classic design, beside a busy process", nullptr},
    Row{"uniform_beside_busy", "streaming, beside a busy process", "classic_beside_busy"}};

std::string times_text(const Json& times) {
  std::string text =
      fmt::format("{:<42}{:<32}{}\n", "", "microseconds a batch",
                  times.contains("classic") ? "times the classic design's speed" : "");
  for (const Row& row : kRows) {
    if (!times.contains(row.key)) continue;
    text += fmt::format("{:<42}{:<32}", row.label, spread_text(times[row.key], 1));
    if (row.baseline != nullptr && times.contains(row.baseline)) {
      text += fmt::format("{:.1f}", median_of(times[row.baseline]) / median_of(times[row.key]));
    }
    text += '\n';
  }
  return text;
}

}  // namespace

std::string report(const Json& figures) {
  const Json& graph = figures["graph"];
  const Json& clients = figures["clients"];
  std::string text =
      fmt::format("{} ({}); {} nodes, {} edges; a batch has {} nodes and {} edges\n\n{}\n",
                  figures["device"].get<std::string>(), figures["model"].get<std::string>(),
                  graph["nodes"].dump(), graph["edges"].dump(), figures["batch"]["nodes"].dump(),
                  figures["batch"]["edges"].dump(), times_text(figures["microseconds_a_batch"]));
  const auto line = [&](const std::string& label, const std::string& value) {
    text += fmt::format("{:<42}{}\n", label, value);
  };
  if (figures.contains("busy_loss_percent")) {
    line("busy process's loss at 200 batches/s, %", spread_text(figures["busy_loss_percent"], 1));
  }
  line("one client, batches/s", spread_text(clients["one_batches_a_second"], 0));
  line(clients["count"].dump() + " clients, batches/s in all",
       spread_text(clients["all_batches_a_second"], 0));
  line("slowest client, of an equal share", spread_text(clients["least_share"], 2));
  line("graph bytes in host memory, all attached", clients["host_graph_bytes"].dump());
  line("load, seconds", fmt::format("{:.1f}", graph["load_seconds"].get<double>()));
  line("load, peak bytes an edge",
       fmt::format("{:.1f}", graph["load_peak_bytes_an_edge"].get<double>()));
  line("idle daemon, % of a core",
       fmt::format("{:.2f}, in {} bursts", figures["idle"]["core_percent"].get<double>(),
                   figures["idle"]["bursts"].dump()));
  line("timed samples checked", figures["samples_checked"].dump());
  return text;
}

}  // namespace hopd::bench
