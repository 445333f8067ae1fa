#!/usr/bin/env bats
# bats file_tags=host-only
# The flags, policy keys and annotations for secrets, URL rules and denials. Nothing here makes a connection.

load lib/helpers

use_granting_policy() {
	cat >policy.json <<-JSON
		{ "version": 1, "default": "mine", "profiles": { "mine": {
		  "allowHosts": ["git.test", "*.pkg.test"], "denyHosts": ["bad.pkg.test"], "allowUrls": ["GET https://git.test/team/*"],
		  "upstreamProxy": "http://me:hunter2@proxy.test:3128", "upstreamCa": "/etc/ca.pem", "allowEch": true,
		  "secrets": [{ "name": "API", "hosts": ["api.test"], "file": "/etc/api" }, { "name": "GIT", "hosts": ["git.test"] }] } } }
	JSON
	chmod 644 policy.json
	RUNA_FLAGS+=(--policy "$PWD/policy.json")
}

# refused TEXT OPTION...: the sandbox does not start, and its error has TEXT but not the credential.
refused() {
	run runa sandbox "${@:2}" -c 'echo started'
	assert_failure 125
	assert_output --partial "$1"
	refute_output --partial started
	refute_output --partial hunter2
	refute_output --partial Hunter2
}

drifts() {
	! runa verify "$ID" >/dev/null
}

@test "a credential in the wrong place is refused, and not repeated" {
	refused '--secret: it takes only name=' --secret TOKEN=hunter2
	refused '--secret: it takes only name=' --secret name=TOKEN,host=api.test,value=hunter2
	refused '--secret: it takes only name=' -c : --secret TOKEN hunter2
	refused 'the secret is not set' --secret name=ghp_Hunter2,host=api.test
	refused 'UNSET_TOKEN is not set' --secret name=UNSET_TOKEN,host=api.test
	refused 'find the file of TOKEN' --secret name=TOKEN,host=api.test,file=hunter2
	refused '--upstream-proxy: only a plain HTTP proxy' --allow-host a.test --upstream-proxy socks5://me:hunter2@proxy.test
	refused '--allow-url: a rule' --allow-url 'GET https://me:hunter2@a.test/*'
}

@test "a secret's name is its own" {
	export TOKEN=hunter2
	local secret=(--secret 'name=TOKEN,host=api.test')
	echo TOKEN=hunter2 >variables
	refused '--env: TOKEN is a secret' "${secret[@]}" --env TOKEN
	refused 'variables: TOKEN is a secret' "${secret[@]}" --env-file variables
	refused 'TOKEN is given twice' "${secret[@]}" "${secret[@]}"
	refused 'PATH is a variable that runa sets' --secret name=PATH,host=api.test
	LANG=hunter2 refused 'LANG is named like a variable that runa sets' --secret name=LANG,host=api.test
	refused 'would load code' --secret name=NODE_OPTIONS,host=api.test
}

@test "a flag that could have no effect is refused" {
	local flag
	export TOKEN=hunter2
	for flag in --upstream-proxy=http://proxy.test --upstream-ca=ca.pem --allow-ech --deny-host=a.test; do
		refused "${flag%%=*} only" "$flag"
	done
	for flag in '--secret=name=TOKEN,host=api.test' '--allow-url=GET https://a.test/*' --host-port=80 --deny-host=a.test; do
		refused 'profile strict denies' --profile strict "$flag"
		refused "${flag%%=*}: " --waive network "$flag"
	done
	for flag in --allow-host=api.test '--secret=name=TOKEN,host=api.test' '--allow-url=GET https://api.test/*'; do
		refused "${flag%%=*}: api.test is also denied" "$flag" --deny-host '*.test'
	done
	runa sandbox --allow-host a.test --deny-host a.test:22 -c :
	echo '{"version": 1, "default": "p", "profiles": {"p": {"allowHosts": ["a.test"], "denyHosts": ["b.test"]}}}' >policy.json
	refused '--allow-host: b.test is also denied' --policy policy.json --allow-host b.test
	runa sandbox --policy policy.json --deny-host a.test -c :
	refused 'taken inside by the allowed host a.test' --allow-url 'GET https://a.test:8443/*' --publish 8000:8443
	refused 'taken inside by --host-port' --host-port 5432 --publish 8000:5432
}

@test "an upstream CA that the sandbox could replace is refused" {
	mkdir ws
	touch ws/ca.pem
	refused "the container could replace the upstream CA $PWD/ws/ca.pem" --allow-host a.test --workspace ws --upstream-ca ws/ca.pem
}

@test "an option file takes the flags, with a rule quoted or not" {
	echo hunter2 >token
	cat >options <<-'OPTIONS'
		--secret name=TOKEN,host=*.api.test:8441,file=~/token
		--allow-url GET,POST https://a.test:8442/*   # a comment
		--allow-url '* https://b.test:8443/*'
		--allow-host *
		--deny-host c.test
		--upstream-proxy http://me:hunter2@proxy.test:3128
		--allow-ech
	OPTIONS
	HOME=$PWD refused 'the allowed host *.api.test;' --options options --publish 8000:8441
	HOME=$PWD refused 'the allowed host a.test;' --options options --publish 8000:8442
	HOME=$PWD refused 'the allowed host b.test;' --options options --publish 8000:8443
}

@test "explain shows what the profile grants, without the proxy's password" {
	use_granting_policy
	run runa explain
	assert_success
	assert_line 'Allowed hosts: git.test, *.pkg.test'
	assert_line 'Secret: API for api.test, from /etc/api'
	assert_line "Secret: GIT for git.test, from runa's own variable"
	assert_line 'URL rule: GET https://git.test/team/*'
	assert_line 'Denied hosts: bad.pkg.test'
	assert_line 'Upstream proxy: http://proxy.test:3128'
	run runa explain --format json
	refute_output --partial hunter2
	assert_json '.secrets[0] == {name: "API", hosts: ["api.test"], file: "/etc/api"}, .allowEch, .upstreamCa == "/etc/ca.pem"'
	run runa explain --format json --profile agent
	assert_json 'keys == ["changes", "profile", "reason", "refused", "shares", "waived"]'
}

@test "annotations pick from those, and a host that loses its rules is denied" {
	use_granting_policy
	edit_config '.annotations += {"io.runa.secrets": "GIT", "io.runa.allow-urls": ""}'
	run runa explain --format json
	assert_json '[.secrets[].name] == ["GIT"], .allowUrls == null, .denyHosts == ["bad.pkg.test", "git.test"]'

	edit_config '.annotations["io.runa.allow-urls"] = "POST https://git.test/team/*"'
	run runa create "$ID"
	assert_error 'an annotation can only tighten'

	edit_config '.annotations = {"io.runa.allow-hosts": "a.pkg.test"}'
	run runa explain --format json
	assert_json '.allowHosts == ["a.pkg.test"]'

	edit_config '.annotations = {"io.runa.allow-hosts": ""}'
	run runa explain --format json
	assert_json '.secrets == null, .allowUrls == null'

	edit_config '.annotations = {"io.kubernetes.cri.container-type": "sandbox"}'
	run runa explain --format json
	assert_json '.secrets == null, .upstreamProxy == null'
}

@test "exec cannot set a secret's name, and verify sees the end of runa-http" {
	echo hunter2-value >token
	runa sandbox --detach --name "$ID" --secret name=TOKEN,host=api.test,file=token \
		--upstream-proxy http://me:hunter2@proxy.test:3128
	run runa exec --env TOKEN=hunter2 "$ID" true
	assert_failure 125
	assert_output --partial '--env: TOKEN is a secret'
	refute grep -rqs hunter2 "$STATE_ROOT"

	run runa verify "$ID"
	assert_success
	assert_line --regexp '^network +ok .*runa-http runs'
	kill -KILL "$(jq .inspector.pid "$STATE_ROOT/$ID/state.json")"
	wait_until drifts
	run runa verify "$ID"
	assert_line --partial 'runa-http has ended'
}
