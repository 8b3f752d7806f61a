#include <archive.h>
#include <archive_entry.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "libclient/import/formats/read_graph.h"
#include "libclient/import/nodes/attribute_file.h"
#include "libclient/import/nodes/node_files.h"
#include "shm/descriptor.h"
#include "tests/fuzz/targets.h"

namespace hopd::test {
namespace {

constexpr LoadLimits kFuzzLimits{
    .nodes = 1 << 16, .edges = 1 << 18, .line_bytes = 1 << 16, .unpacked_bytes = 1 << 22};

struct MemoryFile {
  shm::Descriptor file{memfd_create("fuzz", MFD_CLOEXEC)};
  std::string path = "/proc/self/fd/" + std::to_string(file.get());
};

// What a loader relies on.
void check_file(const import::GraphFile& graph) {
  for (const import::EdgeFile& edges : graph.relations) {
    if (edges.sources.size() != edges.targets.size()) std::abort();
    const auto is_outside = [&](std::uint32_t node) { return node >= graph.types[0].num_nodes; };
    if (!graph.is_typed() && (std::ranges::any_of(edges.sources, is_outside) ||
                              std::ranges::any_of(edges.targets, is_outside)))
      std::abort();
  }
}

void read_about_nodes(const std::string& path, int choice) {
  import::GraphFile graph = import::GraphFile::plain();
  import::NodeFile& nodes = graph.types[0];
  nodes.num_nodes = 3;
  nodes.range = import::NodeRange::named;
  graph.relations[0] = {"", {0}, {2}};
  if (choice >= 5) {
    nodes.ids = {"a", "b", "c"};
  } else {
    nodes.holes = {1};
  }
  const import::ReadOptions options{.limits = kFuzzLimits};
  if (choice % 5 == 3) import::read_owners(path, nodes.num_nodes, 2);
  if (choice % 5 == 4) import::read_nodes({{path}}, nodes, options, graph.remarks);
  if (choice % 5 >= 3) return;
  import::NodeNumbering numbering(nodes, options);
  import::AttributeTable table = import::read_attribute_file(
      {{path}}, {static_cast<import::AttributeKind>(choice % 5)}, options, numbering);
  numbering.order_by(table.keys);
  graph.renumber("", numbering.finish(graph.remarks));
  import::by_node(std::move(table), "a", numbering, graph.remarks);
  check_file(graph);
}

}  // namespace

void fuzz_file(std::string_view bytes) try {
  if (bytes.empty()) return;
  const MemoryFile memory;
  if (write(memory.file.get(), bytes.data() + 1, bytes.size() - 1) < 0) std::abort();
  const int choice = static_cast<unsigned char>(bytes[0]) % 22;
  if (choice >= 10 && choice < 20) return read_about_nodes(memory.path, choice - 10);
  import::ReadOptions options{.limits = kFuzzLimits};
  if (choice == 1) options.weight_column = "3";
  if (choice == 2) options.time_column = "3";
  if (choice == 3) options.format = import::Format::metis;
  if (choice == 20) options.format = import::Format::adjacency;
  if (choice == 21) options.format = import::Format::triples;
  if (choice == 4) options.ids = import::IdPolicy::map;
  if (choice == 5) options.ids = import::IdPolicy::keep;
  if (choice == 6) options.num_nodes = 7;
  if (choice == 7) std::tie(options.source_column, options.target_column) = std::pair("b", "1");
  if (choice == 8) options.weight_column = "weight";
  check_file(choice == 9
                 ? import::read_relations(
                       {{"a:to:b", {{memory.path}}}, {"b:to:b", {{memory.path}}}}, options, {})
                 : import::read_graph({{memory.path}}, options));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is right.
}

// As a tar, where a path that the dataset names cannot lead to any other file.
void fuzz_dataset(std::string_view bytes) try {
  constexpr std::string_view kMark = "\n--- ";
  const MemoryFile memory;
  const std::shared_ptr<archive> tar(archive_write_new(), archive_write_free);
  archive_write_set_format_ustar(tar.get());
  archive_write_open_fd(tar.get(), memory.file.get());
  for (std::size_t at = bytes.find(kMark); at != std::string_view::npos; at = bytes.find(kMark)) {
    bytes.remove_prefix(at + kMark.size());
    const std::string_view member = bytes.substr(0, bytes.find(kMark));
    const std::string name(member.substr(0, member.find('\n')));
    const std::string_view content = member.substr(std::min(name.size() + 1, member.size()));
    const std::shared_ptr<archive_entry> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_size(entry.get(), std::ssize(content));
    if (archive_write_header(tar.get(), entry.get()) == ARCHIVE_OK)
      archive_write_data(tar.get(), content.data(), content.size());
  }
  archive_write_close(tar.get());
  check_file(import::read_graph({{memory.path}}, {.limits = kFuzzLimits}));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): likewise.
}

}  // namespace hopd::test
