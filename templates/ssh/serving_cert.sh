# Makes the self-signed certificate that the kubelet would make as it starts, but
# with an elliptic key: its own two RSA keys take a tenth of a second or more.
serving_cert() {
	[ ! -e $L/pki/kubelet.crt ] && [ ! -e $L/pki/kubelet.key ] || return 0
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj "/CN=$NAME" \
		-addext "subjectAltName=DNS:$NAME" -keyout kubelet.key -out kubelet.crt 2>/dev/null || return 0
	mkdir -p $L/pki
	mv -Z kubelet.key kubelet.crt $L/pki
}
