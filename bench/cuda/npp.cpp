// NPP's calls for the stages that it has, on the same images.
#include <fmt/core.h>
#include <npp.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>

#include "backends/cuda/device/runtime.hpp"
#include "bench/cuda/timing.hpp"

namespace pixlane::bench {
namespace {

constexpr int width = frame_width;
constexpr NppiSize size{frame_width, frame_height};
constexpr NppiPoint corner{0, 0};
constexpr NppiBorderType replicate = NPP_BORDER_REPLICATE;

struct Call {
  const Npp8u* in;
  Npp8u* out;
  const Npp8u* ones;  // A mask for morphology.
  NppStreamContext context;

  // Room for an intermediate image, which is rotated with the output.
  [[nodiscard]] Npp8u* spare(int index) const { return out + std::ptrdiff_t{index} * frame_width * frame_height; }
};

NppStreamContext default_stream() {
  cudaDeviceProp gpu{};
  gpu::check(cudaGetDeviceProperties(&gpu, 0), "asking about the GPU");
  NppStreamContext context{};
  context.nMultiProcessorCount = gpu.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
  context.nSharedMemPerBlock = gpu.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = gpu.major;
  context.nCudaDevAttrComputeCapabilityMinor = gpu.minor;
  return context;
}

void add_peer(const std::string& name, const std::function<int(const Call&)>& call) {
  add("stage/npp/" + name, [call] {
    Image mask({15, 15, gray8});
    std::ranges::fill(mask.bytes(), std::byte{1});
    const ImageSpec spec{frame_width, frame_height, rgb8};
    return on_gpu([call, ones = std::make_shared<Image>(mask.to({Memory::device})), context = default_stream(),
                   rotation = Rotation(spec, spec, Memory::device)]() mutable {
      const Rotation::Pair& pair = rotation.next();
      const auto bytes = [](const ImageView& view) { return reinterpret_cast<Npp8u*>(view.address(0, 0)); };
      if (const int status = call({bytes(pair.input), bytes(pair.output), bytes(*ones), context}); status != 0)
        throw Error(fmt::format("NPP returned {}", status));
    });
  });
  add({"stage/npp/" + name, "stage/cuda/" + name});
}

int blur(const Npp8u* in, Npp8u* out, NppiMaskSize mask, const Call& c) {
  return nppiFilterGaussBorder_8u_C1R_Ctx(in, width, size, corner, out, width, size, mask, replicate, c.context);
}

int luma(Npp8u* out, const Call& c) { return nppiRGBToGray_8u_C3C1R_Ctx(c.in, 3 * width, out, width, size, c.context); }

int above(const Npp8u* in, const Call& c) {
  return nppiCompareC_8u_C1R_Ctx(in, width, 128, c.out, width, size, NPP_CMP_GREATER, c.context);
}

void add_geometry() {
  constexpr NppiRect all{0, 0, frame_width, frame_height};
  for (const int side : {3, 5, 7, 15}) {
    // It has no border, so it leaves a margin out. Its working memory is the output's spare room.
    add_peer(fmt::format("median({}) gray8", side), [side](const Call& c) {
      const NppiSize inner{frame_width - side + 1, frame_height - side + 1};
      Npp32u needed = 0;
      nppiFilterMedianGetBufferSize_8u_C1R_Ctx(inner, {side, side}, &needed, c.context);
      if (needed > 2U * frame_width * frame_height) throw Error(fmt::format("NPP wants {} bytes to work in", needed));
      return nppiFilterMedian_8u_C1R_Ctx(c.in, width, c.out, width, inner, {side, side}, corner, c.spare(1), c.context);
    });
  }
  for (const auto& [name, filter] : {std::pair{"area", NPPI_INTER_SUPER}, {"cubic", NPPI_INTER_CUBIC}}) {
    add_peer(fmt::format("resize(scale=0.25, filter={}) rgb8", name), [=, filter = filter](const Call& c) {
      constexpr NppiRect small{0, 0, frame_width / 4, frame_height / 4};
      return nppiResize_8u_C3R_Ctx(c.in, 3 * width, size, all, c.out, 3 * small.width, {small.width, small.height},
                                   small, filter, c.context);
    });
  }
  add_peer("rotate(10) rgb8", [=](const Call& c) {
    const double cosine = std::cos(std::numbers::pi / 18);
    const double sine = std::sin(std::numbers::pi / 18);
    const double turn[2][3]{{cosine, sine, ((1 - cosine) * width - sine * frame_height) / 2},
                            {-sine, cosine, ((1 - cosine) * frame_height + sine * width) / 2}};
    return nppiWarpAffine_8u_C3R_Ctx(c.in, size, 3 * width, all, c.out, 3 * width, all, turn, NPPI_INTER_LINEAR,
                                     c.context);
  });
  add_peer("histogram gray8", [](const Call& c) {
    return nppiHistogramEven_8u_C1R_Ctx(c.in, width, size, reinterpret_cast<Npp32s*>(c.out), 257, 0, 256, c.spare(1),
                                        c.context);
  });
}

const Registration registration([] {
  add_geometry();
  add_peer("gray", [](const Call& c) { return luma(c.out, c); });
  add_peer("threshold(50%)", [](const Call& c) { return above(c.in, c); });
  add_peer("gaussian(1, 5)", [](const Call& c) { return blur(c.in, c.out, NPP_MASK_SIZE_5_X_5, c); });
  add_peer("gaussian(2.5, 15)", [](const Call& c) { return blur(c.in, c.out, NPP_MASK_SIZE_15_X_15, c); });
  add_peer("gaussian(1, 5) rgb", [](const Call& c) {
    return nppiFilterGaussBorder_8u_C3R_Ctx(c.in, 3 * width, size, corner, c.out, 3 * width, size, NPP_MASK_SIZE_5_X_5,
                                            replicate, c.context);
  });
  for (const int side : {5, 31}) {
    add_peer(fmt::format("box({})", side), [side](const Call& c) {
      return nppiFilterBoxBorder_8u_C1R_Ctx(c.in, width, size, corner, c.out, width, size, {side, side},
                                            {side / 2, side / 2}, replicate, c.context);
    });
  }
  add_peer("sobel(x)", [](const Call& c) {
    return nppiFilterSobelVertBorder_8u16s_C1R_Ctx(c.in, width, size, corner, reinterpret_cast<Npp16s*>(c.out),
                                                   2 * width, size, NPP_MASK_SIZE_3_X_3, replicate, c.context);
  });
  for (const int side : {3, 15}) {
    add_peer(fmt::format("dilate({})", side), [side](const Call& c) {
      return nppiDilateBorder_8u_C1R_Ctx(c.in, width, size, corner, c.out, width, size, c.ones, {side, side},
                                         {side / 2, side / 2}, replicate, c.context);
    });
  }
  add_peer("chain", [](const Call& c) {
    int status = luma(c.spare(1), c);
    status |= blur(c.spare(1), c.spare(2), NPP_MASK_SIZE_5_X_5, c);
    status |=
        nppiDilate3x3Border_8u_C1R_Ctx(c.spare(2), width, size, corner, c.spare(1), width, size, replicate, c.context);
    return status | above(c.spare(1), c);
  });
});

}  // namespace
}  // namespace pixlane::bench
