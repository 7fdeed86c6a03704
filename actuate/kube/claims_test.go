package kube

import (
	"net/http"
	"strings"
	"testing"

	awsapis "github.com/aws/karpenter-provider-aws/pkg/apis"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/replank/replank/actuate"
	"github.com/replank/replank/events"
	"github.com/replank/replank/test/crd"
)

const generalPool = `
metadata:
  name: general
  uid: pool-uid
  generation: 4
  annotations: {karpenter.sh/nodepool-hash: "123", karpenter.sh/nodepool-hash-version: v9, replank.dev/pause: later}
spec:
  template:
    metadata:
      labels: {team: shop}
      annotations: {note: kept}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      expireAfter: Never
      terminationGracePeriod: 48h
      taints: [{key: dedicated, value: shop, effect: NoSchedule}]
      startupTaints: [{key: cni, effect: NoExecute}]
      requirements:
        - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
        - {key: node.kubernetes.io/instance-type, operator: NotIn, values: [m6i.metal], minValues: 2}
        - {key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [us-east-1a, us-east-1b], minValues: 2}
        - {key: karpenter.sh/capacity-type, operator: In, values: [reserved, on-demand]}
        - {key: tier, operator: In, values: [gold, silver]}
status:
  conditions: [{type: Ready, status: "True", observedGeneration: 4}]
`

const generalClaim = `
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: general-1
  labels: {team: shop, tier: gold, karpenter.sh/nodepool: general, karpenter.k8s.aws/ec2nodeclass: default}
  annotations: {note: kept, karpenter.sh/nodepool-hash: "123", karpenter.sh/nodepool-hash-version: v9, replank.dev/command: general-1}
  ownerReferences: [{apiVersion: karpenter.sh/v1, kind: NodePool, name: general, uid: pool-uid, blockOwnerDeletion: true}]
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
  expireAfter: Never
  terminationGracePeriod: 48h
  taints: [{key: dedicated, value: shop, effect: NoSchedule}, {key: replank.dev/steering, effect: PreferNoSchedule}]
  startupTaints: [{key: cni, effect: NoExecute}]
  resources: {requests: {cpu: 1500m, memory: 2Gi, pods: "7", nvidia.com/gpu: "1"}}
  requirements:
    - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
    - {key: karpenter.k8s.aws/capacity-reservation-id, operator: In, values: [cr-1]}
    - {key: karpenter.k8s.aws/ec2nodeclass, operator: In, values: [default]}
    - {key: karpenter.sh/capacity-type, operator: In, values: [reserved]}
    - {key: karpenter.sh/nodepool, operator: In, values: [general]}
    - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.large, c6i.xlarge], minValues: 2}
    - {key: team, operator: In, values: [shop]}
    - {key: tier, operator: In, values: [gold]}
    - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a], minValues: 1}
`

func launch() *events.LaunchOrdered {
	return &events.LaunchOrdered{Claim: "general-1", Machine: events.Machine{
		Pool: "general", Zone: "us-east-1a", CapacityType: events.Reserved, Reservation: "cr-1",
		Types: []string{"m6i.large", "m6i.metal", "c6i.xlarge"}, Labels: map[string]string{"tier": "gold"},
		Requests: events.Resources{MilliCPU: 1500, Memory: 2 << 30, Pods: 7, Extended: map[string]int64{"nvidia.com/gpu": 1, "hugepages-2Mi": 0}},
	}}
}

func withPool(t *testing.T, edits ...string) *server {
	return newServer(t, map[string]string{poolsPath + "/general": strings.NewReplacer(edits...).Replace(generalPool)})
}

func TestClaimIsBuiltFromThePool(t *testing.T) {
	schema, err := crd.Parse(awsapis.NodeClaimCRD)
	must(t, err)
	s := withPool(t)
	must(t, s.CreateClaim(t.Context(), launch()))
	s.wantWrite("POST "+claimsPath, generalClaim)
	must(t, schema.Check(t.Context(), []byte(s.writes[0].body)))

	s = withPool(t, "group: karpenter.k8s.aws, kind: EC2NodeClass", "group: karpenter.kwok.sh, kind: KWOKNodeClass")
	must(t, s.CreateClaim(t.Context(), launch()))
	must(t, schema.Check(t.Context(), []byte(s.writes[0].body)))
	if !strings.Contains(s.writes[0].body, `"karpenter.kwok.sh/kwoknodeclass":"default"`) {
		t.Errorf("the class's label is missing from %s", s.writes[0].body)
	}
}

func TestUnknownTemplateFieldsAreCarried(t *testing.T) {
	edits := []string{"expireAfter: Never", "future: {big: 9007199254740993}", `values: ["5"]`, `values: ["5"], weight: 2`}
	s := withPool(t, edits...)
	must(t, s.CreateClaim(t.Context(), launch()))
	s.wantWrite("POST "+claimsPath, strings.NewReplacer(edits...).Replace(generalClaim))
}

func TestNoClaimFromAPoolThatDoesNotAllowIt(t *testing.T) {
	for _, c := range []struct {
		old, new string
		want     error
		part     string
	}{
		{"generation: 4", "generation: 5", actuate.ErrChanged, "generation 5"},
		{`status: "True"`, `status: "False"`, actuate.ErrChanged, "not Ready"},
		{"uid: pool-uid", "deletionTimestamp: 2026-03-01T09:00:00Z", actuate.ErrChanged, "being deleted"},
		{"nodepool-hash-version", "other", actuate.ErrChanged, "no karpenter.sh/nodepool-hash-version"},
		{"  template:", "  replicas: 3\n  template:", actuate.ErrRefused, "static"},
		{"us-east-1a, ", "", actuate.ErrRefused, "topology.kubernetes.io/zone"},
		{"gold, ", "", actuate.ErrRefused, "values of tier"},
		{"team: shop", "tier: silver", actuate.ErrRefused, "sets label tier"},
		{"team: shop", "karpenter.sh/capacity-type: on-demand", actuate.ErrRefused, "capacity-type"},
		{"[m6i.metal]", "[m6i.metal, m6i.large]", actuate.ErrRefused, "minValues"},
	} {
		s := withPool(t, c.old, c.new)
		wantError(t, s.CreateClaim(t.Context(), launch()), c.want, c.part)
		s.wantWrite("", "")
	}
	wantError(t, newServer(t, nil).CreateClaim(t.Context(), launch()), actuate.ErrRefused, "is gone")
}

func TestCreateClaimMayBeRepeated(t *testing.T) {
	s := withPool(t)
	s.refusal = failure(http.StatusConflict, metav1.StatusReasonAlreadyExists, "exists")
	wantError(t, s.CreateClaim(t.Context(), launch()), nil, "")
	s.objects[claimsPath+"/general-1"] = "metadata: {name: general-1}"
	wantError(t, s.CreateClaim(t.Context(), launch()), actuate.ErrRefused, "not ours")
	s.objects[claimsPath+"/general-1"] = generalClaim
	wantError(t, s.CreateClaim(t.Context(), launch()), nil, "")
	delete(s.objects, poolsPath+"/general")
	wantError(t, s.CreateClaim(t.Context(), launch()), nil, "")
}

func TestOnlyTheClaimsOwnFaultsAreFinal(t *testing.T) {
	s := withPool(t)
	s.refusal = failure(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "bad label")
	wantError(t, s.CreateClaim(t.Context(), launch()), actuate.ErrRefused, "bad label")
	s.refusal = failure(http.StatusForbidden, metav1.StatusReasonForbidden, `nodeclaims.karpenter.sh is forbidden: User "r" cannot create resource`)
	wantError(t, s.CreateClaim(t.Context(), launch()), errOther, "deploy/rbac.yaml")
	s.refusal = failure(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, "later")
	wantError(t, s.CreateClaim(t.Context(), launch()), errOther, "later")
}

func TestDeleteClaim(t *testing.T) {
	s, claim := newServer(t, nil), actuate.Exact{Key: "general-1", UID: "u", Version: "7"}
	must(t, s.DeleteClaim(t.Context(), claim))
	s.wantWrite("DELETE "+claimsPath+"/general-1", `{apiVersion: v1, kind: DeleteOptions, preconditions: {uid: u, resourceVersion: "7"}}`)
	s.refusal = failure(http.StatusNotFound, metav1.StatusReasonNotFound, "gone")
	wantError(t, s.DeleteClaim(t.Context(), claim), nil, "")
	s.refusal = failure(http.StatusConflict, metav1.StatusReasonConflict, "precondition failed")
	wantError(t, s.DeleteClaim(t.Context(), claim), actuate.ErrChanged, "general-1")
}
