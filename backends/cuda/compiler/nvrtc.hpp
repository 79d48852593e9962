// NVRTC, loaded at run time so that pixlane works without it. None of this needs a GPU.
#pragma once

#include <span>
#include <string>

namespace pixlane::gpu {

struct Header {
  const char* name;
  const char* text;
};

/// The headers that generated source may include. The build writes this function.
std::span<const Header> embedded_headers();

class Nvrtc {
 public:
  /// Tries to load it the first time. `PIXLANE_NVRTC` names the library, or is `off`.
  static const Nvrtc& instance();

  /// Why it could not be loaded; empty if it was.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// Whether that is because the user wants it so.
  [[nodiscard]] bool is_off() const { return off_; }

  /// All that decides the result of `compile`, but the source and the headers.
  [[nodiscard]] std::string identity(int compute_capability) const;

  struct Result {
    std::string cubin;
    std::string log;
    bool rejected = false;  ///< Whether there is no cubin because of the source, not because of the compiler.
  };
  [[nodiscard]] Result compile(const std::string& source, int compute_capability) const;

 private:
  Nvrtc();

  [[nodiscard]] std::string version() const;
  void load_builtins() const;

  void* library_ = nullptr;
  bool off_ = false;
  std::string problem_;
};

}  // namespace pixlane::gpu
