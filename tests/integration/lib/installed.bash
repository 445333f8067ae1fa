# shellcheck shell=bash
# For the tests of a runa that has been installed, which load this after lib/helpers.

# with_secret RUNA...: runs a sandbox for which that runa has to find runa-http, and to start it. Nothing connects.
with_secret() {
	TOKEN=real-value run "$@" sandbox --secret name=TOKEN,host=site.test -c 'echo $TOKEN'
}

# assert_takes_secret RUNA...
assert_takes_secret() {
	with_secret "$@"
	assert_success && assert_line --regexp '^runa-secret-[0-9a-f]{32}$'
}
