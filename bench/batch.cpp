// Photographs of mixed sizes on the GPU, made into a network's input. bench/torch_peer.py does the same in PyTorch.
#include <memory>
#include <tuple>

#include "apps/cli/measure/images.hpp"
#include "bench/harness.hpp"

namespace pixlane::bench {
namespace {

constexpr int photographs = 256;
constexpr const char* steps =
    "resize(shorter=256) | center_crop(224, 224) | normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]) | "
    "layout(planar)";

struct Batch {
  // No two are of one size: from 0.2 to 3 megapixels, a third of them upright.
  Batch() {
    for (int i = 0; i < photographs; ++i) {
      const int longer = 500 + i * 97 % photographs * 6;
      const int shorter = i % 2 == 0 ? longer * 3 / 4 : longer * 2 / 3;
      const ImageSpec spec = i % 3 == 0 ? ImageSpec{shorter, longer, rgb8} : ImageSpec{longer, shorter, rgb8};
      inputs.push_back(images.emplace_back(apps::noise(spec, i).to({Memory::device})));
      outputs.push_back(images.emplace_back(pipeline.output_spec(spec), Location{Memory::device}));
    }
  }

  Pipeline pipeline = steps;
  std::vector<Image> images;
  std::vector<ImageView> inputs;
  std::vector<ImageView> outputs;
};

// An engine keeps the plans of a batch, so a new one shows what sizes cost that it has not met.
Trial run_batch(bool sizes_are_known) {
  const auto batch = std::make_shared<Batch>();
  const EngineOptions options{.backend = Backend::cuda};
  const Engine kept(options);
  for (const ImageView& input : batch->inputs) std::ignore = kept.prepare(batch->pipeline, input.spec());
  return [=] {
    const Engine engine = sizes_are_known ? kept : Engine(options);
    return on_host([&] { engine.run(batch->pipeline, batch->inputs, batch->outputs); })();
  };
}

const Registration registration([] {
  add("photographs/known sizes", [] { return run_batch(true); });
  add("photographs/new sizes", [] { return run_batch(false); });
});

}  // namespace
}  // namespace pixlane::bench
