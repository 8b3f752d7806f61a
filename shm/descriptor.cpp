#include "shm/descriptor.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <system_error>

namespace hopd::shm {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

void throw_errno(const std::string& doing) {
  throw std::system_error(errno, std::generic_category(), doing);
}

Wakeup::Wakeup() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) throw_errno("creating an event descriptor");
}

void Wakeup::signal() const { eventfd_write(fd(), 1); }

void Wakeup::clear() const {
  eventfd_t count = 0;
  eventfd_read(fd(), &count);
}

}  // namespace hopd::shm
