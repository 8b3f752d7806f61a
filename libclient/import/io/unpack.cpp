#include "libclient/import/io/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <climits>

#include "libclient/import/io/fault.h"

namespace hopd::import {
namespace {

// libarchive does not check gzip's CRC, and gzread takes junk between two members for the end.
class Inflater {
 public:
  explicit Inflater(std::shared_ptr<Input> packed)
      : packed_(std::move(packed)), stream_(new z_stream{}, [](z_stream* done) {
          inflateEnd(done);
          delete done;
        }) {
    constexpr int kGzipOnly = MAX_WBITS + 16;
    if (inflateInit2(stream_.get(), kGzipOnly) != Z_OK) throw std::bad_alloc();
  }

  std::size_t operator()(std::span<char> into) {
    z_stream& stream = *stream_;
    const auto room = static_cast<uInt>(std::min<std::size_t>(into.size(), UINT_MAX));
    stream.next_out = reinterpret_cast<Bytef*>(into.data());
    stream.avail_out = room;
    while (stream.avail_out == room) {
      const std::string_view rest = packed_->peek(1);
      if (rest.empty() && !in_member_) return 0;
      if (!in_member_ && rest.front() == 0) {  // Padding, as tape archivers add.
        packed_->skip(1);
        continue;
      }
      stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
      stream.avail_in = static_cast<uInt>(rest.size());
      const int status = inflate(&stream, Z_NO_FLUSH);
      packed_->skip(rest.size() - stream.avail_in);
      if (status == Z_BUF_ERROR)
        throw Fault("the gzip data is truncated. Download or copy the file again.");
      if (status != Z_OK && status != Z_STREAM_END) {
        throw Fault(fmt::format("the gzip data is corrupt ({}). Download or copy the file again.",
                                stream.msg != nullptr ? stream.msg : zError(status)));
      }
      in_member_ = status != Z_STREAM_END;
      if (!in_member_) inflateReset(&stream);
    }
    return room - stream.avail_out;
  }

 private:
  std::shared_ptr<Input> packed_;
  std::shared_ptr<z_stream> stream_;
  bool in_member_ = false;
};

using Support = int (*)(archive*);

Support filter_for(std::string_view start) {
  if (start.starts_with("BZh") && start.size() >= 10 &&
      (start.substr(4, 6) == "1AY&SY" || start[4] == '\x17')) {
    return archive_read_support_filter_bzip2;
  }
  if (start.starts_with("\3757zXZ")) return archive_read_support_filter_xz;
  const bool skippable =
      start.size() >= 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18";
  return start.starts_with("\x28\xb5\x2f\xfd") || skippable ? archive_read_support_filter_zstd
                                                            : nullptr;
}

std::shared_ptr<void> converter_from(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) != -1) return {converter, iconv_close};
  throw Fault(fmt::format("there is no encoding {} here. Give one that 'iconv --list' shows.",
                          protocol::quote(encoding)));
}

// Converts as much of `text` as it can, and returns the bytes taken and given.
std::pair<std::size_t, std::size_t> convert(void* converter, std::string_view text,
                                            std::span<char> into) {
  char* from = const_cast<char*>(text.data());  // NOLINT(*-const-cast): iconv only reads it.
  char* to = into.data();
  std::size_t unread = text.size();
  std::size_t room = into.size();
  iconv(converter, &from, &unread, &to, &room);
  return {text.size() - unread, into.size() - room};
}

std::string encoding_marked_in(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ? "UTF-16" : "";
}

}  // namespace

void unpack(Input& input) {
  while (true) {
    const std::string_view start = input.peek(10);
    if (start.starts_with("\x1f\x8b")) {
      input.pass_through([](std::shared_ptr<Input> packed) { return Inflater(std::move(packed)); });
      continue;
    }
    const Support filter = filter_for(start);
    if (filter == nullptr) return;
    const auto choose = [&](archive* reader) {
      // With any other status, libarchive would fall back on an external program.
      if (filter(reader) != ARCHIVE_OK)
        throw Fault("this libarchive lacks the file's compression. Unpack it.");
      archive_read_support_format_raw(reader);
      archive_read_support_format_empty(reader);
    };
    input.pass_through([&](std::shared_ptr<Input> packed) -> Input::Read {
      const auto reader = std::make_shared<ArchiveReader>(choose, std::move(packed));
      return [reader, has_data = reader->next().has_value()](std::span<char> into) {
        return has_data ? reader->read(into) : 0;
      };
    });
  }
}

Input open_unpacked(const std::string& path, const LoadLimits& limits,
                    std::function<void(double)> progress) {
  Input input = Input::open(path, limits, std::move(progress));
  unpack(input);
  return input;
}

void decode(Input& input, const std::string& encoding) {
  const std::string name = encoding.empty() ? encoding_marked_in(input.peek(4)) : encoding;
  if (name.empty()) return;
  input.pass_through([&](std::shared_ptr<Input> text) -> Input::Read {
    return [name, text = std::move(text), converter = converter_from(name)](std::span<char> into) {
      for (std::string_view rest = text->peek(16); !rest.empty(); rest = text->peek(16)) {
        const auto [taken, given] = convert(converter.get(), rest, into);
        text->skip(taken);
        if (given > 0) return given;
        if (taken == 0)
          throw Fault(
              fmt::format("this is not {}. Name the text's encoding with `encoding`."_marked,
                          protocol::printable(name)));
      }
      return std::size_t{0};
    };
  });
}

ArchiveReader::ArchiveReader(const std::function<void(archive*)>& choose)
    : archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  choose(archive_.get());
}

ArchiveReader::ArchiveReader(const std::function<void(archive*)>& choose,
                             std::shared_ptr<Input> packed)
    : ArchiveReader(choose) {
  packed_ = std::move(packed);
  const auto lend = [](archive* /*reader*/, void* data, const void** block) -> la_ssize_t {
    auto& self = *static_cast<ArchiveReader*>(data);
    try {
      self.packed_->skip(self.lent_);
      const std::string_view rest = self.packed_->peek(1);
      *block = rest.data();
      self.lent_ = rest.size();
      return std::ssize(rest);
    } catch (...) {  // An exception must not unwind through libarchive's C code.
      self.failure_ = std::current_exception();
      return -1;
    }
  };
  if (archive_read_open(archive_.get(), this, nullptr, lend, nullptr) != ARCHIVE_OK) refuse();
}

ArchiveReader::ArchiveReader(const std::function<void(archive*)>& choose,
                             std::shared_ptr<shm::Descriptor> file)
    : ArchiveReader(choose) {
  file_ = std::move(file);
  constexpr std::size_t kBlockBytes = 1 << 16;
  if (lseek(file_->get(), 0, SEEK_SET) != 0) refuse_unreadable();
  if (archive_read_open_fd(archive_.get(), file_->get(), kBlockBytes) != ARCHIVE_OK) refuse();
}

std::optional<std::string> ArchiveReader::next() {
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF && !failure_) return std::nullopt;
    // A warning is about a name that the locale cannot spell.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) refuse();
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    const char* const name = archive_entry_pathname(entry);
    return name != nullptr ? name : "unnamed";
  }
}

std::size_t ArchiveReader::read(std::span<char> into) {
  const la_ssize_t got = archive_read_data(archive_.get(), into.data(), into.size());
  if (got < 0 || failure_) refuse();
  return got;
}

void ArchiveReader::refuse() const {
  if (failure_) std::rethrow_exception(failure_);
  const char* const cause = archive_error_string(archive_.get());
  throw Fault(fmt::format(
      "the packed data is truncated or corrupt{}. Download or copy the file again.",
      cause != nullptr ? fmt::format(" ({})", protocol::printable(protocol::trimmed(cause))) : ""));
}

}  // namespace hopd::import
