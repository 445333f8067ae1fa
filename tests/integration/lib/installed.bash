# shellcheck shell=bash
# For the tests of a runa that has been installed, which load this after lib/helpers.

# with_secret RUNA...: runs a sandbox for which that runa has to find runa-http, and to start it. Nothing connects.
with_secret() {
	TOKEN=real-value run "$@" sandbox --secret name=TOKEN,host=site.test -c 'echo $TOKEN'
}

# Prints a policy whose profiles each need runa-http. Nothing connects under them, and the secret's file is not there.
inspected_policy() {
	cat <<-END
		{"version": 1, "default": "proxied", "profiles": {
			"proxied": {"allowHosts": ["site.test"], "upstreamProxy": "http://corp:hunter2@127.0.0.1:3128"},
			"ruled": {"allowUrls": ["GET https://site.test/"]},
			"keyed": {"secrets": [{"name": "TOKEN", "hosts": ["site.test"], "file": "$TEST_DIR/not-yet/token"}]}}}
	END
}

# assert_takes_secret RUNA...
assert_takes_secret() {
	with_secret "$@"
	assert_success && assert_line --regexp '^runa-secret-[0-9a-f]{32}$'
}
