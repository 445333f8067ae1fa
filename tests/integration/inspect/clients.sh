#!/bin/sh
# usage: clients.sh CLIENT...    prints CLIENT=ANSWERS. None has a setting of its own for TLS or a proxy.
# Each sends $TOKEN to api.test, and also fetches from other.test and system.test, which are not inspected.
# Node has its own roots in place of the system's, and so leaves out system.test.
export PATH=/usr/bin
cd "$(mktemp -d)" || exit
private=https://api.test/private pages='https://other.test/page https://system.test/page'

# shellcheck disable=SC2086
fetch() {
	case $1 in
	curl) curl -sS -H "Authorization: Bearer $TOKEN" $private --next -sS $pages ;;
	urllib | requests) python3 /net/fetch.py "$1" $private $pages ;;
	node) node --no-warnings /net/fetch.mjs $private https://other.test/page ;;
	go) /net/fetch-go $private $pages ;;
	java) java -Xmx64m -XX:TieredStopAtLevel=1 -cp /net Fetch $private $pages ;;
	git)
		git clone -q "https://user:$TOKEN@api.test/repo.git" && cd repo &&
			git -c user.name=test -c user.email=test@api.test commit -q --allow-empty -m "$TOKEN" &&
			git push -q origin "HEAD:refs/heads/$TOKEN" && echo authorized
		for host in other system; do git clone -q https://$host.test/public/repo.git $host && cat $host/page; done
		;;
	pip)
		# pip asks every index, and only warns of one that it cannot trust.
		set -- --index-url "https://user:$TOKEN@api.test/simple"
		for host in other system; do set -- "$@" --extra-index-url https://$host.test/public/simple; done
		python3 -m pip install -q --disable-pip-version-check --retries 0 --target lib "$@" page && cd lib && python3 -c 'import page'
		;;
	npm)
		# shellcheck disable=SC2016
		printf '%s\n' registry=https://api.test/npm/ '//api.test/npm/:_authToken=${TOKEN}' >.npmrc
		npm install --prefix . --no-audit --no-update-notifier --fetch-retries 0 @scope/page \
			other@https://other.test/public/npm/@scope/page/-/page-1.0.0.tgz >&2 && echo authorized && node -e 'require("other")'
		;;
	esac
}

for client; do echo "$client=$(fetch "$client" | paste -sd ' ')"; done
