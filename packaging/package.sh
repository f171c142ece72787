#!/bin/sh
# Installs and packages joiner. The Makefile runs it from the repository's root,
# with one of probe, install, uninstall, deb and dist. See docs/install.md.
set -eu
umask 022
: "${VERSION:?run this through make}" "${PREFIX:?}" "${GO_LDFLAGS:?}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
native=$(go env GOHOSTARCH)
provider=terraform-provider-joiner

fail() {
	echo "$*" >&2
	exit 1
}

# Terraform passes over a pre-release unless it is asked for by name, so the
# provider has the three numbers alone. dpkg and rpm want a leading digit and no
# hyphen, and sort ~ before a release and + after it.
case $VERSION in *[!A-Za-z0-9.+-]*) fail "VERSION may hold only letters, digits and .+-" ;; esac
if release=$(expr "$VERSION" : 'v*\([0-9][0-9]*\.[0-9][0-9]*\.[0-9][0-9]*\)'); then
	package_version=$(echo "${VERSION#v}" | sed -E 's/^([0-9.]+)-([0-9]+-g|dirty)/\1+\2/; s/^([0-9.]+)-/\1~/' | tr - .)
else
	release=0.0.1
	package_version=$release~$(echo "$VERSION" | tr - .)
fi

# machine ARCH prints the name that compilers and rpm have for Go's ARCH.
machine() {
	case $1 in
	amd64) echo x86_64 ;;
	arm64) echo aarch64 ;;
	*) echo "$1" ;;
	esac
}

# compiler ARCH prints the C compiler for Linux on ARCH.
compiler() {
	if [ "$(go env GOHOSTOS)/$native" = "linux/$1" ]; then
		go env CC
	else
		echo "$(machine "$1")-linux-gnu-gcc"
	fi
}

# build_probe ARCH DIR [FLAG]...
build_probe() (
	CC=$(compiler "$1")
	export CC GOOS=linux GOARCH="$1" CGO_ENABLED=1 CGO_CFLAGS='-O2 -w'
	out=$2/joiner-nvml-$1
	shift 2
	go build "$@" -ldflags '-s -w -extldflags=-Wl,-z,lazy' -o "$out" ./cmd/joiner-nvml
)

# check_glibc FILE holds a probe to the glibc of RHEL 9, the oldest that nodes have.
check_glibc() {
	needs=$(readelf -V "$1" | sed -n 's/.*Name: GLIBC_2\.\([0-9]*\).*/\1/p' | sort -n | tail -n 1)
	[ "$needs" -le 34 ] || fail "${1##*/} needs glibc 2.$needs, not 2.34; build on an older system, such as Debian 12"
}

# make_share fills $work/share, which is laid out like /usr/share.
make_share() {
	go run -ldflags "$GO_LDFLAGS" ./internal/dist "$work/share"
	doc=$work/share/doc/joiner
	mkdir -p "$doc"
	# By kind, so that the state of an example that someone has run stays behind.
	find examples -name '.*' -prune -o \( -name '*.yaml' -o -name '*.tf' -o -name ca.crt \) -print |
		tar -cf - -T - | tar -C "$doc" -xf -
	cp -R LICENSE README.md CHANGELOG.md CONTRIBUTING.md joiner.schema.json docs "$doc"
	sh packaging/notices.sh >"$doc/THIRD_PARTY_NOTICES"
	chmod -R u=rwX,go=rX "$work/share"
}

# lay_out PREFIX PROGRAM... keeps the probes beside joiner, and off the PATH.
lay_out() {
	to=$1
	shift
	mkdir -p "$to/bin" "$to/lib/joiner" "$to/share"
	install -m 755 "$@" "$to/lib/joiner"
	ln -sf ../lib/joiner/joiner "$to/bin/joiner"
	# File by file, since cp -R refuses a folder that is a link, as share/man may be.
	(cd "$work/share" && find . -type f) | while read -r file; do
		mkdir -p "$to/share/${file%/*}"
		install -m 644 "$work/share/$file" "$to/share/$file"
	done
}

# make_root PROGRAM... fills $work/root with what a deb or an rpm holds.
make_root() {
	rm -rf "$work/root"
	lay_out "$work/root/usr" "$@"
	gzip -9n "$work"/root/usr/share/man/man1/*
}

# pack_rpm ARCH FILE packs $work/root.
pack_rpm() {
	rpmbuild --quiet -bb --target "$(machine "$1")-linux" --define "_topdir $work/rpm" \
		--define "joiner_version $package_version" --define "joiner_root $work/root" packaging/joiner.spec
	mv "$work"/rpm/RPMS/*/*.rpm "$2"
}

# pack_deb ARCH FILE packs $work/root, after moving files to where Debian has them.
pack_deb() {
	share=$work/root/usr/share
	mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
	ln -s LICENSE "$share/doc/joiner/copyright"
	mkdir "$work/root/DEBIAN"
	sed "s/@VERSION@/$package_version/; s/@ARCH@/$1/; s/@SIZE@/$(du -sk "$work/root" | cut -f 1)/" \
		packaging/control >"$work/root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$work/root" "$2" >/dev/null
}

# plugin_dir prints a folder that Terraform and OpenTofu both search. Only on
# Linux do they look under /usr and /usr/local.
plugin_dir() {
	case $(go env GOOS):$PREFIX:${DESTDIR:+staged} in
	linux:/usr: | linux:/usr/local: | *:staged) echo "$PREFIX/share/terraform/plugins" ;;
	*) echo "$HOME/.terraform.d/plugins" ;;
	esac
}

install_all() {
	mkdir "$work/bin"
	cp bin/joiner "$work/bin"
	for arch in amd64 arm64; do
		cc=$(compiler $arch)
		if ! { command -v "${cc%% *}" >/dev/null && build_probe $arch "$work/bin"; }; then
			echo "no NVML probe for $arch, which needs $cc; joiner will ask nvidia-smi on such hosts" >&2
		fi
	done
	make_share
	lay_out "${DESTDIR:-}$PREFIX" "$work"/bin/*
	plugin=${DESTDIR:-}${PLUGINDIR:-$(plugin_dir)}/joiner.local/joiner/joiner/$release/$(go env GOOS)_$(go env GOARCH)
	mkdir -p "$plugin"
	install -m 755 "bin/$provider" "$plugin/${provider}_v$release"
	echo "installed ${DESTDIR:-}$PREFIX/bin/joiner, and the provider in $plugin"
}

uninstall_all() {
	to=${DESTDIR:-}$PREFIX
	make_share
	(cd "$work/share" && find . -type f) | while read -r file; do rm -f "$to/share/$file"; done
	rm -rf "$to/bin/joiner" "$to/lib/joiner" "$to/share/joiner" "$to/share/doc/joiner" "${DESTDIR:-}${PLUGINDIR:-$(plugin_dir)}/joiner.local"
}

# dist_for OS ARCH
dist_for() {
	name=joiner_${VERSION#v}_$1_$2
	dir=$work/$name
	exe=$(GOOS=$1 go env GOEXE)
	mkdir "$dir"
	GOOS=$1 GOARCH=$2 go build -trimpath -ldflags "$GO_LDFLAGS" -o "$dir/" ./cmd/joiner "./cmd/$provider"
	cp "$work"/joiner-nvml-* LICENSE "$work/share/doc/joiner/THIRD_PARTY_NOTICES" "$dir"
	cp -R "$work/share" "$dir"

	mv "$dir/$provider$exe" "$dir/${provider}_v$release$exe"
	(cd "$dir" && zip -qX "$dist/${provider}_${release}_$1_$2.zip" "$provider"_* LICENSE THIRD_PARTY_NOTICES && rm "$provider"_*)
	if [ "$1" = windows ]; then
		(cd "$work" && zip -qrX "$dist/$name.zip" "$name")
	else
		tar -C "$work" --owner 0 --group 0 --numeric-owner --sort name -czf "$dist/$name.tar.gz" "$name"
	fi
	if [ "$1" = linux ]; then
		make_root "$dir"/joiner*
		pack_rpm "$2" "$dist/$name.rpm"
		pack_deb "$2" "$dist/$name.deb"
	fi
}

dist_all() {
	for tool in "$(compiler amd64)" "$(compiler arm64)" readelf zip dpkg-deb rpmbuild; do
		command -v "${tool%% *}" >/dev/null || fail "make dist needs $tool; see docs/install.md"
	done
	[ "$VERSION" != unknown ] || fail "git cannot tell the version here; run make dist VERSION=v1.2.3"
	dist=$PWD/dist
	rm -rf "$dist"
	mkdir "$dist"
	for arch in amd64 arm64; do
		build_probe $arch "$work" -trimpath
		check_glibc "$work/joiner-nvml-$arch"
	done
	make_share
	for target in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64; do
		echo "$target"
		dist_for "${target%/*}" "${target#*/}"
	done
	(cd "$dist" && sha256sum -- *) >"$work/SHA256SUMS"
	mv "$work/SHA256SUMS" "$dist"
}

case ${1:-} in
probe) build_probe "$(go env GOARCH)" bin ;;
install) install_all ;;
uninstall) uninstall_all ;;
deb)
	make_share
	make_root bin/joiner "bin/joiner-nvml-$native"
	pack_deb "$native" bin/joiner.deb
	;;
dist) dist_all ;;
*) fail "usage: $0 probe|install|uninstall|deb|dist" ;;
esac
