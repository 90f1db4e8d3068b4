# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# The kernel's BPF selftests, or those of them that have the kernel patch itself.  Their
# own Makefile wants a built kernel, builds all or nothing, and takes half an hour.
# The file "unbuilt" names the tests that this kernel has and its compiler refuses.

wanted=(attach_probe bpf_gotox bpf_loop bpf_qdisc bpf_tcp_ca cgroup_link dummy_st_ops
	exceptions fentry_fexit fentry_test fexit_bpf2bpf fexit_sleep fexit_stress fexit_test
	flow_dissector_reattach for_each fsession_test get_func_args_test get_func_ip_test kfree_skb
	kprobe_multi_test kprobe_multi_testmod_test livepatch_trampoline lsm_cgroup missed
	modify_return module_attach module_fentry_shadow pro_epilogue raw_tp_test_run recursion
	recursive_attach subprogs subprogs_extable tailcalls test_lsm test_struct_ops_module
	test_struct_ops_multi_pages timer trace_ext tracing_multi tracing_struct tramp_prog_detach
	trampoline_count xdp_attach xdp_bpf2bpf xdp_link xdp_noinline)

install_packages clang llvm dwarves zlib1g-dev libcap-dev libssl-dev openssl python3 "$bpftool"
cp -a /usr/src/linux /tmp
linux=/tmp/linux out=/tmp/out
cd $linux/tools/testing/selftests/bpf || exit
mkdir -p $out/{libbpf,objects,include/prog_tests}

make -s -j"$JOBS" -C $linux/tools/lib/bpf OUTPUT=$out/libbpf/ DESTDIR=$out prefix= \
	EXTRA_CFLAGS='-O0 -w' $out/libbpf/libbpf.a install_headers
bpftool btf dump file $linux/vmlinux format c >$out/include/vmlinux.h
paths=(-I"$out/include" -I. -Ilibarena/include)

compile() {
	local old_names=()
	! grep -q -e -Dbpf_prog_load= Makefile ||
		old_names=(-Dbpf_prog_load=bpf_prog_test_load -Dbpf_load_program=bpf_test_load_program)
	gcc -w -std=gnu11 -D_GNU_SOURCE= "${old_names[@]}" "${paths[@]}" \
		-I$linux/tools/{include,include/uapi,lib} -idirafter $linux/tools/arch/x86/include \
		-c -o "$out/objects/${1##*/}.o" "$1"
}

# Tests load these from the current directory, by the older name or the newer.
compile_bpf() {
	local suffix=o
	! grep -q '\.bpf\.o' Makefile || suffix=bpf.o
	object=/mnt/$1.$suffix
	[ -e "$object" ] || clang -w -g -O2 -target bpf -mcpu=v3 -std=gnu11 -fms-extensions -fno-strict-aliasing \
		-D__TARGET_ARCH_x86 -DENABLE_ATOMICS_TESTS "${paths[@]}" -I$linux/tools/{include/uapi,include} \
		-idirafter /usr/include/x86_64-linux-gnu -c -o "$object" "progs/$1.c"
}

# Prints the objects that are linked to make a skeleton, for the few that have several.
pieces() {
	sed -n "s/^$1-deps := //p" Makefile
}

# skeleton NAME.skel.h, or NAME.lskel.h for a light one.
skeleton() {
	local name=${1%%.*} options=() piece objects=()
	for piece in $(pieces "$1" | grep . || echo "$name"); do
		compile_bpf "${piece%%.*}" || return
		objects+=("$object")
	done
	if ((${#objects[@]} > 1)); then
		object=$out/$name.bpf.o
		bpftool gen object "$object" "${objects[@]}" || return
	fi
	if [[ $1 = *.lskel.h ]]; then
		options=(-L name "${name}_lskel")
		! grep -q "^LSKELS_SIGNED.* $name.c" Makefile ||
			options+=(-S -k "$out/signing_key.pem" -i "$out/signing_key.der")
	elif [[ $object = *.bpf.o ]]; then
		options=(name "$name")
	fi
	bpftool gen skeleton "$object" "${options[@]}" >"$out/include/$1"
}

build_test() {
	local file
	while read -r file; do
		[[ -e progs/${file%%.*}.c || $(pieces "$file") ]] || continue
		case $file in
		*.h) skeleton "$file" ;;
		*) compile_bpf "${file%%.*}" ;;
		esac || return
	done < <(grep -oE '\w+\.(l?skel\.h|(bpf\.)?o)"' "prog_tests/$1.c" | tr -d '"' | sort -u)
	compile "prog_tests/$1.c"
}

# Prints what the runner must know of a test's file.
list_tests() {
	sed -nE 's/^void (serial_)?test_(\w+)\((void)?\).*/DEFINE_TEST(\2)/p' "prog_tests/$1.c"
}

# The module's types need the kernel's beside its headers, which older packages lack.
build_module() {
	local kdir resolver=$linux/tools/bpf/resolve_btfids
	kdir=$(echo /lib/modules/*/build)
	if [ ! -e "$kdir/vmlinux" ]; then
		make -s -j"$JOBS" -C $resolver EXTRA_CFLAGS=-w
		cp $linux/vmlinux "$kdir"
		set -- "$1" RESOLVE_BTFIDS=$resolver/resolve_btfids
	fi
	printf '%s\n' 'obj-m := bpf_testmod.o' "ccflags-y := -I$PWD/$1" >"$1/Kbuild"
	make -s -C "$kdir" "M=$PWD/$1" "${@:2}" modules
	strip -g -o /mnt/bpf_testmod.ko "$1/bpf_testmod.ko"
}

if grep -q verification_cert.h test_progs.c; then
	bash verify_sig_setup.sh genkey $out
	cat >$out/include/verification_cert.h <<-END
		unsigned char test_progs_verification_cert[] = { $(od -An -v -tu1 -w1 $out/signing_key.der | tr '\n' ,) };
		unsigned int test_progs_verification_cert_len = sizeof(test_progs_verification_cert);
	END
fi

touch $out/include/prog_tests/tests.h /mnt/unbuilt
for test in "${wanted[@]}"; do
	[ -e "prog_tests/$test.c" ] || continue
	if build_test "$test"; then
		list_tests "$test" >>$out/include/prog_tests/tests.h
	else
		echo "$test" >>/mnt/unbuilt
	fi
done
for file in test_progs.c test_loader.c test_stub.c disasm.c json_writer.c $linux/tools/lib/find_bit.c \
	{btf,cap,cgroup,disasm,jit_disasm,network,sysctl,testing,trace,unpriv}_helpers.c; do
	[ ! -e "$file" ] || compile "$file"
done
gcc -rdynamic -o /mnt/test_progs $out/objects/*.o $out/libbpf/libbpf.a -lelf -lz -lcap -lcrypto -lpthread

for directory in bpf_testmod test_kmods; do
	[ ! -d $directory ] || build_module $directory
done
