#include "daemon/store/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "daemon/store/files.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStored = ".hopd";
constexpr const char* kStaged = ".staged";
constexpr const char* kDamaged = ".damaged";

}  // namespace

Store::Store(const fs::path& state_dir) : dir_(state_dir / "graphs") {
  if (fs::create_directory(dir_)) sync_directory(state_dir);
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_)) {
    if (entry.path().extension() == PartialFile::kExtension) fs::remove(entry.path());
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

fs::path Store::staged_path_of(const std::string& name, std::uint64_t ticket) const {
  return dir_ / fmt::format("{}.{}{}", name, ticket, kStaged);
}

bool Store::has_staged(const std::string& name, std::uint64_t ticket) const {
  return fs::exists(staged_path_of(name, ticket));
}

void Store::discard_staged(const std::function<bool(std::uint64_t)>& is_over) const {
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_)) {
    if (entry.path().extension() != kStaged) continue;
    const std::string stem = entry.path().stem();
    const auto ticket = protocol::number_in<std::uint64_t>(stem.substr(stem.rfind('.') + 1));
    if (ticket && is_over(*ticket)) fs::remove(entry.path());
  }
}

std::optional<FileStamp> Store::stamp_of(const std::string& name) const {
  std::error_code absent;
  const std::uintmax_t size = fs::file_size(path_of(name), absent);
  if (absent) return std::nullopt;
  return FileStamp{size, fs::last_write_time(path_of(name), absent)};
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

// A note that a crash or a full disk loses is made again at the next start.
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
  fs::remove(expected_dir() / name);
  for (const auto& [owner, path] : files_set_aside()) {
    if (owner == name) fs::remove(path);
  }
  fs::remove(path_of(name));
  sync_directory(dir_);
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
