# What the scripts share: installing what is missing, and building. Source it from bash.
# Everything here writes to stderr, so that a script's own output can be piped.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

# Installs those of the Debian packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. The build needs the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs pinned PyPI packages into an environment in the build folder, and puts its programs first on the path.
need_tools() {
  local tools=$build/tools wanted
  need_packages python3-venv ca-certificates
  [[ -x $tools/bin/pip ]] || python3 -m venv "$tools" >&2
  for wanted in "$@"; do
    grep -qxF "$wanted" "$tools/installed" 2>/dev/null && continue
    echo "Installing from PyPI into $tools: $wanted" >&2
    "$tools/bin/pip" install --quiet "$wanted" >&2
    echo "$wanted" >>"$tools/installed"
  done
  # NVIDIA's wheels keep their programs beside their libraries.
  PATH=$tools/bin:$(echo "$tools"/lib/python*/site-packages)/nvidia/cu13/bin:$PATH
}

# Other programs' image readers and writers, which the tests compare with.
need_decoders() {
  need_tools 'numpy==2.*' 'pillow==13.*' 'tifffile==2026.*' 'imagecodecs==2026.*' 'pypng==0.20220715.*' 'pillow-heif==1.*'
}

# What building and testing the Python package takes.
need_python_tools() {
  need_packages python3-dev
  need_tools 'nanobind==3.1.*' 'numpy==2.*' 'pytest==9.*' 'dask[array,distributed]==2026.11.*' 'zarr==3.*' mypy==1.18.2
}

# Runs apt-get in a folder with package lists of its own, which leaves the system's as they are: `apt_in FOLDER ARGS...`.
apt_in() {
  mkdir -p "$1/lists/partial"
  (cd "$1" && apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1" -o "APT::Sandbox::User=$(id -un)" "${@:2}")
}

# Unpacks the distribution's source of a package, with its patches, into FOLDER/source: `fetch_source PACKAGE FOLDER`.
fetch_source() {
  local folder=$2
  [[ ! -d $folder/source ]] || return 0
  need_packages dpkg-dev xz-utils
  mkdir -p "$folder/sources" "$folder/keys"
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' \
    "Origin: $(. /etc/os-release && echo "${ID^}")" | sort -u >"$folder/sources.list"
  cp /usr/share/keyrings/*-archive-keyring.gpg "$folder/keys"
  local own=(-o "Dir::Etc::SourceList=$folder/sources.list" -o "Dir::Etc::SourceParts=$folder/sources"
    -o "Dir::Etc::TrustedParts=$folder/keys")
  apt_in "$folder" "${own[@]}" update >&2
  # A mirror can list an update before it has the files.
  local version
  for version in $(apt-cache "${own[@]}" -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder" madison "$1" |
    awk '{print $3}' | sort -ruV); do
    rm -f "$folder"/*.dsc
    apt_in "$folder" "${own[@]}" source --download-only "$1=$version" >&2 && break
    echo "warning: the mirror lacks the source of $1 $version. Trying an older one, without its fixes." >&2
  done

  rm -rf "$folder/unpacking"
  dpkg-source -q --no-check -x "$folder/$1"_*.dsc "$folder/unpacking" >&2
  mv "$folder/unpacking" "$folder/source"
}

# Builds and installs the distribution's source of a package, once: `install_from_source PACKAGE FOLDER PREFIX OPTIONS...`.
install_from_source() {
  [[ ! -f $2/installed ]] || return 0
  fetch_source "$1" "$2"
  cmake -S "$2/source" -B "$2/build" -G Ninja -DCMAKE_INSTALL_PREFIX="$3" -DCMAKE_INSTALL_LIBDIR=lib "${@:4}" >&2
  cmake --build "$2/build" --parallel "$(nproc)" --target install >&2
  touch "$2/installed"
}

has_nvcc() {
  command -v "${CUDACXX:-nvcc}" >/dev/null || [[ -x ${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/bin/nvcc ]]
}

need_build_packages() {
  need_packages g++ cmake ninja-build libtbb-dev libhwy-dev libeigen3-dev libfmt-dev libcli11-dev nlohmann-json3-dev \
    libpng-dev libjpeg-dev libtiff-dev libwebp-dev zlib1g-dev libdeflate-dev liblcms2-dev libgif-dev libavif-dev \
    libheif-dev "$@"
}

# Configures the default preset with these options. A first configuration leaves the tests out unless they ask for them.
configure() {
  if [[ ! -f $build/build.ninja ]]; then
    cmake -S "$root" --preset default -DPIXLANE_TESTS=OFF "$@" >&2
  elif (($#)); then
    cmake -S "$root" --preset default "$@" >&2
  fi
}

configure_with_tests() {
  configure -DPIXLANE_TESTS=ON -DPIXLANE_PYTHON=ON -DPIXLANE_SMALL_SUITES=ON -DPython_EXECUTABLE="$build/tools/bin/python" "$@"
}

# Builds a wheel into dist/, with its libraries and their licences: `build_wheel PYTHON FOLDER LIBRARY_PATH [REPAIR...]`.
# The folder is kept between runs, but belongs to one Python at a time.
build_wheel() (
  need_tools 'nanobind==3.1.*' 'auditwheel==6.*' 'patchelf==0.*' 'wheel==0.*'
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  rm -f "$2/CMakeCache.txt"
  pip --python "$1" wheel --no-deps --config-settings "build-dir=$2" --wheel-dir "$work/plain" "$root" >&2
  AUDITWHEEL_LD_LIBRARY_PATH=$3 auditwheel repair --strip "${@:4}" --wheel-dir "$work/repaired" "$work"/plain/*.whl >&2
  wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl >&2
  python "$root/scripts/wheel_licences.py" "$work"/unpacked/* "$2"
  mkdir -p "$root/dist"
  wheel pack --dest-dir "$root/dist" "$work"/unpacked/*
)

# Builds these targets, or all.
compile() {
  cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}" >&2
}
