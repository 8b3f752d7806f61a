// The log of updates, cut short, damaged, or on a disk that fills. A catalog stands in for a
// daemon.
#include <gmock/gmock.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "daemon/store/updater.h"
#include "tools/bench/processes/private_daemon.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

using testing::HasSubstr;

class UpdateLogOnDisk : public testing::Test {
 protected:
  void SetUp() override {
    spdlog::set_level(spdlog::level::off);
    restart();
    GraphManifest manifest{
        .node_types = {{"", 1}}, .relations = {{}}, .edge_options = EdgeOptions{}};
    add_topology_arrays(manifest, {{}});
    GraphArrays arrays(manifest, hardware_.host_graphs);
    arrays.seal();
    catalog_->commit("g", std::move(arrays));
  }

  void restart() {
    updater_.reset();
    catalog_.reset();
    catalog_ = std::make_unique<Catalog>(folder_.path(), hardware_, config_.cluster);
    for (const std::string& name : catalog_->store().names()) catalog_->restore(name);
    updater_ = std::make_unique<Updater>(*catalog_, hardware_, config_.limits.loads);
  }

  // Adds one edge.
  GraphPtr update(std::uint64_t id, std::optional<std::uint64_t> sent_after = {}) {
    update::UpdateT given;
    given.id = id;
    given.schema = catalog_->get("g")->base().schema();
    update::EdgeChangesT& edges = protocol::append(given.edges, {});
    edges.sources = edges.targets = {0};
    const flatbuffers::FlatBufferBuilder record = protocol::packed(given);
    IncomingUpdate incoming = updater_->receive("g", record.GetSize());
    incoming.add(protocol::bytes_of(record));
    return updater_->commit({"g", record.GetSize(), {0, true}, sent_after}, incoming);
  }

  std::uint64_t edges_added() const {
    return catalog_->get("g")->manifest().relations[0].num_edges;
  }

  fs::path log() const {
    for (const fs::path& path : fs::directory_iterator(folder_.path() / "graphs/g.arrays")) {
      if (path.extension() == ".log") return path;
    }
    return {};
  }

  std::string log_bytes() const {
    std::ifstream file(log(), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  void restart_with_log(const std::string& bytes) {
    std::ofstream(log(), std::ios::binary) << bytes;
    restart();
  }

  bench::ScratchDir folder_;
  Config config_{.device = {.automatic = false}, .threads = 1};
  Hardware hardware_{config_};
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Updater> updater_;
};

TEST_F(UpdateLogOnDisk, CutAtAnyByteLosesOnlyTheUpdateThatWasCut) {
  for (const std::uint64_t id : {1, 2, 3}) update(id);
  const std::string whole = log_bytes();
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    restart_with_log(whole.substr(0, size));
    const std::uint64_t kept = size / (whole.size() / 3);
    ASSERT_EQ(edges_added(), kept) << size;
    update(4);
    restart();
    ASSERT_EQ(edges_added(), kept + 1) << size;
  }
}

// A file system may make a file longer before it writes the bytes.
TEST_F(UpdateLogOnDisk, ALastUpdateThatEndsInZeroesIsDropped) {
  for (const std::uint64_t id : {1, 2}) update(id);
  const std::string whole = log_bytes();
  for (std::size_t size = whole.size() / 2; size <= whole.find_last_not_of('\0'); ++size) {
    restart_with_log(whole.substr(0, size) + std::string(whole.size() - size, '\0'));
    ASSERT_EQ(edges_added(), 1) << size;
  }
}

TEST_F(UpdateLogOnDisk, DamageBeforeOtherUpdatesIsNeverTakenForItsEnd) {
  for (const std::uint64_t id : {1, 2}) update(id);
  const std::string whole = log_bytes();
  const fs::path graphs = folder_.path() / "graphs";
  for (std::size_t at = 0; at <= whole.substr(0, whole.size() / 2).find_last_not_of('\0'); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 4;
    restart_with_log(damaged);
    ASSERT_THAT(catalog_->unserved()["g"], HasSubstr("an update in its log is damaged")) << at;
    ASSERT_EQ(log_bytes(), damaged);
    fs::rename(graphs / "g.damaged", graphs / "g.hopd");
  }
}

TEST_F(UpdateLogOnDisk, AMissingLogIsNotTakenForAnEmptyOne) {
  update(1);
  fs::remove(log());
  restart();
  EXPECT_THAT(catalog_->unserved()["g"], HasSubstr("its log of updates is missing"));
}

TEST_F(UpdateLogOnDisk, ALogThatIsDeletedWhileServedIsReportedAndWrittenAgain) {
  update(1);
  fs::remove(log());
  EXPECT_EQ(catalog_->unstored()["g"], "its log is missing");
  update(2);
  restart();
  EXPECT_EQ(edges_added(), 2);
}

TEST_F(UpdateLogOnDisk, ADiskThatFillsAtAnyByteRefusesOnlyThatUpdate) {
  update(1);
  const std::uint64_t record_bytes = fs::file_size(log());
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  for (std::uint64_t room = 0; room < record_bytes; ++room) {
    const rlimit full{fs::file_size(log()) + room, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &full);
    std::string refusal;
    try {
      update(1000 + room);
    } catch (const Error& error) {
      refusal = error.what();
    }
    setrlimit(RLIMIT_FSIZE, &before);
    ASSERT_THAT(refusal, HasSubstr("could not store the update of graph 'g'")) << room;
    if (room % 2 == 0) restart();
    ASSERT_EQ(edges_added(), 1 + room);
    update(2 + room);
  }
  restart();
  EXPECT_EQ(edges_added(), 1 + record_bytes);
}

TEST_F(UpdateLogOnDisk, AnUpdateThatIsSentAgainIsAppliedOnceThroughCompactionsAndRestarts) {
  const GraphPtr made = update(1);
  update(2);
  EXPECT_EQ(update(1, 0), made);
  restart();
  update(1, 0);
  ASSERT_TRUE(Compactor(*catalog_, hardware_).compact("g"));
  EXPECT_EQ(fs::file_size(log()), 0);
  update(2, 0);
  restart();
  update(1, 0);
  EXPECT_EQ(edges_added(), 2);
}

}  // namespace
}  // namespace hopd::daemon
