//go:build e2e

package chart

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/replank/replank/test/cluster"
)

// The operator's CRDs, without their schemas.
const monitoringCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

const anyPeer = `[{"namespaceSelector": {}}]`

// Each of these is an upgrade from the one before.
var configurations = [][]string{
	{"--set=nats.tls.enabled=true"},
	{"--set=nats.tls.enabled=true,logSize=4Gi,pods.spread=soft,pods.labels.team=infra,pods.annotations.a=b,imagePullSecrets[0].name=pull",
		"--set=webhook.secretName=hook,webhook.types={rollout},prometheusURL=http://prometheus:9090,roles.ingest.env[0].name=AWS_REGION,roles.ingest.env[0].value=eu-west-1",
		"--set=monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,monitoring.labels.release=prometheus",
		`--set-json=networkPolicy={"metricsFrom": ` + anyPeer + `, "subscribersFrom": ` + anyPeer + `, "egress": [{"ports": [{"port": 443}]}]}`},
	{"--set=credentials.create=false,cluster=EU_west,nats.tls.enabled=true,nats.tls.secretName=mine",
		"--set=nats.external.url=tls://nats:4222,nats.external.credsFiles=true,nats.external.clientCertificate=true,nats.external.mirror=true"},
	{"--set=profile=single,catalogConfigMap=catalog"},
}

func TestInstall(t *testing.T) {
	r := startRig(t, cluster.ControllerManager, cluster.Scheduler, cluster.Kwok, cluster.Karpenter)
	r.apply("{apiVersion: v1, kind: Namespace, metadata: {name: replank, labels: {pod-security.kubernetes.io/warn: restricted}}}")
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		r.apply(fmt.Sprintf(monitoringCRD, kind, strings.ToLower(kind)))
	}
	r.run("kubectl", "create", "configmap", "catalog", "--namespace", namespace, "--from-file=catalog.json="+r.CatalogFile())
	r.checkRefusals()

	var credentials []map[string][]byte
	for i, flags := range configurations {
		r.run("helm", append([]string{"lint", "--strict", chartDir, image}, flags...)...)
		// The server warns of unknown fields, and of pods that the restricted level would refuse.
		if out := r.install(flags...); strings.Contains(strings.ToLower(out), "warning") {
			t.Errorf("with %s:\n%s", flags, out)
		}
		switch i {
		case 0:
			credentials = r.credentials()
			r.checkClusterRoles()
			r.checkOnlyLease("decider")
			r.checkOnlyLease("projector")
		case 1:
			if !reflect.DeepEqual(credentials, r.credentials()) {
				t.Error("the upgrade changed a password or the certificate")
			}
		}
	}
	r.checkSingleProcess()

	r.run("helm", "uninstall", "replank")
	r.run("kubectl", "get", "--namespace", namespace, "crd/disruptionpolicies.replank.dev", "pvc/replank")
	r.checkCleanup()
}

func (r *rig) checkRefusals() {
	for set, want := range map[string]string{
		"image.tag=":                           "image that you built",
		"logsize=8Gi":                          "logsize",
		"logSize=20Gi":                         "two thirds of storage.size",
		"nats.external.url=nats://mine":        "credentials.create=false",
		"monitoring.serviceMonitor=true":       "networkPolicy.metricsFrom",
		"profile=single,nats.tls.enabled=true": "embeds NATS",
	} {
		if out, err := r.try("helm", "template", chartDir, image, "--set="+set); err == nil || !strings.Contains(out, want) {
			r.t.Errorf("with %s got %v, want a refusal with %q", set, err, want)
		}
	}
}

func (r *rig) credentials() (all []map[string][]byte) {
	for _, user := range []string{"", "-subscriber", "-ingest", "-projector", "-decider", "-actuator", "-mirror", "-route", "-tls"} {
		all = append(all, r.secret("replank-nats"+user))
	}
	return all
}

// checkClusterRoles holds the chart to the manifest for those who do without Helm.
func (r *rig) checkClusterRoles() {
	text, err := os.ReadFile("../../deploy/rbac.yaml")
	must(r.t, err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var want, got rbacv1.ClusterRole
		if must(r.t, yaml.Unmarshal([]byte(document), &want)); want.Kind != "ClusterRole" {
			continue
		}
		if must(r.t, r.Client.Get(r.t.Context(), client.ObjectKey{Name: want.Name}, &got)); !reflect.DeepEqual(got.Rules, want.Rules) {
			r.t.Errorf("ClusterRole %s is %v in the chart, and %v in rbac.yaml", want.Name, got.Rules, want.Rules)
		}
	}
}

// checkOnlyLease compares a role's rights with those of an account that has been granted nothing.
func (r *rig) checkOnlyLease(role string) {
	rights := func(account string) string {
		out := r.run("kubectl", "auth", "can-i", "--list", "--namespace", namespace, "--as=system:serviceaccount:replank:"+account)
		return strings.Join(strings.Fields(out), " ")
	}
	lease := fmt.Sprintf("leases.coordination.k8s.io [] [replank-default-%s] [get update] ", role)
	got, nobody := rights("replank-"+role), rights("nobody")
	if rest := strings.Replace(got, lease, "", 1); rest == got || len(rest) != len(nobody) {
		r.t.Errorf("the %s may do\n%s\nwant its Lease and\n%s", role, got, nobody)
	}
}

// checkSingleProcess reads the log as the command line does through a port-forward.
func (r *rig) checkSingleProcess() {
	api, err := r.AddAPIServer()
	must(r.t, err)
	r.eventually(func() error { return api.Ready(r.t.Context()) })
	single := r.startDeployment("replank", api, nil)[0]
	r.awaitPage("/readyz", single)
	user := r.secret("replank-nats")
	r.run("replank", "export", "--nats", fmt.Sprintf("nats://%s:%s@127.0.0.1:4222", user["user"], user["password"]), r.Dir+"/log.replank")
	single.Kill()
}

const leftovers = `
{apiVersion: v1, kind: Node, metadata: {name: old, annotations: {replank.dev/command: d-1},
  labels: {node.kubernetes.io/exclude-from-external-load-balancers: replank}},
  spec: {taints: [{key: replank.dev/draining, effect: NoSchedule}, {key: theirs, effect: NoSchedule}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default, annotations: {replank.dev/surge: web-5d/5d}},
  spec: {containers: [{name: main, image: example.com/app}]}}
---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: replank, annotations: {replank.dev/pause: x}},
  spec: {disruption: {consolidateAfter: Never, budgets: [{nodes: "0"}]},
  template: {spec: {requirements: [], nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}}}}}`

func (r *rig) checkCleanup() {
	_, err := r.Kubectl(r.t.Context(), "---"+leftovers+"\n---"+enforce, "create", "-f", "-")
	must(r.t, err)
	if out, err := r.try("replank", "cleanup"); err == nil || !strings.Contains(out, "NodePool replank is still in Replank's hands") {
		r.t.Errorf("cleanup of an enforced pool gave %v: %s", err, out)
	}
	r.run("kubectl", "delete", "disruptionpolicy", "replank")
	r.run("replank", "cleanup")
	after := r.run("kubectl", "get", "nodes,pods,nodepools", "-A", "-o", "yaml")
	if strings.Contains(after, "replank.dev/") || strings.Contains(after, "load-balancers") ||
		!strings.Contains(after, "key: theirs") || !strings.Contains(after, "pod-template-hash: 5d") {
		r.t.Errorf("cleanup left:\n%s", after)
	}
}
