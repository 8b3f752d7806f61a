#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/terminal.h"
#include "tools/hopctl/commands/tiers.h"

namespace hopd::hopctl {
namespace {

// The difference between two status reports from the same daemon process.
class Interval {
 public:
  Interval(Status before, Status now, std::vector<GraphInfo> earlier_graphs,
           std::vector<GraphInfo> graphs)
      : before_(std::move(before)),
        now_(std::move(now)),
        earlier_graphs_(std::move(earlier_graphs)),
        graphs_(std::move(graphs)) {
    std::erase_if(now_.client_list, [](const ClientStatus& each) { return each.pid == getpid(); });
    std::ranges::sort(now_.client_list, {},
                      [&](const ClientStatus& each) { return std::pair(-rate_of(each), each.id); });
  }

  Json json() const;
  std::string text() const;

 private:
  double rate(std::uint64_t before, std::uint64_t now) const {
    return static_cast<double>(now - before) / (now_.uptime_seconds - before_.uptime_seconds);
  }
  double batch_rate() const;
  double rate_of(const ClientStatus& client) const;
  // Returns the upper bound of the bucket that holds the quantile `share`, or nothing if idle.
  std::optional<double> latency(double share) const;
  std::string latency_text(double share) const;

  Status before_;
  Status now_;
  std::vector<GraphInfo> earlier_graphs_;
  std::vector<GraphInfo> graphs_;
};

double Interval::batch_rate() const {
  double sum = 0;
  for (std::size_t i = 0; i < now_.engines.size(); ++i)
    sum += rate(before_.engines[i].batches, now_.engines[i].batches);
  return sum;
}

double Interval::rate_of(const ClientStatus& client) const {
  const auto earlier = std::ranges::find(before_.client_list, client.id, &ClientStatus::id);
  return rate(earlier == before_.client_list.end() ? 0 : earlier->batches, client.batches);
}

std::optional<double> Interval::latency(double share) const {
  std::vector<std::uint64_t> up_to;
  up_to.reserve(now_.latency.size());
  for (std::size_t i = 0; i < now_.latency.size(); ++i) {
    up_to.push_back((i == 0 ? 0 : up_to.back()) + now_.latency[i].count - before_.latency[i].count);
  }
  for (std::size_t i = 0; i < up_to.size() && up_to.back() > 0; ++i) {
    if (report::share_of(up_to[i], up_to.back()) >= share) return now_.latency[i].seconds;
  }
  return std::nullopt;
}

std::string Interval::latency_text(double share) const {
  const std::optional<double> seconds = latency(share);
  return seconds ? fmt::format("under {:g} ms", 1000 * *seconds) : "-";
}

Json Interval::json() const {
  const auto or_null = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json json = report::to_json(now_);
  json["batches_per_second"] = batch_rate();
  json["edges_per_second"] = rate(before_.sampled_edges, now_.sampled_edges);
  json["latency_seconds"] = {{"p50", or_null(latency(0.5))}, {"p99", or_null(latency(0.99))}};
  json["client_list"] = json["graph_list"] = Json::array();
  for (const ClientStatus& each : now_.client_list) {
    json["client_list"].push_back({{"pid", each.pid},
                                   {"uid", each.uid},
                                   {"batches", each.batches},
                                   {"batches_per_second", rate_of(each)},
                                   {"waiting", each.waiting},
                                   {"result_bytes", each.result_bytes}});
  }
  for (const GraphInfo& each : graphs_) json["graph_list"].push_back(report::to_json(each));
  return json;
}

std::string Interval::text() const {
  const auto whole = [](double value) { return with_commas(std::llround(value)); };
  Table summary("ll");
  summary.add({"batches/s", whole(batch_rate())});
  summary.add({"edges/s", whole(rate(before_.sampled_edges, now_.sampled_edges))});
  summary.add({"latency", fmt::format("median {}; 99% {}", latency_text(0.5), latency_text(0.99))});
  summary.add({"errors", with_commas(now_.failed_requests) + " since the start"});
  if (now_.cluster)
    summary.add({"ranks up", fmt::format("{} of {}", report::peers_up(*now_.cluster),
                                         now_.cluster->peers.size())});

  Table graphs("lrrr");
  graphs.add({"GRAPH", "NODES", "EDGES", "HOST"});
  for (const GraphInfo& each : graphs_) {
    graphs.add({each.name, with_commas(each.num_nodes), with_commas(each.num_edges),
                protocol::byte_size(each.host_bytes)});
  }
  Table clients("rlrrrr");
  clients.add({"PROCESS", "USER", "BATCHES/S", "BATCHES", "WAITING", "HOLDS"});
  for (const ClientStatus& each : now_.client_list) {
    clients.add({std::to_string(each.pid), user_name(each.uid), whole(rate_of(each)),
                 with_commas(each.batches), with_commas(each.waiting),
                 protocol::byte_size(each.result_bytes)});
  }
  return summary.text() + "\n" + memory_text(now_) + "\n" + graphs.text() +
         tiers_text(graphs_, earlier_graphs_) + "\n" + clients.text();
}

// Draws over the previous frame, which avoids flicker, and stops at the terminal's height.
void draw(std::string_view text) {
  winsize size{};
  const bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0;
  std::string frame = "\x1b[H";
  for (int room = is_known ? size.ws_row - 1 : 1000; room > 0 && !text.empty(); --room) {
    const std::size_t end = text.find('\n');
    frame += std::string(text.substr(0, end)) + "\x1b[K\n";
    text.remove_prefix(end + 1);
  }
  std::cout << frame << "\x1b[J" << std::flush;
}

}  // namespace

Report top(const Client& client, TopCommand command) {
  std::vector<GraphInfo> earlier_graphs = client.list();
  for (Status before = client.status();;) {
    std::this_thread::sleep_for(command.interval);
    const Status now = client.status();
    const bool restarted = now.pid != before.pid || now.uptime_seconds <= before.uptime_seconds;
    const std::vector<GraphInfo> graphs = client.list();
    const Interval interval(std::exchange(before, now), now, std::exchange(earlier_graphs, graphs),
                            graphs);
    if (restarted) continue;
    if (command.once || isatty(STDOUT_FILENO) == 0) {
      return {[=] { return interval.json(); }, [=] { return interval.text(); }};
    }
    draw(fmt::format("hopd {}, process {}. Ctrl-C ends this.\n\n{}",
                     protocol::printable(now.version), now.pid, interval.text()));
  }
}

}  // namespace hopd::hopctl
