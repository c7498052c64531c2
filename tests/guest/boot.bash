# What the arm64 and x86 guests share: their options, their files, and running the emulator.
# Set $arch and $guests, this directory, and define own_options(), before sourcing this.

die() { echo "guest-run: $*" >&2; exit 125; }

usage() {
    echo "usage: guest-run [OPTION]... -- 'SHELL COMMAND'"
    echo
    own_options
    cat <<'EOF'
  --cpus N     number of guest CPUs (default 2)
  --icount     guest time advances 1 ns per instruction, whatever the host's load
  --numa       split the CPUs and the memory between two nodes
  --append ARG add to the kernel's command line
  --timeout S  give up after S seconds, boot included (default 120)
  --copy PATH  copy a file or directory into /job, the command's directory
  --with-perf  put Debian's perf on the guest's PATH
  --log FILE   keep the guest's kernel log

Prints the command's stdout and stderr, merged, and exits with its status:
124 on timeout, 125 if the guest could not run it.
EOF
}

# The caller adds its own to both: options that take a value, with their defaults, and flags.
declare -A value=([cpus]=2 [timeout]=120 [log]='') flag=([icount]='' [numa]='' [with-perf]='')
append='' copies=()

parse_options() {
    local name
    while (($#)); do
        name=${1#--}
        case $1 in
        -h | --help) usage; exit ;;
        --) shift; break ;;
        --?*) ;;
        *) die "unknown option $1 (try --help)" ;;
        esac
        shift
        [[ ! -v flag[$name] ]] || { flag[$name]=1; continue; }
        [[ -v value[$name] || $name == copy || $name == append ]] || die "unknown option --$name (try --help)"
        (($#)) || die "--$name needs a value"
        case $name in
        copy) copies+=("$1") ;;
        append) append+=" $1" ;;
        *) value[$name]=$1 ;;
        esac
        shift
    done
    (($#)) || die "no command (try --help)"
    command=$* cpus=${value[cpus]} log=${value[log]:-$tmp/log}
    [[ $cpus =~ ^[1-9][0-9]*$ && ${value[timeout]} =~ ^[1-9][0-9]*$ ]] ||
        die "--cpus and --timeout take a positive integer"
    [[ ! ${flag[numa]} || $cpus -gt 1 ]] || die "--numa needs at least 2 CPUs"
}

# shellcheck source=tests/guest/foreign.bash
. "${guests:?}/foreign.bash"

# The kernel unpacks concatenated archives, so each layer is packed only once.
pack() { (cd "$1" && find . | cpio --quiet -o -H newc -R 0:0); }

# make_skeleton DIR: the directories and the users.
make_skeleton() {
    mkdir -p "$1"/{bin,dev,etc,lib,proc,root,run,sbin,sys,tmp,usr/{bin,lib,sbin}}
    chmod 1777 "$1/tmp"
    printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$1/etc/passwd"
    printf '%s\n' root:x:0: nogroup:x:65534: >"$1/etc/group"
}

debian_mirror() {
    update_lists
    # shellcheck disable=SC2016 # apt expands it
    foreign_apt apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# use_release NAME: from now on, packages come from that release of Debian.
use_release() {
    local mirror
    mirror=$(debian_mirror)
    echo "deb $mirror $1 main" >"$tmp/release.list"
    apt_options=(-o Dir::Etc::SourceList="$tmp/release.list" -o Dir::Etc::SourceParts=/dev/null)
    foreign_apt apt-get update
}

# download_kernel PACKAGE: fetches a kernel, or the one that a meta-package stands for.
download_kernel() {
    local package
    update_lists
    package=$(foreign_apt apt-cache depends "$1" | awk '/Depends: linux-image/ { print $2 }')
    (cd "$tmp" && foreign_apt apt-get download "${package:-$1}")
    mv "$tmp/${package:-$1}"_*.deb "$tmp/kernel.deb"
}

# make_job: puts the command and the copies under $tmp/run.
make_job() {
    local path
    mkdir -p "$tmp/run/job"
    for path in "${copies[@]}"; do
        cp -RH --preserve=mode -- "$path" "$tmp/run/job/" || die "cannot copy $path"
    done
    printf '%s\n' "$command" >"$tmp/run/command"
    install "$guests/init" "$tmp/run/init"
}

# boot EMULATOR ARGUMENT...: runs the guest from $tmp/initrd, and exits with the command's status.
# The console must be the character device "log".
boot() {
    local status=0 numa=()
    [[ ! ${flag[numa]} ]] || numa=(
        -object 'memory-backend-ram,id=m0,size=512M' -numa "node,memdev=m0,cpus=0-$((cpus / 2 - 1))"
        -object 'memory-backend-ram,id=m1,size=512M' -numa "node,memdev=m1,cpus=$((cpus / 2))-$((cpus - 1))")
    : >"$log"

    # The CPUs take turns on one host thread. In parallel, QEMU 7.2 can miss the kernel's patching
    # of its own code, and a counter that was just switched on then stays at 0. The emulator runs in
    # the background, so that a signal to this script also ends the guest.
    timeout -k 5 "${value[timeout]}" "$@" "${numa[@]}" -accel 'tcg,thread=single' -m 1024 \
        -nodefaults -display none -no-reboot -chardev "file,id=log,path=${log//,/,,}" \
        -initrd "$tmp/initrd" -append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests$append" \
        </dev/null 2>"$tmp/errors" &
    trap 'kill $! 2>/dev/null || true; rm -rf "$tmp"' EXIT
    wait $! || status=$?
    trap 'rm -rf "$tmp"' EXIT
    ((status != 124)) || { echo "guest-run: timed out after ${value[timeout]} s" >&2; exit 124; }
    status=$(sed -n 's/.*guest-run: status \([0-9]*\).*/\1/p' "$log")
    [[ $status ]] || die "the guest ended early:"$'\n'"$(cat "$tmp/errors"; tail -n 20 "$log")"
    exit "$status"
}
