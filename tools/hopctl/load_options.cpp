#include "tools/hopctl/load_options.h"

namespace hopd::hopctl {
namespace {

void add_node_tables(CLI::App& command, LoadCommand& load) {
  add_values(command, "--features", "[TYPE=]FILE", load.features, as_given,
             "Node features, kept as 'x': an array, or a table with the nodes' ids");
  add_values(command, "--labels", "[TYPE=]FILE", load.labels, as_given,
             "Node labels, kept as 'y': likewise");
  add_values(command, "--node-times", "[TYPE=]FILE", load.node_times, as_given,
             "Node times, kept as 'time': likewise. An edge without one has its source's");
  add_values(command, "--node-id", "[TYPE=]COL", load.node_id, columns_from,
             "Those tables' ids: a name, or a number from 1");
  add_values(command, "--feature-columns", "[TYPE=]A,B:Z", load.feature_columns, columns_from,
             "The features; by default all numbers but the id, the label and the time");
  add_values(command, "--label", "[TYPE=]COL", load.label, columns_from,
             "The label, in the table of --labels or else of --features");
  add_values(command, "--node-time", "[TYPE=]COL", load.node_time, columns_from,
             "The time, in the table of --node-times or else of --features");
  add_values(command, "--store", "ATTR=TYPE", load.store, narrow_type_from,
             "Keep an attribute of floats as int8, bfloat16 or float16, such as x=int8");
}

// Adds an option that takes VALUE for all relations, or SRC:REL:DST=VALUE for one.
template <class Value, class Read>
CLI::Option* add_for_relations(CLI::App& command, const std::string& name, const std::string& kind,
                               import::ReadOptions& options,
                               Value import::RelationOptions::* member, Value& of_all, Read read,
                               const char* help) {
  const auto store = [=, &options, &of_all](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      const auto [relation, value] = for_relation_from(text);
      Value& kept = relation.empty() ? of_all : options.by_relation[relation].*member;
      if (std::exchange(kept, checked(name, value, read)) == Value()) continue;
      throw CLI::ValidationError(
          fmt::format("{} is given twice. Write SRC:REL:DST={} for each relation", name, kind));
    }
    return true;
  };
  return command.add_option(name, store, help)->type_name("[SRC:REL:DST=]" + kind)->take_all();
}

void add_reading(CLI::App& command, LoadCommand& load) {
  using import::RelationOptions;
  import::ReadOptions& read = load.read;
  const auto add_column = [&](const char* name, auto member, std::string& of_all,
                              const char* help) {
    return add_for_relations(command, name, "COL", read, member, of_all, column_from, help);
  };
  CLI::Option* const source = add_column("--src", &RelationOptions::source, read.source_column,
                                         "Sources: a name, or a number from 1");
  source->needs(
      add_column("--dst", &RelationOptions::target, read.target_column, "Targets, likewise")
          ->needs(source));
  add_column("--weight", &RelationOptions::weight, read.weight_column,
             "The edges' weights, kept as 'weight'");
  add_column("--time", &RelationOptions::time, read.time_column,
             "Their times, numbers or dates, kept as 'time'");
  add_for_relations(command, "--date-format", "FORMAT", read, &RelationOptions::date_format,
                    read.date_format, as_given, "As for strptime, where the dates do not show it");
  command.add_flag_function(
      "--header,!--no-header", [&read](std::int64_t count) { read.header = count > 0; },
      "Whether the first row names the columns; by default guessed");
  add_choice(command, "--ids", read.ids,
             {{"keep", import::IdPolicy::keep}, {"map", import::IdPolicy::map}},
             "Use ids as node numbers, or number them as they appear");
  add_for_relations(command, "--format", "edges|metis|adjacency|triples", read,
                    &RelationOptions::format, read.format, format_from,
                    "What a line holds: an edge; a node's sources; a source and its targets; or a "
                    "head, a relation and a tail");
  add_value(command, "--encoding", "NAME", read.encoding, as_given,
            "For text that is not UTF-8, and has no byte order mark");
}

void add_partitioning(CLI::App& command, LoadCommand& load) {
  partition::Request& request = load.partition;
  CLI::Option* const method =
      command
          .add_option("--partition", request.method,
                      "How to split it among a cluster; by default replicated, if it fits")
          ->type_name("range|hash|metis|hotness|FILE")
          ->check([](const std::string& text) { return text.empty() ? "name a method" : ""; });
  command
      .add_option("--replicas", request.replicas,
                  "Keep each part on so many ranks, so that sampling outlives a lost machine")
      ->type_name("N")
      ->check(CLI::Range(1, 64).description(""));
  add_value(command, "--hot-rows", "SIZE|N%", request.hot_rows, amount_from,
            "Copy this much of the hottest rows to every rank")
      ->needs(method);
  add_values(command, "--train", "[TYPE=]FILE", load.train, as_given,
             "For hotness: the seeds, one id a line; or once for each rank. By default all")
      ->needs(method);
  add_value(command, "--fanouts", "15,10,5", request.training.fanouts, training_fanouts_from,
            "For hotness: training's fanouts")
      ->needs(method);
  add_value(command, "--batch-size", "1024", request.training.batch_size, batch_size_from,
            "For hotness: training's seeds a batch")
      ->needs(method);
}

}  // namespace

void add_load_options(CLI::App& command, LoadCommand& load) {
  CLI::Option* const path =
      command
          .add_option("PATH", load.paths,
                      "A file, a dataset's folder, or a table's part files; - for standard input")
          ->type_name("");
  add_values(command, "--relation", "SRC:REL:DST=PATH", load.relations, relation_path_from,
             "For a typed graph, in place of PATH: once for each relation")
      ->excludes(path);
  command.parse_complete_callback([&load, path] {
    if (path->count() == 0 && load.relations.empty())
      throw CLI::RequiredError("PATH or --relation");
  });
  command.add_flag("--undirected", load.load.undirected,
                   "Add each edge's reverse, under its id; between two types, as rev_REL");
  command.add_flag("--coalesce", load.load.coalesce, "Keep only the first of repeated edges");
  command.add_flag("--reverse", load.reverse, "Turn every edge round");
  add_values(command, "--num-nodes", "[TYPE=]N", load.node_counts, node_count_from,
             "The node count, where the last nodes have no edges");
  add_reading(command, load);
  add_node_tables(command, load);
  command.add_flag("--overwrite", load.load.overwrite, "Replace other content of this name");
  command.add_flag("--dry-run", load.dry_run, "Say how the files are understood, and stop");
  add_partitioning(command, load);
}

void add_update_options(CLI::App& command, UpdateCommand& update) {
  const auto named_path = [](const std::string& text) {
    const std::size_t sign = text.find('=');
    if (sign == std::string::npos || sign == 0 || sign + 1 == text.size())
      throw Expected{"NAME=FILE"};
    return Named<std::string>(text.substr(0, sign), text.substr(sign + 1));
  };
  std::vector<CLI::Option*> changes{
      add_values(command, "--add", "[SRC:REL:DST=]PATH", update.added, for_relation_from,
                 "Edges to add, in any file that load reads; - for standard input"),
      add_values(command, "--remove", "[SRC:REL:DST=]PATH", update.removed, for_relation_from,
                 "Pairs of nodes, likewise. Every edge from the first to the second is removed"),
      add_values(command, "--add-nodes", "[TYPE=]N|FILE", update.added_nodes, as_given,
                 "More nodes without edges: a count, or one id a line"),
      add_values(command, "--erase-nodes", "[TYPE=]FILE", update.erased_nodes, as_given,
                 "Nodes to erase, with their edges, rows and ids: one id a line"),
      add_values(command, "--attr", "[TYPE:]NAME=FILE", update.attrs, named_path,
                 "Another node attribute: a whole array, or a table with the nodes' ids"),
      add_values(command, "--split", "[TYPE:]NAME=FILE", update.splits, named_path,
                 "A split to add or replace: one id a line"),
      add_values(command, "--drop", "NAME", update.dropped, as_given,
                 "Drop every attribute and split of this name")};
  command.add_flag("--reverse", update.reverse, "Turn the files' edges round");
  add_reading(command, update);
  add_node_tables(command, update);
  for (const char* name : {"--features", "--labels", "--node-times"})
    changes.push_back(command.get_option(name));
  command.parse_complete_callback([changes] {
    if (std::ranges::all_of(changes, &CLI::Option::empty))
      throw CLI::RequiredError("--add, --remove or another change");
  });
}

}  // namespace hopd::hopctl
