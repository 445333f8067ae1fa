#include "policy_support.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>

#define FIXTURES "tests/fixtures/engine-configs/"

/* A row is judged on one text: the error or "accepted", then the config, then the demands. */
struct row {
	const char *profile, *waive;
	const char *process, *mounts, *linux_; /* members, or items, to add to a minimal config */
	const char *expected;
};

static const char *or_else(const char *text, const char *fallback)
{
	return text ? text : fallback;
}

static struct oci_config *config_of(struct oci_arena *arena, const struct row *row)
{
	const char *process = or_else(row->process, "'terminal':false");
	const char *user = strstr(process, "'user'") ? "" : "'user':{'uid':0,'gid':0},";

	return parse_quoted(
		arena, &oci_config_type,
		mem_format(
			arena,
			"{'ociVersion':'1.3.0','root':{'path':'/r'},'process':{'cwd':'/','args':['sh'],%s%s},'mounts':[%s],'linux':{%s}}",
			user, process, or_else(row->mounts, ""), or_else(row->linux_, "")));
}

static const char *outcome(struct tightening *t, struct oci_config *config)
{
	struct profile_extras extras = { 0 };
	struct error err = { 0 };
	int result = tighten_config(t, config, &extras, &err);

	return mem_format(t->arena, "%s %s demands=%s", result < 0 ? err.message : "accepted",
	                  document_text(t->arena, &oci_config_type, config, NULL),
	                  document_text(t->arena, &profile_extras_type, &extras, NULL));
}

static void check_rows(const struct row *rows, size_t count)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		autoarena struct oci_arena arena = { 0 };
		struct tightening t = tightening_for(&arena, row->profile, row->waive);
		const char *text = outcome(&t, config_of(&arena, row));

		expect_parts(&arena, text, row->expected);
		if (!strstr(row->expected, "refuses"))
			expect_parts(&arena, text, "accepted");
	}
}

#define POD_NAMESPACES                                                                                       \
	"'namespaces':[{'type':'network','path':'/n'},{'type':'pid','path':'/p'},{'type':'ipc','path':'/i'},{'type':'uts','path':'/u'},{'type':'mount','path':'/m'},{'type':'cgroup','path':'/c'}]"

static void network_and_namespaces(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent",
		  .expected =
		          "{'type':'network'}|{'type':'mount'}|{'type':'pid'}|{'type':'ipc'}|{'type':'uts'}|{'type':'cgroup'}|!'type':'user'" },
		{ "agent", .linux_ = POD_NAMESPACES, .expected = "!'/n'|!'/m'|!'/c'|'/p'|'/i'|'/u'" },
		{ "agent", "network", .linux_ = POD_NAMESPACES, .expected = "'/n'|!'/m'" },
		{ "agent", "network", .expected = "!'network'" },
		{ "agent", "namespaces",
		  .expected = "{'type':'network'}|{'type':'mount'}|!'pid'|!'ipc'|!'uts'|!'cgroup'" },
		{ "agent", "namespaces,mounts,readonly", .linux_ = POD_NAMESPACES, .expected = "'/m'|'/c'" },
		{ "sidecar", .linux_ = POD_NAMESPACES, .expected = "'/n'|'/p'" },
		{ "sidecar", .expected = "{'type':'network'}" },
		{ "sidecar", "network", .expected = "!'network'" },
		{ "agent", .linux_ = "'netDevices':{'eth1':{}}",
		  .expected = "refuses linux.netDevices|eth1|--waive network" },
		{ "none", .linux_ = "'netDevices':{'eth1':{}}", .expected = "'eth1'" },
		{ "agent", .linux_ = "'sysctl':{'net.ipv4.ping_group_range':'0 0'}",
		  .expected = "ping_group_range" },
	};
	check_rows(rows, ARRAY_LEN(rows));
}

#define USERNS(map) "'namespaces':[{'type':'user'}],'uidMappings':[" map "],'gidMappings':[" map "]"
#define RANGE(inside, outside, size) "{'containerID':" #inside ",'hostID':" #outside ",'size':" #size "}"

static void user(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent", .process = "'user':{'uid':0,'gid':0,'additionalGids':[0,10,0]}",
		  .expected =
		          "'uid':1001,'gid':1001|'additionalGids':[10]|'HOME=/home/runa'|'home':'/home/runa'|'mode=700','uid=1001','gid=1001','size=268435456'" },
		{ "agent", .process = "'user':{'uid':7,'gid':0}",
		  .expected = "'uid':7,'gid':1001|!/home/runa" },
		{ "agent", .process = "'user':{'uid':1001,'gid':5}",
		  .expected = "'home':'/home/runa'|'gid=5'|!HOME=" },
		{ "agent", .process = "'env':['HOME=/root']", .expected = "['HOME=/home/runa']" },
		{ "agent", .process = "'env':['HOME=/']", .expected = "['HOME=/home/runa']" },
		{ "agent", .process = "'env':['HOME=/workspace']", .expected = "['HOME=/workspace']" },
		{ "agent", .process = "'user':{'uid':4294967295,'gid':1}",
		  .expected = "refuses process.user.uid" },
		{ "agent", "user", .expected = "'uid':0,'gid':0|!/home/runa" },
		{ "sidecar", .expected = "'uid':0,'gid':0" },
		{ "agent", .linux_ = USERNS(RANGE(0, 100000, 65536)),
		  .expected = "'uid':0,'gid':0|!/home/runa|'HOME=/tmp'" },
		{ "agent", .linux_ = USERNS(RANGE(0, 100000, 65536)),
		  .mounts = "{'destination':'/root','type':'tmpfs'}", .expected = "'uid':0,'gid':0|!HOME=" },
		{ "agent", .linux_ = USERNS(RANGE(0, 0, 65536)), .expected = "'uid':1001,'gid':1001" },
		{ "agent", .linux_ = USERNS(RANGE(0, 0, 1)),
		  .expected = "refuses process.user.uid|map one of them" },
		{ "agent", .process = "'user':{'uid':5,'gid':6,'additionalGids':[0,5]}",
		  .linux_ = USERNS(RANGE(5, 0, 2000) "," RANGE(0, 9000, 1)),
		  .expected = "'uid':1001,'gid':6|'additionalGids':[0]" },
		{ "agent", .process = "'user':{'uid':1001,'gid':1002}", .linux_ = USERNS(RANGE(1001, 0, 2)),
		  .expected = "refuses process.user.uid" },
		{ "agent", .linux_ = "'namespaces':[{'type':'user','path':'/proc/self/ns/user'}]",
		  .expected = "'uid':1001,'gid':1001" },
		/* Mappings mean nothing without the namespace. */
		{ "agent", .linux_ = "'uidMappings':[" RANGE(0, 100000, 65536) "]",
		  .expected = "'uid':1001" },
	};
	check_rows(rows, ARRAY_LEN(rows));
}

static void root_inside_the_runtimes_user_namespace_stays(void **state)
{
	(void)state;
	autoarena struct oci_arena arena = { 0 };
	struct tightening t = tightening_for(&arena, "agent", NULL);
	struct oci_id_mapping rootless[] = { { 0, 1000, 1 }, { 1, 100000, 65536 } },
			      identity[] = { { 0, 0, 65536 } };

	t.host = &(struct host_facts){ { rootless, 2 }, { rootless, 2 } };
	expect_parts(&arena, outcome(&t, config_of(&arena, &(struct row){ 0 })), "accepted|'uid':0,'gid':0");
	expect_parts(&arena,
	             outcome(&t, config_of(&arena, &(struct row){ .linux_ = USERNS(RANGE(0, 0, 1)) })),
	             "accepted|'uid':0,'gid':0");
	t.host = &(struct host_facts){ { identity, 1 }, { identity, 1 } };
	expect_parts(&arena, outcome(&t, config_of(&arena, &(struct row){ 0 })),
	             "accepted|'uid':1001,'gid':1001");
}

#define TWO_CAPS "['CAP_SYS_ADMIN','CAP_NET_RAW']"
#define CAPS                                                                                                 \
	"'capabilities':{'bounding':" TWO_CAPS ",'effective':" TWO_CAPS ",'inheritable':" TWO_CAPS           \
	",'permitted':" TWO_CAPS ",'ambient':" TWO_CAPS "}"

static void privileges(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent", .process = CAPS, .expected = "!CAP_|'noNewPrivileges':true" },
		{ "agent", .expected = "'bounding':[]|'ambient':[]" },
		{ "sidecar", .process = CAPS,
		  .expected = "'bounding':['CAP_SYS_ADMIN']|!CAP_NET_RAW|!CAP_CHOWN" },
		{ "agent", "capabilities", CAPS,
		  .expected = "'ambient':" TWO_CAPS "|'noNewPrivileges':true" },
		{ "agent", "no-new-privileges", .expected = "!noNewPrivileges" },
	};
	check_rows(rows, ARRAY_LEN(rows));
}

#define BIND(from, to, options)                                                                              \
	"{'destination':'" to "','source':'" from "','type':'bind','options':[" options "]}"
#define FS(type, to, options)                                                                                \
	"{'destination':'" to "','source':'x','type':'" type "','options':[" options "]}"

static void readonly_and_scratch(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent", .expected = "'readonly':true|'noexec','mode=1777','size=268435456'" },
		{ "strict", .expected = "'noexec','mode=1777','size=33554432'" },
		{ "agent", "user", .mounts = FS("tmpfs", "//tmp/", "'exec'"),
		  .expected = "'exec'|!noexec|!mode=1777" },
		{ "strict", "user", .mounts = FS("tmpfs", "/tmp", "'exec'"), .expected = "!'exec'|'noexec'" },
		{ "strict", "user,mounts", .mounts = BIND("/a", "/tmp", "'rbind','rexec'"),
		  .expected = "['rbind','rnoexec']" },
		{ "agent", "readonly",
		  .expected = "!'readonly'|!mode=1777|'writable':['/dev','/home/runa','/tmp']" },
		{ "agent",
		  .mounts = BIND("/dev/shm", "/dev/shm", "") "," BIND("/dev/mqueue", "/dev/mqueue", "'ro'"),
		  .expected = "!bind|size=65536k|'mqueue','options':['nosuid','noexec','nodev','ro']" },
		{ "agent", "namespaces", .mounts = BIND("/dev/shm", "/dev/shm", ""),
		  .expected = "'source':'/dev/shm'" },
		{ "agent", .mounts = BIND("/pod/shm", "/dev/shm", ""), .expected = "'source':'/pod/shm'" },
		{ "agent", .mounts = BIND("/a", "/home/runa", ""),
		  .expected = "!mode=700|'home':'/home/runa'" },
		{ "agent", .mounts = BIND("/a", "/home", "'ro'"),
		  .expected = "!/home/runa|'HOME=/tmp'|'home':'/tmp'" },
		/* The order of the list is the order of the mounts. */
		{ "agent",
		  .mounts = BIND("/a", "/tmp/a", "") "," BIND("/b", "/home", "") "," BIND(
			  "/c", "/home/runa/c", "") "," BIND("/d", "/tmpfoo", ""),
		  .expected =
		          "'writable':['/dev','/tmp','/tmp/a','/home','/home/runa','/home/runa/c','/tmpfoo']" },
		{ "agent", .mounts = BIND("/a", "/home/runa", "") "," BIND("/b", "/home", ""),
		  .expected = "'/home','/tmp','/home/runa']|mode=700" },
	};
	check_rows(rows, ARRAY_LEN(rows));
}

static void mounts(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent", .mounts = BIND("/a", "/a", "'rbind','suid','rdev','rsuid','nosuid'"),
		  .expected = "['rbind','nosuid','rnosuid','rnodev']" },
		{ "agent", .mounts = BIND("/a", "/a", "'nosuid','rsuid','dev'"),
		  .expected = "!'rsuid'|!'dev'|'nodev'" },
		{ "agent", .mounts = FS("none", "/a", "'bind','rshared'"),
		  .linux_ = "'rootfsPropagation':'shared'",
		  .expected = "!shared|'rslave'|'rootfsPropagation':'slave'" },
		{ "agent", .mounts = FS("tmpfs", "/dev", "") "," FS("tmpfs", "/run", "'dev'"),
		  .expected = "['nosuid']|['nosuid','nodev']" },
		{ "agent",
		  .mounts = FS("sysfs", "/sys", "'ro','rrw'") "," FS("cgroup2", "/c",
		                                                     "'rw'") "," FS("proc", "/proc", ""),
		  .expected = "!rw'|'options':['ro']|'writable':['/dev','/proc','/tmp'" },
		{ "agent", "mounts", .mounts = FS("sysfs", "/sys", "'rw'") "," FS("overlay", "/o", ""),
		  .expected = "['rw']|'writable':['/dev','/o',|!/proc/kcore" },
		{ "agent",
		  .mounts = BIND("/sys", "/sys", "'rbind'") "," BIND("/sys/fs/cgroup", "/sys/fs/cgroup",
		                                                     "'rbind'"),
		  .expected = "'type':'sysfs'|'type':'cgroup'|!bind" },
		{ "agent", "network", .mounts = BIND("/sys", "/sys", "'rbind'"), .expected = "!sysfs|'rro'" },
		{ "agent",
		  .mounts = BIND("/t", "/var/run/secrets/kubernetes.io/serviceaccount/",
		                 "") "," BIND("/t", "/run/secrets/kubernetes.io/serviceaccount/token", ""),
		  .expected = "!serviceaccount" },
		{ "agent", .linux_ = "'maskedPaths':['/mine']",
		  .expected = "'maskedPaths':['/mine',|'/proc/kcore'|'/sys/firmware'|'/proc/sysrq-trigger'" },
		{ "agent", .mounts = FS("tmpfs", "/a", "") "," FS("overlay", "/o", ""),
		  .expected = "refuses mounts[1]|overlay|--waive mounts" },
		{ "agent", .mounts = FS("devtmpfs", "/dev", ""), .expected = "refuses mounts[0]" },
		{ "agent", .mounts = "{'destination':'/a'}", .expected = "refuses mounts[0]" },
		{ "agent", .mounts = FS("proc", "/proc2", ""),
		  .expected = "refuses mounts[0]|only at /proc" },
		{ "agent", .mounts = FS("sysfs", "/mnt", ""), .expected = "refuses mounts[0]|only at /sys" },
		{ "agent", .mounts = FS("tmpfs", "/sys", "'remount'"),
		  .expected = "refuses mounts[0]|remount" },
		{ "agent", .mounts = FS("tmpfs", "/a/../proc/sys", ""),
		  .expected = "refuses mounts[0]|part of /proc" },
		{ "agent", .mounts = FS("proc", "/proc", "'bind'"), .expected = "refuses mounts[0]" },
		{ "agent", .mounts = BIND("/a", "/sys/firmware/x", ""),
		  .expected = "refuses mounts[0]|masked" },
		{ "agent", .mounts = BIND("/a", "/", ""), .expected = "refuses mounts[0]|cover the root" },
		{ "agent", "mounts", .mounts = BIND("/a", "/", ""),
		  .expected = "'writable':['/dev','/tmp'," },
	};
	check_rows(rows, ARRAY_LEN(rows));
}

#define NODE(major, minor) "'devices':[{'path':'/dev/x','type':'c','major':" #major ",'minor':" #minor "}]"
#define ALLOW_ALL "'resources':{'devices':[{'allow':true,'access':'rwm'}]}"

static void devices(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent", .linux_ = ALLOW_ALL,
		  .expected =
		          "'devices':[{'allow':false,'access':'rwm'}|!{'allow':true,'access'|'major':1,'minor':8|!'minor':200" },
		{ "none", .linux_ = ALLOW_ALL,
		  .expected =
		          "'devices':[{'allow':true,'access':'rwm'},|'minor':200|'devices':['null','random','full','tty','zero','urandom','pty']" },
		{ "strict", .mounts = FS("devpts", "/dev/pts", "'ptmxmode=0666'"),
		  .expected =
		          "'devices':['null','zero','urandom']|!'minor':8|!'minor':7|!'major':5,'minor':0|'major':136|['ptmxmode=0000']" },
		{ "strict", NULL, "'terminal':true", FS("devpts", "/dev/pts", "'ptmxmode=0666'"),
		  .expected = "'urandom','pty']|['ptmxmode=0666']" },
		{ "agent", .linux_ = NODE(1, 8), .expected = "/dev/x" },
		{ "strict", .linux_ = NODE(1, 8), .expected = "refuses linux.devices[0]|--waive devices" },
		{ "agent", .linux_ = NODE(10, 229), .expected = "refuses linux.devices[0]" },
		{ "agent", .linux_ = NODE(136, 0), .expected = "refuses linux.devices[0]" },
		{ "agent", .linux_ = "'devices':[{'path':'/dev/null','type':'b','major':1,'minor':3}]",
		  .expected = "refuses linux.devices[0]" },
		{ "agent", "devices", .linux_ = NODE(10, 229), .expected = "/dev/x" },
	};
	check_rows(rows, ARRAY_LEN(rows));
}

#define RESOURCES(members) .linux_ = "'resources':{" members "}"
#define BIG                                                                                                  \
	"'memory':{'limit':8589934592,'swap':17179869184},'pids':{'limit':2048},'cpu':{'quota':80000,'period':10000}"
#define UNIFIED(key, value) RESOURCES("'unified':{'" key "':'" value "'}")

static void limits(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent",
		  .expected =
		          "{'limit':4294967296,'swap':4294967296}|{'limit':512}|{'quota':400000,'period':100000}" },
		{ "agent",
		  RESOURCES(
			  "'memory':{'limit':-1,'swap':-1},'pids':{'limit':-1},'cpu':{'quota':-1,'period':50000}"),
		  .expected =
		          "{'limit':4294967296,'swap':4294967296}|{'limit':512}|{'quota':200000,'period':50000}" },
		{ "agent", RESOURCES("'memory':{'limit':9223372036854771712},'pids':{'limit':0}"),
		  .expected = "{'limit':4294967296,|{'limit':512}" },
		{ "agent", RESOURCES(BIG),
		  .expected = "{'limit':8589934592,'swap':17179869184}|{'limit':2048}|'quota':80000" },
		{ "strict", RESOURCES(BIG),
		  .expected =
		          "{'limit':4294967296,'swap':4294967296}|{'limit':100}|{'quota':40000,'period':10000}" },
		{ "strict", RESOURCES("'memory':{'limit':1048576,'swap':2097152},'pids':{'limit':5}"),
		  .expected = "{'limit':1048576,'swap':1048576}|{'limit':5}" },
		{ "agent", RESOURCES("'memory':{'swap':1048576}"),
		  .expected = "{'limit':1048576,'swap':1048576}" },
		{ "agent",
		  RESOURCES("'memory':{'disableOOMKiller':true},'cpu':{'realtimeRuntime':9,'burst':900000}"),
		  .expected = "'disableOOMKiller':false|!realtimeRuntime|'burst':400000" },
		{ "agent", RESOURCES("'cpu':{'period':10}"),
		  .expected = "refuses linux.resources.cpu.period" },
		{ "agent", "limits", .expected = "!'memory'|!'pids'|!'cpu'" },
		{ "agent", UNIFIED("memory.max", "max\\n"), .expected = "'memory.max':'4294967296'" },
		{ "agent", UNIFIED("memory.max", "8G"), .expected = "'memory.max':'8G'" },
		{ "strict", UNIFIED("memory.max", "8G"), .expected = "'memory.max':'4294967296'" },
		{ "agent", UNIFIED("memory.swap.max", "max"), .expected = "'memory.swap.max':'0'" },
		{ "strict", UNIFIED("memory.swap.max", "1"), .expected = "'memory.swap.max':'0'" },
		{ "strict", UNIFIED("pids.max", "101"), .expected = "'pids.max':'100'" },
		{ "agent", UNIFIED("cpu.max", "max 50000"), .expected = "'cpu.max':'200000 50000'" },
		{ "strict", UNIFIED("cpu.max", "400000 1000"), .expected = "'cpu.max':'4000 1000'" },
		{ "strict", UNIFIED("cpu.max", "300000"), .expected = "'cpu.max':'300000 100000'" },
		{ "strict", UNIFIED("pids.max", "0x1000"),
		  .expected = "refuses linux.resources.unified['pids.max']" },
		{ "agent", UNIFIED("memory.max", ""),
		  .expected = "refuses linux.resources.unified['memory.max']" },
		{ "agent", UNIFIED("cgroup.procs", "1"), .expected = "refuses|--waive limits" },
		{ "agent", UNIFIED("../pids.max", "1"), .expected = "refuses" },
		{ "agent", UNIFIED("cgroup.max.depth", "1"), .expected = "cgroup.max.depth" },
		{ "agent",
		  .process =
		          "'scheduler':{'policy':'SCHED_FIFO','priority':9},'oomScoreAdj':-1000,'ioPriority':{'class':'IOPRIO_CLASS_RT','priority':1},'rlimits':[{'type':'RLIMIT_RTPRIO','hard':9,'soft':9}]",
		  .expected = "!scheduler|-999|IOPRIO_CLASS_BE|'hard':0|'soft':0" },
		{ "agent", .process = "'scheduler':{'policy':'SCHED_BATCH'},'oomScoreAdj':-998",
		  .expected = "SCHED_BATCH|-998" },
	};
	check_rows(rows, ARRAY_LEN(rows));
}

static void updates(void **state)
{
	(void)state;
	static const char current[] =
		"{'memory':{'limit':1000000,'swap':1500000},'pids':{'limit':9},'cpu':{'quota':200000,'period':50000}}";
	static const struct {
		const char *profile, *update, *expected;
	} rows[] = {
		{ "strict", "{}", "{}" },
		{ "strict", "{'memory':{'limit':0,'swap':0},'pids':{'limit':0},'cpu':{'quota':0,'period':0}}",
		  "!limit|!swap|!quota|!period" },
		{ "agent", "{'memory':{'limit':-1,'swap':-1},'pids':{'limit':-1},'cpu':{'quota':-1}}",
		  "{'limit':4294967296,'swap':4294967296}|{'limit':512}|{'quota':200000,'period':50000}" },
		{ "agent", "{'memory':{'limit':9000000}}", "{'limit':9000000,'swap':9500000}" },
		{ "strict", "{'memory':{'limit':9000000}}", "{'limit':9000000,'swap':9000000}" },
		{ "agent", "{'memory':{'swap':-1}}", "{'limit':1000000,'swap':1000000}" },
		{ "agent", "{" BIG "}", "8589934592|2048|80000" },
		{ "strict", "{" BIG "}",
		  "{'limit':4294967296,'swap':4294967296}|{'limit':100}|'quota':40000" },
		{ "strict", "{'cpu':{'period':1000}}", "{'quota':4000,'period':1000}" },
		{ "strict", "{'cpu':{'quota':400000}}", "{'quota':200000,'period':50000}" },
		{ "strict", "{'unified':{'cpu.max':'max'}}", "'200000 50000'" },
		{ "agent", "{'devices':[{'allow':true,'access':'rwm'}]}",
		  "[{'allow':false,'access':'rwm'}|'minor':3" },
		{ "none", "{'devices':[{'allow':false,'access':'rwm'}],'pids':{'limit':-1}}",
		  "'minor':3|{'limit':-1}" },
	};

	FOR_EACH_ROW (row, rows) {
		autoarena struct oci_arena arena = { 0 };
		struct tightening t = tightening_for(&arena, row->profile, NULL);
		struct oci_resources *update = parse_quoted(&arena, &oci_resources_type, row->update);
		struct error err = { 0 };

		assert_int_equal(
			tighten_update(&t, parse_quoted(&arena, &oci_resources_type, current), update, &err),
			0);
		expect_parts(&arena, document_text(&arena, &oci_resources_type, update, NULL), row->expected);
	}
}

static void cpusets_and_sysctls(void **state)
{
	(void)state;
	static const struct row rows[] = {
		{ "agent", .linux_ = "'resources':{'cpu':{'cpus':'0-15'}}", .expected = "!quota" },
		{ "agent", .linux_ = "'resources':{'unified':{'cpuset.cpus':'0-15'}}", .expected = "!quota" },
		{ "agent", .linux_ = "'resources':{'cpu':{'cpus':'0-15','quota':800000}}",
		  .expected = "'quota':800000" },
		{ "agent", .linux_ = "'resources':{'cpu':{'cpus':' '}}", .expected = "'quota':400000" },
		{ "agent", .linux_ = "'resources':{'cpu':{'cpus':'0'},'unified':{'cpuset.cpus':''}}",
		  .expected = "'quota':400000" },
		{ "strict", .linux_ = "'resources':{'cpu':{'cpus':'0-15'}}", .expected = "'quota':400000" },
		{ "agent", .expected = "'net.ipv4.ip_unprivileged_port_start':'0'" },
		{ "agent", .linux_ = "'sysctl':{'net/ipv4/ip_unprivileged_port_start':'80'}",
		  .expected = "'80'|!port_start':'0'" },
		{ "agent",
		  .linux_ =
		          "'sysctl':{'net.ipv4.conf.eth0.a':'1','net.ipv6.neigh.eth0/1.b':'1','net.ipv4.conf.lo.c':'1','net.ipv4.conf.all.d':'1'}",
		  .expected = "!eth0|conf.lo.c|conf.all.d" },
		{ "agent", "network", .linux_ = "'sysctl':{'net.ipv4.conf.eth0.a':'1'}",
		  .expected = "eth0|!port_start" },
		{ "sidecar", .expected = "!port_start" },
	};

	check_rows(rows, ARRAY_LEN(rows));
}

static void every_refusal_is_listed(void **state)
{
	(void)state;
	autoarena struct oci_arena arena = { 0 };
	struct tightening t = tightening_for(&arena, "agent", NULL);
	struct row row = { .mounts = FS("overlay", "/o", ""),
		           .linux_ = NODE(10, 229) ",'netDevices':{'eth1':{}}" };
	size_t refusals = 0;

	expect_parts(&arena, outcome(&t, config_of(&arena, &row)), "profile agent refuses linux.netDevices");
	FOR_EACH (change, t.changes)
		refusals += change->refused;
	assert_int_equal(refusals, 3);
}

static void *fixture(struct oci_arena *arena, const struct oci_type *type, const char *path)
{
	struct error err = { 0 };
	void *object = document_read(arena, type, AT_FDCWD, path, 0, &err);

	assert_string_equal(err.message, "");
	return mem_checked(object);
}

static void engine_configs(void **state)
{
	(void)state;
	static const char *const expected[][2] = {
		{ "agent",
		  "accepted|!'uid':0|!'gid':0|!CAP_|'readonly':true|'noNewPrivileges':true|{'type':'network'}|!serviceaccount'" },
		{ "strict", "accepted|!'uid':0|!CAP_|!'limit':2048|'pids':{'limit':|'ptmxmode=0000'" },
		{ "sidecar", "accepted|!CAP_NET_RAW|'readonly':true|!'writable'" },
		{ "none", "accepted|!/home/runa|!rnosuid" },
	};
	glob_t found;

	assert_int_equal(glob(FIXTURES "*.config.json", 0, NULL, &found), 0);
	assert_true(found.gl_pathc >= 10);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FOR_EACH_ROW (row, expected) {
			autoarena struct oci_arena arena = { 0 };
			struct tightening t = tightening_for(&arena, (*row)[0], NULL);
			struct oci_config *config = fixture(&arena, &oci_config_type, found.gl_pathv[i]);

			config->linux_->seccomp = NULL;
			if (config->linux_->uid_mappings.len) /* its root would stay, as user() shows */
				config->linux_->uid_mappings.items[0].host_id =
					config->linux_->gid_mappings.items[0].host_id = 0;
			expect_parts(&arena, outcome(&t, config), (*row)[1]);
		}
	}
	globfree(&found);
}

static void engine_execs(void **state)
{
	(void)state;
	static const char *const rows[][3] = {
		{ FIXTURES "docker.config.json", FIXTURES "docker.process.json", "'HOME=/home/runa'" },
		{ FIXTURES "k8s-plain.config.json", FIXTURES "k8s-plain.process.json", "'HOME=/home/runa'" },
		{ FIXTURES "k8s-pause.config.json", FIXTURES "k8s-plain.process.json", "'HOME=/tmp'" },
	};

	FOR_EACH_ROW (row, rows) {
		autoarena struct oci_arena arena = { 0 };
		struct tightening t = tightening_for(&arena, "agent", NULL);
		struct oci_config *config = fixture(&arena, &oci_config_type, (*row)[0]);
		struct oci_process *process = fixture(&arena, &oci_process_type, (*row)[1]);
		struct error err = { 0 };

		expect_parts(&arena, outcome(&t, config), "accepted");
		assert_int_equal(tighten_process(&t, config, process, &err), 0);

		const char *text = document_text(&arena, &oci_process_type, process, NULL);
		expect_parts(&arena, text,
		             "'uid':1001,'gid':1001|'additionalGids':[]|!CAP_|'noNewPrivileges':true");
		expect_parts(&arena, text, (*row)[2]);
	}
}

static void engine_updates(void **state)
{
	(void)state;
	static const char *const rows[][2] = {
		{ FIXTURES "docker.update.json", "'pids':{'limit':50}|!'limit':0|!quota" },
		{ FIXTURES "podman5.update.json",
		  "{'limit':67108864,'swap':67108864}|{'limit':100}|'minor':3" },
	};

	FOR_EACH_ROW (row, rows) {
		autoarena struct oci_arena arena = { 0 };
		struct tightening t = tightening_for(&arena, "strict", NULL);
		struct oci_resources *update = fixture(&arena, &oci_resources_type, (*row)[0]);
		struct error err = { 0 };

		assert_int_equal(tighten_update(&t, NULL, update, &err), 0);
		expect_parts(&arena, document_text(&arena, &oci_resources_type, update, NULL), (*row)[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(network_and_namespaces),
		cmocka_unit_test(user),
		cmocka_unit_test(root_inside_the_runtimes_user_namespace_stays),
		cmocka_unit_test(privileges),
		cmocka_unit_test(readonly_and_scratch),
		cmocka_unit_test(mounts),
		cmocka_unit_test(devices),
		cmocka_unit_test(limits),
		cmocka_unit_test(updates),
		cmocka_unit_test(cpusets_and_sysctls),
		cmocka_unit_test(every_refusal_is_listed),
		cmocka_unit_test(engine_configs),
		cmocka_unit_test(engine_execs),
		cmocka_unit_test(engine_updates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
