# Unpacks Debian packages of another architecture into a cache, without privileges.
# Set $arch and define die() before sourcing this. It gives $cache, $sysroot and $tmp.

# Delete this directory to pick up newer packages.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/countertop-guest
libraries=(libc6-dev libc-bin libncurses-dev libudev-dev libpfm4-dev libcmocka-dev libbpf-dev
    libjansson-dev libinih-dev libelf-dev libdw-dev libzstd-dev zlib1g-dev libstdc++6
    libiberty-dev libseccomp-dev busybox-static ncurses-base)
# shellcheck disable=SC2034 # not every caller cross-builds
sysroot=$cache/${arch:?}-$(cksum <<<"${libraries[*]}" | cut -d' ' -f1)

mkdir -p "$cache"
tmp=$(mktemp -d "$cache/tmp.XXXXXX")
trap 'rm -rf "$tmp"' EXIT
trap 'die "failed at line $LINENO"' ERR

# apt with private state: the host's package database is not touched.
apt_options=()
foreign_apt() {
    "$1" -qq -o APT::Architecture="$arch" -o APT::Architectures::="$arch" \
        -o Dir::State="$tmp/apt" -o Dir::State::status="$tmp/apt/status" \
        -o Dir::Cache="$tmp/apt" -o APT::Sandbox::User="$(id -un)" "${apt_options[@]}" "${@:2}"
}

update_lists() {
    [[ ! -d $tmp/apt ]] || return 0
    mkdir -p "$tmp"/apt/{lists,archives}/partial
    : >"$tmp/apt/status"
    # A source may lack this architecture; only a package that is missing matters.
    foreign_apt apt-get update || true
}

# unpack DIR PACKAGE...: extracts the packages and their dependencies into DIR.
unpack() {
    local dir=$1 file
    mkdir -p "$dir"
    update_lists
    foreign_apt apt-get install -y --download-only --no-install-recommends "${@:2}"
    for file in "$tmp"/apt/archives/*.deb; do
        dpkg-deb -x "$file" "$dir"
        rm "$file"
    done
    # An absolute symlink would point into the host's file system.
    find "$dir" -type l -lname '/*' | while read -r file; do
        ln -sfn "$(realpath -sm --relative-to="${file%/*}" "$dir$(readlink "$file")")" "$file"
    done
}

# cached PATH FUNCTION: unless PATH exists, FUNCTION makes it under the name it is given.
cached() {
    [[ ! -e $1 ]] || return 0
    {
        flock 9
        if [[ ! -e $1 ]]; then
            "$2" "$tmp/new"
            mv "$tmp/new" "$1"
        fi
    } 9>"$1.lock" >&2
}

make_sysroot() {
    unpack "$1" "${libraries[@]}"
}
