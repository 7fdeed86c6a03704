package trim_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	karpenterapis "sigs.k8s.io/karpenter/pkg/apis"
	"sigs.k8s.io/yaml"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/trim"
)

func trimmed(t testing.TB, kind *trim.Kind, text string) trim.Object {
	t.Helper()
	if !strings.HasPrefix(text, "metadata:") {
		text = "metadata: {name: x}\n" + text
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	object, err := kind.FromJSON(data)
	if err != nil {
		t.Fatal(err)
	}
	return object
}

const classRef = "nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: c}"

// Each case gives parts that the fact's JSON has, or with a leading ! has not.
var cases = []struct {
	name string
	kind *trim.Kind
	yaml string
	want []string
}{
	{"pod defaults", trim.Pods, "", []string{`"key":"default/x"`, `"uid":"file-`, `"graceSeconds":30`, `"requests":{"pods":1}`}},
	{"finished pod", trim.Pods, "status: {phase: Failed}", []string{"null"}},
	{"sidecars run beside later init containers", trim.Pods, `spec:
  overhead: {cpu: 10m}
  initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 100m}}}, {resources: {requests: {cpu: 1}}}]
  containers: [{resources: {requests: {cpu: 200m}, limits: {cpu: 4, nvidia.com/gpu: 1}}}]`,
		[]string{`"requests":{"cpu":1110,"pods":1,"extended":{"nvidia.com/gpu":1}}`}},
	{"pod-level limits", trim.Pods, "spec: {resources: {limits: {cpu: 4, memory: 1Ki}}, containers: [{resources: {requests: {cpu: 1}}}]}",
		[]string{`"requests":{"cpu":1000,"memory":1024,`}},
	{"a shrink that has not happened yet", trim.Pods, `spec: {containers: [{name: a, resources: {requests: {cpu: 1}}}]}
status: {containerStatuses: [{name: a, restartCount: 2, resources: {requests: {cpu: 3}}}]}`, []string{`"cpu":3000`, `"restarts":2`}},
	{"host network", trim.Pods, "spec: {hostNetwork: true, initContainers: [{ports: [{containerPort: 1}]}], containers: [{ports: [{containerPort: 53, hostIP: 0.0.0.0}]}]}",
		[]string{`"hostPorts":[{"protocol":"TCP","port":53}]`}},
	{"a DaemonSet's pin", trim.Pods, `metadata: {name: x, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, controller: true}]}
spec:
  priorityClassName: system-node-critical
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a]}]}]}}}`,
		[]string{`"owner":{"kind":"DaemonSet","key":"default/d"}`, `"priority":2000001000,"critical":true`, "!affinity"}},
	{"a borrowed kind", trim.Pods, "metadata: {name: x, ownerReferences: [{apiVersion: apps.kruise.io/v1, kind: DaemonSet, name: d, controller: true}]}",
		[]string{`"kind":"DaemonSet.apps.kruise.io"`}},
	{"mirror pod", trim.Pods, "metadata: {name: x, annotations: {kubernetes.io/config.mirror: a}}\nspec: {nodeName: a}", []string{`"owner":{"kind":"Node","key":"a"}`}},
	{"surged pod", trim.Pods, "metadata: {name: x, annotations: {replank.dev/surge: web-1/1, karpenter.sh/do-not-disrupt: 1h}}",
		[]string{`"owner":{"kind":"ReplicaSet","key":"default/web-1"}`, `"surged":true`, `"doNotDisrupt":"1h"`}},
	{"volumes", trim.Pods, `spec: {volumes: [{persistentVolumeClaim: {claimName: a}}, {ephemeral: {volumeClaimTemplate: {}}}, {name: d, awsElasticBlockStore: {}}]}`,
		[]string{`"claims":["default/a"]`, `"ephemeral":[""]`, `"unsupported":"the inline disk d"`}},
	{"pending pod", trim.Pods, "status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}", []string{`"unschedulable":true`}},

	{"our marks", trim.Nodes, `metadata:
  name: x
  labels: {node.kubernetes.io/exclude-from-external-load-balancers: replank}
  annotations: {replank.dev/command: c, replank.dev/replace: noisy, karpenter.sh/do-not-disrupt: 1h}
spec: {unschedulable: true, taints: [{key: replank.dev/draining, effect: NoSchedule}, {key: replank.dev/steering, effect: PreferNoSchedule}]}`,
		[]string{
			`"taints":[{"key":"node.kubernetes.io/unschedulable","effect":"NoSchedule"}]`, `"replace":{"reason":"noisy"}`, "!labels", "!doNotDisrupt",
			`"marks":{"command":"c","draining":true,"steering":"PreferNoSchedule","excluded":true}`,
		}},
	{"another's exclusion", trim.Nodes, "metadata: {name: x, labels: {node.kubernetes.io/exclude-from-external-load-balancers: karpenter}}", []string{"labels", "!marks"}},

	{"Deployment defaults", trim.Deployments, "", []string{`"replicas":1`, `"surges":true`}},
	{"no surge", trim.Deployments, "spec: {strategy: {rollingUpdate: {maxSurge: 0}}}", []string{"!surges"}},
	{"Recreate", trim.Deployments, "spec: {strategy: {type: Recreate}}", []string{"!surges"}},
	{"rolling", trim.Deployments, "status: {replicas: 3, updatedReplicas: 1}", []string{"deploying"}},
	{"merely unready", trim.Deployments, "status: {replicas: 3, updatedReplicas: 3}", []string{"!deploying"}},
	{"old ReplicaSet", trim.ReplicaSets, "spec: {replicas: 0}", []string{"null"}},
	{"rolling StatefulSet", trim.StatefulSets, "status: {currentRevision: a, updateRevision: b}", []string{`"revision":"b","deploying":true`}},
	{"partition reached", trim.StatefulSets, "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}\nstatus: {currentRevision: a, updateRevision: b, updatedReplicas: 1}", []string{"!deploying"}},
	{"DaemonSet tolerations", trim.DaemonSets, "", []string{"node.kubernetes.io/unschedulable"}},
	{"finished Job", trim.Jobs, "status: {conditions: [{type: Complete, status: 'True'}]}", []string{"null"}},
	{"PDB of everything", trim.PDBs, "spec: {selector: {}, unhealthyPodEvictionPolicy: AlwaysAllow}", []string{`"selector":{}`, "alwaysAllow"}},

	{"in-tree volume", trim.Volumes, "metadata: {name: x, labels: {failure-domain.beta.kubernetes.io/zone: a__b}}\nspec: {awsElasticBlockStore: {}}",
		[]string{`"driver":"ebs.csi.aws.com"`, `{"key":"topology.kubernetes.io/zone","operator":"In","values":["a","b"]}`}},
	{"driver without a limit", trim.CSINodes, "spec: {drivers: [{name: a}, {name: b, allocatable: {count: 25}}]}", []string{`{"a":1073741824,"b":25}`}},

	{"hand-written pool", trim.NodePools, "spec: {limits: {cpu: 2, nodes: 3}, template: {spec: {" + classRef + "}}}",
		[]string{`"limits":{"cpu":2000,"nodes":3}`, `"karpenter.k8s.aws/ec2nodeclass":"c"`, "!notReady", "!unsupported"}},
	{"never", trim.NodePools, "spec: {disruption: {consolidateAfter: Never, budgets: [{nodes: 0, reasons: []}]}, template: {spec: {expireAfter: Never, " + classRef + "}}}",
		[]string{"!consolidateAfter", "!expireAfter", `"budgets":[{"nodes":"0","reasons":[]}]`}},
	{"pool that Karpenter has not seen", trim.NodePools, "metadata: {name: x, resourceVersion: '1'}", []string{"has not yet reported"}},
	{"edited pool", trim.NodePools, "metadata: {name: x, generation: 2}\nstatus: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", []string{"latest change"}},
	{"static pool", trim.NodePools, "spec: {replicas: 0, template: {spec: {" + classRef + "}}}", []string{"a static pool"}},
	{"Auto Mode", trim.NodePools, "spec: {template: {spec: {nodeClassRef: {group: eks.amazonaws.com, kind: NodeClass, name: c}}}}", []string{"EKS Auto Mode"}},
	{"unreadable pool", trim.NodePools, "spec: {template: {spec: {requirements: [{values: [6]}]}}}", []string{`"unsupported":"a NodePool that cannot be read: spec.template.spec.requirements[0].values[0]: got a number`}},
	{"claim", trim.NodeClaims, `metadata: {name: x, creationTimestamp: '2026-01-01T01:00:00+01:00'}
status: {conditions: [{type: Launched, status: 'True'}, {type: Registered, status: Unknown, message: no node}, {type: Drifted, status: 'False', reason: Old}]}`,
		[]string{`"expires":"2026-01-31T00:00:00Z"`, `"problem":"no node"`, "!drift"}},
	{"alias that the provider would exit on", trim.EC2NodeClasses, "spec: {amiSelectorTerms: [{alias: ubuntu@latest}]}", []string{"cannot be read: spec.amiSelectorTerms[0].alias"}},
	{"amount that the provider would panic on", trim.EC2NodeClasses, "spec: {kubelet: {evictionHard: {memory.available: 5Mi%}}}", []string{"cannot be read: spec.kubelet.evictionHard"}},

	{"misspelt field", trim.Policies, "spec: {apace: [], mode: Enforce, nodePools: [a]}", []string{`"spec":{"nodePools":["a"],"mode":"Enforce"}`, `"invalid":"spec.apace: unknown field"`}},
	{"field at the wrong depth", trim.Policies, "spec: {nodePools: [a]}\npace: []", []string{`"invalid":"pace: unknown field"`}},
	{"wrong type", trim.Policies, "spec: {nodePoolSelector: {}, pace: [{nodes: one}]}", []string{`"nodePoolSelector":{}`, "spec.pace[0].nodes: got a string, want a number"}},
	{"one pool without a list", trim.Policies, "spec: {nodePools: a}", []string{`"nodePools":["a"]`, "want a list"}},
	{"newer status", trim.Policies, "spec: {nodePools: [a]}\nstatus: {nodes: 2, novel: 1}", []string{`"nodes":2`, "!invalid"}},
}

func TestFacts(t *testing.T) {
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			got, err := json.Marshal(trimmed(t, test.kind, test.yaml).Fact, events.JSON)
			if err != nil {
				t.Fatal(err)
			}
			for _, want := range test.want {
				if part, absent := strings.CutPrefix(want, "!"); strings.Contains(string(got), part) == absent {
					t.Errorf("want %s in %s", want, got)
				}
			}
		})
	}
}

func TestReplicasAndTheirTemplateShareAShape(t *testing.T) {
	pod, _ := trimmed(t, trim.Pods, "spec: {containers: [{resources: {requests: {cpu: 1000m}}}]}").Fact.(*events.Pod)
	set, _ := trimmed(t, trim.ReplicaSets, "spec: {template: {spec: {affinity: {}, containers: [{resources: {limits: {cpu: 1}}}]}}}").Fact.(*events.Workload)
	if pod.Shape != set.Template || pod.Shape.ID == "" {
		t.Errorf("got %+v and %+v", pod.Shape, set.Template)
	}
}

func TestPoolDefaultsAreTheCRDs(t *testing.T) {
	var spec apiextensionsv1.JSONSchemaProps
	for _, crd := range karpenterapis.CRDs {
		if crd.Spec.Names.Kind == "NodePool" {
			spec = crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
		}
	}
	defaultOf := func(path ...string) string {
		schema := spec
		for _, name := range path {
			schema = schema.Properties[name]
		}
		return string(schema.Default.Raw)
	}
	spelt := trimmed(t, trim.NodePools, "spec:\n  template: {spec: {"+classRef+", expireAfter: "+defaultOf("template", "spec", "expireAfter")+"}}"+
		"\n  disruption: "+strings.TrimSuffix(defaultOf("disruption"), "}")+", budgets: "+defaultOf("disruption", "budgets")+
		", consolidationPolicy: "+defaultOf("disruption", "consolidationPolicy")+"}")
	bare := trimmed(t, trim.NodePools, "spec: {template: {spec: {"+classRef+"}}}")
	if events.Digest(bare.Fact) != events.Digest(spelt.Fact) {
		t.Errorf("got %+v, want %+v", bare.Fact, spelt.Fact)
	}
}

// Whatever can be trimmed can be logged.
func FuzzFromJSON(f *testing.F) {
	for _, test := range cases {
		if data, err := yaml.YAMLToJSON([]byte("metadata: {name: x}\n" + test.yaml)); err == nil {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range trim.Kinds {
			if object, _ := kind.FromJSON(data); object.Fact != nil {
				if _, err := json.Marshal(object.Fact, events.JSON); err != nil || object.Ref() != object.Fact.Ref() {
					t.Fatalf("%s %s gives %s: %v", kind, object.Key, object.Fact.Ref(), err)
				}
			}
		}
	})
}
