// Decoders for an Input.
#pragma once

#include <exception>
#include <optional>

#include "libclient/import/io/input.h"

struct archive;

namespace hopd::import {

// Takes off gzip, bzip2, xz and zstd. Damaged or truncated data throws Fault before its end can be
// taken for the end of the file.
void unpack(Input& input);
Input open_unpacked(const std::string& path, const LoadLimits& limits,
                    std::function<void(double)> progress = {});

// Makes UTF-8 of text in `encoding`; or if that is empty, of text with a byte order mark.
void decode(Input& input, const std::string& encoding = {});

// Opens one of an Input's compressions or a file's archives, as `choose` tells libarchive.
class ArchiveReader {
 public:
  ArchiveReader(const std::function<void(archive*)>& choose, std::shared_ptr<Input> packed);
  ArchiveReader(const std::function<void(archive*)>& choose, std::shared_ptr<shm::Descriptor> file);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;

  // The next regular file's path.
  std::optional<std::string> next();
  std::size_t read(std::span<char> into);

 private:
  explicit ArchiveReader(const std::function<void(archive*)>& choose);
  [[noreturn]] void refuse() const;

  std::shared_ptr<Input> packed_;
  std::size_t lent_ = 0;  // Of its bytes, to libarchive.
  std::exception_ptr failure_;
  std::shared_ptr<shm::Descriptor> file_;
  std::shared_ptr<archive> archive_;
};

}  // namespace hopd::import
