#include "tools/hopctl/arguments.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "tools/hopctl/usage.h"
#include "tools/hopctl/values.h"

namespace hopd::hopctl {
namespace {

template <class Read>
auto checked(const std::string& name, const std::string& text, const Read& read) try {
  return read(text);
} catch (const Expected& expected) {
  throw CLI::ValidationError(
      fmt::format("{} takes {}, not {}", name, expected.what, protocol::quote(text)));
}

template <class Value, class Read>
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& kind,
                       Value& value, const Read& read, const std::string& help) {
  const auto store = [name, &value, read = std::decay_t<Read>(read)](const std::string& text) {
    value = checked(name, text, read);
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(kind);
}

// One that may be given several times.
template <class Value, class Read>
CLI::Option* add_values(CLI::App& command, const std::string& name, const std::string& kind,
                        std::vector<Value>& values, const Read& read, const std::string& help) {
  const auto store = [name, &values, read = std::decay_t<Read>(read)](const CLI::results_t& texts) {
    for (const std::string& text : texts) values.push_back(checked(name, text, read));
    return true;
  };
  return command.add_option(name, store, help)->type_name(kind)->take_all();
}

std::string as_given(const std::string& text) { return text; }

Usage usage_of(const CLI::App& app) {  // NOLINT(misc-no-recursion)
  Usage usage{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    Usage::Option listed{{},
                         option->get_expected_min() > 0 ? option->get_type_name() : "",
                         option->get_description(),
                         option->get_required()};
    for (const std::string& name : option->get_lnames()) listed.names.push_back("--" + name);
    if (option->get_positional()) listed.names = {option->get_name()};
    usage.options.push_back(listed);
  }
  for (const CLI::App* inner : app.get_subcommands({})) {
    if (!inner->get_group().empty()) usage.commands.push_back(usage_of(*inner));
  }
  return usage;
}

Report plain_report(const std::string& text) {
  return {[=] { return Json(text); }, [=] { return text; }};
}

template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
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
  return add_value(command, name, names, value, read, help);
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
    add_walk();
    add_command("list", "List the graphs", list);
    add_name(add_command("info", "Describe a graph",
                         [this](auto& client) { return info(client, name_); }),
             name_);
    add_name(add_command("drop", "Delete a graph; open handles keep it until they close",
                         [this](auto& client) { return drop(client, name_); }),
             name_);
    add_command("status", "Show the daemon's devices, clients, memory and peers", status);
    add_export();
    add_top();
    add_plain_command(app_, "doctor", "Check the driver, NCCL, limits, permissions, disk and peers",
                      [this] { return doctor(invocation_.connect); });
    add_book();
    add_cluster();
    add_usage();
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

  CLI::App& add_plain_command(CLI::App& parent, const char* name, const char* help,
                              std::function<Report()> run) {
    CLI::App& command = *parent.add_subcommand(name, help);
    command.callback([this, run = std::move(run)] { invocation_.run = run; });
    add_common(command);
    return command;
  }

  // One that needs the daemon.
  CLI::App& add_command(const char* name, const char* help,
                        std::function<Report(const Client&)> run) {
    return add_plain_command(app_, name, help, [this, run = std::move(run)] {
      return run(Client::connect(invocation_.connect));
    });
  }

  static void add_name(CLI::App& command, std::string& name) {
    command.add_option("NAME", name, "The graph's name")->required()->type_name("");
  }

  void add_load() {
    CLI::App& command =
        add_plain_command(app_, "load", "Load an edge list, a matrix or a dataset, packed or not",
                          [this] { return load(invocation_.connect, load_); });
    add_name(command, load_.name);
    CLI::Option* const path =
        command
            .add_option("PATH", load_.path, "A file or a dataset's folder; - for standard input")
            ->type_name("");
    add_values(command, "--relation", "SRC:REL:DST=PATH", load_.relations, relation_path_from,
               "For a typed graph, in place of PATH: once for each relation")
        ->excludes(path);
    command.parse_complete_callback([this, path] {
      if (path->count() == 0 && load_.relations.empty())
        throw CLI::RequiredError("PATH or --relation");
    });
    command.add_flag("--undirected", load_.load.undirected,
                     "Add each edge's reverse, under its id; between two types, as rev_REL");
    command.add_flag("--coalesce", load_.load.coalesce, "Keep only the first of repeated edges");
    command.add_flag("--reverse", load_.reverse, "Turn every edge round");
    add_reading(command);
    add_node_tables(command);
    command.add_flag("--overwrite", load_.load.overwrite, "Replace other content of this name");
    command.add_flag("--dry-run", load_.dry_run, "Say how the files are understood, and stop");
    add_partitioning(command);
  }

  void add_node_tables(CLI::App& command) {
    add_values(command, "--features", "[TYPE=]FILE", load_.features, as_given,
               "Node features, kept as 'x': an array, or a table with the nodes' ids");
    add_values(command, "--labels", "[TYPE=]FILE", load_.labels, as_given,
               "Node labels, kept as 'y': likewise");
    add_values(command, "--node-times", "[TYPE=]FILE", load_.node_times, as_given,
               "Node times, kept as 'time': likewise. An edge without one has its source's");
    add_values(command, "--node-id", "[TYPE=]COL", load_.node_id, columns_from,
               "Those tables' ids: a name, or a number from 1");
    add_values(command, "--feature-columns", "[TYPE=]A,B:Z", load_.feature_columns, columns_from,
               "The features; by default all numbers but the id, the label and the time");
    add_values(command, "--label", "[TYPE=]COL", load_.label, columns_from,
               "The label, in the table of --labels or else of --features");
    add_values(command, "--node-time", "[TYPE=]COL", load_.node_time, columns_from,
               "The time, in the table of --node-times or else of --features");
  }

  // For all relations, or for one.
  CLI::Option* add_edge_column(CLI::App& command, const std::string& name, std::string& of_all,
                               std::string import::RelationColumns::* of_one, const char* help) {
    const auto store = [=, this, &of_all](const CLI::results_t& texts) {
      for (const std::string& text : texts) {
        const auto [relation, column] = checked(name, text, column_from);
        std::string& kept = relation.empty() ? of_all : load_.read.by_relation[relation].*of_one;
        if (!std::exchange(kept, column).empty())
          throw CLI::ValidationError(name +
                                     " is given twice. Write SRC:REL:DST=COL for each relation.");
      }
      return true;
    };
    return command.add_option(name, store, help)->type_name("[SRC:REL:DST=]COL")->take_all();
  }

  void add_reading(CLI::App& command) {
    import::ReadOptions& read = load_.read;
    CLI::Option* const source =
        add_edge_column(command, "--src", read.source_column, &import::RelationColumns::source,
                        "Sources: a name, or a number from 1");
    source->needs(add_edge_column(command, "--dst", read.target_column,
                                  &import::RelationColumns::target, "Targets, likewise")
                      ->needs(source));
    add_edge_column(command, "--weight", read.weight_column, &import::RelationColumns::weight,
                    "The edges' weights, kept as 'weight'");
    add_edge_column(command, "--time", read.time_column, &import::RelationColumns::time,
                    "Their times, numbers or ISO 8601, kept as 'time'");
    command.add_flag_function(
        "--header,!--no-header", [&read](std::int64_t count) { read.header = count > 0; },
        "Whether the first row names the columns; by default guessed");
    add_choice(command, "--ids", read.ids,
               {{"keep", import::IdPolicy::keep}, {"map", import::IdPolicy::map}},
               "Use ids as node numbers, or number them as they appear");
    add_values(command, "--num-nodes", "[TYPE=]N", load_.node_counts, node_count_from,
               "The node count, where the last nodes have no edges");
    add_choice(command, "--format", read.format,
               {{"edges", import::Format::edge_list}, {"metis", import::Format::metis}},
               "For text that could be either");
    add_value(command, "--encoding", "NAME", read.encoding, as_given,
              "For text that is not UTF-8, and has no byte order mark");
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
    add_values(command, "--train", "[TYPE=]FILE", load_.train, as_given,
               "For hotness: the seeds, one id a line; or once for each rank. By default all")
        ->needs(method);
    add_value(command, "--fanouts", "15,10,5", request.training.fanouts, training_fanouts_from,
              "For hotness: training's fanouts")
        ->needs(method);
    add_value(command, "--batch-size", "1024", request.training.batch_size, batch_size_from,
              "For hotness: training's seeds a batch")
        ->needs(method);
  }

  void add_book() {
    CLI::App& listing =
        add_command("nodes", "List the nodes that a rank owns",
                    [this](auto& client) { return nodes(client, name_, type_, rank_); });
    add_name(listing, name_);
    add_value(listing, "--rank", "N", rank_, number_from<std::uint16_t>,
              "By default this daemon's");
    add_value(listing, "--type", "TYPE", type_, as_given, "Of a typed graph");

    CLI::App& asking = add_command("owner", "Tell which ranks own some nodes",
                                   [this](auto& client) { return owner(client, sample_); });
    add_name(asking, sample_.name);
    add_nodes(asking, "--nodes")->multi_option_policy();
  }

  void add_cluster() {
    CLI::App& cluster = *app_.add_subcommand("cluster", "Set up a cluster")->require_subcommand(1);
    CLI::App& init = add_plain_command(cluster, "init", "Write each rank's configuration and keys",
                                       [this] { return cluster_init(hosts_, folder_); });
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
    add_nodes(command, "--seeds");
    add_draws(command);
  }

  void add_links() {
    CLI::App& command = add_command("links", "Draw one sample around some links, with negatives",
                                    [this](auto& client) { return links(client, sample_); });
    LinkOptions& options = sample_.links;
    add_name(command, sample_.name);
    add_value(command, "--sources", "A,B", sample_.sources, list_from, "The file's own ids")
        ->required();
    add_value(command, "--targets", "C,D", sample_.targets, list_from, "One for each source")
        ->required();
    add_value(command, "--relation", "SRC:REL:DST", options.relation, as_given,
              "Of a typed graph: the links' own");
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
    add_value(command, "--reverse-relation", "SRC:REL:DST", options.reverse_relation, as_given,
              "Where the reverses are, if not in rev_REL")
        ->needs("--exclude");
    add_draws(command);
  }

  void add_draws(CLI::App& command) {
    SampleOptions& options = sample_.options;
    add_values(command, "--fanouts", "[SRC:REL:DST=]15,10", sample_.fanouts, fanouts_from,
               "One a hop, the seeds' first; -1 takes every neighbour. Once for all, and once for "
               "each relation that differs")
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
    add_nodes(command, "--nodes");
    add_device(command);
  }

  void add_walk() {
    CLI::App& command = add_command("walk", "Draw random walks, from target to source",
                                    [this](auto& client) { return walk(client, sample_); });
    WalkOptions& options = sample_.walk;
    add_name(command, sample_.name);
    add_nodes(command, "--seeds")->multi_option_policy();
    add_value(command, "--length", "N", options.length, number_from<std::uint32_t>,
              "The steps of each; a dead end repeats its node")
        ->required();
    command.add_flag("--weighted", options.weighted, "Step in proportion to the edges' weights");
    add_value(command, "-p,--p", "P", options.p, number_from<double>,
              "node2vec's return parameter; by default 1");
    add_value(command, "-q,--q", "Q", options.q, number_from<double>,
              "Its in-out parameter, likewise");
    add_value(command, "--relation", "SRC:REL:DST", options.relation, as_given,
              "Of a typed graph: one within a type");
    add_value(command, "--seed", "N", options.seed, number_from<std::uint64_t>,
              "The random seed; by default one is chosen");
    add_device(command);
    command.footer("To walk along the edges as they were written, load the graph with --reverse.");
  }

  void add_export() {
    CLI::App& command =
        add_command("export", "Write a graph as .npy arrays, which load and GraphBolt read",
                    [this](auto& client) { return export_to(client, name_, folder_); });
    add_name(command, name_);
    command.add_option("DIR", folder_, "A new or empty folder")->required()->type_name("");
  }

  void add_top() {
    CLI::App& command = add_command(
        "top", "Watch graphs, clients, batches a second, latency and memory", [this](auto& client) {
          return top(client, {top_.interval, top_.once || invocation_.json});
        });
    add_value(command, "--interval", "SECONDS", top_.interval, interval_from, "By default 1");
    command.add_flag("--once", top_.once, "Print one interval, as it does into a pipe");
  }

  void add_usage() {
    add_choice(add_plain_command(app_, "completion", "Print a shell's completion script",
                                 [this] { return plain_report(completion_script(name_)); }),
               "SHELL", name_, {{"bash", "bash"}, {"zsh", "zsh"}, {"fish", "fish"}},
               "For instance: source <(hopctl completion bash)")
        ->required();
    // For the build. An empty group hides it.
    add_plain_command(app_, "manual", "Print the manual page", [this] {
      return plain_report(manual_page(usage_of(app_)));
    }).group("");
  }

  CLI::Option* add_nodes(CLI::App& command, const std::string& name) {
    return add_values(command, name, "[TYPE:]A,B", sample_.nodes, nodes_from, "The file's own ids")
        ->required();
  }

  void add_device(CLI::App& command) {
    add_value(command, "--device", "cpu|cuda:N", sample_.options.device, device_from,
              "Where to receive the result before printing it");
  }

  CLI::App app_{"Loads, samples and inspects the graphs of a hopd daemon.", "hopctl"};
  Invocation invocation_;
  LoadCommand load_;
  SampleCommand sample_;
  TopCommand top_;
  std::string name_;
  std::string type_;
  std::optional<int> rank_;
  std::vector<protocol::Address> hosts_;
  std::string folder_;
};

}  // namespace

std::variant<Invocation, int> parse_arguments(int argc, char** argv) {
  const auto parser = std::make_shared<Parser>();
  // The words of a command that is being typed, which the parser would refuse.
  if (argc > 2 && std::string_view(argv[1]) == "complete") {
    for (const std::string& each : completions(usage_of(parser->app()), {argv + 3, argv + argc}))
      std::cout << each << '\n';
    return 0;
  }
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
