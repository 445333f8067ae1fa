#!/usr/bin/env bats
# The names that the release offered: on its command line, and in libocispec.

BATS_TEST_TIMEOUT=180
load lib

# Prints each command, and each flag after its command, as --help lists them.
commands_and_flags() {
	local command
	for command in '' $("$RUNA" --help | sed -n '/^COMMANDS/,/^$/s/^   \([a-z]\+\).*/\1/p'); do
		echo "runa $command"
		"$RUNA" ${command:+"$command"} --help 2>&1 | grep -oP '^  (-., |    )--\S+' | grep -oP -- '-[^ ,]+' |
			sed "s/^/runa $command /"
	done | sort -u
}

@test "every command and flag is still there" {
	commands_and_flags >old
	grep -qx 'runa exec --timeout' old
	upgrade
	assert_equal "$(commands_and_flags | comm -23 old -)" ''
}

@test "features, check and events have every key" {
	start_container
	remember keys runa features
	remember keys runa check --format json
	remember keys runa events --stats "$ID"
	upgrade
	assert_same_answers
}

# with_new_library ARG...: compiles with this build's headers, and links its libocispec.
with_new_library() {
	# shellcheck disable=SC2086 # lists of words
	$RUNA_TEST_OCISPEC_CC -std=c11 -D_GNU_SOURCE -Werror=implicit-function-declaration "$@" $RUNA_TEST_OCISPEC_LIBS
}

# The program uses each name as the new headers declare it, and then repeats the release's declaration, which must agree.
@test "libocispec has every header, function and table, with the same type" {
	local headers=("$RUNA_TEST_RELEASE"/libocispec/include/ocispec/*.h) names
	sed -nE '/^(extern |[a-z].*\<oci_[a-z0-9_]+\()/ { :more; /;/! { N; b more }; p }' "${headers[@]}" >declarations
	mapfile -t names < <(grep -oP '\boci_\w+(?=[(;])' declarations | sort -u)
	assert_equal "${names[*]}" "$(nm --defined-only --extern-only --format=just-symbols \
		"$RUNA_TEST_RELEASE/build/libocispec.a" | grep -xFf <(grep -ohP '\boci_\w+(?=[(;])' "${headers[@]}") | sort -u | xargs)"
	assert_equal "${names[*]}" --partial oci_read
	{
		printf '#include "ocispec/%s"\n' "${headers[@]##*/}"
		echo "const void *used[] = { $(printf '&%s, ' "${names[@]}") };"
		cat declarations
		echo 'int main(void) { return 0; }'
	} >names.c
	with_new_library -o names names.c
	./names
}

# Its other program, test_ocispec_property.c, reaches into the library's private headers.
@test "the release's unit tests of libocispec pass on the new library" {
	cd "$RUNA_TEST_RELEASE"
	with_new_library -Isrc -o "$TEST_DIR/unit" tests/unit/test_ocispec_read.c src/base/*.c -lcmocka
	run "$TEST_DIR/unit"
	assert_success
	assert_line --regexp '^\[  PASSED  \] [1-9]'
}
