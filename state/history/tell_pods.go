package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state"
)

func (n *narrator) move(m *state.Move) Entry {
	about := n.pool(m.Pool)
	if d := n.v.Drains.Get(m.Command); d != nil {
		about = n.drain(&d.DrainAdmitted)
	}
	about.Command, about.Pod, about.UID, about.Workload, about.Target = m.Command, m.Pod, m.UID, m.Workload.String(), m.Target
	return about
}

func (n *narrator) moveStarted(e *events.MoveStarted) {
	if p := n.v.Pod(e.Pod, e.UID); p != nil && e.Surge && !n.v.Moving(p) {
		about := n.move(&state.Move{MoveStarted: *e, Workload: n.v.WorkloadOf(p)})
		n.tell(about, PodSurged, Replank, "%s", with("its successor starts first", ", meant for ", e.Target))
	}
}

// podObserved runs before the fold, and returns the pod as it was, or nil for a new one.
func (n *narrator) podObserved(p *events.Pod) *events.Pod {
	before := n.v.Pods.Get(p.Key)
	switch {
	case before == nil:
	case before.UID != p.UID:
		n.podStopped(before, before)
		return nil
	case p.Terminating():
		n.podStopped(before, p)
	}
	return before
}

// successorObserved runs after the fold, which is what pairs a new pod with a move.
func (n *narrator) successorObserved(before, p *events.Pod) {
	m := n.v.MoveTo(p)
	if m == nil || p.Node == "" || p.Terminating() {
		return
	}
	before = cmp.Or(before, &events.Pod{})
	about := n.move(m)
	about.Successor, about.Landed = p.Key, p.Node
	if before.Node == "" {
		n.tell(about, PodLanded, Kubernetes, "its successor %s is on %s%s", p.Key, p.Node, n.asPlanned(m, p.Node))
	}
	switch {
	case p.Ready && !before.Ready && m.Ready.Equal(n.now):
		n.tell(about, PodReady, "", "its successor %s is Ready after %s", p.Key, n.now.Sub(m.Started).Round(time.Second))
	case !p.Ready && before.Ready && before.Restarts == 0:
		n.tell(about, PodFailing, "", "its successor %s on %s is no longer Ready", p.Key, p.Node)
	}
}

func (n *narrator) asPlanned(m *state.Move, landed string) string {
	switch m.Target {
	case "":
		return ""
	case landed:
		return ", as planned"
	}
	twin := func(other *state.Move) bool { return other.Group == m.Group && other.Target == landed }
	if slices.ContainsFunc(n.v.Drains.All(), func(d *state.Drain) bool { return slices.ContainsFunc(n.v.MovesOf(d.Command), twin) }) {
		return ", as planned for another replica"
	}
	return ", but was meant for " + m.Target
}

// podStopped tells of the first sign of a pod's end.
func (n *narrator) podStopped(before, p *events.Pod) {
	if before.Terminating() {
		return
	}
	if m := n.v.Moves.Get(p.UID); m != nil && m.Refused.IsZero() {
		if m.Evicted.IsZero() { // the watch is quicker than our record, or a crash lost that
			about := n.move(m)
			about.Routine = true
			n.tell(about, PodStopped, Replank, "it began to stop while Replank was moving it")
		}
		return
	}
	about := n.node(p.Node)
	about.Pod, about.UID, about.Workload = p.Key, p.UID, n.v.WorkloadOf(p).String()
	by, how := n.disrupter(p)
	if about.Routine = by == "" || !p.IsWorkload(); by == "" {
		by, how = n.deleter(p)
	}
	if by == Other && p.IsWorkload() && p.Terminating() {
		about.Routine = false
	}
	if about.Routine {
		about.Pool, about.Rollout = "", ""
	}
	if !p.IsWorkload() {
		about.Node = "" // every node has some, and they say nothing about it
	}
	n.tell(about, PodStopped, by, "%s", with(how, "; it was on ", p.Node))
}

// disrupter names who took a pod that its owner still wanted. It is empty if nothing shows that.
func (n *narrator) disrupter(p *events.Pod) (Actor, string) {
	node := n.v.Nodes.Get(p.Node)
	switch {
	case p.Disruption == corev1.PodReasonPreemptionByScheduler:
		return Kubernetes, "kube-scheduler preempted it for a pod of higher priority"
	case p.Disruption == corev1.PodReasonTerminationByKubelet:
		return Kubernetes, "the kubelet ended it, for node pressure or a shutdown"
	case p.Disruption == "DeletionByTaintManager":
		return Kubernetes, "it does not tolerate a NoExecute taint of its node"
	case p.Node != "" && node == nil:
		return Kubernetes, "its node was gone"
	case node != nil && n.v.Deleting(node):
		by, how := n.remover(node)
		return by, "its node was being deleted (" + how + ")"
	case p.Disruption == "EvictionByEvictionAPI":
		return Other, "someone other than Replank evicted it, as kubectl drain, a descheduler or an autoscaler does"
	case p.Disruption != "":
		return Kubernetes, "it was disrupted: " + p.Disruption
	}
	return "", ""
}

// deleter gives the likeliest cause of a plain deletion.
func (n *narrator) deleter(p *events.Pod) (Actor, string) {
	owner, workload := n.v.Workload(p.Owner), n.v.Workload(n.v.WorkloadOf(p))
	live, _ := n.v.Count(p.Owner)
	switch {
	case n.listing():
		return Other, "it went while Replank was not watching"
	case !p.Terminating():
		return Other, "it finished, failed, or was deleted with no grace period"
	case owner == nil && slices.Contains(watchedOwners, p.Owner.Kind):
		return Kubernetes, fmt.Sprintf("%s was deleted or scaled to zero", p.Owner)
	case workload != nil && workload.Deploying:
		return Kubernetes, fmt.Sprintf("%s was rolling out a new version", workload.Ref())
	case owner != nil && (owner.Kind == events.KindReplicaSet || owner.Kind == events.KindStatefulSet) && live > owner.Replicas:
		return Kubernetes, fmt.Sprintf("%s had %s and wanted %d", p.Owner, counted(live, "pod"), owner.Replicas)
	}
	return Other, "it was deleted, and not by Replank; the API server's audit log names the user"
}

var watchedOwners = []events.Kind{events.KindReplicaSet, events.KindStatefulSet, events.KindDaemonSet, events.KindJob}
