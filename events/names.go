package events

// What Replank writes on cluster objects.
const (
	// TaintDraining (NoSchedule) marks an admitted drain.
	TaintDraining = "replank.dev/draining"
	// TaintSteering keeps moving pods off a node while a wave drains. It holds no budget slot.
	TaintSteering = "replank.dev/steering"
	// AnnotationCommand names the drain of a node, or the launch that made a claim.
	AnnotationCommand = "replank.dev/command"
	// AnnotationSurge is on a pod released from its ReplicaSet. Its value is
	// "REPLICASET/POD-TEMPLATE-HASH", which is what it takes to put the pod back.
	AnnotationSurge = "replank.dev/surge"
	// AnnotationTouch is on a pod only for a moment, to change its resourceVersion.
	AnnotationTouch = "replank.dev/touch"
	// ExcludedByUs is our value for Kubernetes' exclude-from-external-load-balancers label.
	ExcludedByUs = "replank"
)

// What operators write. Each value is a Request in JSON; other text counts as its Note.
const (
	// AnnotationReplace, on a Node, asks for an orderly replacement.
	AnnotationReplace = "replank.dev/replace"
	// AnnotationPause, on a NodePool, stops evictions and launches until it is removed.
	AnnotationPause = "replank.dev/pause"
	// AnnotationAbort, on a NodePool, pauses it and also withdraws unused replacements.
	AnnotationAbort = "replank.dev/abort"
	// AnnotationResume, on a NodePool, lifts a halt older than itself.
	AnnotationResume = "replank.dev/resume"
	// AnnotationApprove, on a NodePool, approves the revision that it names.
	AnnotationApprove = "replank.dev/approve"
)

// What the owners of pods write.
const (
	// AnnotationRefuse lists, with commas, the reasons that a pod will not move for.
	AnnotationRefuse = "replank.dev/do-not-disrupt-for"
	// AnnotationWindow is "CRON; DURATION[; TIME ZONE]": the only times when the pod may move.
	AnnotationWindow = "replank.dev/window"
)

// Karpenter's names. They are spelled out so that the core builds without its module.
const (
	LabelNodePool          = "karpenter.sh/nodepool"
	LabelCapacityType      = "karpenter.sh/capacity-type"
	LabelInitialized       = "karpenter.sh/initialized"
	LabelRegistered        = "karpenter.sh/registered"
	LabelReservation       = "karpenter.k8s.aws/capacity-reservation-id"
	AnnotationDoNotDisrupt = "karpenter.sh/do-not-disrupt"
	TaintDisrupted         = "karpenter.sh/disrupted"

	OnDemand = "on-demand"
	Spot     = "spot"
	Reserved = "reserved"

	WhenEmpty                = "WhenEmpty"
	WhenEmptyOrUnderutilized = "WhenEmptyOrUnderutilized"
	Balanced                 = "Balanced"
)
