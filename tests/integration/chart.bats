#!/usr/bin/env bats
# The Helm chart, and the files of contrib that are applied or copied as they are. tests/k8s installs the chart.
# bats file_tags=host-only

BATS_TEST_TIMEOUT=180
load lib/helpers
load lib/node

setup() {
	setup_test
	PATH=$RUNA_TEST_CACHE/helm/bin:$PATH:$RUNA_TEST_CACHE/kubernetes/bin
	require program:helm program:kubectl program:python3
	export HOME=$TEST_DIR KUBECONFIG=/dev/null
	CHART=$CONTRIB/helm/runa
}

# template [HELM OPTION...]: sets OBJECTS to a JSON object of what the chart renders, by KIND/NAME.
template() {
	helm template runa "$CHART" --namespace runa-system "$@" >rendered.yaml
	OBJECTS=$(kubectl annotate --local -f rendered.yaml unused- -o json | jq -s 'INDEX("\(.kind)/\(.metadata.name)")')
	POD=$(jq '.["DaemonSet/runa-installer"].spec.template | .env = (.spec.initContainers[0].env | from_entries)' <<<"$OBJECTS")
}

@test "the chart passes helm lint, and has runa's version" {
	helm lint --strict "$CHART"
	helm lint --strict "$CHART" --values "$CONTRIB/helm/plain.yaml" --set policy.version=1
	run runa --version
	assert_line --regexp "^runa version $(sed -n 's/^appVersion: //p' "$CHART/Chart.yaml")$"
}

@test "the plain manifests are what the chart renders" {
	"$CONTRIB/helm/render" rendered
	mkdir committed
	cp "$CONTRIB"/kubernetes/*.yaml committed/
	diff -ru committed rendered || fail 'edit the chart, and run make manifests'
}

@test "by default there is no admission policy, and no ConfigMap to overwrite the user's" {
	template
	assert_json 'keys == ["ClusterRole/runa-installer", "ClusterRoleBinding/runa-installer", "DaemonSet/runa-installer",
		"RuntimeClass/runa", "RuntimeClass/runa-strict", "ServiceAccount/runa-installer"]' "$OBJECTS"
	assert_json 'any(.spec.volumes[]; .configMap == {name: "runa-policy", optional: true})' "$POD"
}

@test "a policy in the values is one that runa reads, and a change of it rolls the installer out" {
	local first
	printf '%s\n' 'policy:' '  version: 1' '  default: build' \
		'  profiles: { build: { limits: { pids: 2000000, cpus: 0.5 }, timeout: 30m } }' >values.yaml
	template --values values.yaml
	jq -j '.["ConfigMap/runa-policy"].data["policy.json"]' <<<"$OBJECTS" >policy.json
	run "$RUNA" --policy policy.json explain --config --bundle "$BUNDLE"
	assert_success
	assert_json '.linux.resources.pids.limit == 2000000' "$output"
	first=$(jq '.metadata.annotations["checksum/policy"]' <<<"$POD")

	printf '\xef\xbb\xbf\t{"version": 1,\r\n\r\n "$schema": "{{ .Values }} <é>"}' >text.json
	template --set-file policy=text.json
	jq -j '.["ConfigMap/runa-policy"].data["policy.json"]' <<<"$OBJECTS" | cmp - text.json
	assert_json ".metadata.annotations[\"checksum/policy\"] | . != null and . != $first" "$POD"
}

@test "a class reaches the installer, and the admission policy only if it is admitted" {
	template --set admission.enabled=true,runtimeClasses.runa-build.enabled=true,runtimeClasses.runa-strict.enabled=false
	assert_json '.["RuntimeClass/runa-build"].handler == "runa-build", (has("RuntimeClass/runa-strict") | not),
		(.["ValidatingAdmissionPolicy/require-runa"].spec.validations[0].expression | endswith(" in [\u0027runa\u0027]"))' "$OBJECTS"
	assert_json '.env.HANDLERS == "runa runa-build"' "$POD"
}

@test "runa-service is added, and admitted, only on request, and never for a policy's own profile by mistake" {
	local class=runtimeClasses.runa-service own=policy.version=1,policy.profiles.service.extends=none
	local admits='(.["ValidatingAdmissionPolicy/require-runa"].spec.validations[0].expression | contains("runa-service"))'
	template --set "admission.enabled=true,$own"
	assert_json "(has(\"RuntimeClass/runa-service\") or $admits) | not" "$OBJECTS"
	template --set "admission.enabled=true,$class.enabled=true"
	assert_json "has(\"RuntimeClass/runa-service\"), ($admits | not)" "$OBJECTS"
	assert_json '.env | .HANDLERS == "runa runa-service runa-strict" and .OWN_SERVICE_PROFILE == null' "$POD"
	template --set "admission.enabled=true,$class.enabled=true,$class.admitted=true,$class.ownProfile=true,$own"
	assert_json "$admits" "$OBJECTS"
	assert_json '.env.OWN_SERVICE_PROFILE == "true"' "$POD"

	printf '\xef\xbb\xbf{"version": 1, "profiles": {"servic\\u0065": {}}}' >text.json
	for policy in "--set=$own" --set-file=policy=text.json; do
		run helm template runa "$CHART" --set "$class.enabled=true" "$policy"
		assert_error 'has a profile of its own called service'
	done
	run helm template runa "$CHART" --set "$class.enabled=true,$class.ownProfile=true,policy.version=1"
	assert_error 'has no profile called service'
}

@test "the installer's values reach its pod" {
	local digest
	digest=sha256:$(printf '%064d' 1)
	template --set installer.action=uninstall,installer.prefix=/var/lib/runa-node,installer.engine=crio \
		--set "installer.env.RESTART_SECONDS=300,installer.tolerations[0].operator=Exists,installer.nodeSelector.pool=agents" \
		--set "image.repository=localhost/runa,image.digest=$digest,image.pullSecrets={key}"
	assert_json '(.env | [.ACTION, .INSTALL_PREFIX, .ENGINE, .RESTART_SECONDS]) == ["uninstall", "/var/lib/runa-node", "crio", "300"],
		(.spec | .tolerations == [{operator: "Exists"}], .nodeSelector == {"kubernetes.io/os": "linux", pool: "agents"},
		.imagePullSecrets == [{name: "key"}], ((.initContainers + .containers)[].image == "localhost/runa@'"$digest"'"))' "$POD"
}

@test "metrics are exported on request, by a pod with no capability, no token and no way to the engine" {
	template --set metrics.textfileDirectory=/var/lib/node-exporter,metrics.intervalSeconds=5
	assert_json '.["DaemonSet/runa-metrics"].spec.template.spec | .automountServiceAccountToken == false, .hostNetwork == null,
		[.volumes[].hostPath.path] == ["/var/lib/node-exporter", "/run/containerd/runc", "/run/runa-crio", "/run/runa"],
		(.containers[0] | .command[1:] == ["/textfile", "5"], .securityContext.capabilities == {drop: ["ALL"]},
		 [.volumeMounts[] | select(.readOnly | not).name] == ["textfile"])' "$OBJECTS"
	template --set metrics.textfileDirectory=/textfile,metrics.dacOverride=true
	assert_json '.["DaemonSet/runa-metrics"].spec.template.spec.containers[0].securityContext.capabilities.add == ["DAC_OVERRIDE"]' "$OBJECTS"
}

is_replaced() {
	[[ -e $1 && ! $1 -ef /dev/fd/7 ]]
}

@test "the exporter needs no capability, replaces its file whole, and leaves no stale one" {
	local export=(setpriv --bounding-set -all --inh-caps -all "$RUNA_TEST_BUSYBOX" sh image/export-metrics) pid
	"$CONTRIB/kubernetes/installer/lay-out" "$RUNA" "$RUNA_HTTP" image
	mkdir textfile
	STATE_ROOT=/run/runa-crio start_container
	defer "$RUNA" --root /run/runa-crio delete --force "$ID"
	background "${export[@]}" textfile 1
	pid=$!
	wait_until test -e textfile/runa.prom
	exec 7<textfile/runa.prom
	wait_until is_replaced textfile/runa.prom
	grep -Fx 'runa_containers{root="/run/runa-crio",profile="agent"} 1' <&7

	chmod o+w /run/runa-crio # which runa refuses to read
	wait_until test ! -e textfile/runa.prom
	chmod o-w /run/runa-crio
	wait_until test -e textfile/runa.prom
	kill "$pid"
	wait "$pid"
	assert_equal "$(ls -A textfile)" ''

	chown 1 textfile
	run "${export[@]}" textfile 1
	assert_error 'set metrics.dacOverride=true'
}

@test "the exporter writes through no symlink that the directory's owner slips in" {
	"$CONTRIB/kubernetes/installer/lay-out" "$RUNA" "$RUNA_HTTP" image
	mkdir textfile
	echo kept >other
	printf '#!/bin/sh\nln -sf ../other textfile/runa.prom.new\n' | install -D /dev/stdin racing/rm
	PATH=$PWD/racing:$PATH run timeout 5 sh image/export-metrics textfile 1
	assert_equal "$(<other)" kept
	assert_error 'cannot write in the textfile directory'
}

@test "a misspelt or senseless value is refused" {
	local row
	for row in admision.enabled=true:admision installer.action=remove:action installer.prefix=/usr/local:prefix \
		runtimeClasses.runc.enabled=true:runc installer.env.RESTART=1:RESTART 'policy=:empty text' \
		'runtimeClasses.runa.enabled=false,runtimeClasses.runa-strict.enabled=false:at least one class' \
		metrics.textfileDirectory=/:textfileDirectory metrics.intervalSeconds=0:intervalSeconds \
		runtimeClasses.runa.ownProfile=true:'only runa-service' 'policy=policy.json:use --set-file' "agentNamespaces={agents,runa-system}:the release's namespace"; do
		run helm template runa "$CHART" --namespace runa-system --set "${row%:*}"
		assert_error "${row#*:}"
	done
	run helm template runa "$CHART" --values - <<<'image: { tag: 20260101 }'
	assert_error tag
	template --set-string image.tag=20260101
	assert_json '.spec.containers[0].image | endswith(":20260101")' "$POD"
}

@test "the example's policy gives its sidecar the same profile under containerd's root and under CRI-O's" {
	assert_json '(.rules | map(del(.match.root)) | unique | length == 1), ([.rules[].match.root] == ["/run/containerd/runc/k8s.io", $crio])' \
		"$(<"$CONTRIB/kubernetes/agent/policy.json")" \
		--argjson crio "$(as_json <"$CONTRIB/engines/crio.conf" | jq '.crio.runtime.runtimes.runa.runtime_root')"
}

@test "the other engines' snippets parse, and name the three programs" {
	local programs='[.. | strings | select(startswith("/usr/local/bin/"))] == ["/usr/local/bin/runa", "/usr/local/bin/runa-strict",
		"/usr/local/bin/runa-service"]'
	assert_json "($programs), all(.crio.runtime.runtimes[]; .monitor_path == \"/usr/libexec/crio/conmon\")" \
		"$(as_json <"$CONTRIB/engines/crio.conf")"
	assert_json "$programs" "$(as_json <"$CONTRIB/engines/podman.conf")"
	assert_json "$programs" "$(<"$CONTRIB/engines/docker.json")"
}

# A real API server with no nodes, on this file's own loopback.
start_api_server() {
	require program:kube-apiserver program:etcd program:openssl
	openssl ecparam -name prime256v1 -genkey -noout -out key
	openssl req -x509 -key key -out certificate -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1
	echo 'test,admin,admin,system:masters' >tokens
	background etcd --data-dir etcd --log-level error --listen-client-urls http://127.0.0.1:2379 \
		--advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 &>etcd.log
	background kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
		--endpoint-reconciler-type none --tls-cert-file certificate --tls-private-key-file key --token-auth-file tokens \
		--service-account-issuer https://localhost --service-account-key-file key --service-account-signing-key-file key \
		--authorization-mode RBAC --allow-privileged &>api.log
	export KUBECONFIG=$PWD/kubeconfig no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
	install -m 600 /dev/stdin kubeconfig <<-END
		{ "apiVersion": "v1", "kind": "Config", "current-context": "test",
		  "clusters": [{ "name": "test", "cluster": { "server": "https://127.0.0.1:6443", "certificate-authority": "certificate" } }],
		  "users": [{ "name": "test", "user": { "token": "test" } }],
		  "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test", "namespace": "runa-system" } }] }
	END
	WAIT_SECONDS=120 RUNA_TEST_NAP=0.5 wait_until kubectl get --raw /readyz &>/dev/null || fail "$(tail api.log)"
}

@test "an API server takes the chart from helm, and the plain manifests, which helm then takes over" {
	start_api_server
	helm install runa "$CHART" --namespace runa-system --create-namespace --set 'policy.version=1,agentNamespaces={agents}'
	assert_json '.data["policy.json"] | fromjson == {version: 1}' "$(kubectl get configmap runa-policy -o json)"
	helm upgrade runa "$CHART" --reuse-values --set installer.action=uninstall
	run kubectl set env daemonset/runa-installer -c install --list
	assert_line ACTION=uninstall
	helm uninstall runa
	run kubectl get daemonset,runtimeclass,networkpolicy --all-namespaces -o name
	assert_output networkpolicy.networking.k8s.io/deny-all

	kubectl create configmap runa-policy --from-file "$CONTRIB/kubernetes/agent/policy.json"
	kubectl apply -f "$CONTRIB/kubernetes"
	kubectl set env daemonset/runa-installer -c install RESTART_SECONDS=300
	kubectl apply -f "$CONTRIB/kubernetes"
	run kubectl set env daemonset/runa-installer -c install --list
	assert_line RESTART_SECONDS=300

	helm install runa "$CHART" --namespace runa-system --take-ownership --force-conflicts \
		--set 'admission.enabled=true,agentNamespaces={agents},image.repository=localhost/runa'
	assert_json '.metadata.annotations["meta.helm.sh/release-name"] == "runa",
		(.spec.template.spec.containers[0].image | startswith("localhost/runa:"))' "$(kubectl get daemonset runa-installer -o json)"
	kubectl get configmap runa-policy -o 'jsonpath={.data.policy\.json}' | cmp - "$CONTRIB/kubernetes/agent/policy.json"
}
