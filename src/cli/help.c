#include "cli/help.h"

#include "api/host.h"
#include "base/list.h"
#include "cli/globals.h"

void help_print_overview(void)
{
	puts("NAME:\n   runa - sandbox and OCI runtime for code that AI agents write\n\n"
	     "USAGE:\n   runa [global options] command [command options] [arguments...]\n\nCOMMANDS:");
	for (const struct verb *const *verb = verbs; *verb; verb++)
		printf("   %-11s %s\n", (*verb)->name, (*verb)->summary);
	puts("\nGLOBAL OPTIONS:");
	options_print(stdout, &profile_options);
	options_print(stdout, &global_options);
	options_print(stdout, &help_option);
	puts("\nStart with runa check. For more, see runa COMMAND --help and man runa.");
}

void help_print_verb(const struct verb *verb)
{
	printf("NAME:\n   runa %s - %s\n\nUSAGE:\n   runa %s [command options] %s\n\nOPTIONS:\n", verb->name,
	       verb->summary, verb->name, verb->operands);
	FOR_EACH_ROW (group, verb->groups)
		if (group->count)
			options_print(stdout, group);
	if (verb->takes_profile)
		options_print(stdout, &profile_options);
	options_print(stdout, &help_option);
}

void help_print_version(struct oci_arena *arena)
{
	printf("runa version " RUNA_VERSION "\nspec: " OCI_VERSION "\nlibseccomp: %s\n",
	       api_libseccomp_version(arena));
}
