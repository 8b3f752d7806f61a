#include "daemon/catalog/store.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/catalog/files.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStored = ".hopd";
constexpr const char* kStaged = ".staged";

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

void Store::remove(const std::string& name) const {
  fs::remove(path_of(name));
  sync_directory(dir_);
}

fs::path Store::set_aside(const std::string& name) const {
  fs::path aside = dir_ / (name + ".damaged");
  for (int i = 2; fs::exists(aside); ++i) aside = dir_ / fmt::format("{}.damaged-{}", name, i);
  rename_durably(path_of(name), aside);
  return aside;
}

}  // namespace hopd::daemon
