#include "daemon/store/format_1.h"

#define XXH_STATIC_LINKING_ONLY  // For a hash state on the stack.
#include <graph_manifest_generated.h>
#include <xxhash.h>

#include "daemon/graph/views.h"

namespace hopd::daemon {

GraphArrays read_format_1(const ManifestFile& file, shm::Budget& budget) {
  // The arrays follow in the manifest's order. Zeroes pad each to a whole page.
  std::vector<std::uint64_t> paddings;
  std::uint64_t end = sizeof file.header + file.encoded.size();
  const auto skip_to = [&](std::uint64_t offset, std::uint64_t bytes) {
    const std::uint64_t size = file.header.file_bytes;
    require_sound(offset - end < kPageBytes && offset <= size && bytes <= size - offset,
                  "an array lies outside it");
    paddings.push_back(offset - std::exchange(end, offset + bytes));
  };
  for (const stored::Array* array : *stored::GetManifest(file.encoded.data())->arrays())
    skip_to(array->offset(), array->bytes());
  skip_to(file.header.file_bytes, 0);

  GraphArrays arrays(file.manifest, budget);
  XXH3_state_t hash{};
  XXH3_64bits_reset_withSeed(&hash, file.encoded.size());
  XXH3_64bits_update(&hash, file.encoded.data(), file.encoded.size());
  const auto read = [&](std::span<std::byte> bytes) {
    file.rest.read(bytes);
    XXH3_64bits_update(&hash, bytes.data(), bytes.size());
  };
  std::array<std::byte, kPageBytes> padding{};
  for (std::size_t i = 0; i < paddings.size(); ++i) {
    read(std::span(padding).first(paddings[i]));
    if (i + 1 < paddings.size()) read(arrays.at(i).bytes());
  }
  require_sound(XXH3_64bits_digest(&hash) == file.header.checksum, "its checksum does not match");
  arrays.seal();
  return arrays;
}

// A reverse edge repeats an id, and an edge that was left out skips one.
EdgeOptions infer_edge_options(const GraphArrays& arrays) {
  EdgeOptions options{.are_inferred = true};
  for (std::uint32_t i = 0; i < arrays.manifest().relations.size(); ++i) {
    const RelationEntry& relation = arrays.manifest().relations[i];
    const std::span ids = csc_of(arrays, i).edge_ids;
    std::vector<bool> is_used(ids.empty() ? 0 : relation.input_edges);
    std::uint64_t repeats = 0;
    for (const std::uint64_t id : ids) {
      repeats += is_used[id] ? 1 : 0;
      is_used[id] = true;
    }
    options.undirected |= repeats > 0;
    options.coalesce |= relation.num_edges - repeats < relation.input_edges;
  }
  return options;
}

}  // namespace hopd::daemon
