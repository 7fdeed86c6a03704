package decide

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clock "k8s.io/utils/clock/testing"
	karpenter "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/policy"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomBudget makes one budget in both forms.
func randomBudget(t *testing.T, random *rand.Rand) (timed[policy.Budget], karpenter.Budget) {
	nodes := pick(random, "0", fmt.Sprint(random.IntN(30)), fmt.Sprintf("%d%%", random.IntN(101)))
	ours, theirs := timed[policy.Budget]{limit: policy.Budget{Nodes: intstr.FromString(nodes)}}, karpenter.Budget{Nodes: nodes}
	if random.IntN(2) == 0 {
		ours.limit.Reasons, theirs.Reasons = []events.Reason{}, []karpenter.DisruptionReason{}
		for range random.IntN(3) {
			reason := pick(random, policy.Empty, policy.Drifted, policy.Underutilized)
			ours.limit.Reasons, theirs.Reasons = append(ours.limit.Reasons, reason), append(theirs.Reasons, karpenter.DisruptionReason(reason))
		}
	}
	if random.IntN(3) > 0 {
		line := pick(random, "@hourly", "@daily", "@weekly", "*/20 * * * *", "0 9 * * mon-fri", "30 1,13 1-15 * *", "0 0 13 * 5", "5 4 * 1-6 *")
		length := time.Duration(1+random.IntN(pick(random, 30, 600, 6000))) * time.Minute
		var err error
		if ours.schedule, err = policy.ParseSchedule(policy.Cron(line), policy.Duration(length.String()), ""); err != nil {
			t.Fatal(err)
		}
		theirs.Schedule, theirs.Duration = &line, &metav1.Duration{Duration: length}
	}
	return ours, theirs
}

func TestBudgetsAgreeWithKarpenter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	unbounded := 0
	for range 20_000 {
		l, pool := &limits{total: random.IntN(pick(random, 12, 5000))}, &karpenter.NodePool{}
		for range random.IntN(5) {
			ours, theirs := randomBudget(t, random)
			l.budgets, pool.Spec.Disruption.Budgets = append(l.budgets, ours), append(pool.Spec.Disruption.Budgets, theirs)
		}
		// Whole minutes fall on the edges of schedules.
		at := time.Date(2027, 1, 1, 0, random.IntN(365*24*60), pick(random, 0, 0, 1, 59), 0, time.UTC)
		reason := pick(random, policy.Empty, policy.Drifted, policy.Underutilized)
		allowed := func(at time.Time) int {
			n, err := pool.GetAllowedDisruptionsByReason(clock.NewFakeClock(at), l.total, karpenter.DisruptionReason(reason))
			if err != nil {
				t.Fatal(err)
			}
			if n == math.MaxInt32 { // the one difference: Karpenter has no limit where no budget applies
				unbounded++
				return (l.total + 9) / 10
			}
			return n
		}
		got := l.budget(reason, at)
		if want := allowed(at); got.nodes != want {
			t.Fatalf("%+v for %s of %d nodes at %s: got %d, want %d", l.budgets, reason, l.total, at, got.nodes, want)
		}
		if last := got.until.Add(-time.Second); !got.until.IsZero() && allowed(last) != got.nodes {
			t.Fatalf("%+v at %s: %d is said to hold until %s, but it is %d a second before", l.budgets, at, got.nodes, got.until, allowed(last))
		}
	}
	if unbounded == 0 {
		t.Error("no case had no budget")
	}
}
