# shellcheck shell=bash
# Inspected hosts, loaded after lib/helpers and lib/sandbox. The sites are those of inspect/server.py, on the
# loopback of the file's own network namespace, and every name comes from the file's own /etc/hosts:
#
#   api.test, other.test   certified by CA, which the host does not trust; so are *.wild.test's a and b
#   system.test            certified by a root that is among the host's, in this mount namespace
#   bad.test               certified by nobody
#
# setup_file calls prepare_sites, and setup calls setup_test, be_caller and serve_sites. A test then sees:
#
#   NET       a copy of inspect/, for clients; a sandbox has it at /net
#   SITES     the servers' own files, never to be shared: among them CA, LOG, TOKEN_FILE and POLICY
#   VALUE     the token that the sites demand. It is not exported.

# shellcheck disable=SC2034
NET=/run/net SITES=/run/sites
CA=$SITES/ca.pem LOG=$SITES/log TOKEN_FILE=$SITES/token POLICY=$SITES/policy.json
REACH=(--allow-address 127.0.0.1 --upstream-ca "$CA")
SECRET=(--secret "name=TOKEN,host=api.test,file=$TOKEN_FILE")

# certify NAME CA|'' OPENSSL-OPTION...: makes NAME.pem and NAME.key in SITES, where the server looks for a TLS name's.
certify() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" \
		-keyout "$SITES/$1.key" -out "$SITES/$1.pem" ${2:+-CA "$SITES/$2.pem" -CAkey "$SITES/$2.key"} "${@:3}" 2>/dev/null
}

_make_certificates() {
	local root=(-addext 'keyUsage=critical,keyCertSign') leaf=(-addext basicConstraints=CA:FALSE -addext)
	certify ca '' "${root[@]}"
	certify system-ca '' "${root[@]}"
	certify server ca "${leaf[@]}" 'subjectAltName=DNS:api.test,DNS:other.test,DNS:*.wild.test'
	certify system.test system-ca "${leaf[@]}" subjectAltName=DNS:system.test
	certify bad.test '' "${leaf[@]}" subjectAltName=DNS:bad.test
	cat /etc/ssl/certs/ca-certificates.crt "$SITES/system-ca.pem" >"$SITES/roots.pem"
	mount --bind "$SITES/roots.pem" /etc/ssl/certs/ca-certificates.crt
}

_make_repositories() {
	git init -q -b main repo
	echo served >repo/page
	git -C repo add page
	git -C repo -c user.name=test -c user.email=test@api.test commit -qm page
	git clone -q --bare repo site/repo.git
	git clone -q --bare repo site/public/repo.git
}

_make_packages() {
	mkdir page-1.dist-info package
	echo 'print("served")' >page.py
	printf 'Metadata-Version: 2.1\nName: page\nVersion: 1\n' >page-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >page-1.dist-info/WHEEL
	: >page-1.dist-info/RECORD
	/usr/bin/python3 -m zipfile -c site/page-1-py3-none-any.whl page.py page-1.dist-info
	echo '{ "name": "@scope/page", "version": "1.0.0" }' >package/package.json
	echo 'console.log("served")' >package/index.js
	tar -czf site/page-1.0.0.tgz package
}

_make_policy() {
	cat >"$POLICY" <<-JSON
		{ "version": 1, "default": "inspected", "profiles": { "inspected": { "extends": "agent",
		  "secrets": [{ "name": "TOKEN", "hosts": ["api.test"], "file": "$TOKEN_FILE" }],
		  "allowHosts": ["other.test", "system.test"], "allowAddresses": ["127.0.0.1"], "upstreamCa": "$CA" } } }
	JSON
}

prepare_sites() {
	require program:{curl,git,openssl}
	unset SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE
	cp -r "$BATS_TEST_DIRNAME/inspect" "$NET"
	mkdir -p "$SITES/site"
	cd "$SITES" || return
	echo '127.0.0.1 localhost api.test other.test system.test bad.test a.wild.test b.wild.test' >hosts
	echo 'nameserver 127.0.0.1' >resolv.conf
	mount --bind hosts /etc/hosts
	mount --bind resolv.conf /etc/resolv.conf
	_make_certificates
	_make_repositories
	_make_packages
	_make_policy
	chmod -R a+rX "$NET" "$SITES"
}

# serve_sites [MODULE...]: with a new VALUE and an empty LOG. Each module of inspect/ adds its ROUTES.
serve_sites() {
	set_value "real-$SRANDOM-$SRANDOM-value"
	: >"$LOG"
	rm -f "$SITES/ready"
	background /usr/bin/python3 -B "$NET/server.py" "$SITES" "$@"
	wait_until test -e "$SITES/ready"
}

# set_value TEXT: replaces TOKEN_FILE in one step, for the sites and for runa.
set_value() {
	VALUE=$1
	echo "$VALUE" >"$TOKEN_FILE.new"
	mv "$TOKEN_FILE.new" "$TOKEN_FILE"
}

# net_sandbox OPTION...: one that can reach the sites that the options allow, as "${SECRET[@]}" does api.test.
net_sandbox() {
	sandbox --ro "$NET:/net" "${REACH[@]}" "$@"
}

# assert_logged TEXT, refute_logged TEXT: whether a site has received it. server.py shows the form of the log.
assert_logged() {
	file_contains "$LOG" "$1" || fail "the sites did not log: $1" "$(<"$LOG")"
}

refute_logged() {
	! file_contains "$LOG" "$1" || fail "the sites logged: $1" "$(<"$LOG")"
}
