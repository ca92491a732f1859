#include "kernels/jit/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <random>
#include <vector>

#include "headers/error.h"
#include "headers/flags.h"
#include "kernels/device/sizes.h"

namespace nvgpu::jit {
namespace {

constexpr uint32_t kDefaultMebibytes = 256;
// What even an empty file takes up.
constexpr int64_t kDiskBlock = 4096;
// A process that has been stopped must not hold up the others for longer than this.
constexpr int kLongestWaitMs = 10'000, kPollMs = 5;
// Nothing else in the folder is ever removed.
constexpr std::string_view kPrefix = "kernel-";

std::string setting(const char* name) {
  const char* const value = getenv(name);
  return value ? value : "";
}

int64_t bound_in_bytes() { return environment_mebibytes("NVGPU_CACHE_MIB", kDefaultMebibytes); }

// Empty if the user has no home.
std::string folder_path() {
  const std::string chosen = setting("NVGPU_CACHE_DIR"), caches = setting("XDG_CACHE_HOME");
  const std::string home = setting("HOME");
  if (!chosen.empty()) return chosen + "/kernels";
  if (caches[0] == '/') return caches + "/paddle-nvgpu/kernels";
  return home.empty() ? "" : home + "/.cache/paddle-nvgpu/kernels";
}

std::string digest(std::string_view bytes) {
  char text[17];
  snprintf(text, sizeof text, "%016zx", std::hash<std::string_view>{}(bytes));
  return text;
}

// An entry is a checksum, this, and the value. It holds the whole key, since names may collide.
std::string heading(const std::string& key) { return describe(key.size(), "\n", key); }

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  operator int() const { return number_; }

 private:
  int number_;
};

// The entries are code that we run, so nobody else may have been able to write them.
bool is_trusted(int descriptor, struct stat& status) {
  return fstat(descriptor, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}

int open_folder(const std::string& path) {
  for (size_t end = 0; end != path.npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
  return open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int open_in(int folder, const std::string& name, int flags) {
  return openat(folder, name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

std::optional<std::string> read_entry(int folder, const std::string& name, const std::string& key,
                                      int64_t bound) {
  const Descriptor file(open_in(folder, name, O_RDONLY));
  struct stat status;
  if (!is_trusted(file, status) || status.st_size > bound) return std::nullopt;
  std::string bytes(status.st_size, '\0');
  if (read(file, bytes.data(), bytes.size()) != status.st_size) return std::nullopt;
  const std::string start = heading(key);
  const size_t checksum_size = digest("").size();
  if (bytes.size() < checksum_size) return std::nullopt;
  const std::string_view content = std::string_view(bytes).substr(checksum_size);
  if (bytes.compare(0, checksum_size, digest(content)) != 0) return std::nullopt;
  if (content.substr(0, start.size()) != start) return std::nullopt;
  futimens(file, nullptr);  // so that the entries in use are the last to go
  return std::string(content.substr(start.size()));
}

void write_entry(int folder, const std::string& name, const std::string& content) {
  const std::string bytes = digest(content) + content;
  const std::string draft = describe(name, ".", std::random_device{}());
  const Descriptor file(open_in(folder, draft, O_WRONLY | O_CREAT | O_EXCL));
  if (file < 0) return;
  if (write(file, bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size()) ||
      renameat(folder, draft.c_str(), folder, name.c_str()) != 0) {
    unlinkat(folder, draft.c_str(), 0);
  }
}

// Removes the files that were used longest ago, among them what killed processes left behind.
void trim(int folder, int64_t bound) {
  struct File {
    std::pair<int64_t, int64_t> used;
    int64_t size;
    std::string name;
  };
  std::vector<File> files;
  DIR* const listing = fdopendir(open_in(folder, ".", O_RDONLY | O_DIRECTORY));
  if (!listing) return;
  while (const dirent* const item = readdir(listing)) {
    struct stat status;
    if (std::string_view(item->d_name).substr(0, kPrefix.size()) != kPrefix ||
        fstatat(folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                     round_up(status.st_size + 1, kDiskBlock),
                     item->d_name});
  }
  closedir(listing);
  std::sort(files.begin(), files.end(),
            [](const File& a, const File& b) { return a.used > b.used; });
  for (const File& file : files) {
    bound -= file.size;
    if (bound < 0) unlinkat(folder, file.name.c_str(), 0);
  }
}

// It only saves work, so where it cannot be had the caller goes on without it.
class Lock {
 public:
  Lock(int folder, const std::string& name)
      : folder_(folder), name_(name), file_(open_in(folder, name, O_RDWR | O_CREAT)) {
    for (int waited = 0; waited < kLongestWaitMs; waited += kPollMs) {
      if (flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
      usleep(kPollMs * 1000);
    }
  }
  ~Lock() {
    unlinkat(folder_, name_.c_str(), 0);
    flock(file_, LOCK_UN);  // closing would not do, if a forked child shares the file
  }

 private:
  int folder_;
  std::string name_;
  Descriptor file_;
};

}  // namespace

std::optional<std::string> found_on_disk(const std::string& key) {
  const int64_t bound = bound_in_bytes();
  const Descriptor folder(bound == 0 ? -1 : open_folder(folder_path()));
  struct stat status;
  if (!is_trusted(folder, status)) return std::nullopt;
  return read_entry(folder, std::string(kPrefix) + digest(key), key, bound);
}

std::string cached_on_disk(const std::string& key, const std::function<std::string()>& make) {
  const int64_t bound = bound_in_bytes();
  const Descriptor folder(bound == 0 ? -1 : open_folder(folder_path()));
  struct stat status;
  if (!is_trusted(folder, status)) return make();

  const std::string name = std::string(kPrefix) + digest(key);
  if (const auto value = read_entry(folder, name, key, bound)) return *value;
  const Lock lock(folder, name + ".lock");
  if (const auto value = read_entry(folder, name, key, bound)) return *value;
  const std::string value = make(), content = heading(key) + value;
  // An entry that cannot stay must not push out the others first.
  if (static_cast<int64_t>(content.size()) + 2 * kDiskBlock > bound) return value;
  write_entry(folder, name, content);
  trim(folder, bound);
  return value;
}

}  // namespace nvgpu::jit
