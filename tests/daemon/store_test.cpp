#include "daemon/store/store.h"

#include <gtest/gtest.h>

#include <fstream>

#include "daemon/store/manifest_file.h"
#include "tests/daemon/small_graph.h"
#include "tools/bench/processes/private_daemon.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

class StoredGraph : public testing::Test {
 protected:
  void SetUp() override { write(arrays_, store_.path_of("g")); }

  void write(const GraphArrays& arrays, const fs::path& path, const FileStamps& intact = {}) {
    NewFiles files = store_.write_arrays("g", arrays, intact);
    Store::write_manifest(path, arrays.manifest());
    files.keep();
  }

  GraphArrays read() { return store_.read("g", budget_).arrays; }
  FileStamps stamps() { return store_.stamps_of("g", ManifestFile(store_.path_of("g")).manifest); }
  std::ptrdiff_t array_files() {
    return std::distance(fs::directory_iterator(store_.dir() / "g.arrays"), {});
  }

  static void flip(const fs::path& path, std::uintmax_t at, int bits) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(static_cast<std::streamoff>(at)).get();
    file.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte ^ bits));
  }

  template <class T>
  void expect_refused_despite_its_checksums(std::string_view array, std::vector<T> values) {
    std::ranges::copy(values, arrays_.array<T>(array, Domain::edge).begin());
    arrays_.seal();
    write(arrays_, store_.path_of("g"));
    EXPECT_THROW(read(), DamagedGraph);
  }

  bench::ScratchDir folder_;
  shm::Budget budget_{1 << 20};
  Store store_{folder_.path()};
  GraphArrays arrays_ = small_graph(budget_);
};

TEST_F(StoredGraph, WithAnArrayWhoseSizeWouldWrapIsDamaged) {
  GraphManifest manifest = arrays_.manifest();
  manifest.arrays.back().bytes = UINT64_MAX - 1;
  EXPECT_THROW(decode_manifest(encode(manifest)), DamagedGraph);
}

TEST_F(StoredGraph, ReadsBackItsTypesAndArrays) {
  const GraphArrays arrays = read();
  EXPECT_EQ(arrays.manifest().node_types[1].name, "paper");
  EXPECT_EQ(arrays.manifest().relations[0].target_type, 1);
  EXPECT_EQ(arrays.manifest().find("x", Domain::node, 1)->shape,
            (std::vector<std::uint64_t>{3, 2}));
  EXPECT_EQ(arrays.array<float>("x", Domain::node, 1)[5], 2);
  EXPECT_EQ(arrays.manifest().find("x", Domain::node, 0), nullptr);
}

TEST_F(StoredGraph, AnyChangedByteIsFound) {
  for (const auto& [path, stamp] : stamps()) {
    for (std::uintmax_t at = 0; at < stamp.size; ++at) {
      for (const int bits : {0x01, 0x80}) {
        flip(path, at, bits);
        EXPECT_THROW(read(), DamagedGraph) << path << ", byte " << at;
        flip(path, at, bits);
      }
    }
  }
}

TEST_F(StoredGraph, AFileThatIsCutShortIsFound) {
  for (const auto& [path, stamp] : stamps()) {
    fs::resize_file(path, stamp.size - 1);
    EXPECT_THROW(read(), DamagedGraph) << path;
    write(arrays_, store_.path_of("g"));
    EXPECT_NO_THROW(read());
  }
}

TEST_F(StoredGraph, ASourceOutsideItsTypeIsFound) {
  expect_refused_despite_its_checksums<std::uint32_t>(protocol::kSources, {0, 2, 1});
}

TEST_F(StoredGraph, OffsetsOutOfOrderAreFound) {
  expect_refused_despite_its_checksums<std::uint64_t>(protocol::kOffsets, {0, 2, 1, 3});
}

TEST_F(StoredGraph, AnUnderstatedDegreeIsFound) {
  expect_refused_despite_its_checksums<std::uint64_t>(protocol::kOffsets, {0, 3, 3, 3});
}

TEST_F(StoredGraph, ALaterFormatIsNotCalledDamagedAndKeepsItsFiles) {
  flip(store_.path_of("g"), 8, 0x40);
  EXPECT_THROW(read(), NewerFormat);
  store_.sweep("g");
  EXPECT_EQ(array_files(), 5);
}

TEST_F(StoredGraph, AStagedVersionKeepsItsArraysUntilItIsDiscarded) {
  write(small_graph(budget_, 1), store_.staged_path_of("g", 7), stamps());
  const Store restarted(folder_.path());
  EXPECT_EQ(array_files(), 6);
  store_.remove("g");
  EXPECT_EQ(array_files(), 5);
  for (const std::string& name :
       store_.discard_staged([](std::uint64_t ticket) { return ticket == 7; }))
    store_.sweep(name);
  EXPECT_TRUE(fs::is_empty(store_.dir()));
}

TEST_F(StoredGraph, ArraysOutliveAManifestThatIsMissingOrSetAside) {
  store_.expect_file("g");
  fs::rename(store_.path_of("g"), folder_.path() / "away");
  store_.sweep("g");
  fs::rename(folder_.path() / "away", store_.path_of("g"));
  const fs::path aside = store_.set_aside("g");
  store_.sweep("g");
  EXPECT_EQ(array_files(), 5);
  fs::remove(aside);
  store_.sweep("g");
  EXPECT_TRUE(fs::is_empty(store_.dir()));
}

}  // namespace
}  // namespace hopd::daemon
