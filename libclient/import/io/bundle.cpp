#include "libclient/import/io/bundle.h"

#include <archive.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "libclient/import/io/unpack.h"
#include "libclient/protocol/paths.h"

namespace hopd::import {
namespace {

namespace fs = std::filesystem;

// No dataset has so many files, and a home folder is not worth walking.
constexpr std::size_t kMostMembers = 100'000;

void choose_archives(archive* reader) {
  archive_read_support_format_zip(reader);
  archive_read_support_format_tar(reader);
}

bool is_hidden(const fs::path& path) {
  return std::ranges::any_of(path, [](const fs::path& part) {
    return part == "__MACOSX" || (part.native().starts_with('.') && part != ".");
  });
}

void check_member_count(std::size_t count) {
  if (count > kMostMembers)
    throw Fault(fmt::format("it holds over {} files. Name a dataset's own folder.", kMostMembers));
}

std::shared_ptr<shm::Descriptor> temporary_copy(Input& input) {
  const std::string folder =
      protocol::environment("TMPDIR").empty() ? "/tmp" : protocol::environment("TMPDIR");
  std::string path = folder + "/hopd-XXXXXX";
  auto file = std::make_shared<shm::Descriptor>(mkostemp(path.data(), O_CLOEXEC));
  if (*file) unlink(path.c_str());
  for (std::string_view rest = input.peek(1); !rest.empty(); rest = input.peek(1)) {
    const ssize_t written =
        *file ? shm::uninterrupted([&] { return write(file->get(), rest.data(), rest.size()); })
              : -1;
    if (written < 0) {
      throw Fault(fmt::format("unpacking it into {} failed: {}. Unpack it yourself, or set TMPDIR.",
                              protocol::quote(folder), std::generic_category().message(errno)));
    }
    input.skip(written);
  }
  return file;
}

}  // namespace

Bundle::Bundle(const std::string& folder, const LoadLimits& limits) try
    : limits_(limits), folder_(folder) {
  title_ = fs::canonical(folder_).filename();
  constexpr auto kOptions = fs::directory_options::follow_directory_symlink |
                            fs::directory_options::skip_permission_denied;
  constexpr int kDeepest = 4;
  std::size_t seen = 0;
  for (auto entry = fs::recursive_directory_iterator(folder_, kOptions); entry != fs::end(entry);
       ++entry) {
    check_member_count(++seen);
    const fs::path name = entry->path().lexically_relative(folder_);
    if (is_hidden(name) || entry.depth() == kDeepest) entry.disable_recursion_pending();
    std::error_code dangling;
    if (!is_hidden(name) && entry->is_regular_file(dangling)) members_.emplace(name, 0);
  }
} catch (const fs::filesystem_error& error) {
  throw Fault(fmt::format("{}. Name a folder that you can read.", error.code().message()));
}

Bundle::Bundle(Input& archive)
    : limits_(archive.limits()),
      depth_(archive.depth() + 1),
      title_(fs::path(archive.path()).filename()),
      archive_(archive.file() ? archive.file() : temporary_copy(archive)) {
  ArchiveReader reader(choose_archives, archive_);
  for (std::size_t place = 0; const std::optional<std::string> name = reader.next(); ++place) {
    check_member_count(place);
    if (!is_hidden(*name)) members_[fs::path(*name).lexically_normal()] = place;
  }
  while (!members_.empty()) {
    const std::string& first = members_.begin()->first;
    const std::string top = first.substr(0, first.find('/') + 1);
    if (top.empty() || top == "raw/" || !members_.rbegin()->first.starts_with(top)) break;
    title_ += "/" + top.substr(0, top.size() - 1);
    std::map<std::string, std::size_t> inner;
    for (const auto& [name, place] : members_) inner[name.substr(top.size())] = place;
    members_ = std::move(inner);
  }
}

bool Bundle::is_archive(Input& input) {
  const std::string_view start = input.peek(512);
  return start.starts_with("PK\3\4") || start.starts_with("PK\5\6") ||
         (start.size() >= 512 && start.substr(257, 5) == "ustar" && start.find('\0') < 257);
}

std::vector<std::string> Bundle::names() const {
  const auto names = std::views::keys(members_);
  return {names.begin(), names.end()};
}

bool Bundle::has(const std::string& name) const { return members_.contains(name); }

bool Bundle::can_open(const std::string& path) const {
  std::error_code absent;
  return archive_ ? has(fs::path(path).lexically_normal())
                  : fs::is_regular_file(folder_ / path, absent);
}

Input Bundle::open(const std::string& name) const {
  if (!archive_) return open_unpacked(folder_ / name, limits_);
  const auto member = members_.find(fs::path(name).lexically_normal());
  if (member == members_.end())
    throw Fault("the archive has no such file. Download or copy it again.");
  const auto reader = std::make_shared<ArchiveReader>(choose_archives, archive_);
  for (std::size_t place = 0; place <= member->second; ++place) reader->next();
  Input input([reader](std::span<char> into) { return reader->read(into); }, limits_, depth_);
  unpack(input);
  return input;
}

bool is_notice(const std::string& name) {
  const std::string start = protocol::lowered(name.substr(0, 6));
  return start == "readme" || start == "licens" || start == "licenc";
}

}  // namespace hopd::import
