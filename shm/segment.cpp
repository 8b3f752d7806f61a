#include "shm/segment.h"

#include <boost/interprocess/mapped_region.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "shm/host_memory.h"

namespace hopd::shm {
namespace {

namespace ipc = boost::interprocess;

// All that mapped_region asks of the thing it maps.
struct Mappable {
  int fd;
  ipc::mapping_handle_t get_mapping_handle() const { return {fd, false}; }
};

[[noreturn]] void fail_to_map(const ipc::interprocess_exception& error) {
  throw std::system_error(error.get_native_error(), std::generic_category(),
                          "mapping shared memory");
}

[[noreturn]] void fail_to_reserve(std::size_t bytes) {
  throw_errno(fmt::format("reserving {} bytes of shared memory", bytes));
}

// Touching an unreserved page could raise SIGBUS. A signal undoes a whole fallocate, so one call
// for many gigabytes might never finish.
void reserve(const Descriptor& file, std::size_t bytes) {
  constexpr std::size_t kStep = std::size_t{64} << 20;
  for (std::size_t done = 0; done < bytes; done += kStep) {
    const auto step = static_cast<off_t>(std::min(kStep, bytes - done));
    if (uninterrupted([&] { return fallocate(file.get(), 0, static_cast<off_t>(done), step); }) !=
        0) {
      fail_to_reserve(bytes);
    }
  }
}

constexpr std::size_t kHugePage = std::size_t{2} << 20;

// A huge page can only be mapped at a multiple of its size.
std::shared_ptr<ipc::mapped_region> map_aligned(const Descriptor& file, std::size_t bytes) {
  const std::size_t padded = bytes + kHugePage;
  auto* const room = static_cast<std::byte*>(
      mmap(nullptr, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (room == MAP_FAILED) throw_errno("mapping shared memory");
  std::byte* const start = room + (-reinterpret_cast<std::uintptr_t>(room) % kHugePage);
  std::shared_ptr<ipc::mapped_region> region;
  try {
    region = std::make_shared<ipc::mapped_region>(Mappable{file.get()}, ipc::read_write, 0, bytes,
                                                  start, MAP_FIXED);
  } catch (const ipc::interprocess_exception& error) {
    munmap(room, padded);
    fail_to_map(error);
  }
  const std::size_t page = ipc::mapped_region::get_page_size();
  std::byte* const end = start + (bytes + page - 1) / page * page;
  munmap(room, start - room);
  munmap(end, room + padded - end);
  return region;
}

// Sampling reads a graph at random, so with small pages a CPU spends much of its time on page
// tables. From Linux 6.1 MADV_COLLAPSE works whatever shmem_enabled says, short of "deny". Where it
// fails the pages stay small.
void ask_for_huge_pages(const Descriptor& file, std::span<std::byte> mapped) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, which glibc 2.36 lacks.
  for (std::size_t at = 0; at + kHugePage <= mapped.size(); at += kHugePage) {
    // MADV_COLLAPSE needs one small page to start from, and would have to copy any more.
    if (fallocate(file.get(), 0, static_cast<off_t>(at), 1) != 0) return;
    if (madvise(mapped.data() + at, kHugePage, kCollapse) != 0 && errno != EAGAIN) return;
  }
}

}  // namespace

template <class Region>
Segment::Segment(const std::shared_ptr<Region>& region)
    : mapping_(region),
      bytes_(static_cast<std::byte*>(region->get_address()), region->get_size()) {}

Segment Segment::create(const char* label, std::size_t bytes, Access others, Pages pages) {
  const HostMemoryClaim claim(bytes);
  Descriptor file(memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file) throw_errno("creating shared memory");
  if (ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) fail_to_reserve(bytes);
  // Mapped before sealing: FUTURE_WRITE spares the mappings that exist.
  Segment segment(map_aligned(file, bytes));
  if (pages == Pages::huge) ask_for_huge_pages(file, segment.bytes());
  reserve(file, bytes);
  const int write_seal = others == Access::read_only ? F_SEAL_FUTURE_WRITE : 0;
  if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | write_seal | F_SEAL_SEAL) != 0) {
    throw_errno("sealing shared memory");
  }
  segment.descriptor_ = std::move(file);
  return segment;
}

Segment Segment::map(const Descriptor& descriptor, Access access) {
  try {
    // Few pages will ever be copied, so MAP_NORESERVE keeps the mapping from counting as committed.
    if (access == Access::copy_on_write) {
      return Segment(std::make_shared<ipc::mapped_region>(
          Mappable{descriptor.get()}, ipc::copy_on_write, 0, 0, nullptr, MAP_NORESERVE));
    }
    return Segment(std::make_shared<ipc::mapped_region>(
        Mappable{descriptor.get()},
        access == Access::read_only ? ipc::read_only : ipc::read_write));
  } catch (const ipc::interprocess_exception& error) {
    fail_to_map(error);
  }
}

}  // namespace hopd::shm
