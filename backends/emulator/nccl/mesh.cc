#include "backends/emulator/nccl/mesh.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <thread>

namespace nvgpu::emulator {
namespace {

constexpr std::chrono::milliseconds kRetryInterval{10};

int checked(int result) {
  if (result < 0) throw BrokenLink(std::strerror(errno));
  return result;
}

int new_socket() { return checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

// The leading zero makes the name abstract, so that a killed rank leaves no file behind.
sockaddr_un address_of(const std::string& name, int rank) {
  sockaddr_un address{AF_UNIX, {}};
  (name + '-' + std::to_string(rank)).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

// Abstract sockets have no permissions, so any user of the machine could connect.
bool is_same_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

// A transfer is its size and then its bytes, so that ranks which disagree get an error.
class Progress {
 public:
  explicit Progress(const Transfer& transfer) : transfer_(transfer), announced_(transfer.size) {}

  // Moves what the socket takes without waiting. True once all has moved.
  bool advance() {
    if (!move(&announced_, sizeof announced_, header_moved_)) return false;
    if (announced_ != transfer_.size) {
      throw BrokenLink("a rank sent " + std::to_string(announced_) + " bytes where " +
                       std::to_string(transfer_.size) + " were expected");
    }
    return move(const_cast<void*>(transfer_.data), transfer_.size, body_moved_);
  }

 private:
  bool move(void* data, size_t size, size_t& moved) const {
    while (moved < size) {
      char* const rest = static_cast<char*>(data) + moved;
      const ssize_t step =
          transfer_.outgoing
              ? send(transfer_.socket, rest, size - moved, MSG_DONTWAIT | MSG_NOSIGNAL)
              : recv(transfer_.socket, rest, size - moved, MSG_DONTWAIT);
      if (step < 0 && errno == EAGAIN) return false;
      if (step <= 0) throw BrokenLink("another rank has exited");
      moved += step;
    }
    return true;
  }

  Transfer transfer_;
  size_t announced_, header_moved_ = 0, body_moved_ = 0;
};

}  // namespace

void exchange(const std::vector<Transfer>& transfers) {
  std::map<std::pair<int, short>, std::deque<Progress>> queues;
  for (const Transfer& transfer : transfers) {
    queues[{transfer.socket, transfer.outgoing ? POLLOUT : POLLIN}].emplace_back(transfer);
  }
  for (;;) {
    std::vector<pollfd> blocked;
    for (auto& [end, queue] : queues) {
      while (!queue.empty() && queue.front().advance()) queue.pop_front();
      if (!queue.empty()) blocked.push_back({end.first, end.second, 0});
    }
    if (blocked.empty()) return;
    poll(blocked.data(), blocked.size(), -1);
  }
}

// Each rank calls those below it, and answers those above.
Mesh::Mesh(const std::string& name, int rank, int ranks)
    : rank(rank), ranks(ranks), sockets_(ranks) {
  const int listener = new_socket();
  const sockaddr_un own = address_of(name, rank);
  checked(bind(listener, reinterpret_cast<const sockaddr*>(&own), sizeof own));
  checked(listen(listener, ranks));

  for (int peer = 0; peer < rank; ++peer) {
    const sockaddr_un other = address_of(name, peer);
    sockets_[peer] = new_socket();
    while (connect(sockets_[peer], reinterpret_cast<const sockaddr*>(&other), sizeof other) != 0) {
      std::this_thread::sleep_for(kRetryInterval);
    }
    if (!is_same_user(sockets_[peer])) throw BrokenLink("a rank belongs to another user");
    exchange({to(peer, &rank, sizeof rank)});
  }
  for (int awaited = rank + 1; awaited < ranks; ++awaited) {
    const int caller =
        checked(TEMP_FAILURE_RETRY(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)));
    if (!is_same_user(caller)) throw BrokenLink("a rank belongs to another user");
    int peer = 0;
    exchange({{caller, false, &peer, sizeof peer}});
    sockets_.at(peer) = caller;
  }
  close(listener);

  int ends[2];
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
  sockets_[rank] = ends[0];
  to_self_ = ends[1];
}

Mesh::~Mesh() {
  std::for_each(sockets_.begin(), sockets_.end(), close);
  close(to_self_);
}

}  // namespace nvgpu::emulator
