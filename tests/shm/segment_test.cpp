#include "shm/segment.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "shm/unix_socket.h"

namespace hopd::shm {
namespace {

constexpr std::array<std::uint8_t, 2> kWords{1, 2};

struct SocketPair {
  std::string path = testing::TempDir() + "hopd-socket-" + std::to_string(getpid());
  UnixSocket listener = UnixSocket::listen(path);
  UnixSocket client = UnixSocket::connect(path);
  UnixSocket server = listener.accept().value();
  int unlinked = unlink(path.c_str());
};

TEST(Segment, HugePagesChangeNothingThatOthersSee) {
  for (const std::size_t bytes : {1, 2 << 20, (5 << 20) + 7}) {
    const Segment made = Segment::create("test", bytes, Access::read_only, Pages::huge);
    made.bytes().back() = std::byte{42};
    const Segment mapped = Segment::map(made.descriptor(), Access::read_only);
    ASSERT_EQ(mapped.bytes().size(), bytes);
    EXPECT_EQ(mapped.bytes().back(), std::byte{42});
    EXPECT_EQ(std::ranges::count(mapped.bytes(), std::byte{0}), bytes - 1);
    EXPECT_THROW(Segment::map(made.descriptor(), Access::read_write), std::system_error);
  }
}

TEST(Segment, TravelsOverASocketAndOutlivesItsCreator) {
  const SocketPair sockets;
  {
    const Segment made = Segment::create("test", 8192, Access::read_write);
    made.bytes()[5000] = std::byte{42};
    ASSERT_TRUE(sockets.server.send(kWords, made.descriptor().get()));
  }
  const Packet packet = sockets.client.receive().value();
  EXPECT_EQ(packet.bytes, std::vector(kWords.begin(), kWords.end()));
  const Segment mapped = Segment::map(packet.descriptor, Access::read_write);
  EXPECT_EQ(mapped.bytes().size(), 8192);
  EXPECT_EQ(mapped.bytes()[5000], std::byte{42});
  EXPECT_EQ(fcntl(packet.descriptor.get(), F_GETFD), FD_CLOEXEC);
}

TEST(Segment, CannotBeResizedOrSealedFurther) {
  const Segment made = Segment::create("test", 8192, Access::read_write);
  EXPECT_EQ(ftruncate(made.descriptor().get(), 4096), -1);
  EXPECT_EQ(ftruncate(made.descriptor().get(), 16384), -1);
  EXPECT_EQ(fcntl(made.descriptor().get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE), -1);
}

TEST(Segment, AReadOnlyOneIsWrittenOnlyByItsCreator) {
  const Segment made = Segment::create("test", 8192, Access::read_only);
  const std::string path = "/proc/self/fd/" + std::to_string(made.descriptor().get());
  const Descriptor reopened(open(path.c_str(), O_RDWR | O_CLOEXEC));
  EXPECT_THROW(Segment::map(reopened, Access::read_write), std::system_error);
  EXPECT_EQ(write(reopened.get(), "x", 1), -1);
  EXPECT_EQ(fallocate(reopened.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096), -1);
  const Segment view = Segment::map(reopened, Access::read_only);
  made.bytes()[0] = std::byte{7};
  EXPECT_EQ(view.bytes()[0], std::byte{7});
}

TEST(UnixSocket, TellsWhoThePeerIsAndWhenItHasGone) {
  SocketPair sockets;
  EXPECT_EQ(sockets.server.peer().pid, getpid());
  EXPECT_EQ(sockets.server.peer().groups.front(), getegid());
  EXPECT_FALSE(sockets.server.receive());

  // Its last words are still read, though it left ours unread.
  sockets.server.send(kWords);
  sockets.client.send(kWords);
  static_cast<void>(UnixSocket(std::move(sockets.client)));
  EXPECT_EQ(sockets.server.receive().value().bytes.size(), kWords.size());
  EXPECT_TRUE(sockets.server.receive().value().bytes.empty());
  EXPECT_FALSE(sockets.server.send(kWords));
}

TEST(UnixSocket, ReportsADescriptorThatItCouldNotTake) {
  const SocketPair sockets;
  ASSERT_TRUE(sockets.server.send(kWords, STDERR_FILENO));
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const Packet packet = sockets.client.receive().value();
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_TRUE(packet.descriptor_lost);
  EXPECT_FALSE(packet.descriptor);
}

}  // namespace
}  // namespace hopd::shm
