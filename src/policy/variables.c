#include "policy/variables.h"

#include <fnmatch.h>
#include <string.h>

#include "base/list.h"

#define MAX_PATTERN 32

/* Patterns, a row for each loader. */
static const char *const loaders[] = {
	"LD_* GCONV_PATH GLIBC_TUNABLES OPENSSL_CONF OPENSSL_ENGINES OPENSSL_MODULES",
	"BASH_ENV BASH_FUNC_* BASHOPTS ENV PROMPT_COMMAND PS4 SHELLOPTS ZDOTDIR",
	"PYTHONHOME PYTHONPATH PYTHONPLATLIBDIR PYTHONPYCACHEPREFIX PYTHONSTARTUP PYTHONUSERBASE",
	"NODE_OPTIONS NODE_REPL_EXTERNAL_MODULE",
	"PERL5DB PERL5LIB PERL5OPT PERLLIB",
	"RUBYLIB RUBYOPT",
	"JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS",
	"DOTNET_STARTUP_HOOKS LUA_INIT* PHPRC PHP_INI_SCAN_DIR R_PROFILE*",
};

static const char *const reserved[] = {
	"PATH HOME TMPDIR NODE_PATH TERM",
	"SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO",
	"CARGO_HTTP_CAINFO PIP_CERT AWS_CA_BUNDLE NIX_SSL_CERT_FILE HTTPLIB2_CA_CERTS DENO_CERT",
	"GRPC_DEFAULT_SSL_ROOTS_* RUNA_ORIGINAL_*",
};

static bool row_matches(const char *row, const char *name)
{
	for (size_t length; *row; row += length + (row[length] == ' ')) {
		char pattern[MAX_PATTERN] = "";

		length = strcspn(row, " ");
		if (*row == *name && length < sizeof(pattern) &&
		    fnmatch(memcpy(pattern, row, length), name, 0) == 0)
			return true;
	}
	return false;
}

bool variable_loads_code(const char *name)
{
	FOR_EACH_ROW (row, loaders)
		if (row_matches(*row, name))
			return true;
	return false;
}

bool variable_is_reserved(const char *name)
{
	FOR_EACH_ROW (row, reserved)
		if (row_matches(*row, name))
			return true;
	return false;
}
