// What a machine's CPU, GPU and bus cost: the figures behind `Backend::automatic` and `Engine::explain`.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/export.hpp"

namespace PIXLANE_PUBLIC pixlane {

class ImageSource;

struct Machine {
  std::string cpu{};
  int threads = 0;
  std::string simd{};
  std::string gpu{};  ///< Empty without one.
  std::size_t gpu_memory = 0;

  /// For example `Xeon, 16 threads, avx512; NVIDIA H100`.
  [[nodiscard]] std::string name() const;
  /// The JSON object that stands for it in saved files, and the reverse, which throws `Error` with the reason.
  [[nodiscard]] std::string json() const;
  static Machine parse(std::string_view json);

  friend bool operator==(const Machine&, const Machine&) = default;
};

struct Profile {
  Machine machine{};
  /// By name. A cost that is missing has its default, and a name that this release does not know is passed over.
  std::map<std::string, double> costs{};

  /// Reads what `text` wrote, in this release or an earlier one. Throws `Error` with the reason.
  static Profile parse(std::string_view text);
  /// JSON, with a format version.
  [[nodiscard]] std::string text() const;

  /// These throw `FileError`. `save` makes the folder, and writes the file whole or not at all.
  static Profile load(const std::string& path);
  void save(const std::string& path) const;

  /// Those that ship, in `profiles/`: each of these GPUs beside 16 Xeon cores.
  static Profile h100();
  static Profile h200();
  /// The file of that name or, if there is none, `h100` or `h200`.
  static Profile named(const std::string& name);

  /// Where engines look for this machine's profile: `PIXLANE_PROFILE`, or else `profile.json` beside the kernel cache.
  /// Empty if the environment names no such place.
  static std::string user_path();
};

struct CalibrateOptions {
  int device = 0;
  double seconds = 25;                           ///< No measurement starts after this long.
  std::function<void(double share)> progress{};  ///< Told, on the caller's thread, how much is done, from 0 to 1.
  /// JPEGs of several sizes and qualities, to time decoding on. Without any, its costs keep their defaults.
  std::vector<const ImageSource*> jpegs{};
};

struct Calibration {
  Profile profile;
  std::size_t measurements = 0;
  double typical_error = 0;   ///< The median of how far the fitted times are from the measured ones, as a share.
  std::string gpu_problem{};  ///< Why only the CPU was measured; else empty.
};

/// Times a set of pipelines on this machine, which should be otherwise idle, and fits the costs to them.
/// Engines that are made later use the profile once it is saved at `Profile::user_path`.
Calibration calibrate(const CalibrateOptions& options = {});

}  // namespace PIXLANE_PUBLIC pixlane
