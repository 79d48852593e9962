// What the map prints.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "bench/map/case.hpp"

namespace pixlane::bench::map {

/// Times are in microseconds, and 0 where there is none.
struct Row {
  const Case* each = nullptr;
  double time = 0;
  double without_nvrtc = 0;
  double copy = 0;
  double floor = 0;
  double limit = 0;
};

void print_heading();
void print_row(const Row& row);
/// The worst few: over their floors, over their laws, without NVRTC, and from one size to the next.
void print_summary(std::span<const Row> rows, std::size_t worst);
void write_csv(std::span<const Row> rows, const std::string& path);

}  // namespace pixlane::bench::map
