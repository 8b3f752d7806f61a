#include "tools/hopctl/arguments.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/fault.h"
#include "libclient/import/fields.h"
#include "libclient/protocol/text.h"

namespace hopd::hopctl {
namespace {

// Thrown by a value's reader: what the option should have been given.
struct Expected {
  std::string what;
};

// Decimal only, and in range. CLI11 would read 010 as 8, and -1 as 2^64 - 1.
template <class Number>
Number number_from(std::string_view text) {
  if (const std::optional<Number> number = protocol::number_in<Number>(text)) return *number;
  if (std::is_floating_point_v<Number>) throw Expected{"a number"};
  throw Expected{std::is_signed_v<Number> ? "whole numbers" : "a whole number, 0 or more"};
}

std::vector<std::string> list_from(std::string_view text) {
  if (import::trimmed(text).empty()) return {};
  try {
    import::FieldSplitter splitter;
    const auto& fields = splitter.split(text, ',');
    return {fields.begin(), fields.end()};
  } catch (const import::Fault&) {
    throw Expected{R"(a list such as a,b,"c,d")"};
  }
}

std::vector<std::int64_t> fanouts_from(std::string_view text) {
  std::vector<std::int64_t> fanouts;
  for (const std::string& each : list_from(text)) {
    fanouts.push_back(number_from<std::int64_t>(each));
  }
  return fanouts;
}

std::vector<std::int64_t> training_fanouts_from(std::string_view text) {
  std::vector<std::int64_t> fanouts = fanouts_from(text);
  if (!fanouts.empty() && std::ranges::min(fanouts) >= -1) return fanouts;
  throw Expected{"a count, or -1, for each hop"};
}

import::TimeList times_from(std::string_view text) try {
  import::TimeList times;
  for (const std::string& each : list_from(text)) times.add(each);
  return times;
} catch (const import::Fault&) {
  throw Expected{"numbers, or dates such as 2020-01-31T23:59:59Z"};
}

std::uint32_t batch_size_from(std::string_view text) {
  const std::uint32_t size = protocol::number_in<std::uint32_t>(text).value_or(0);
  if (size == 0) throw Expected{"a whole number, 1 or more"};
  return size;
}

protocol::Amount amount_from(std::string_view text) {
  // A bare 5 is more likely meant as a share than as bytes.
  const auto amount = protocol::Amount::parse(text);
  if (amount && protocol::number_in<double>(text).value_or(0) == 0) return *amount;
  throw Expected{"a size such as 2GiB, or a share of the edges such as 5%"};
}

std::vector<protocol::Address> hosts_from(std::string_view text) {
  std::vector<protocol::Address> hosts;
  for (const std::string& each : list_from(text)) {
    const std::optional<protocol::Address> host = protocol::Address::parse(each);
    if (!host) throw Expected{"addresses with ports, such as node1:7400,node2:7400"};
    hosts.push_back(*host);
  }
  return hosts;
}

Device device_from(std::string_view text) {
  if (text == "cpu") return Device::cpu();
  if (text == "cuda") return Device::cuda();
  if (!text.starts_with("cuda:")) throw Expected{"cpu or cuda:N"};
  return Device::cuda(number_from<std::uint16_t>(text.substr(5)));
}

template <class Value, class Read>
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& kind,
                       Value& value, const Read& read, const std::string& help) {
  const auto store = [name, &value, read = std::decay_t<Read>(read)](const std::string& text) {
    try {
      value = read(text);
    } catch (const Expected& expected) {
      throw CLI::ValidationError(
          fmt::format("{} takes {}, not {}", name, expected.what, protocol::quote(text)));
    }
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(kind);
}

template <class Value>
void add_choice(CLI::App& command, const std::string& name, Value& value,
                const std::vector<std::pair<std::string, Value>>& choices,
                const std::string& help) {
  std::string names;
  for (const auto& [choice, each] : choices) names += (names.empty() ? "" : "|") + choice;
  const auto read = [=](const std::string& text) {
    for (const auto& [choice, each] : choices) {
      if (choice == text) return each;
    }
    throw Expected{names};
  };
  add_value(command, name, names, value, read, help);
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "hopctl " HOPD_VERSION);
    app_.require_subcommand(1);
    add_common(app_);
    add_load();
    add_sample();
    add_links();
    add_subgraph();
    add_command("list", "List the graphs", list);
    add_name(add_command("info", "Describe a graph",
                         [this](auto& client) { return info(client, name_); }),
             name_);
    add_name(add_command("drop", "Delete a graph; open handles keep it until they close",
                         [this](auto& client) { return drop(client, name_); }),
             name_);
    add_command("status", "Show the daemon's devices, clients, memory and peers", status);
    add_book();
    add_cluster();
  }

  CLI::App& app() { return app_; }
  const Invocation& invocation() const { return invocation_; }

 private:
  void add_common(CLI::App& command) {
    command
        .add_option("--runtime-dir", invocation_.connect.runtime_dir,
                    "The daemon's; else HOPD_RUNTIME_DIR, your own daemon's, or the system's")
        ->type_name("DIR");
    command.add_flag_callback(
        "--json", [this] { invocation_.json = true; }, "Print one JSON value");
  }

  CLI::App& add_command(const char* name, const char* help,
                        std::function<Report(const Client&)> run) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command.callback([this, run = std::move(run)] {
      invocation_.run = [this, run] { return run(Client::connect(invocation_.connect)); };
    });
    add_common(command);
    return command;
  }

  static void add_name(CLI::App& command, std::string& name) {
    command.add_option("NAME", name, "The graph's name")->required()->type_name("");
  }

  void add_load() {
    CLI::App& command = add_command("load", "Load an edge list or a .npy array, gzipped or not",
                                    [this](auto& client) { return load(client, load_); });
    // A load does not wait for a daemon to come back.
    command.preparse_callback([this](std::size_t) { invocation_.connect.reconnect_wait = {}; });
    add_name(command, load_.name);
    command.add_option("PATH", load_.path, "One edge a line, source first; - for standard input")
        ->required()
        ->type_name("");
    command.add_flag("--undirected", load_.load.undirected,
                     "Add each edge's reverse, under its id");
    command.add_flag("--coalesce", load_.load.coalesce, "Keep only the first of repeated edges");
    command.add_flag("--reverse", load_.reverse, "Turn every edge round");
    CLI::Option* const source = command.add_option("--src", load_.read.source_column,
                                                   "Sources: a name, or a number from 1");
    CLI::Option* const target =
        command.add_option("--dst", load_.read.target_column, "Targets, likewise");
    const auto not_empty = [](const std::string& text) {
      return text.empty() ? "name a column" : "";
    };
    source->type_name("COL")->needs(target)->check(not_empty);
    target->type_name("COL")->needs(source)->check(not_empty);
    command
        .add_option("--weight", load_.read.weight_column, "The edges' weights, kept as 'weight'")
        ->type_name("COL")
        ->check(not_empty);
    command
        .add_option("--time", load_.read.time_column,
                    "Their times, numbers or ISO 8601, kept as 'time'")
        ->type_name("COL")
        ->check(not_empty);
    command.add_flag_function(
        "--header,!--no-header", [this](std::int64_t count) { load_.read.header = count > 0; },
        "Whether the first row names the columns; by default guessed");
    add_choice(command, "--ids", load_.read.ids,
               {{"keep", import::IdPolicy::keep}, {"map", import::IdPolicy::map}},
               "Use ids as node numbers, or number them as they appear");
    add_value(command, "--num-nodes", "N", load_.read.num_nodes, number_from<std::uint32_t>,
              "The node count, where the last nodes have no edges");
    const auto as_given = [](const std::string& text) { return text; };
    add_value(command, "--features", "FILE", load_.features_path, as_given,
              "Node features, kept as 'x': a .npy array, or a table with ids in its first column");
    add_value(command, "--labels", "FILE", load_.labels_path, as_given,
              "Node labels, kept as 'y': likewise, from a table's last column");
    command.add_flag("--overwrite", load_.load.overwrite, "Replace other content of this name");
    add_partitioning(command);
  }

  void add_partitioning(CLI::App& command) {
    partition::Request& request = load_.partition;
    CLI::Option* const method =
        command
            .add_option("--partition", request.method,
                        "How to split it among a cluster; by default replicated, if it fits")
            ->type_name("range|hash|metis|hotness|FILE")
            ->check([](const std::string& text) { return text.empty() ? "name a method" : ""; });
    add_value(command, "--hot-rows", "SIZE|N%", request.hot_rows, amount_from,
              "Copy this much of the hottest rows to every rank")
        ->needs(method);
    command
        .add_option("--train", load_.train_paths,
                    "For hotness: the seeds, one id a line; or once for each rank. By default all")
        ->type_name("FILE")
        ->allow_extra_args(false)
        ->needs(method);
    add_value(command, "--fanouts", "15,10,5", request.training.fanouts, training_fanouts_from,
              "For hotness: training's fanouts")
        ->needs(method);
    add_value(command, "--batch-size", "1024", request.training.batch_size, batch_size_from,
              "For hotness: training's seeds a batch")
        ->needs(method);
  }

  void add_book() {
    CLI::App& listing = add_command("nodes", "List the nodes that a rank owns",
                                    [this](auto& client) { return nodes(client, name_, rank_); });
    add_name(listing, name_);
    add_value(listing, "--rank", "N", rank_, number_from<std::uint16_t>,
              "By default this daemon's");

    CLI::App& asking = add_command("owner", "Tell which ranks own some nodes",
                                   [this](auto& client) { return owner(client, sample_); });
    add_name(asking, sample_.name);
    add_value(asking, "--nodes", "A,B", sample_.nodes, list_from, "The file's own ids")->required();
  }

  void add_cluster() {
    CLI::App& init = *app_.add_subcommand("cluster", "Set up a cluster")
                          ->require_subcommand(1)
                          ->add_subcommand("init", "Write each rank's configuration and keys");
    init.callback([this] { invocation_.run = [this] { return cluster_init(hosts_, folder_); }; });
    add_common(init);
    add_value(init, "--hosts", "HOST:PORT,...", hosts_, hosts_from, "Each rank's, from rank 0")
        ->required();
    init.add_option("--out", folder_, "Where to write rank-0.toml and the rest")
        ->type_name("DIR")
        ->required();
  }

  void add_sample() {
    CLI::App& command = add_command("sample", "Draw one sample",
                                    [this](auto& client) { return sample(client, sample_); });
    add_name(command, sample_.name);
    add_value(command, "--seeds", "A,B", sample_.nodes, list_from, "The file's own ids")
        ->required();
    add_draws(command);
  }

  void add_links() {
    CLI::App& command = add_command("links", "Draw one sample around some links, with negatives",
                                    [this](auto& client) { return links(client, sample_); });
    LinkOptions& options = sample_.links;
    add_name(command, sample_.name);
    add_value(command, "--sources", "A,B", sample_.nodes, list_from, "The file's own ids")
        ->required();
    add_value(command, "--targets", "C,D", sample_.targets, list_from, "One for each source")
        ->required();
    add_choice(command, "--negatives", options.negatives,
               {{"binary", Negatives::binary}, {"triplet", Negatives::triplet}},
               "Random pairs, or random targets for each source");
    add_value(command, "--amount", "N", options.amount, number_from<double>,
              "Negatives a link; by default 1")
        ->needs("--negatives");
    command
        .add_flag("--check-negatives", options.check_negatives,
                  "Draw again for any that is an edge")
        ->needs("--negatives");
    add_choice(command, "--exclude", options.exclude,
               {{"self", Exclude::self}, {"reverse", Exclude::reverse}},
               "Keep the links' edges out of every hop; or those and their reverses");
    add_draws(command);
  }

  void add_draws(CLI::App& command) {
    SampleOptions& options = sample_.options;
    add_value(command, "--fanouts", "15,10", options.fanouts, fanouts_from,
              "One a hop, the seeds' first; -1 takes every neighbour")
        ->required();
    add_choice(command, "--strategy", options.strategy,
               {{"uniform", Strategy::uniform},
                {"reservoir", Strategy::reservoir},
                {"first", Strategy::first},
                {"weighted", Strategy::weighted},
                {"latest", Strategy::latest},
                {"labor", Strategy::labor}},
               "By default uniform");
    command.add_flag("--replace", options.replace, "Draw with replacement");
    add_value(command, "--seed", "N", options.seed, number_from<std::uint64_t>,
              "The random seed; by default one is chosen");
    add_choice(command, "--frontier", options.frontier,
               {{"new", Frontier::newest}, {"all", Frontier::all}},
               "Expand the last hop's new nodes (PyG), or all so far (DGL)");
    command.add_flag("--disjoint", options.disjoint, "Give each seed a tree of nodes of its own");
    add_value(command, "--seed-times", "T,U", sample_.seed_times, times_from,
              "Take only edges that are not later; it implies --disjoint");
    command.add_flag("--strict", options.strict, "Take only earlier ones")->needs("--seed-times");
    add_device(command);
  }

  void add_subgraph() {
    CLI::App& command = add_command("subgraph", "List the edges between some nodes",
                                    [this](auto& client) { return subgraph(client, sample_); });
    add_name(command, sample_.name);
    add_value(command, "--nodes", "A,B", sample_.nodes, list_from, "The file's own ids")
        ->required();
    add_device(command);
  }

  void add_device(CLI::App& command) {
    add_value(command, "--device", "cpu|cuda:N", sample_.options.device, device_from,
              "Where to receive the result before printing it");
  }

  CLI::App app_{"Loads, samples and inspects the graphs of a hopd daemon.", "hopctl"};
  Invocation invocation_;
  LoadCommand load_;
  SampleCommand sample_;
  std::string name_;
  std::optional<int> rank_;
  std::vector<protocol::Address> hosts_;
  std::string folder_;
};

}  // namespace

std::variant<Invocation, int> parse_arguments(int argc, char** argv) {
  const auto parser = std::make_shared<Parser>();
  parser->app().failure_message([](const CLI::App* app, const CLI::Error& error) {
    const auto chosen = app->get_subcommands();
    if (chosen.empty() && !app->remaining().empty()) {
      return fmt::format("hopctl: there is no command {}. See 'hopctl --help'.\n",
                         protocol::quote(app->remaining().front()));
    }
    std::string command;
    for (auto level = chosen; !level.empty(); level = level[0]->get_subcommands()) {
      command += level[0]->get_name() + " ";
    }
    return fmt::format("hopctl: {}. See 'hopctl {}--help'.\n", protocol::printable(error.what()),
                       command);
  });
  try {
    parser->app().parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return parser->app().exit(error) == 0 ? 0 : 2;
  }
  Invocation invocation = parser->invocation();
  // The command reads its arguments from the parser.
  invocation.run = [parser] { return parser->invocation().run(); };
  return invocation;
}

}  // namespace hopd::hopctl
