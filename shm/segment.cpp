#include "shm/segment.h"

#include <boost/interprocess/mapped_region.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <system_error>

namespace hopd::shm {
namespace {

namespace ipc = boost::interprocess;

// All that mapped_region asks of the thing it maps.
struct Mappable {
  int fd;
  ipc::mapping_handle_t get_mapping_handle() const { return {fd, false}; }
};

// An unreserved page would be SIGBUS when touched. A signal undoes a whole call, so one call for
// many gigabytes might never finish.
void reserve(const Descriptor& file, std::size_t bytes) {
  constexpr std::size_t kStep = std::size_t{64} << 20;
  for (std::size_t done = 0; done < bytes; done += kStep) {
    const auto step = static_cast<off_t>(std::min(kStep, bytes - done));
    if (uninterrupted([&] { return fallocate(file.get(), 0, static_cast<off_t>(done), step); }) !=
        0) {
      throw_errno(fmt::format("reserving {} bytes of shared memory", bytes));
    }
  }
}

}  // namespace

Segment Segment::create(const char* label, std::size_t bytes, Access others) {
  Descriptor file(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file) throw_errno("creating shared memory");
  reserve(file, bytes);
  // Mapped before sealing: FUTURE_WRITE spares the mappings that exist.
  Segment segment = map(file, Access::read_write);
  const int write_seal = others == Access::read_only ? F_SEAL_FUTURE_WRITE : 0;
  if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | write_seal | F_SEAL_SEAL) != 0) {
    throw_errno("sealing shared memory");
  }
  segment.descriptor_ = std::move(file);
  return segment;
}

Segment Segment::map(const Descriptor& descriptor, Access access) {
  try {
    const auto region = std::make_shared<ipc::mapped_region>(
        Mappable{descriptor.get()}, access == Access::read_only ? ipc::read_only : ipc::read_write);
    Segment segment;
    segment.bytes_ = {static_cast<std::byte*>(region->get_address()), region->get_size()};
    segment.mapping_ = region;
    return segment;
  } catch (const ipc::interprocess_exception& error) {
    throw std::system_error(error.get_native_error(), std::generic_category(),
                            "mapping shared memory");
  }
}

}  // namespace hopd::shm
