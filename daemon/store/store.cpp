#include "daemon/store/store.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <set>

#include "daemon/disk/files.h"
#include "daemon/graph/verify.h"
#include "daemon/store/format_1.h"
#include "daemon/store/update_log.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStored = ".hopd";
constexpr const char* kArrays = ".arrays";
constexpr const char* kStaged = ".staged";
constexpr const char* kDamaged = ".damaged";

// A smaller attribute that stays on disk is read whole at start-up, to compute its checksums.
constexpr std::uint64_t kLeastBytesWithChecksums = 16 << 20;

DiskArray::Description description_of(const std::string& name, const ArrayEntry& entry) {
  return {name, entry.name, entry.bytes, static_cast<std::uint32_t>(entry.row_bytes())};
}

// A daemon with less memory may one day leave any attribute on disk, so all get their checksums.
void write_array(const ArrayEntry& entry, const Array& array, const fs::path& file) {
  const bool keeps_checksums = entry.is_attribute() && entry.bytes >= kLeastBytesWithChecksums;
  if (DiskArray* const on_disk = array.on_disk()) {
    if (on_disk->is_stored()) {
      throw std::system_error(ESTALE, std::generic_category(),
                              "the rows in " + file.native() + " are lost; drop the graph first");
    }
    if (keeps_checksums) write_checksums(file, on_disk->seal());
    return on_disk->move_to(file);
  }
  if (keeps_checksums) {
    Checksummer checksummer;
    checksummer.add(array.bytes());
    write_checksums(file, std::move(checksummer).finish());
  }
  PartialFile(file, array.bytes()).move_in();
}

}  // namespace

Store::Store(const fs::path& state_dir) : dir_(state_dir / "graphs") {
  if (fs::create_directory(dir_)) sync_directory(state_dir);
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_)) {
    if (entry.path().extension() == PartialFile::kExtension) fs::remove(entry.path());
    if (entry.path().extension() == kArrays) sweep(entry.path().stem());
  }
}

std::vector<std::string> Store::names() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_)) {
    if (entry.path().extension() == kStored) names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

fs::path Store::path_of(const std::string& name) const { return dir_ / (name + kStored); }

fs::path Store::arrays_dir(const std::string& name) const { return dir_ / (name + kArrays); }

fs::path Store::array_path(const std::string& name, const ArrayEntry& entry) const {
  return arrays_dir(name) / fmt::format("{:016x}{:016x}", entry.digest[0], entry.digest[1]);
}

std::uint64_t Store::bytes_on_disk(const std::string& name) const {
  std::uint64_t bytes = stamp_of(path_of(name)).value_or(FileStamp{}).size;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(arrays_dir(name), absent))
    bytes += stamp_of(entry.path()).value_or(FileStamp{}).size;
  return bytes;
}

std::map<std::string, std::uint64_t> Store::least_memory() const {
  std::map<std::string, std::uint64_t> least;
  for (const std::string& name : names()) {
    try {
      const ManifestFile file(path_of(name));
      const bool may_stay = file.header.format != 1 && !file.manifest.part;
      least[name] = may_stay ? least_host_bytes(file.manifest) : file.manifest.host_bytes();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `read` will say why.
    }
  }
  return least;
}

DiskTier Store::tier_for_loading(const std::string& name, Disk& disk) const {
  if (is_in_memory(dir_)) return {};
  return {[this, name, &disk](const ArrayEntry& entry) {
    return std::make_unique<DiskArray>(disk, description_of(name, entry), dir_);
  }};
}

Store::Stored Store::read(const std::string& name, shm::Budget& budget, Disk* disk,
                          std::uint64_t kept_back) const {
  const ManifestFile file(path_of(name));
  const std::uint32_t format = file.header.format;
  DiskTier tier{.kept_back = kept_back};
  // A part's rows are read within rounds, which no disk may hold up.
  if (disk != nullptr && !file.manifest.part) {
    tier.open = [&](const ArrayEntry& entry) {
      const fs::path path = checked_path(name, entry);
      verify_rows(file.manifest, entry);
      std::optional<Checksums> checksums = checksums_of(path, entry.bytes, entry.digest);
      if (!checksums) throw DamagedGraph("the checksum of one of its arrays does not match");
      return std::make_unique<DiskArray>(*disk, description_of(name, entry), path,
                                         std::move(*checksums));
    };
  }
  Stored stored{
      format == 1 ? read_format_1(file, budget) : GraphArrays(file.manifest, budget, tier), format,
      file.trail};
  if (format != 1) read_arrays(name, stored.arrays);
  verify_graph(stored.arrays);
  if (!file.manifest.edge_options && !file.manifest.part)
    stored.arrays.set_edge_options(infer_edge_options(stored.arrays));
  return stored;
}

fs::path Store::checked_path(const std::string& name, const ArrayEntry& entry) const {
  fs::path path = array_path(name, entry);
  // An unreadable folder makes these calls throw system_error, so it is not taken for damage.
  require_sound(fs::exists(path) && fs::file_size(path) == entry.bytes,
                "the file of one of its arrays is missing or cut short");
  return path;
}

void Store::read_arrays(const std::string& name, GraphArrays& arrays) const {
  const std::vector<ArrayEntry> listed = arrays.manifest().arrays;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const std::span bytes = arrays.at(i).bytes();
    if (!bytes.empty()) FileReader(checked_path(name, listed[i])).read(bytes);
  }
  arrays.seal();
  require_sound(std::ranges::equal(listed, arrays.manifest().arrays, {}, &ArrayEntry::digest,
                                   &ArrayEntry::digest),
                "the checksum of one of its arrays does not match");
}

NewFiles::~NewFiles() {
  std::error_code ignored;
  for (const fs::path& each : paths_ | std::views::reverse) fs::remove(each, ignored);
}

NewFiles Store::write_arrays(const std::string& name, const GraphArrays& arrays,
                             const FileStamps& intact) const {
  NewFiles added;
  if (fs::create_directories(arrays_dir(name))) {
    added.add(arrays_dir(name));
    sync_directory(dir_);
  }
  FileStamps present = intact;
  for (const ArrayEntry& entry : arrays.manifest().arrays) {
    const fs::path file = array_path(name, entry);
    const std::optional<FileStamp> stamp = stamp_of(file);
    const Array& array = arrays.at(arrays.manifest().index_of(entry));
    if (entry.bytes == 0 || (present.contains(file) && present[file] == stamp)) {
      if (DiskArray* const own = array.on_disk(); own != nullptr && !own->is_stored())
        own->switch_to(file);
      continue;
    }
    if (!stamp) {
      added.add(file);
      added.add(checksums_path(file));
    }
    write_array(entry, array, file);
    present[file] = stamp_of(file).value_or(FileStamp{});
  }
  if (!sync_directory(arrays_dir(name))) shm::throw_errno("syncing " + arrays_dir(name).native());
  return added;
}

void Store::write_manifest(const fs::path& path, const GraphManifest& manifest,
                           const UpdateTrail& trail) {
  PartialFile(path, manifest_file_bytes(manifest, trail)).commit();
}

void Store::sweep(const std::string& name) const try {
  if (!sync_directory(dir_)) return;  // A power cut could still bring an older manifest back.
  const bool is_stored = fs::exists(path_of(name));
  // Keeps the arrays of a lost or damaged manifest for as long as that manifest is reported.
  if (!is_stored && (fs::exists(expected_dir() / name) || files_set_aside().contains(name))) return;
  std::set<fs::path> listed;
  for (const fs::path& path : fs::directory_iterator(dir_)) {
    if (path != path_of(name) && (path.extension() != kStaged || path.stem().stem() != name))
      continue;
    const ManifestFile file(path);
    listed.insert(UpdateLog::path_of(arrays_dir(name), file.trail.log));
    for (const ArrayEntry& entry : file.manifest.arrays)
      listed.insert({array_path(name, entry), checksums_path(array_path(name, entry))});
  }
  for (const fs::path& path : fs::directory_iterator(arrays_dir(name))) {
    if (!listed.contains(path)) fs::remove(path);
  }
  if (fs::is_empty(arrays_dir(name))) fs::remove(arrays_dir(name));
} catch (const std::exception& error) {
  // Nothing is deleted while a manifest cannot be read, since it might list any file.
  spdlog::debug("left the files of graph {}: {}", protocol::quote(name),
                protocol::printable(error.what()));
}

fs::path Store::staged_path_of(const std::string& name, std::uint64_t ticket) const {
  return dir_ / fmt::format("{}.{}{}", name, ticket, kStaged);
}

std::vector<std::string> Store::discard_staged(
    const std::function<bool(std::uint64_t)>& is_over) const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_)) {
    if (entry.path().extension() != kStaged) continue;
    const std::string stem = entry.path().stem();
    const auto ticket = protocol::number_in<std::uint64_t>(stem.substr(stem.rfind('.') + 1));
    if (!ticket || !is_over(*ticket)) continue;
    fs::remove(entry.path());
    names.push_back(entry.path().stem().stem());
  }
  return names;
}

std::optional<FileStamp> stamp_of(const fs::path& path) {
  std::error_code absent;
  const std::uintmax_t size = fs::file_size(path, absent);
  if (absent) return std::nullopt;
  return FileStamp{size, fs::last_write_time(path, absent)};
}

FileStamps Store::stamps_of(const std::string& name, const GraphManifest& manifest) const {
  FileStamps stamps;
  const auto add = [&](const fs::path& path) {
    if (const std::optional<FileStamp> stamp = stamp_of(path)) stamps.emplace(path, *stamp);
  };
  add(path_of(name));
  for (const ArrayEntry& entry : manifest.arrays) add(array_path(name, entry));
  return stamps;
}

std::multimap<std::string, fs::path> Store::files_set_aside() const {
  std::multimap<std::string, fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_, absent)) {
    if (entry.path().extension().native().starts_with(kDamaged))
      files.emplace(entry.path().stem(), entry.path());
  }
  return files;
}

// A marker that a crash or a full disk loses is made again at the next start.
void Store::expect_file(const std::string& name) const {
  std::error_code ignored;
  fs::create_directory(expected_dir(), ignored);
  std::ofstream(expected_dir() / name);
}

std::vector<std::string> Store::names_expected() const {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(expected_dir(), absent))
    names.push_back(entry.path().filename());
  return names;
}

void Store::remove(const std::string& name) const {
  if (fs::remove(expected_dir() / name)) sync_directory(expected_dir());
  for (const auto& [owner, path] : files_set_aside()) {
    if (owner == name) fs::remove(path);
  }
  fs::remove(path_of(name));
  sweep(name);  // It syncs the folder first.
}

fs::path Store::set_aside(const std::string& name) const {
  fs::path aside = dir_ / (name + kDamaged);
  for (int i = 2; fs::exists(aside); ++i) aside = dir_ / fmt::format("{}{}-{}", name, kDamaged, i);
  rename_durably(path_of(name), aside);
  std::error_code ignored;
  fs::remove(expected_dir() / name, ignored);
  return aside;
}

}  // namespace hopd::daemon
