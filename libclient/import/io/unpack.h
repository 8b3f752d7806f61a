// Decoders for an Input.
#pragma once

#include <exception>
#include <optional>

#include "libclient/import/io/input.h"

struct archive;

namespace hopd::import {

// Decompresses gzip, bzip2, xz and zstd. Damaged or truncated data throws Fault, and is never
// mistaken for the end of the file.
void unpack(Input& input);
Input open_unpacked(const std::string& path, const LoadLimits& limits,
                    std::function<void(double)> progress = {});

// Converts text from `encoding` to UTF-8. If `encoding` is empty, a byte order mark decides.
void decode(Input& input, const std::string& encoding = {});

// Reads a compressed Input or an archive file with libarchive. `choose` enables the formats.
class ArchiveReader {
 public:
  ArchiveReader(const std::function<void(archive*)>& choose, std::shared_ptr<Input> packed);
  ArchiveReader(const std::function<void(archive*)>& choose, std::shared_ptr<shm::Descriptor> file);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;

  // Advances to the next regular file, and returns its path.
  std::optional<std::string> next();
  std::size_t read(std::span<char> into);

 private:
  explicit ArchiveReader(const std::function<void(archive*)>& choose);
  [[noreturn]] void refuse() const;

  std::shared_ptr<Input> packed_;
  std::size_t lent_ = 0;  // How many bytes of `packed_` libarchive is still reading.
  std::exception_ptr failure_;
  std::shared_ptr<shm::Descriptor> file_;
  std::shared_ptr<archive> archive_;
};

}  // namespace hopd::import
