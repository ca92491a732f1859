#pragma once

// A recorded graph is a chain, but for work that an op puts on a branch. That runs beside the
// chain's next kernels, until one of them touches its memory.

#include <deque>
#include <map>
#include <memory>
#include <vector>

struct CUgraphNode_st;

namespace nvgpu {

class Branches {
 public:
  // What a new node follows.
  struct Tail {
    std::vector<CUgraphNode_st*> nodes;
    bool is_one_kernel = false;
  };
  Tail tail;

  enum class Use { kRead, kWrite };
  // Must come before any work on that memory, which `owner` keeps from being used again.
  void note(const std::shared_ptr<void>& owner, const void* start, size_t size, Use use);

  // Later nodes go on a new branch, and any memory that is noted meanwhile counts as its own.
  // False, with no effect, if one is open or an address is in no block that was noted.
  bool try_open(const std::vector<const void*>& read, const std::vector<const void*>& written);
  void close();

  // Joins branches until they keep no more than this from being used again.
  void limit_kept_bytes(size_t most);
  void join_all();

 private:
  struct Block {
    const char* start;
    size_t size;
    std::shared_ptr<void> owner;
    Use use;
  };
  struct Branch {
    Tail fork, end;
    std::vector<Block> blocks;
  };
  struct Known {
    size_t size;
    std::weak_ptr<void> owner;
  };
  using Waiting = std::deque<Branch>;

  bool try_add_block(Branch& branch, const void* address, Use use);
  void join_conflicting(const Block& block);
  Waiting::iterator join(Waiting::iterator branch);
  size_t kept_bytes() const;

  std::map<const char*, Known> known_;
  std::unique_ptr<Branch> open_;
  Waiting waiting_;
};

}  // namespace nvgpu
