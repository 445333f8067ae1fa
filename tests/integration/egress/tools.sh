#!/bin/sh
# usage: tools.sh CLIENT...    each fetches from site.test, with no proxy setting. The test's files are at /net.
export PATH=/usr/bin
cd /tmp || exit
url=https://site.test ca=/net/ca.pem

fetch() {
	case $1 in
	curl) curl -sS --cacert $ca $url/page ;;
	java) java -Xmx64m -XX:TieredStopAtLevel=1 -cp /net Fetch $ca $url/page ;;
	node) NODE_EXTRA_CA_CERTS=$ca node --no-warnings -e "fetch('$url/page').then(r => r.text()).then(console.log)" ;;
	git) GIT_SSL_CAINFO=$ca git clone -q $url/repo.git && cat repo/page ;;
	pip)
		python3 -m pip install -q --isolated --disable-pip-version-check --cert $ca --index-url $url/simple --target lib page
		cd lib && python3 -c 'import page'
		;;
	esac
}

for client; do echo "$client=$(fetch "$client")"; done
