// pixlane between two of the application's own kernels, in its stream and with no synchronisation between them;
// then the same three steps as a CUDA graph.
#include <cuda_runtime.h>

#include <cstdint>
#include <iostream>
#include <pixlane/pixlane.hpp>
#include <stdexcept>

namespace px = pixlane;

namespace {

constexpr int side = 1024;

// One block a row, one thread a pixel. It draws `*dots` lone white pixels along the diagonal.
__global__ void draw(std::uint8_t* image, const int* dots) {
  const int x = threadIdx.x;
  const int y = blockIdx.x;
  image[y * side + x] = x == y && x % 16 == 8 && x / 16 < *dots ? 255 : 0;
}

__global__ void count_white(const std::uint8_t* image, int* count) {
  if (image[blockIdx.x * side + threadIdx.x] == 255) atomicAdd(count, 1);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace

int main() try {
  const px::ImageSpec spec{side, side, px::gray8};
  // Each dot grows to 9 by 9 pixels.
  px::Plan plan = px::Engine({.backend = px::Backend::cuda}).prepare("dilate(7) | dilate(3) | threshold(128)", spec);

  cudaStream_t stream = nullptr;
  std::uint8_t* drawn = nullptr;
  std::uint8_t* grown = nullptr;
  int* numbers = nullptr;  // The dots to draw, then the white pixels found.
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMalloc(&drawn, spec.bytes()));
  check(cudaMalloc(&grown, spec.bytes()));
  check(cudaMalloc(&numbers, 2 * sizeof(int)));
  const px::ImageView input(drawn, spec, {.location = {px::Memory::device}});
  const px::ImageView output(grown, spec, {.location = {px::Memory::device}});

  const auto steps = [&] {
    draw<<<side, side, 0, stream>>>(drawn, numbers);
    plan.run(input, output, {.stream = stream});
    count_white<<<side, side, 0, stream>>>(grown, numbers + 1);
  };
  const auto report = [&](const char* way, int dots, const auto& launch) {
    int on_host[2] = {dots, 0};
    check(cudaMemcpyAsync(numbers, on_host, sizeof on_host, cudaMemcpyHostToDevice, stream));
    launch();
    check(cudaMemcpyAsync(on_host, numbers, sizeof on_host, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    std::cout << way << ": " << dots << " dots became " << on_host[1] << " pixels\n";
  };

  // The first run also takes the plan's working memory, which a capture could not.
  report("stream", 1, steps);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  steps();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  for (const int dots : {10, 50}) report("graph", dots, [&] { check(cudaGraphLaunch(executable, stream)); });

  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
  for (void* memory : std::initializer_list<void*>{drawn, grown, numbers}) check(cudaFree(memory));
  check(cudaStreamDestroy(stream));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
