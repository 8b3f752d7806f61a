// hopctl list, info, drop and status.
#include <fmt/format.h>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands.h"
#include "tools/hopctl/terminal.h"

namespace hopd::hopctl {
namespace {

using protocol::byte_size;

std::string placement_text(const Placement& placement) {
  std::string text = byte_size(placement.gpu_bytes) + " in GPU memory";
  if (placement.pinned_bytes > 0) text += ", " + byte_size(placement.pinned_bytes) + " pinned";
  return text;
}

std::string list_text(const std::vector<GraphInfo>& graphs) {
  if (graphs.empty()) return "no graphs; add one with 'hopctl load NAME PATH'\n";
  Table table("lrrrrr");
  table.add({"NAME", "NODES", "EDGES", "MAX IN-DEGREE", "HOST", "GPU"});
  for (const GraphInfo& graph : graphs) {
    std::uint64_t on_gpus = 0;
    for (const Placement& placement : graph.placements) on_gpus += placement.gpu_bytes;
    table.add({graph.name, with_commas(graph.num_nodes), with_commas(graph.num_edges),
               with_commas(graph.max_in_degree), byte_size(graph.host_bytes),
               graph.placements.empty() ? "-" : byte_size(on_gpus)});
  }
  return table.text();
}

std::string version_text(const GraphInfo& graph) { return fmt::format("{:016x}", graph.version); }

std::string info_text(const GraphInfo& graph) {
  Table table("ll");
  table.add({"name", graph.name});
  table.add({"version", version_text(graph)});
  table.add({"nodes", with_commas(graph.num_nodes)});
  table.add({"edges", with_commas(graph.num_edges)});
  table.add({"max in-degree", with_commas(graph.max_in_degree)});
  table.add({"ids", graph.mapped_ids ? "mapped" : "kept"});
  table.add({"host", byte_size(graph.host_bytes) + " shared"});
  for (const Placement& each : graph.placements) table.add({each.device, placement_text(each)});
  return table.text();
}

Json use_json(MemoryUse use) { return {{"used", use.used}, {"limit", use.limit}}; }

std::string use_text(MemoryUse use) { return byte_size(use.used) + " of " + byte_size(use.limit); }

Json status_json(const Status& status) {
  std::vector<std::string> devices;
  Json engines = Json::array();
  for (const EngineStatus& engine : status.engines) {
    devices.push_back(engine.device);
    engines.push_back({{"device", engine.device},
                       {"model", engine.model},
                       {"uuid", engine.uuid},
                       {"graph_bytes", use_json(engine.graphs)},
                       {"result_bytes", use_json(engine.results)},
                       {"bursts", engine.bursts},
                       {"batches", engine.batches}});
  }
  return {{"version", status.version},
          {"pid", status.pid},
          {"uptime_seconds", status.uptime_seconds},
          {"device", fmt::format("{}", fmt::join(devices, ","))},
          {"clients", status.clients},
          {"graphs", status.graphs},
          {"graphs_built", status.graphs_built},
          {"host_graph_bytes", use_json(status.host_graphs)},
          {"host_result_bytes", use_json(status.host_results)},
          {"engines", engines}};
}

std::string status_text(const Status& status) {
  const auto seconds = static_cast<std::uint64_t>(status.uptime_seconds);
  Table summary("ll");
  summary.add({"daemon", fmt::format("hopd {}, process {}, up {}:{:02}:{:02}", status.version,
                                     status.pid, seconds / 3600, seconds / 60 % 60, seconds % 60)});
  summary.add({"graphs", with_commas(status.graphs)});
  summary.add({"clients", with_commas(status.clients) + ", counting this one"});

  Table engines("llrr");
  Table memory("lrr");
  engines.add({"ENGINE", "MODEL", "BATCHES", "BURSTS"});
  memory.add({"MEMORY", "GRAPHS", "RESULTS"});
  memory.add({"host", use_text(status.host_graphs), use_text(status.host_results)});
  for (const EngineStatus& engine : status.engines) {
    engines.add(
        {engine.device, engine.model, with_commas(engine.batches), with_commas(engine.bursts)});
    if (!engine.uuid.empty()) {
      memory.add({engine.device, use_text(engine.graphs), use_text(engine.results)});
    }
  }
  return summary.text() + "\n" + engines.text() + "\n" + memory.text();
}

}  // namespace

Json to_json(const GraphInfo& info) {
  Json placements = Json::array();
  for (const Placement& each : info.placements) {
    placements.push_back({{"device", each.device},
                          {"gpu_bytes", each.gpu_bytes},
                          {"pinned_bytes", each.pinned_bytes}});
  }
  return {{"name", info.name},
          {"version", version_text(info)},
          {"num_nodes", info.num_nodes},
          {"num_edges", info.num_edges},
          {"max_in_degree", info.max_in_degree},
          {"ids", info.mapped_ids ? "mapped" : "kept"},
          {"host_bytes", info.host_bytes},
          {"placements", placements}};
}

Report list(const Client& client) {
  const std::vector<GraphInfo> graphs = client.list();
  return {[=] {
            Json json = Json::array();
            for (const GraphInfo& graph : graphs) json.push_back(to_json(graph));
            return json;
          },
          [=] { return list_text(graphs); }};
}

Report info(const Client& client, const std::string& name) {
  const GraphInfo graph = client.graph(name).info();
  return {[=] { return to_json(graph); }, [=] { return info_text(graph); }};
}

Report drop(const Client& client, const std::string& name) {
  client.drop(name);
  return {[=] { return Json{{"dropped", name}}; }, [=] { return "dropped " + name + "\n"; }};
}

Report status(const Client& client) {
  const Status now = client.status();
  return {[=] { return status_json(now); }, [=] { return status_text(now); }};
}

}  // namespace hopd::hopctl
