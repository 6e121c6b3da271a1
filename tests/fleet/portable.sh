#!/bin/bash
# Usage: portable.sh PROGRAM BUILD-FOLDER WORLDS-FOLDER
# Makes the portable archive, and uses it as an ordinary user with nothing but the glibc of older distributions.
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/../cli/common.sh"
build=$2 worlds=$3
unset RDMACORE_TRIAGE_DATA
command -v micromamba >/dev/null || skip 'micromamba is not on the PATH'

# Unoptimised, which is quickest. Warnings would be what an old header lacks.
made=$build/portable-test
BUILD_DIR=$made "$root/scripts/portable" -DCMAKE_BUILD_TYPE=None -DTRIAGE_WERROR=ON >log || { cat log && exit 1; }
mkdir 'any folder' from-rpm
tar -xf "$made/rdmacore-triage-portable.tar.gz" -C 'any folder'
rpm2archive - <"$(echo "$made"/*.rpm)" | tar -xz -C from-rpm
expect 'the .rpm has the same files' "$(outcome diff -r 'any folder' from-rpm/usr)" '0 '
expect 'with the licences' "$(ls 'any folder'/share/doc/rdmacore-triage/licences)" '*elfutils*libiberty*libzydis*'
expect 'the recorder takes none of our libraries into a process' \
	"$(readelf -d 'any folder/lib/librdmacore-recorder.so' | grep -c 'R.*PATH' || true)" 0

portable="$scratch/any folder/bin/rdmacore-triage"
verdict() {
	"$@" --format json | jq -c '.verdict | [.class, .confidence, .object]'
}

for core in "$build"/cores/dpdk/shared-stripped-0x7b/secondary-pointer-into-nothing/core \
	"$build"/cores/aarch64-user/gcc-O2-pac-stripped/ah-destroyed-twice/core; do
	expect "the same report on ${core#"$build"/cores/}" \
		"$("$portable" "$core" --format json | diff - <("$program" "$core" --format json))" ''
done

as_user=()
((EUID)) || as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
chmod 755 .
for world in bullseye el8; do
	# A user of its own may be unable to enter the build folder, so all that it needs is copied.
	mkdir -p $world/{glibc,app,work,loaded}
	system=$worlds/$world/root
	cp "$system/lib64/ld-linux-x86-64.so.2" $world/glibc
	for library in libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libgcc_s.so.1; do
		cp "$(find "$system"/{lib64/,usr/lib/} -name $library -print -quit)" $world/glibc
	done
	cp -r 'any folder'/* $world
	patchelf --set-interpreter "$scratch/$world/glibc/ld-linux-x86-64.so.2" $world/bin/rdmacore-triage
	echo 'int main(void) { return *(volatile int *)8; }' | cc -x c - --sysroot="$system" -B"$system"/usr/lib{64,/x86_64-linux-gnu} \
		-Wl,--dynamic-linker="$scratch/$world/glibc/ld-linux-x86-64.so.2" -o $world/app/crasher
	fixture=$build/cores/$world/verbs-O2-stripped/ah-destroyed-twice/core
	"$program" bundle "$fixture" -o $world/fixture.bundle
	chmod -R a+rwX $world
	there=("${as_user[@]}" env -C "$world/work" LD_LIBRARY_PATH="$scratch/$world/glibc" LD_DEBUG=libs
		LD_DEBUG_OUTPUT="$scratch/$world/loaded/by" ../bin/rdmacore-triage)

	expect "$world: doctor" "$(outcome "${there[@]}" doctor)" '0 *usable core*limit*pattern*'
	expect "$world: run" "$(outcome "${there[@]}" run -o out -- ../app/crasher)" '139 *crasher*crashed: No RDMA fault*'
	expect "$world: a verdict on a bundle" "$(verdict "${there[@]}" ../fixture.bundle)" '?"use-after-free","confirmed"*'
	"${there[@]}" unpack ../fixture.bundle -o files >/dev/null
	for codec in zstd lz4 'xz -0' gzip; do
		$codec -c <"$fixture" >$world/core.packed
		expect "$world: a verdict on a core in $codec" "$(verdict "${there[@]}" ../core.packed --sysroot files/sysroot)" \
			'?"use-after-free","confirmed"*'
	done
	"${there[@]}" bundle ../core.packed --sysroot files/sysroot -o again.bundle
	expect "$world: bundle" "$(verdict "$program" $world/work/again.bundle)" '?"use-after-free","confirmed"*'
	expect "$world: the recorder loads" "$(outcome env LD_LIBRARY_PATH="$scratch/$world/glibc" \
		LD_PRELOAD="$scratch/$world/lib/librdmacore-recorder.so" $world/bin/rdmacore-triage --version)" '0 rdmacore-triage *'
	loaded=$(sed -n 's/.*calling init: //p' $world/loaded/* | sort -u)
	expect "$world: its own libraries were loaded" "$loaded" '*glibc/libc.so.6*'
	expect "$world: and none of this machine's" "$(grep -v "^$scratch/$world/" <<<"$loaded" || true)" ''
done

rm -r 'any folder/share'
expect 'without its data folder it says so' "$("$portable" "$fixture")" '*lacks its table of known issues*'
