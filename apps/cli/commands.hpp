// The commands, and what the command line tells them. Each returns its exit status.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "pixlane/pixlane.hpp"

namespace pixlane::cli {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

/// A mistake on the command line itself.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Arguments {
  std::string pipeline;
  std::vector<std::string> inputs;
  std::vector<std::string> with;
  std::vector<std::string> values;

  std::string backend = "auto";
  std::string variant = "auto";
  std::string simd;
  int device = 0;
  int threads = 0;
  bool no_fusion = false;
  bool shrink_on_load = false;
  std::size_t gpu_memory = 0;
  /// What the flags say of the meaning of samples. It holds for every file that is read, those of --with too.
  ReadOptions reading;

  std::string size;
  std::string format;
  std::string data;
  std::string results;
  std::string stage;
  bool json = false;
  bool markdown = false;

  double fps = 0;
  std::size_t frames = 600;
  std::size_t images = 1;
  std::size_t batch = 1;
  std::string profile;
  double seconds = CalibrateOptions().seconds;

  std::vector<std::string> sizes;
  std::string from;
  std::string report;
  std::string plot;
  std::string csv;
};

int verify(const Arguments& arguments);
int bench(const Arguments& arguments);
int explain(const Arguments& arguments);
int crossover(const Arguments& arguments);
int calibrate(const Arguments& arguments);
int stages(const Arguments& arguments);
int devices(const Arguments& arguments);

}  // namespace pixlane::cli
