# make test-arm64 cross-compiles all but runa-http with -Werror, and runs the unit tests under qemu-user.
test-arm64:
	+@tests/arm64/run

.PHONY: test-arm64
