package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/replank/replank/events"
	"github.com/replank/replank/ingest/files"
	"github.com/replank/replank/ingest/trim"
)

func clusterOf(t testing.TB, documents ...string) *Cluster {
	t.Helper()
	contents, err := files.Read(t.Context(), []string{"-"}, strings.NewReader(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	var cluster Cluster
	for _, object := range contents.Objects {
		cluster.Add(object)
	}
	return &cluster
}

func class(spec, status string) string {
	return "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: c}\nspec: {" + spec + "}\nstatus: {" + status + "}"
}

// pool takes requirements as "KEY OPERATOR VALUES".
func pool(requirements ...string) string {
	text := "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: p}\nspec:\n  template:\n    spec:\n" +
		"      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: c}\n      requirements:\n"
	for _, r := range requirements {
		parts := strings.SplitN(r, " ", 3)
		text += fmt.Sprintf("      - {key: %s, operator: %s, values: [%s]}\n", parts[0], parts[1], parts[2])
	}
	return text
}

func node(instanceType, zone, capacityType string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata: {name: %s%s%s, labels: {karpenter.sh/nodepool: p, node.kubernetes.io/instance-type: %[1]s,"+
		" topology.kubernetes.io/zone: %[2]s, karpenter.sh/capacity-type: %[3]s}}", instanceType, zone, capacityType)
}

const (
	al2023   = "amiSelectorTerms: [{alias: al2023@latest}]"
	subnet   = "subnets: [{id: a, zone: eu-west-1a, zoneID: euw1-az1}]"
	onDemand = "karpenter.sh/capacity-type In on-demand"
	typeIn   = "node.kubernetes.io/instance-type In "
)

func entryOf(t *testing.T, c *Catalog, documents ...string) Entry {
	t.Helper()
	if c == nil {
		c = &Catalog{market: &Market{}}
	}
	return c.Entries(clusterOf(t, documents...))[0]
}

func expectOfferings(t *testing.T, entry Entry, want ...string) {
	t.Helper()
	var got []string
	for _, it := range entry.Types {
		for _, o := range it.Offerings {
			line := strings.TrimSpace(fmt.Sprintf("%s %s %s %d %s", it.Name, o.Zone, o.CapacityType, o.Price, it.Image))
			if o.Unavailable {
				line += " unavailable"
			}
			got = append(got, line)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestClassShapesTheMachine(t *testing.T) {
	const mi, gi = 1 << 20, 1 << 30
	for spec, want := range map[string][4]int64{
		al2023: {1930, 6903 * mi, 17 * gi, 29},
		al2023 + ", kubelet: {maxPods: 110, systemReserved: {cpu: 100m}, evictionHard: {memory.available: 200Mi}}":  {1830, 6803 * mi, 17 * gi, 110},
		al2023 + ", blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 100Gi}}, {deviceName: /dev/b}]": {1930, 6903 * mi, 89 * gi, 29},
		"amiSelectorTerms: [{alias: bottlerocket@latest}], kubelet: {maxPods: 110}":                                 {1930, 6012 * mi, 17 * gi, 110},
	} {
		room := entryOf(t, nil, class(spec, ""), pool(typeIn+"m5.large")).Types[0].Allocatable
		if got := [4]int64{room.MilliCPU, room.Memory, room.Storage, room.Pods}; got != want {
			t.Errorf("%s: got %v, want %v", spec, got, want)
		}
	}
}

func TestOfferingsFollowSubnetsPoolsAndNodes(t *testing.T) {
	entry := entryOf(t, nil, class(al2023, subnet), pool(typeIn+"m5.large, a1.large", onDemand, "team In web"),
		node("c5.large", "eu-west-1c", "spot"), node("z99.large", "eu-west-1a", "on-demand"))
	expectOfferings(t, entry,
		"c5.large eu-west-1c spot 34000 unavailable", "m5.large eu-west-1a on-demand 96000", "z99.large eu-west-1a on-demand 0 unavailable")
	if !slices.Equal(entry.Unknown, []string{"z99.large"}) || !entry.Types[1].Estimated {
		t.Errorf("unknown %q, estimated %v", entry.Unknown, entry.Types[1].Estimated)
	}
	labels := entry.Types[1].Offerings[0].Labels
	if labels[labelZoneID] != "euw1-az1" || labels[labelEBSZone] != "eu-west-1a" || labels["topology.kubernetes.io/region"] != "eu-west-1" {
		t.Errorf("got %v", labels)
	}
}

func TestMissingClassStillPricesItsNodes(t *testing.T) {
	entry := entryOf(t, nil, pool(typeIn+"m5.large", onDemand), node("m5.large", "ap-south-2b", "on-demand"))
	expectOfferings(t, entry, "m5.large ap-south-2b on-demand 96000")
	if !entry.Missing || entry.Class.NotReady != "EC2NodeClass c is missing" {
		t.Errorf("got %+v", entry.Class)
	}
}

func TestEachTypeGetsTheFirstImageThatSuitsIt(t *testing.T) {
	const amd64 = "{key: kubernetes.io/arch, operator: In, values: [amd64]}"
	images := ", amis: [{id: gpu, requirements: [" + amd64 + ", {key: karpenter.k8s.aws/instance-gpu-count, operator: Exists}]}, {id: plain, requirements: [" + amd64 + "]}]"
	expectOfferings(t, entryOf(t, nil, class(al2023, subnet+images), pool(typeIn+"m5.large, g4dn.xlarge, m6g.large", onDemand)),
		"g4dn.xlarge eu-west-1a on-demand 526000 gpu", "m5.large eu-west-1a on-demand 96000 plain")
}

func TestReservations(t *testing.T) {
	reservations := ", capacityReservations: [{id: cr-1, instanceType: m5.large, availabilityZone: eu-west-1a}," +
		" {id: cr-2, instanceType: c5.large, availabilityZone: eu-west-1a, state: expiring}]"
	entry := entryOf(t, nil, class(al2023, subnet+reservations), pool("karpenter.sh/capacity-type In reserved"))
	expectOfferings(t, entry, "m5.large eu-west-1a reserved 0")
	if got := entry.Types[0].Offerings[0].Labels[events.LabelReservation]; got != "cr-1" {
		t.Errorf("got %q", got)
	}
}

// The shortcut that skips types by name must agree with the provider's labels.
func TestEveryBuiltInTypeResolvesAsItsNameSays(t *testing.T) {
	r := newResolver(&trim.Class{Fact: &events.NodeClass{}})
	for _, info := range builtin().Types {
		m := r.machine(&info)
		if m == nil || builtin().OnDemand[string(info.InstanceType)] == 0 {
			t.Fatalf("%s has no machine or no price", info.InstanceType)
		}
		for key, want := range labelsOfName(string(info.InstanceType)) {
			if m.labels[key] != want {
				t.Errorf("%s: %s is %q, and %q by name", info.InstanceType, key, m.labels[key], want)
			}
		}
	}
	if n := len(builtin().Types); n < 1000 {
		t.Errorf("only %d types", n)
	}
}

func TestMarketReplacesEstimates(t *testing.T) {
	c := &Catalog{}
	c.SetMarket(&Market{
		Types:    append(slices.Clone(builtin().Types), ec2types.InstanceTypeInfo{InstanceType: "odd.large"}),
		Zones:    map[string][]string{"m5.large": {"eu-west-1a"}, "c5.large": {"eu-west-1b"}},
		OnDemand: map[string]events.Price{"m5.large": 7, "c5.large": 8},
		Spot:     map[string]map[string]events.Price{"m5.large": {"eu-west-1a": 3}},
	})
	documents := []string{class(al2023, subnet), pool(typeIn + "m5.large, c5.large, odd.large")}
	entry := entryOf(t, c, documents...)
	expectOfferings(t, entry, "m5.large eu-west-1a on-demand 7", "m5.large eu-west-1a spot 3")
	if again := entryOf(t, c, documents...); entry.Types[0].Estimated || again.Types[0] != entry.Types[0] {
		t.Errorf("got %+v, then %+v", entry.Types[0], again.Types[0])
	}
}

const kwokFile = `[{"name": "m5.large", "architecture": "amd64", "operatingSystems": ["linux"], "resources": {"cpu": "2", "memory": "8Gi"},
	"offerings": [{"Price": 0.25, "Available": false, "Requirements": [
		{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]},
		{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["eu-west-1a", "eu-west-1b"]}]}]}]`

func TestFileServesBothKindsOfClass(t *testing.T) {
	path := filepath.Join(t.TempDir(), "types.json")
	if err := os.WriteFile(path, []byte(kwokFile), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	kwokPool := strings.Replace(pool("karpenter.kwok.sh/instance-memory In 8Gi", "karpenter.kwok.sh/instance-size In large"),
		"karpenter.k8s.aws, kind: EC2", "karpenter.kwok.sh, kind: KWOK", 1)
	entry := entryOf(t, c, "apiVersion: karpenter.kwok.sh/v1alpha1\nkind: KWOKNodeClass\nmetadata: {name: c}", class("", ""), kwokPool)
	expectOfferings(t, entry, "m5.large eu-west-1a on-demand 250000", "m5.large eu-west-1b on-demand 250000")
	it := entry.Types[0]
	if room := it.Allocatable; room.MilliCPU != 1900 || room.Memory != (8192-10)<<20 || room.Pods != 110 || it.Estimated || entry.Class.APIKind != trim.KWOKNodeClass {
		t.Errorf("got %+v of %+v", it, entry.Class)
	}
	expectOfferings(t, entryOf(t, c, class(al2023, subnet), pool("karpenter.k8s.aws/instance-generation Gt '4'", "karpenter.k8s.aws/instance-hypervisor In nitro")),
		"m5.large eu-west-1a on-demand 250000")
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"{}": "not a list", "[]": "no instance type", "[{}]": "needs a name", `[{"name": "a"}]`: "needs cpu and memory",
		`[{"resources": {"cpu": "1e999999999"}}]`:            "exponent is out of range",
		strings.Replace(kwokFile, "0.25", "-1", 1):           "not a price",
		strings.Replace(kwokFile, "Requirements", "Zone", 1): "m5.large, offering 1: Requirements must give",
	} {
		if _, err := parseFile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFileFromPowerShell(t *testing.T) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(kwokFile)
	path := filepath.Join(t.TempDir(), "types.json")
	if err := errors.Join(err, os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	if types, err := readFile(path); err != nil || types[0].Name != "m5.large" {
		t.Errorf("got %v, %v", types, err)
	}
}

func FuzzFile(f *testing.F) {
	f.Add([]byte(kwokFile))
	cluster := clusterOf(f, class(al2023, ""), pool(), node("m5.large", "b", "spot"))
	f.Fuzz(func(t *testing.T, data []byte) {
		types, err := parseFile(data)
		if err != nil {
			return
		}
		for _, it := range (&Catalog{file: types}).Entries(cluster)[0].Types {
			if !it.Capacity.Holds(&it.Allocatable) || slices.ContainsFunc(it.Offerings, func(o events.Offering) bool { return o.Price < 0 }) {
				t.Fatalf("got %+v", it)
			}
		}
	})
}
