# promtool checks the example alert rules, and what /metrics serves. Debian's
# package is unpacked and not installed, since installing it starts a server.
unpack_promtool() (
	mkdir -p "$cache/promtool"
	cd "$cache/promtool"
	apt-get download -qq prometheus
	dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x -C "$cache/bin" --strip-components=3 ./usr/bin/promtool
	rm -r "$cache/promtool"
)
once promtool 1 unpack_promtool
