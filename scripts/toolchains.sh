# Compilers and libraries from conda-forge, for the scripts that build with others than the machine's. Source it after
# common.sh. Each `use_` function exports what CMake reads, so call it in a subshell or once in a script.

toolchains=$root/build-toolchains
conda_libraries=(fmt eigen nlohmann_json cli11 gtest gmock libpng libjpeg-turbo libtiff libwebp-base zlib libdeflate
  lcms2 giflib libavif libheif sysroot_linux-64=2.28)

# Installs packages into $toolchains/NAME, unless the same are there: `need_conda NAME PACKAGES...`.
need_conda() {
  local folder=$toolchains/$1
  [[ $(cat "$folder/installed" 2>/dev/null) != "${*:2}" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This script takes its compilers from conda-forge, and needs micromamba on the path." >&2
    return 1
  fi
  echo "Installing from conda-forge into $folder: ${*:2}" >&2
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${@:2}" >&2
  echo "${*:2}" >"$folder/installed"
}

# `use_compiler NAME C_COMPILER CXX_COMPILER PACKAGES...`. The machine's own libraries need its glibc, so none is used.
use_compiler() {
  need_packages cmake ninja-build ccache
  need_conda "$1" "${@:4}" "${conda_libraries[@]}"
  local folder=$toolchains/$1
  export CC=$folder/bin/x86_64-conda-linux-gnu-$2 CXX=$folder/bin/x86_64-conda-linux-gnu-$3
  export CMAKE_PREFIX_PATH=$folder CMAKE_ARGS="-DCMAKE_IGNORE_PREFIX_PATH=/usr;/usr/local;/ ${CMAKE_ARGS:-}"
  export CCACHE_BASEDIR=$root
}

use_newest_gcc() { use_compiler gcc gcc g++ gxx_linux-64 libhwy tbb-devel; }

use_newest_clang() { use_compiler clang clang clang++ clangxx libhwy tbb-devel; }

# GCC 11, with libraries that need no more than glibc 2.28 and GCC 8's libstdc++, which is what manylinux_2_28 promises.
use_oldest_gcc() {
  # Later builds of LERC and oneTBB need a later libstdc++.
  use_compiler gcc11 gcc g++ gxx_linux-64=11 lerc=4.0.0=h27087fc_0 tbb-devel=2021.7
  # GNU libiconv comes with libheif, and would take the place of glibc's.
  rm -f "$toolchains"/gcc11/{include/iconv.h,lib/libiconv.so,lib/libiconv.a}
  # Each of conda-forge's builds of Highway needs a later libgcc.
  local own=$toolchains/gcc11/own
  export CMAKE_PREFIX_PATH=$own:$CMAKE_PREFIX_PATH
  install_from_source highway "$own/highway" "$own" -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON \
    -DBUILD_TESTING=OFF -DHWY_ENABLE_TESTS=OFF -DHWY_ENABLE_EXAMPLES=OFF -DHWY_ENABLE_CONTRIB=OFF
}

need_oldest_runtime() { need_conda runtime8 libstdcxx-ng=8 libgcc-ng=8; }

# Links to GCC 8's libstdc++. What that lacks, such as <filesystem>, comes from the compiler's archive, and stays hidden.
use_oldest_runtime() {
  need_oldest_runtime
  local folder=$toolchains/runtime8/link
  mkdir -p "$folder"
  echo "GROUP($toolchains/runtime8/lib/libstdc++.so.6 $("$CXX" -print-file-name=libstdc++.a))" >"$folder/libstdc++.so"
  export LDFLAGS="-L$folder -Wl,--exclude-libs,libstdc++.a -Wl,-rpath-link,${CMAKE_PREFIX_PATH//://lib:}/lib"
}

# Code for x.0 runs on every x.y. The last also gives PTX, which the driver compiles for later GPUs. CUDA 12.9 is the
# newest that works with drivers before 580, and 550 is the first to unpack code that is compressed this way.
use_release_cuda() {
  use_cuda 12.9
  export CUDAARCHS='75-real;80-real;90-real;100-real;120' CUDAFLAGS=--compress-mode=size
  CMAKE_ARGS+=' -DPIXLANE_LINE_NUMBERS=OFF -DPIXLANE_NVRTC_FOLDER=/usr/local/cuda-12/lib64'
}

# `use_cuda VERSION`, after the compiler that it is to work with.
use_cuda() {
  need_conda "cuda$1" "cuda-version=$1" cuda-nvcc-impl cuda-cudart-static cuda-nvrtc-dev cuda-nvtx-dev
  export CUDACXX=$toolchains/cuda$1/bin/nvcc CUDAHOSTCXX=$CXX CMAKE_ARGS="-DPIXLANE_CUDA=ON $CMAKE_ARGS"
}
