// The main job on every backend that is there: three planar RGB images, to gray, to the median of each 32x32 tile.
//
//   pixlane-main-job [MAP.png [SIDE]]
#include <fmt/core.h>

#include <cstdio>
#include <future>
#include <vector>

#include "apps/cli/measure/images.hpp"
#include "apps/cli/measure/timing.hpp"
#include "support/printable.hpp"

namespace px = pixlane;

namespace {

using Images = std::vector<px::Image>;

std::vector<px::ImageView> views_of(const Images& images) { return {images.begin(), images.end()}; }

Images moved_to(const Images& images, px::Memory memory) {
  Images copies;
  for (const px::Image& image : images) copies.push_back(image.to({memory}));
  return copies;
}

class Job {
 public:
  // The first call gives the results that the others are checked against.
  void run(px::Backend backend, const Images& inputs, int repeats) {
    const px::Location location = inputs[0].location();
    px::Plan plan =
        px::Engine({.backend = backend}).prepare(px::gray() | px::tile_median({.size = 32}), inputs[0].spec());
    Images outputs;
    while (outputs.size() < inputs.size()) outputs.emplace_back(plan.output_spec(), location);
    std::vector<px::Timings> runs(repeats);
    for (px::Timings& timings : runs) plan.run(views_of(inputs), views_of(outputs), {.timings = &timings});

    std::string verdict = expected_.empty() ? "the reference" : "same bytes";
    Images results = moved_to(outputs, px::Memory::pageable);
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      if (const auto difference = px::apps::difference(expected_[i], results[i])) {
        verdict = "DIFFERENT: " + *difference;
        agreed_ = false;
      }
    }
    if (expected_.empty()) expected_ = std::move(results);
    const px::Timings time = px::apps::median(runs);
    fmt::print("{:<10} {:<9} {:>9.2f} {:>9.2f} {:>9.2f} {:>9.2f}   {}\n", px::to_string(backend),
               px::to_string(location.memory), time.upload_ms, time.compute_ms, time.download_ms, time.total_ms,
               verdict);
    std::fflush(stdout);
  }

  [[nodiscard]] bool agreed() const { return agreed_; }
  [[nodiscard]] const px::Image& first_map() const { return expected_.at(0); }

 private:
  Images expected_;
  bool agreed_ = true;
};

int run(const std::string& map_path, int side) {
  constexpr int count = 3;
  constexpr int repeats = 11;
  const px::ImageSpec spec{side, side, px::rgb8p};
  const px::Devices devices = px::devices();
  fmt::print("gray | tile_median(32) on {} generated images of {}\n", count, spec.name());
  fmt::print("cpu: {}, {} threads, {}\n", devices.cpu_name, devices.threads, devices.simd_targets[0]);
  fmt::print("cuda: {}\n\n", devices.cuda_usable() ? devices.gpus[0].name : "unavailable: " + devices.cuda_problem);
  std::fflush(stdout);

  std::vector<std::future<px::Image>> making;
  for (int seed = 1; seed <= count; ++seed)
    making.push_back(std::async(std::launch::async, px::apps::terrain, spec, seed));
  Images inputs;
  for (std::future<px::Image>& image : making) inputs.push_back(image.get());

  fmt::print("{:<10} {:<9} {:>9} {:>9} {:>9} {:>9}\n", "backend", "memory", "upload", "compute", "download",
             "total ms");
  Job job;
  job.run(px::Backend::reference, inputs, 1);
  job.run(px::Backend::cpu, inputs, repeats);
  if (devices.cuda_usable()) {
    job.run(px::Backend::cuda, inputs, repeats);
    const Images pinned = moved_to(inputs, px::Memory::pinned);
    job.run(px::Backend::cuda, pinned, repeats);
    job.run(px::Backend::hybrid, pinned, repeats);
    job.run(px::Backend::cuda, moved_to(inputs, px::Memory::device), repeats);
  }
  px::write(map_path, job.first_map());
  fmt::print(
      "\nMedians of {} runs (the reference ran once). Transfers overlap compute.\nThe first image's median map is in "
      "{}\n",
      repeats, px::core::printable(map_path));
  return job.agreed() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc > 1 ? argv[1] : "median_map.png", argc > 2 ? std::stoi(argv[2]) : 8000);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
