#include "libclient/import/formats/parts.h"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "libclient/import/formats/formats.h"
#include "libclient/import/io/bundle.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/io/unpack.h"

namespace hopd::import {
namespace {

using Paths = std::vector<std::string>;

// Spark leaves marker files such as _SUCCESS beside the parts.
bool is_marker(const std::string& path) {
  return std::filesystem::path(path).filename().native().starts_with('_');
}

// Returns the piece of a file's name that all parts of one table share.
std::string stem_of_part(const std::string& path) {
  std::string name = std::filesystem::path(path).filename();
  if (name.starts_with("part-")) return "part-";
  std::erase_if(name, [](unsigned char c) { return std::isdigit(c) != 0; });
  return name;
}

// Folders such as day=1 and day=2 divide one table, but train and test hold two.
bool is_in_partition_folders(const std::string& name) {
  return std::ranges::all_of(std::filesystem::path(name).parent_path(), [](const auto& folder) {
    return folder.native().find('=') != std::string::npos;
  });
}

Paths parts_in_folder(const std::string& folder) {
  Paths names = Bundle(folder, {}).names();
  std::erase_if(names, [](const std::string& each) { return is_marker(each) || is_notice(each); });
  const bool are_parts = std::ranges::all_of(names, [&](const std::string& name) {
    return stem_of_part(name) == stem_of_part(names.front()) && is_in_partition_folders(name);
  });
  if (!are_parts || names.empty() || (names.size() == 1 && stem_of_part(names[0]) != "part-"))
    return {folder};
  for (std::string& name : names) name = std::filesystem::path(folder) / name;
  return names;
}

Paths matches_of(const std::string& pattern) {
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is unsafe only for '~', which is not asked for.
  glob(pattern.c_str(), GLOB_NOCHECK | GLOB_NOESCAPE, nullptr, &found);
  Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (!std::ranges::all_of(paths, is_marker)) std::erase_if(paths, is_marker);
  return paths.empty() ? Paths{pattern} : paths;
}

Input open_part(const std::string& file, const ReadOptions& options,
                std::function<void(double)> progress) {
  Input input = open_unpacked(file, options.limits, std::move(progress));
  decode(input, options.encoding);
  if (is_matrix_market(input) || !networkx_format(input).empty())
    throw Fault("it is no table, and only a table can be in several files. Load one.");
  return input;
}

}  // namespace

Paths part_files(const Paths& paths) {
  Paths files;
  for (const std::string& path : paths) {
    std::error_code reported_when_opened;
    Paths found{path};
    if (std::filesystem::is_directory(path, reported_when_opened)) {
      found = parts_in_folder(path);
    } else if (!std::filesystem::exists(path, reported_when_opened)) {
      found = matches_of(path);
    }
    std::ranges::sort(found, [](const std::string& one, const std::string& other) {
      return strverscmp(one.c_str(), other.c_str()) < 0;
    });
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

Input open_parts(const Paths& files, const ReadOptions& options) {
  if (files.size() == 1) return open_part(files[0], options, options.progress);
  const auto shared = std::make_shared<const ReadOptions>(options);
  std::vector<Input::Part> parts;
  for (const std::string& file : files) {
    const auto progress = [shared, before = static_cast<double>(parts.size()),
                           count = static_cast<double>(files.size())](double share) {
      if (shared->progress) shared->progress((before + share) / count);
    };
    const auto open = [=] {
      return within(protocol::printable(file), [&] { return open_part(file, *shared, progress); });
    };
    parts.push_back({file, open});
  }
  Input input = parts.front().open();
  input.parts = std::move(parts);
  return input;
}

Remarks describe_parts(const Paths& files) {
  const auto name = [](const std::filesystem::path& path) {
    return protocol::quote(path.filename().native());
  };
  Remarks remarks{{fmt::format("{} files as one table, from {} to {}", files.size(),
                               name(files.front()), name(files.back()))}};
  const std::string folder = std::filesystem::path(files.front()).parent_path().filename();
  if (folder.find('=') != std::string::npos) {
    remarks.warnings.push_back(fmt::format("left out: {}, which only the folders' names hold",
                                           protocol::quote(folder.substr(0, folder.find('=')))));
  }
  return remarks;
}

std::shared_ptr<const Frame> frame_of(const Source& source, const ReadOptions& options) {
  namespace fs = std::filesystem;
  if (source.frame) return source.frame;
  std::error_code absent;
  std::vector<std::string> files = source.paths;
  if (files.size() == 1 && fs::is_directory(files[0], absent)) {
    // A dataset may have a Parquet file among its others, so every part must be one.
    bool has_parts = false;
    for (const fs::directory_entry& each : fs::recursive_directory_iterator(
             files[0], fs::directory_options::skip_permission_denied, absent)) {
      const char first = each.path().filename().native().front();
      if (first == '_' || first == '.' || each.is_directory(absent)) continue;
      if (each.path().extension() != ".parquet") return nullptr;
      has_parts = true;
    }
    if (!has_parts) return nullptr;
  } else {
    // A pipe is never looked into, since that would use up its start.
    files = part_files(files);
    std::string start(kParquetMagic.size(), ' ');
    if (fs::is_regular_file(files[0], absent))
      std::ifstream(files[0]).read(start.data(), std::ssize(start));
    if (start != kParquetMagic) return nullptr;
  }
  if (options.open_parquet) return std::make_shared<Frame>(options.open_parquet(files));
  throw Fault(
      "it is Parquet, which Python and the hopctl of hopd's wheel read. Run: pip install "
      "'hopd[parquet]'");
}

}  // namespace hopd::import
