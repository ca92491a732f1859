#pragma once

// A Unix socket between every two processes of a group.

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

namespace nvgpu::emulator {

struct BrokenLink : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// One message to or from the other end of `socket`.
struct Transfer {
  int socket;
  bool outgoing;
  const void* data;
  size_t size;
};

// Makes progress on all at once. Those with the same socket and direction keep their order.
void exchange(const std::vector<Transfer>& transfers);

class Mesh {
 public:
  // Returns once all the ranks that were given this name have joined.
  Mesh(const std::string& name, int rank, int ranks);
  ~Mesh();
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;

  Transfer to(int peer, const void* data, size_t size) const {
    return {peer == rank ? to_self_ : sockets_[peer], true, data, size};
  }
  Transfer from(int peer, void* data, size_t size) const {
    return {sockets_[peer], false, data, size};
  }

  const int rank, ranks;

 private:
  std::vector<int> sockets_;
  int to_self_;
};

}  // namespace nvgpu::emulator
