#include "libclient/import/edge_file.h"

#include <array>

#include "libclient/import/input.h"
#include "libclient/import/npy_header.h"
#include "libclient/import/npy_reader.h"
#include "libclient/import/text_reader.h"

namespace hopd::import {
namespace {

// Formats that would otherwise be misread as text, or refused for the wrong reason.
struct Unread {
  std::string_view magic;
  const char* refusal;
};

constexpr std::array kUnread{
    Unread{"PK\3\4", "it is a zip or .npz archive. Unpack the edge list or the .npy inside."},
    Unread{"BZh91AY", "it is compressed with bzip2. Unpack it, or compress it with gzip."},
    Unread{"\3757zXZ", "it is compressed with xz. Unpack it, or compress it with gzip."},
    Unread{"\x28\xb5\x2f\xfd", "it is compressed with zstd. Unpack it, or compress it with gzip."},
    Unread{"\x1f\x8b", "it is compressed twice. Unpack it once."},
    Unread{"PAR1\x15", "it is Parquet. Save its two id columns as CSV or .npy."},
    Unread{"\xff\xfe", "it is UTF-16 text. Save it as UTF-8."},
    Unread{"\xfe\xff", "it is UTF-16 text. Save it as UTF-8."},
    Unread{"% bip", "its two columns number two kinds of node. Give each kind its own ids."},
};

EdgeFile read(const std::string& path, const ReadOptions& options) {
  Input input(path, options.progress);
  const std::string_view start = input.peek(1024);
  for (const Unread& format : kUnread) {
    if (start.starts_with(format.magic)) throw Fault(format.refusal);
  }
  if (start.size() > 262 && start.substr(257, 5) == "ustar" && start[99] == '\0') {
    throw Fault("it is a tar archive. Unpack the edge list inside.");
  }
  EdgeFile file =
      start.starts_with(kNpyMagic) ? read_npy(input, options) : read_text(input, options);
  if (file.sources.empty() && !options.num_nodes) {
    throw Fault(
        "it holds no edges; lines that start with '#' or '%' are comments. For a graph without "
        "edges, give --num-nodes.");
  }
  return file;
}

}  // namespace

EdgeList EdgeFile::view() const {
  EdgeList list{sources, targets, static_cast<std::int64_t>(num_nodes), ids};
  const auto add = [&]<class T>(const char* name, const std::vector<T>& values) {
    const DType dtype = std::is_integral_v<T> ? DType::int64 : DType::float64;
    list.edge_attrs.push_back({{name, dtype, {std::ssize(values)}}, values.data()});
    return name;
  };
  if (weights) list.weight_attr = add("weight", *weights);
  if (times) {
    list.time_attr = std::visit([&](const auto& each) { return add("time", each); }, *times);
  }
  list.times_are_dates = times_are_dates;
  return list;
}

EdgeFile read_edge_file(const std::string& path, const ReadOptions& options) {
  try {
    return read(path, options);
  } catch (const Fault& fault) {
    throw error_in(path, fault);
  }
}

}  // namespace hopd::import
