#include "shm/graph_image.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace hopd::shm {
namespace {

// Two authors, three papers, and a feature for each paper.
class TypedImage : public testing::Test {
 protected:
  void SetUp() override {
    Directory directory{.content = {1, 2},
                        .node_types = {{"author", 2}, {"paper", 3}},
                        .relations = {{"writes", 0, 1, 3, 2}},
                        .arrays = {{std::string(kOffsets), Domain::edge, 0, "uint64", {4}, 32},
                                   {std::string(kSources), Domain::edge, 0, "uint32", {3}, 12},
                                   {"x", Domain::node, 1, "float32", {3, 2}, 24}}};
    bytes.resize(lay_out(directory));
    const GraphImage image = GraphImage::format(bytes, directory);
    std::ranges::copy(std::array{0, 2, 2, 3}, offsets().begin());
    std::ranges::copy(std::array{0, 1, 1}, sources().begin());
    image.array<float>("x", Domain::node, 1)[5] = 0.5F;
    image.finish();
  }

  std::span<std::uint64_t> offsets() {
    return GraphImage(bytes).array<std::uint64_t>(kOffsets, Domain::edge);
  }
  std::span<std::uint32_t> sources() {
    return GraphImage(bytes).array<std::uint32_t>(kSources, Domain::edge);
  }

  void expect_refused_despite_its_checksum() {
    GraphImage(bytes).finish();
    EXPECT_THROW(GraphImage(bytes).verify(), ImageError);
  }

  std::vector<std::byte> bytes;
};

TEST_F(TypedImage, ReadsBackItsTypesAndArrays) {
  const GraphImage image(bytes);
  image.verify();
  EXPECT_EQ(image.directory().node_types[1].name, "paper");
  EXPECT_EQ(image.directory().relations[0].target_type, 1);
  EXPECT_EQ(image.find("x", Domain::node, 1)->shape, (std::vector<std::uint64_t>{3, 2}));
  EXPECT_EQ(image.array<float>("x", Domain::node, 1)[5], 0.5F);
  EXPECT_EQ(image.find("x", Domain::node, 0), nullptr);
}

TEST_F(TypedImage, AnyChangedByteIsFound) {
  for (std::size_t at = 0; at < bytes.size(); at += at < 1024 ? 1 : 61) {
    for (const std::byte flip : {std::byte{0x01}, std::byte{0x80}}) {
      bytes[at] ^= flip;
      EXPECT_THROW(GraphImage(bytes).verify(), ImageError) << "byte " << at;
      bytes[at] ^= flip;
    }
  }
}

TEST_F(TypedImage, AnyTruncationIsFound) {
  for (const std::size_t size : {0UL, 7UL, 32UL, 4096UL, bytes.size() - 1}) {
    EXPECT_THROW(GraphImage(std::span(bytes).first(size)), ImageError) << size;
  }
}

TEST_F(TypedImage, ASourceOutsideItsTypeIsFound) {
  sources()[1] = 2;
  expect_refused_despite_its_checksum();
}

TEST_F(TypedImage, OffsetsOutOfOrderAreFound) {
  offsets()[2] = 1;
  expect_refused_despite_its_checksum();
}

TEST_F(TypedImage, AnUnderstatedDegreeIsFound) {
  offsets()[1] = offsets()[2] = 3;
  expect_refused_despite_its_checksum();
}

TEST_F(TypedImage, ALaterVersionIsNotCalledDamaged) {
  bytes[8] = std::byte{kImageVersion + 1};
  EXPECT_THROW(GraphImage{bytes}, NewerImageError);
}

}  // namespace
}  // namespace hopd::shm
