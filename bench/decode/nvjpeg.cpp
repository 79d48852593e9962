// nvJPEG's batched decoding, on each of its backends that this GPU has.
#include <cuda_runtime_api.h>
#include <fmt/core.h>
#include <nvjpeg.h>

#include <memory>

#include "bench/decode/decoders.hpp"

namespace pixlane::bench {
namespace {

void require(nvjpegStatus_t status) {
  if (status != NVJPEG_STATUS_SUCCESS) throw Error(fmt::format("status {}", static_cast<int>(status)));
}

void report_backend(nvjpegBackend_t backend, const std::string& name, const std::vector<FileBytes>& files,
                    std::span<const ImageView> outputs, const Report& report) {
  std::vector<const unsigned char*> starts;
  std::vector<std::size_t> lengths;
  std::vector<nvjpegImage_t> places;
  for (const FileBytes& file : files) {
    const Plane& plane = outputs[starts.size()].planes()[0];
    starts.push_back(reinterpret_cast<const unsigned char*>(file.data()));
    lengths.push_back(file.size());
    places.push_back({{static_cast<unsigned char*>(plane.data)}, {static_cast<std::size_t>(plane.row_stride)}});
  }
  nvjpegHandle_t library = nullptr;
  require(nvjpegCreateEx(backend, nullptr, nullptr, NVJPEG_FLAGS_DEFAULT, &library));
  const std::unique_ptr<nvjpegHandle, decltype(&nvjpegDestroy)> library_owner(library, nvjpegDestroy);
  nvjpegJpegState_t state = nullptr;
  require(nvjpegJpegStateCreate(library, &state));
  const std::unique_ptr<nvjpegJpegState, decltype(&nvjpegJpegStateDestroy)> state_owner(state, nvjpegJpegStateDestroy);
  require(nvjpegDecodeBatchedInitialize(library, state, static_cast<int>(files.size()), 1, NVJPEG_OUTPUT_RGBI));
  report(name, [&] {
    require(nvjpegDecodeBatched(library, state, starts.data(), lengths.data(), places.data(), nullptr));
    cudaStreamSynchronize(nullptr);
  });
}

}  // namespace

void each_nvjpeg_backend(const std::vector<FileBytes>& files, std::span<const ImageView> outputs,
                         const Report& report) {
  for (const auto& [backend, name] : {std::pair{NVJPEG_BACKEND_HARDWARE, "nvJPEG, its hardware"},
                                      {NVJPEG_BACKEND_GPU_HYBRID, "nvJPEG, Huffman code on the GPU"}}) {
    try {
      report_backend(backend, name, files, outputs, report);
    } catch (const Error& error) {
      fmt::print("  {}: skipped, with {}\n", name, error.what());
    }
  }
}

}  // namespace pixlane::bench
