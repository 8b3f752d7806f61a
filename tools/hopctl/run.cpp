#include "tools/hopctl/run.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <iostream>

#include "tools/hopctl/load_options.h"
#include "tools/hopctl/options.h"
#include "tools/hopctl/output.h"
#include "tools/hopctl/usage.h"

namespace hopd::hopctl {
namespace {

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

class Parser {
 public:
  explicit Parser(const import::ReadOptions& defaults) {
    load_.read = update_.read = defaults;
    app_.set_version_flag("--version", "hopctl " HOPD_VERSION);
    app_.require_subcommand(1);
    add_common(app_);
    add_load();
    add_update();
    add_sample();
    add_links();
    add_subgraph();
    add_walk();
    add_watching_command("list", "List the graphs", list);
    add_name(add_command("info", "Describe a graph",
                         [this](auto& client) { return info(client, name_); }),
             name_);
    add_name(add_command("drop", "Delete a graph; open handles keep it until they close",
                         [this](auto& client) { return drop(client, name_); }),
             name_);
    add_watching_command("status", "Show the daemon's devices, clients, memory and peers", status);
    add_export();
    add_top();
    add_plain_command(app_, "doctor", "Check the driver, NCCL, limits, permissions, disk and peers",
                      [this] { return doctor(connect_); });
    add_ownership_commands();
    add_cluster();
    add_usage();
  }

  CLI::App& app() { return app_; }
  int run_command() const { return print_outcome(command_, json_); }

 private:
  void add_common(CLI::App& command) {
    command
        .add_option("--runtime-dir", connect_.runtime_dir,
                    "The daemon's; else HOPD_RUNTIME_DIR, your own daemon's, or the system's")
        ->type_name("DIR");
    command.add_flag_callback("--json", [this] { json_ = true; }, "Print one JSON value");
  }

  CLI::App& add_plain_command(CLI::App& parent, const char* name, const char* help,
                              std::function<Report()> run) {
    CLI::App& command = *parent.add_subcommand(name, help);
    command.callback([this, run = std::move(run)] { command_ = run; });
    add_common(command);
    return command;
  }

  // Adds a command that connects to the daemon.
  CLI::App& add_command(const char* name, const char* help,
                        std::function<Report(const Client&)> run) {
    return add_plain_command(
        app_, name, help, [this, run = std::move(run)] { return run(Client::connect(connect_)); });
  }

  // Adds a command that the daemon answers even when it has reached its limit of clients.
  CLI::App& add_watching_command(const char* name, const char* help,
                                 std::function<Report(const Client&)> run) {
    return add_plain_command(app_, name, help, [this, run = std::move(run)] {
      connect_.only_watches = true;
      return run(Client::connect(connect_));
    });
  }

  // Adds a command that takes a graph's name and some of the graph's nodes.
  CLI::App& add_node_command(const char* name, const char* help,
                             std::function<Report(const Client&, const SampleCommand&)> run) {
    CLI::App& command = add_command(
        name, help, [this, run = std::move(run)](auto& client) { return run(client, sample_); });
    add_name(command, sample_.name);
    return command;
  }

  static void add_name(CLI::App& command, std::string& name) {
    command.add_option("NAME", name, "The graph's name")->required()->type_name("");
  }

  void add_load() {
    CLI::App& command =
        add_plain_command(app_, "load", "Load an edge list, a matrix or a dataset, packed or not",
                          [this] { return load_graph(connect_, load_); });
    add_name(command, load_.name);
    add_load_options(command, load_);
  }

  void add_update() {
    CLI::App& command =
        add_command("update", "Change a graph's edges, nodes and attributes, all at once",
                    [this](auto& client) { return update_graph(client, update_); });
    add_name(command, update_.name);
    add_update_options(command, update_);
  }

  void add_ownership_commands() {
    CLI::App& listing =
        add_command("nodes", "List the nodes that a rank owns",
                    [this](auto& client) { return nodes(client, name_, type_, rank_); });
    add_name(listing, name_);
    add_value(listing, "--rank", "N", rank_, number_from<std::uint16_t>,
              "By default this daemon's");
    add_value(listing, "--type", "TYPE", type_, as_given, "Of a typed graph");

    CLI::App& asking = add_node_command("owner", "Tell which ranks own some nodes", owner);
    add_nodes(asking, "--nodes")->multi_option_policy();
  }

  void add_cluster() {
    CLI::App& cluster = *app_.add_subcommand("cluster", "Set up a cluster")->require_subcommand(1);
    CLI::App& init =
        add_plain_command(cluster, "init", "Write each rank's configuration and keys",
                          [this] { return cluster_init(hosts_, transport_, folder_); });
    add_value(init, "--hosts", "HOST:PORT,...", hosts_, hosts_from, "Each rank's, from rank 0")
        ->required();
    add_choice(init, "--transport", transport_,
               {{"auto", "auto"}, {"nccl", "nccl"}, {"zeromq", "zeromq"}},
               "nccl is faster, but not encrypted: it declares the network trusted");
    init.add_option("--out", folder_, "Where to write rank-0.toml and the rest")
        ->type_name("DIR")
        ->required();
  }

  void add_sample() {
    CLI::App& command = add_node_command("sample", "Draw one sample", sample);
    add_nodes(command, "--seeds");
    add_draws(command);
  }

  void add_links() {
    CLI::App& command =
        add_node_command("links", "Draw one sample around some links, with negatives", links);
    LinkOptions& options = sample_.links;
    add_value(command, "--sources", "A,B", sample_.sources, list_from, "The file's own ids")
        ->required();
    add_value(command, "--targets", "C,D", sample_.targets, list_from, "One for each source")
        ->required();
    add_value(command, "--relation", "SRC:REL:DST", options.relation, as_given,
              "Of a typed graph: the links' own");
    add_declared(command, options);
    add_value(command, "--reverse-relation", "SRC:REL:DST", options.reverse_relation, as_given,
              "Where the reverses are, if not in rev_REL")
        ->needs("--exclude");
    add_draws(command);
  }

  void add_draws(CLI::App& command) {
    add_values(command, "--fanouts", "[SRC:REL:DST=]15,10", sample_.fanouts, fanouts_from,
               "One a hop, the seeds' first; -1 takes every neighbour. Once for all, and once for "
               "each relation that differs")
        ->required();
    add_value(command, "--seed-times", "T,U", sample_.seed_times, times_from,
              "Take only edges that are not later; it implies --disjoint");
    add_declared(command, sample_.options);
    add_device(command);
  }

  void add_subgraph() {
    CLI::App& command = add_node_command("subgraph", "List the edges between some nodes", subgraph);
    add_nodes(command, "--nodes");
    add_device(command);
  }

  void add_walk() {
    CLI::App& command = add_node_command("walk", "Draw random walks, from target to source", walk);
    WalkOptions& options = sample_.walk;
    add_nodes(command, "--seeds")->multi_option_policy();
    add_declared(command, options);
    command.get_option("--length")->required();
    add_value(command, "--relation", "SRC:REL:DST", options.relation, as_given,
              "Of a typed graph: one within a type");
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
    CLI::App& command = add_watching_command(
        "top", "Watch graphs, clients, batches a second, latency and memory",
        [this](auto& client) { return top(client, {top_.interval, top_.once || json_}); });
    add_value(command, "--interval", "SECONDS", top_.interval, interval_from, "By default 1");
    command.add_flag("--once", top_.once, "Print one interval, as it does into a pipe");
  }

  void add_usage() {
    add_choice(add_plain_command(app_, "completion", "Print a shell's completion script",
                                 [this] { return plain_report(completion_script(name_)); }),
               "SHELL", name_, {{"bash", "bash"}, {"zsh", "zsh"}, {"fish", "fish"}},
               "For instance: source <(hopctl completion bash)")
        ->required();
    // Only the build runs this command. An empty group hides it from the help.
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
  ConnectOptions connect_;
  bool json_ = false;
  std::function<Report()> command_;
  LoadCommand load_;
  UpdateCommand update_;
  SampleCommand sample_;
  TopCommand top_;
  std::string name_;
  std::string type_;
  std::optional<int> rank_;
  std::vector<protocol::Address> hosts_;
  std::string transport_ = "auto";
  std::string folder_;
};

std::string usage_message(const CLI::App& app, const CLI::Error& error) {
  const auto chosen = app.get_subcommands();
  if (chosen.empty() && !app.remaining().empty()) {
    return fmt::format("there is no command {}. See 'hopctl --help'.",
                       protocol::quote(app.remaining().front()));
  }
  std::string command;
  for (auto level = chosen; !level.empty(); level = level[0]->get_subcommands()) {
    command += level[0]->get_name() + " ";
  }
  return fmt::format("{}. See 'hopctl {}--help'.", error.what(), command);
}

// A load makes and frees messages of some megabytes. Left alone, malloc asks the kernel for each.
void keep_freed_messages() {
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

}  // namespace

int run(int argc, char** argv, const import::ReadOptions& defaults) try {
  keep_freed_messages();
  Parser parser(defaults);
  // Completion passes a half-typed command, which the parser would refuse.
  if (argc > 2 && std::string_view(argv[1]) == "complete") {
    for (const std::string& each : completions(usage_of(parser.app()), {argv + 3, argv + argc}))
      std::cout << each << '\n';
    return 0;
  }
  try {
    parser.app().parse(argc, argv);
  } catch (const CLI::Success& request) {
    return parser.app().exit(request);
  } catch (const CLI::ParseError& error) {
    // The parser may have stopped before it came to the flag.
    const bool json =
        std::any_of(argv + 1, argv + argc, [](std::string_view word) { return word == "--json"; });
    print_failure(usage_message(parser.app(), error), json);
    return 2;
  }
  return parser.run_command();
} catch (const std::exception& error) {
  std::cerr << "hopctl: " << error.what() << '\n';
  return 1;
}

}  // namespace hopd::hopctl
