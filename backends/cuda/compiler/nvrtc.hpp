// NVRTC, loaded at run time so that pixlane works without it. None of this needs a GPU.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace pixlane::gpu {

struct Header {
  const char* name;
  const char* text;
};

/// The headers that generated source may include. The build writes this function.
std::span<const Header> embedded_headers();

class Nvrtc {
 public:
  /// Tries to load it the first time: the newest that the driver can run. `PIXLANE_NVRTC` names the library, or is
  /// `off`.
  static const Nvrtc& instance();

  /// Why it could not be loaded; empty if it was.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// Whether the user wants none. Asking loads nothing, which would be unsafe while the process ends.
  static bool is_off();

  /// All that decides the result of `compile`, but the source and the headers.
  [[nodiscard]] std::string identity(int compute_capability) const;

  struct Result {
    std::string code;  ///< A cubin, or PTX.
    std::string log;
    bool rejected = false;  ///< Whether there is no code because of the source, not because of the compiler.
  };
  [[nodiscard]] Result compile(const std::string& source, int compute_capability) const;

 private:
  Nvrtc();

  bool load(const std::string& place);
  void load_builtins() const;
  [[nodiscard]] bool makes_ptx(int compute_capability) const;
  [[nodiscard]] std::vector<std::string> options_for(int compute_capability) const;

  void* library_ = nullptr;
  int version_ = 0;
  std::vector<int> capabilities_;
  std::string problem_;
};

}  // namespace pixlane::gpu
